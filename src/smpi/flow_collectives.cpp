/* The last rank to post a collective copies all ranks' data, and starts an actor that simulates the
 * transfer. That begins at the latest of the ranks' times, and completes for all ranks at once. */
#include "smpi/flow_collectives.h"

#include "smpi/simulation.h"

#include <simgrid/s4u.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

namespace
{

namespace s4u = simgrid::s4u;

/* A rank's send or receive buffer. Without `counts`, each peer has `count` elements. */
struct buffer_layout {
    char *data;
    MPI_Datatype type;
    int count;
    const int *counts, *offsets;

    size_t get_count(size_t peer) const
    {
        return counts ? counts[peer] : count;
    }
    size_t get_offset(size_t peer) const
    {
        return counts ? offsets[peer] : peer * count;
    }
};

struct participant {
    buffer_layout send, receive;
    s4u::Host *node;
};

struct flow {
    s4u::Host *source, *destination;
    uint64_t bytes;
};

/* After `delay` seconds, the flows run concurrently, `repeat_count` times in sequence. */
struct transfer {
    std::vector<flow> flows;
    double delay = 0;
    int repeat_count = 1;
};

struct collective {
    std::vector<participant> participants;
    size_t posted_count = 0;
    double start_time = 0;
    bool is_complete = false;
    s4u::SemaphorePtr completion = s4u::Semaphore::create(0);
};

using collective_pointer = std::shared_ptr<collective>;

/* Shared by the ranks of a communicator, and never freed. */
struct communicator_state {
    std::vector<uint64_t> next_sequence; /* of each rank */
    std::map<uint64_t, collective_pointer> pending;
};

std::map<MPI_Comm, communicator_state *> communicators;

size_t get_type_size(MPI_Datatype type)
{
    int size = 0;
    PMPI_Type_size(type, &size);
    return size;
}

/* Between nodes, the messages add up to one flow. Within a node they run in parallel, so the rank
 * that sends or receives most sets the time. A rank pays one latency for each message. */
transfer copy_all_to_all(const std::vector<participant> &ranks, int scale)
{
    std::map<s4u::Host *, size_t> node_indexes;
    std::vector<s4u::Host *> nodes;
    std::vector<size_t> node_of_rank;
    for (const participant &rank : ranks) {
        auto [entry, is_new] = node_indexes.try_emplace(rank.node, nodes.size());
        if (is_new)
            nodes.push_back(rank.node);
        node_of_rank.push_back(entry->second);
    }
    size_t node_count = nodes.size(), element_size = get_type_size(ranks[0].send.type);
    std::vector<uint64_t> node_bytes(node_count * node_count), intranode_received(ranks.size());
    transfer result;
    for (size_t source = 0; source < ranks.size(); source++) {
        const buffer_layout &send = ranks[source].send;
        size_t source_node = node_of_rank[source], intranode_sent = 0, remote_count = 0;
        for (size_t destination = 0; destination < ranks.size(); destination++) {
            const buffer_layout &receive = ranks[destination].receive;
            size_t size = send.get_count(destination) * element_size;
            xbt_assert(send.get_count(destination) == receive.get_count(source),
                       "all-to-all counts of ranks %zu and %zu differ", source, destination);
            if (size == 0)
                continue;
            std::memcpy(receive.data + receive.get_offset(source) * element_size,
                        send.data + send.get_offset(destination) * element_size, size);
            uint64_t &bytes = node_bytes[source_node * node_count + node_of_rank[destination]];
            if (node_of_rank[destination] != source_node) {
                bytes += size;
                remote_count++;
            } else if (source != destination) {
                bytes = std::max(
                    {bytes, intranode_sent += size, intranode_received[destination] += size});
            }
        }
        result.delay = std::max(result.delay,
                                static_cast<double>(remote_count) * kf_get_simulation()->latency);
    }
    for (size_t i = 0; i < node_bytes.size(); i++)
        if (node_bytes[i] > 0)
            result.flows.push_back(
                {nodes[i / node_count], nodes[i % node_count], node_bytes[i] * scale});
    return result;
}

/* The flows are the longest path of a binomial reduction and broadcast. */
transfer reduce_to_all(const std::vector<participant> &ranks, MPI_Op operation)
{
    const buffer_layout &first = ranks[0].send;
    size_t size = first.count * get_type_size(first.type);
    std::vector<char> reduced(first.data, first.data + size);
    for (size_t rank = 1; rank < ranks.size(); rank++)
        PMPI_Reduce_local(ranks[rank].send.data, reduced.data(), first.count, first.type,
                          operation);
    for (const participant &rank : ranks)
        std::ranges::copy(reduced, rank.receive.data);
    return {.flows = {{ranks.front().node, ranks.back().node, size}},
            .repeat_count = 2 * std::bit_width(ranks.size() - 1)};
}

void simulate_transfer(collective &call, const transfer &plan)
{
    s4u::this_actor::sleep_until(call.start_time + plan.delay);
    for (int i = 0; i < plan.repeat_count; i++) {
        std::vector<s4u::CommPtr> started;
        started.reserve(plan.flows.size());
        for (auto [source, destination, bytes] : plan.flows)
            started.push_back(s4u::Comm::sendto_async(source, destination, bytes));
        for (const s4u::CommPtr &communication : started)
            communication->wait();
    }
    call.is_complete = true;
    for (size_t rank = 0; rank < call.participants.size(); rank++)
        call.completion->release();
}

int post_collective(MPI_Comm comm, buffer_layout send, buffer_layout receive, MPI_Request *request,
                    auto move_data)
{
    double time = kf_get_simulated_time();
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    communicator_state &state = *communicators.at(comm);
    uint64_t sequence = state.next_sequence[rank]++;
    collective_pointer &entry = state.pending[sequence];
    if (!entry)
        entry = std::make_shared<collective>(std::vector<participant>(state.next_sequence.size()));
    collective_pointer call = entry;
    call->participants[rank] = {send, receive, s4u::this_actor::get_host()};
    call->start_time = std::max(call->start_time, time);
    if (++call->posted_count == call->participants.size()) {
        state.pending.erase(sequence);
        s4u::Actor::create(
            "transfer", s4u::this_actor::get_host(),
            [call, plan = move_data(call->participants)] { simulate_transfer(*call, plan); });
    }
    *request = reinterpret_cast<MPI_Request>(new collective_pointer(call));
    kf_resume_simulated_time(time);
    return MPI_SUCCESS;
}

int post_all_to_all(MPI_Comm comm, buffer_layout send, buffer_layout receive, int scale,
                    MPI_Request *request)
{
    return post_collective(comm, send, receive, request,
                           [scale](const auto &ranks) { return copy_all_to_all(ranks, scale); });
}

buffer_layout make_layout(const void *data, int count, MPI_Datatype type)
{
    return {static_cast<char *>(const_cast<void *>(data)), type, count, nullptr, nullptr};
}

buffer_layout make_layout(const void *data, const int *counts, const int *offsets,
                          MPI_Datatype type)
{
    return {static_cast<char *>(const_cast<void *>(data)), type, 0, counts, offsets};
}

} // namespace

