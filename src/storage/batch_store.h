/* Materialized batches, in order and with their partitions: a spool of serialized batches. */
#ifndef KF_STORAGE_BATCH_STORE_H
#define KF_STORAGE_BATCH_STORE_H

#include "data/spilled_list.h"
#include "exec/stream.h"
#include "storage/spool.h"

typedef struct kf_batch_store {
    kf_consumer consumer; /* push here */
    kf_communicator *comm;
    const kf_schema *schema;
    kf_spool spool;
    uint64_t rows;
} kf_batch_store;

/* Borrows `schema`. Like a spool, it must not move; freeing leaves it empty and usable. */
void kf_batch_store_init(kf_batch_store *store, kf_communicator *comm, const kf_schema *schema);
void kf_batch_store_free(kf_batch_store *store);

/* An empty store that is freed with `execution`, or nullptr. */
kf_batch_store *kf_batch_store_new(kf_execution *execution, const kf_schema *schema);

/* Local. Pushes the batches again. With `consume`, frees them as it goes. */
kf_status kf_batch_store_replay(kf_batch_store *store, bool consume, kf_consumer *consumer);

/* One field of the stored records, as the items of a spilled list. */
kf_spilled_list kf_batch_store_make_list(kf_batch_store *store, size_t field);

/* Collective. Consumes every rank's store and pushes all batches, in the dataset's order: on rank 0
 * only, or on all ranks if `to_all_ranks`. */
kf_status kf_batch_store_gather_ordered(kf_batch_store *store, bool to_all_ranks,
                                        kf_consumer *consumer);

/* Collective, for metadata: all of it is in memory at once. Consumes every rank's store, and pushes
 * each batch on the rank that equals its partition, in rank order. Partitions must not decrease. */
kf_status kf_batch_store_exchange(kf_batch_store *store, kf_consumer *consumer);

/* Collective. Sets the row and byte counts of `properties` from the stores of all ranks. */
kf_status kf_batch_store_update_properties(kf_batch_store *store, kf_stream_properties *properties);

/* Collective. Submits a stage that stores `input`. `properties` receives those of `input`, with the
 * measured sizes. */
kf_status kf_batch_store_fill(kf_batch_store *store, kf_stream *input, const char *sink_name,
                              kf_stream_properties *properties);

/* A stream that replays the store, or nullptr. */
kf_stream *kf_batch_store_open_stream(kf_execution *execution, kf_batch_store *store,
                                      kf_stream_properties properties, const char *name,
                                      bool consume);

#endif
