/* The blocking MPI calls that SMPI simulates message by message. Each first advances SimGrid's
 * clock to the calling rank's time. */
#include "smpi/flow_collectives.h"
#include "smpi/simulation.h"

#include <xbt/asserts.h>

#include <cstring>
#include <vector>

namespace
{

int run_blocking_call(auto function, auto... arguments)
{
    kf_synchronize_simulated_time();
    int code = function(arguments...);
    xbt_assert(code == MPI_SUCCESS, "a simulated MPI call failed with code %d", code);
    kf_resume_simulated_time(0);
    return code;
}

/* Recursive doubling, for a commutative `operation`. SMPI's has a message for each pair of ranks.
 */
int compute_exclusive_scan(const void *input, void *output, int count, MPI_Datatype type,
                           MPI_Op operation, MPI_Comm comm)
{
    int rank = 0, size = 0, element_size = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    PMPI_Type_size(type, &element_size);
    const char *values = static_cast<const char *>(input == MPI_IN_PLACE ? output : input);
    std::vector<char> inclusive(values, values + static_cast<size_t>(count) * element_size);
    std::vector<char> received(inclusive.size());
    for (int distance = 1; distance < size && count > 0; distance *= 2) {
        int destination = rank + distance < size ? rank + distance : MPI_PROC_NULL;
        int source = rank >= distance ? rank - distance : MPI_PROC_NULL;
        PMPI_Sendrecv(inclusive.data(), count, type, destination, 0, received.data(), count, type,
                      source, 0, comm, MPI_STATUS_IGNORE);
        if (source == MPI_PROC_NULL)
            continue;
        PMPI_Reduce_local(received.data(), inclusive.data(), count, type, operation);
        if (distance == 1)
            std::memcpy(output, received.data(), received.size());
        else
            PMPI_Reduce_local(received.data(), output, count, type, operation);
    }
    return MPI_SUCCESS;
}

} // namespace

int MPI_Init(int *argc, char ***argv)
{
    int code = PMPI_Init(argc, argv);
    kf_resume_simulated_time(0);
    return code;
}

int MPI_Finalize()
{
    return run_blocking_call(PMPI_Finalize);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *result)
{
    return run_blocking_call([=] {
        int code = PMPI_Comm_split(comm, color, key, result);
        if (*result != MPI_COMM_NULL)
            kf_register_communicator(*result);
        return code;
    });
}

int MPI_Comm_split_type(MPI_Comm comm, int, int key, MPI_Info, MPI_Comm *result)
{
    return MPI_Comm_split(comm, kf_get_simulated_node(), key, result);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *result)
{
    return run_blocking_call([=] {
        int code = PMPI_Comm_dup(comm, result);
        kf_register_communicator(*result);
        return code;
    });
}

int MPI_Barrier(MPI_Comm comm)
{
    return run_blocking_call(PMPI_Barrier, comm);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    return run_blocking_call(PMPI_Bcast, data, count, type, root, comm);
}

int MPI_Allreduce(const void *input, void *output, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm)
{
    return run_blocking_call(PMPI_Allreduce, input, output, count, type, operation, comm);
}

int MPI_Exscan(const void *input, void *output, int count, MPI_Datatype type, MPI_Op operation,
               MPI_Comm comm)
{
    return run_blocking_call(compute_exclusive_scan, input, output, count, type, operation, comm);
}

int MPI_Allgather(const void *input, int send_count, MPI_Datatype send_type, void *output,
                  int receive_count, MPI_Datatype receive_type, MPI_Comm comm)
{
    return run_blocking_call(PMPI_Allgather, input, send_count, send_type, output, receive_count,
                             receive_type, comm);
}

int MPI_Allgatherv(const void *input, int send_count, MPI_Datatype send_type, void *output,
                   const int *counts, const int *offsets, MPI_Datatype receive_type, MPI_Comm comm)
{
    return run_blocking_call(PMPI_Allgatherv, input, send_count, send_type, output, counts, offsets,
                             receive_type, comm);
}

int MPI_Gatherv(const void *input, int send_count, MPI_Datatype send_type, void *output,
                const int *counts, const int *offsets, MPI_Datatype receive_type, int root,
                MPI_Comm comm)
{
    return run_blocking_call(PMPI_Gatherv, input, send_count, send_type, output, counts, offsets,
                             receive_type, root, comm);
}