void kf_register_communicator(MPI_Comm comm)
{
    int rank = 0, size = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    auto *state = rank == 0 ? new communicator_state{std::vector<uint64_t>(size), {}} : nullptr;
    PMPI_Bcast(static_cast<void *>(&state), sizeof(void *), MPI_BYTE, 0, comm);
    communicators[comm] = state;
}

/* The only collective that carries records, and so the only one whose bytes are scaled. */
int MPI_Ialltoallv(const void *input, const int *send_counts, const int *send_offsets,
                   MPI_Datatype send_type, void *output, const int *receive_counts,
                   const int *receive_offsets, MPI_Datatype receive_type, MPI_Comm comm,
                   MPI_Request *request)
{
    return post_all_to_all(comm, make_layout(input, send_counts, send_offsets, send_type),
                           make_layout(output, receive_counts, receive_offsets, receive_type),
                           kf_get_simulation()->scale, request);
}

int MPI_Alltoallv(const void *input, const int *send_counts, const int *send_offsets,
                  MPI_Datatype send_type, void *output, const int *receive_counts,
                  const int *receive_offsets, MPI_Datatype receive_type, MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    post_all_to_all(comm, make_layout(input, send_counts, send_offsets, send_type),
                    make_layout(output, receive_counts, receive_offsets, receive_type), 1,
                    &request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int MPI_Alltoall(const void *input, int send_count, MPI_Datatype send_type, void *output,
                 int receive_count, MPI_Datatype receive_type, MPI_Comm comm)
{
    std::vector<char> copy;
    if (input == MPI_IN_PLACE) {
        size_t rank_count = communicators.at(comm)->next_sequence.size();
        const char *bytes = static_cast<char *>(output);
        copy.assign(bytes, bytes + rank_count * receive_count * get_type_size(receive_type));
        input = copy.data();
        send_count = receive_count;
        send_type = receive_type;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    post_all_to_all(comm, make_layout(input, send_count, send_type),
                    make_layout(output, receive_count, receive_type), 1, &request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int MPI_Iallreduce(const void *input, void *output, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm comm, MPI_Request *request)
{
    return post_collective(
        comm, make_layout(input == MPI_IN_PLACE ? output : input, count, type),
        make_layout(output, count, type), request,
        [operation](const auto &ranks) { return reduce_to_all(ranks, operation); });
}

int MPI_Wait(MPI_Request *request, MPI_Status *)
{
    if (*request == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    double time = kf_get_simulated_time();
    auto *call = reinterpret_cast<collective_pointer *>(*request);
    if (!(*call)->is_complete)
        (*call)->completion->acquire();
    delete call;
    *request = MPI_REQUEST_NULL;
    kf_resume_simulated_time(time);
    return MPI_SUCCESS;
}

/* Does not run other ranks, which would evict this rank's data from the cache at each poll. So it
 * may report completion late, and a loop of MPI_Test() alone would not end. */
int MPI_Test(MPI_Request *request, int *is_complete, MPI_Status *status)
{
    *is_complete = *request == MPI_REQUEST_NULL ||
                   (*reinterpret_cast<collective_pointer *>(*request))->is_complete;
    return *is_complete ? MPI_Wait(request, status) : MPI_SUCCESS;
}
