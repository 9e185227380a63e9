/* usage: pagerank EDGES OUTPUT [--iterations N] [--checkpoint PATH.h5]
 *
 * Writes `vertex,rank` after N rounds (default 20) with damping 0.85. A line of EDGES is `source
 * target`, two integers; further columns and # comments are ignored. The rank of a vertex without
 * out-edges is divided among all. The result is the same, to the bit, on any number of ranks.
 *
 * With --checkpoint the ranks are saved every fifth round, and a job that was stopped or killed
 * resumes from there when it is run again. */
#include "edges.h"

#include <inttypes.h>
#include <stdlib.h>

#define DAMPING 0.85

constexpr int CHECKPOINT_INTERVAL = 5;

typedef struct {
    kf_rdd *links;    /* vertex, targets */
    kf_rdd *vertices; /* vertex, degree; co-partitioned, so their join needs no shuffle */
    uint64_t vertex_count;
    const char *checkpoint;
    double base; /* the base rank of every vertex in the current iteration */
} graph;

/* A vertex's targets arrive a batch at a time, so even a high-degree vertex has short lists. */
static void emit_targets(kf_call *call, const kf_batch *batch)
{
    KF_LIST(int64_t) targets = {batch->columns[0].values, batch->rows};
    kf_emit(call, &targets);
}

static kf_status load_graph(kf_context *kf, const char *path, graph *g)
{
    kf_rdd *edges = read_edges(kf, path);
    g->links = kf_cache(kf_map_groups(edges, nullptr, "int64", "targets:list<int64>",
                                      &(kf_visitor){.batch = emit_targets}, nullptr));
    kf_rdd *sources = kf_drop(kf_map(g->links, "degree = len(targets)"), "targets");
    kf_rdd *targets = kf_map(kf_values(kf_explode(g->links)), "degree = 0");
    g->vertices = kf_cache(kf_reduce_by_key(kf_union(sources, targets), "sum"));
    return kf_count(g->vertices, &g->vertex_count);
}

static void update_ranks(kf_call *call, const kf_batch *batch, kf_column *results)
{
    double base = ((const graph *)call->user)->base, *ranks = results[1].values;
    const double *received = batch->columns[1].values; /* a null is 0 */
    results[0] = batch->columns[0];
    for (size_t row = 0; row < batch->rows; row++)
        ranks[row] = base + DAMPING * received[row];
}

/* Plans one iteration on `vertex, degree, rank`, with one shuffle. */
static kf_rdd *plan_iteration(graph *g, kf_rdd *ranks, long round)
{
    kf_rdd *contributions = kf_map(kf_filter(ranks, "degree > 0"), "share = rank / degree");
    kf_rdd *messages =
        kf_explode(kf_select(kf_join(g->links, contributions, KF_INNER), "share, targets"));
    kf_rdd *received = kf_join(g->vertices, kf_reduce_by_key(kf_swap(messages), "sum"), KF_LEFT);
    kf_rdd *next = kf_map_values_batches(received, "degree:int64, share:float64?",
                                         "degree:int64, rank:float64", update_ranks, g);
    bool is_saved = g->checkpoint && round % CHECKPOINT_INTERVAL == 0;
    return is_saved ? kf_checkpoint(next, g->checkpoint, "pagerank 1") : next;
}

/* Plans iterations, without running them, until it finds the one that an earlier run
 * checkpointed. */
static kf_status resume_from_checkpoint(graph *g, long iterations, kf_rdd **ranks, long *completed)
{
    kf_rdd *planned = *ranks;
    kf_status status = KF_OK;
    for (long round = 1; round <= iterations && status == KF_OK && *completed == 0; round++) {
        bool found = false;
        planned = plan_iteration(g, planned, round);
        if (round % CHECKPOINT_INTERVAL == 0)
            status = kf_is_checkpointed(planned, &found);
        if (found) {
            *ranks = planned;
            *completed = round;
        }
    }
    return status;
}

static void rank_vertices(kf_context *kf, graph *g, long iterations, const char *output)
{
    char start[64];
    snprintf(start, sizeof start, "rank = 1 / %" PRIu64, g->vertex_count);
    kf_rdd *ranks = kf_map(g->vertices, start);
    long completed = 0;
    if (g->checkpoint && resume_from_checkpoint(g, iterations, &ranks, &completed) != KF_OK)
        return;
    if (completed > 0 && kf_rank(kf) == 0)
        fprintf(stderr, "pagerank: resuming after round %ld\n", completed);

    for (long round = completed + 1; round <= iterations; round++) {
        /* This action computes and caches the previous iteration, whose plan is then released. */
        KF_NULLABLE(double) dangling_rank;
        kf_rdd *dangling = kf_filter(kf_cache(ranks), "degree == 0");
        if (kf_first(kf_reduce(dangling, "total = sum(rank)"), "float64?", &dangling_rank) != KF_OK)
            return;
        g->base = (1 - DAMPING + DAMPING * dangling_rank.value) / (double)g->vertex_count;
        ranks = plan_iteration(g, ranks, round);
        kf_release_others(kf, (kf_rdd *[]){g->links, g->vertices, ranks}, 3);
    }
    kf_write(kf_sort_by_key(kf_drop(ranks, "degree"), KF_ASCENDING), output, nullptr);
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    graph g = {};
    long iterations = 20;
    const char *paths[2];
    int path_count = 0;
    bool is_valid = true;
    for (int i = 1; i < argc && is_valid; i++) {
        char *rest;
        if (strcmp(argv[i], "--iterations") == 0 && i + 1 < argc) {
            iterations = strtol(argv[++i], &rest, 10);
            is_valid = rest != argv[i] && !*rest && iterations >= 0;
        } else if (strcmp(argv[i], "--checkpoint") == 0 && i + 1 < argc) {
            g.checkpoint = argv[++i];
        } else if ((is_valid = path_count < 2 && strncmp(argv[i], "--", 2) != 0)) {
            paths[path_count++] = argv[i];
        }
    }

    if (!is_valid || path_count != 2)
        kf_share_status(kf, KF_EUSAGE,
                        "usage: pagerank EDGES OUTPUT [--iterations N] [--checkpoint PATH.h5]");
    else if (load_graph(kf, paths[0], &g) == KF_OK)
        rank_vertices(kf, &g, iterations, paths[1]);
    return kf_finish(kf);
}
