/* usage: connected_components EDGES OUTPUT
 *
 * Writes `vertex,component`, where a component is named by its minimum vertex. A line of EDGES is
 * `source target`, two integers; direction, further columns and # comments are ignored.
 *
 * In each round the vertices whose label has just decreased send it to their neighbours, so there
 * are about as many rounds as the largest diameter of a component. */
#include "edges.h"

/* A vertex's neighbours arrive a batch at a time, so even a high-degree vertex has short lists. */
static void emit_neighbours(kf_call *call, const kf_batch *batch)
{
    const int64_t *neighbours = batch->columns[0].values;
    struct {
        int64_t min_id;
        KF_LIST(int64_t) ids;
    } adjacency = {INT64_MAX, {neighbours, batch->rows}};
    for (size_t row = 0; row < batch->rows; row++)
        adjacency.min_id = neighbours[row] < adjacency.min_id ? neighbours[row] : adjacency.min_id;
    kf_emit(call, &adjacency);
}

static void find_components(kf_context *kf, const char *path, const char *output)
{
    kf_rdd *edges = read_edges(kf, path);

    /* The links are partitioned once; each iteration then shuffles only the changed labels. */
    kf_rdd *links = kf_cache(kf_map_groups(kf_union(edges, kf_swap(edges)), nullptr, "int64",
                                           "nearest:int64, neighbours:list<int64>",
                                           &(kf_visitor){.batch = emit_neighbours}, nullptr));
    kf_rdd *labels = kf_map(kf_reduce_by_key(links, "component = min(nearest)"),
                            "fell = component < vertex, component = least(component, vertex)");
    for (;;) {
        uint64_t changes;
        kf_rdd *changed = kf_filter(kf_cache(labels), "fell");
        if (kf_count(changed, &changes) != KF_OK)
            return;
        if (changes == 0)
            break;
        kf_rdd *messages = kf_select(kf_join(links, changed, KF_INNER), "component, neighbours");
        kf_rdd *candidates =
            kf_reduce_by_key(kf_swap(kf_explode(messages)), "offer = min(component)");
        kf_rdd *updated = kf_map(kf_join(labels, candidates, KF_LEFT),
                                 "fell = coalesce(offer < component, false), "
                                 "component = if(fell, offer, component)");
        labels = kf_drop(updated, "offer");
        kf_release_others(kf, (kf_rdd *[]){links, labels}, 2);
    }
    kf_write(kf_sort_by_key(kf_drop(labels, "fell"), KF_ASCENDING), output, nullptr);
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    if (argc == 3)
        find_components(kf, argv[1], argv[2]);
    else
        kf_share_status(kf, KF_EUSAGE, "usage: connected_components EDGES OUTPUT");
    return kf_finish(kf);
}
