/* The entry point of a simulated program: builds the cluster that KEYFOLD_SMPI_CLUSTER describes,
 * and runs the program's main() on each rank. Link with --wrap=main. */
#include "smpi/simulation.h"

#include "smpi/cpu_clock.h"

#include <simgrid/s4u.hpp>
#include <smpi/smpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

extern "C" int __real_main(int argc, char **argv); /* NOLINT(*reserved-identifier) */

namespace
{

namespace s4u = simgrid::s4u;

/* Of each message between two ranks of one node. */
constexpr double intranode_bandwidth = 5e9;
constexpr double intranode_latency = 0.3e-6;

constexpr const char *instance_name = "keyfold";

constexpr const char *simgrid_options[] = {
    "network/model:CM02", /* max-min fair flows, without the corrections for TCP on Ethernet */
    "network/crosstraffic:0",
    "network/TCP-gamma:1e15",
    "surf/precision:1e-9",
    "smpi/privatization:no",
    "smpi/simulate-computation:no", /* see kf_get_simulated_time() */
    /* SMPI's default algorithms send a message for each pair of ranks, all at once. */
    "smpi/allreduce:redbcast",
    "smpi/reduce:binomial",
    "smpi/bcast:binomial_tree",
    "smpi/gather:ompi_binomial",
    "smpi/allgather:GB",
    "smpi/allgatherv:GB",
    "smpi/barrier:ompi_tree",
    "smpi/alltoallv:ring",
};

kf_simulation simulation;

/* When the running rank was last resumed. */
double resume_time;

bool read_simulation()
{
    const char *text = std::getenv("KEYFOLD_SMPI_CLUSTER");
    std::istringstream fields(text ? text : "");
    fields >> simulation.rank_count >> simulation.ranks_per_node >> simulation.bandwidth >>
        simulation.latency >> simulation.scale >> simulation.cpu_factor;
    return fields && simulation.rank_count > 0 && simulation.ranks_per_node > 0 &&
           simulation.bandwidth > 0 && simulation.latency > 0 && simulation.scale > 0 &&
           simulation.cpu_factor >= 0;
}

/* Each node has one full-duplex link to a non-blocking switch. */
std::vector<s4u::Host *> create_nodes()
{
    s4u::NetZone *zone = s4u::create_star_zone("cluster");
    std::vector<s4u::Host *> nodes;
    for (int rank = 0; rank < simulation.rank_count; rank += simulation.ranks_per_node) {
        std::string name = "node" + std::to_string(nodes.size());
        s4u::Host *node = zone->create_host(name, 1e9)->seal();
        const s4u::Link *link = zone->create_split_duplex_link(name, simulation.bandwidth)
                                    ->set_latency(simulation.latency / 2)
                                    ->seal();
        const s4u::Link *memory = zone->create_link(name + "-memory", intranode_bandwidth)
                                      ->set_sharing_policy(s4u::Link::SharingPolicy::FATPIPE)
                                      ->set_latency(intranode_latency)
                                      ->seal();
        auto *point = node->get_netpoint();
        zone->add_route(point, nullptr, nullptr, nullptr,
                        {{link, s4u::LinkInRoute::Direction::UP}});
        zone->add_route(point, point, nullptr, nullptr, {s4u::LinkInRoute(memory)});
        nodes.push_back(node);
    }
    zone->seal();
    return nodes;
}

} // namespace

const kf_simulation *kf_get_simulation()
{
    return &simulation;
}

int kf_get_simulated_node()
{
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank / simulation.ranks_per_node;
}

double kf_get_simulated_time()
{
    return resume_time + kf_read_cpu_clock() * simulation.cpu_factor * simulation.scale;
}

void kf_resume_simulated_time(double time)
{
    resume_time = std::max(time, s4u::Engine::get_clock());
    kf_restart_cpu_clock();
}

void kf_synchronize_simulated_time()
{
    s4u::this_actor::sleep_until(kf_get_simulated_time());
}

extern "C" int __wrap_main(int argc, char **argv) /* NOLINT(*reserved-identifier) */
{
    if (!read_simulation()) {
        std::fputs("keyfold: KEYFOLD_SMPI_CLUSTER must be \"RANKS RANKS_PER_NODE BYTES_PER_SECOND "
                   "LATENCY_SECONDS SCALE CPU_FACTOR\"; scaling-study --launcher smpi sets it\n",
                   stderr);
        return 2;
    }
    xbt_log_control_set("root.threshold:warning");
    s4u::Engine engine(instance_name);
    smpi_init_options();
    for (const char *option : simgrid_options)
        s4u::Engine::set_config(option);
    SMPI_init();
    std::vector<s4u::Host *> nodes = create_nodes();
    SMPI_app_instance_register(instance_name, nullptr, simulation.rank_count);

    int exit_status = 0, finished_count = 0;
    for (int rank = 0; rank < simulation.rank_count; rank++) {
        std::string name = std::to_string(rank);
        s4u::ActorPtr actor = s4u::Actor::init(name, nodes[rank / simulation.ranks_per_node]);
        actor->set_property("instance_id", instance_name);
        actor->set_property("rank", name);
        actor->start([&] {
            kf_resume_simulated_time(0);
            int status = __real_main(argc, argv);
            exit_status = std::max(exit_status, status);
            finished_count++;
        });
    }
    engine.run();
    SMPI_finalize();
    return finished_count == simulation.rank_count ? exit_status : 1; /* else a deadlock */
}
