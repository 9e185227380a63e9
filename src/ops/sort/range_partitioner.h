/* Samples records, and range-partitions them into a shuffle. */
#ifndef KF_OPS_SORT_RANGE_PARTITIONER_H
#define KF_OPS_SORT_RANGE_PARTITIONER_H

#include "ops/sort/splitters.h"
#include "shuffle/shuffle.h"
#include "storage/batch_store.h"

typedef struct kf_range_partitioner {
    kf_consumer consumer; /* samples and stores what is pushed to it */
    kf_batch_store store;
    kf_sort_sampler sampler;
    kf_splitters splitters;
    kf_shuffle *shuffle;
} kf_range_partitioner;

/* Freeing is idempotent, and required after a failure too. It can be passed to kf_arena_defer(). */
kf_status kf_range_partitioner_init(kf_range_partitioner *self, kf_communicator *comm,
                                    const kf_schema *schema, kf_sort_order order);
void kf_range_partitioner_free(void *state);

/* Collective. Samples `input`. If that materializes it, sets its exact sizes in `properties`. */
kf_status kf_sample_sort_input(kf_range_partitioner *self, kf_stream *input,
                               kf_stream_properties *properties);

/* Collective unless `is_local`. Chooses splitters, fills `shuffle`, and frees the partitioner's
 * samples and store. The records come from `sampled_input`, or from the store if that is nullptr.
 */
kf_status kf_scatter_by_range(kf_range_partitioner *self, kf_stream *sampled_input,
                              kf_shuffle *shuffle, bool is_local);

#endif
