/* Push-based execution: streams push batches into consumers, and operators turn streams into
 * streams.
 *
 * A dataset's order is that of its partitions. Each rank owns a contiguous range of them (see
 * kf_get_first_partition()) and pushes them in order, so the order is also rank by rank. */
#ifndef KF_EXEC_STREAM_H
#define KF_EXEC_STREAM_H

#include "data/column.h"

typedef struct kf_communicator kf_communicator;

#define KF_UNKNOWN_ROWS UINT64_MAX

constexpr int KF_MAX_PARTITIONS = 1 << 20;

/* More than KF_MAX_PARTITIONS is KF_EUSAGE. */
kf_status kf_check_partition_count(kf_env *env, size_t partitions);

typedef enum kf_partitioning {
    KF_PARTITIONING_NONE,
    /* A record is in partition kf_hash_to_range(its key's hash, partitions). */
    KF_PARTITIONING_HASH,
    /* The records are sorted by key, within and across partitions. */
    KF_PARTITIONING_RANGE_ASCENDING,
    KF_PARTITIONING_RANGE_DESCENDING
} kf_partitioning;

/* The partitioning and cardinality of a dataset, known before execution. The same on all ranks,
 * except `local_rows`. See exec/properties.h for how they are derived. */
typedef struct kf_stream_properties {
    size_t partitions; /* at least 1 */
    kf_partitioning partitioning;
    uint64_t rows;       /* an estimate, over all ranks */
    uint64_t bytes;      /* likewise, as columns in memory */
    uint64_t local_rows; /* exactly what this rank will push; or KF_UNKNOWN_ROWS on all ranks */
} kf_stream_properties;

typedef struct kf_consumer {
    kf_env *env;
    /* Local: it must not call a collective. */
    kf_status (*push)(struct kf_consumer *consumer, const kf_batch *batch);
    bool accepts_spilled_lists; /* see kf_spilled_list */
    /* Set by a consumer that needs no more input. A producer may then skip the rest of its local
     * work, but must still take part in its collectives. */
    bool is_finished;
    bool only_appends; /* it only appends to a table, so coalescing small batches first has no
                          benefit */
} kf_consumer;

/* `batch` has at most KF_BATCH_ROWS, as consumers size their arrays by that. Skips an empty batch,
 * and rejects a spilled list unless the consumer accepts them. */
kf_status kf_push_batch(kf_consumer *consumer, const kf_batch *batch);

/* Pushes any number of rows, such as a table's, as batches. */
kf_status kf_push_in_batches(kf_consumer *consumer, const kf_batch *rows);

typedef kf_status kf_slice_visitor(void *state, const kf_batch *slice, size_t varlen_bytes);

/* For callers that copy a batch's varlen data, which may be far larger than its columns. Visits
 * slices of at most `max_bytes`, or of one record; a record larger than kf_get_max_record_size() is
 * an error. */
kf_status kf_for_each_slice(kf_env *env, const kf_batch *batch, size_t max_bytes,
                            kf_slice_visitor *visitor, void *state);

struct kf_stream;

/* One execution of a plan. Its arena contains the streams, and frees their remaining resources. */
typedef struct kf_execution {
    kf_env *env;
    kf_communicator *comm;
    kf_arena arena;
    /* If set, stages are added to this plan instead of being executed. Only the executor and
     * exec/stage.c read it. */
    struct kf_physical_plan *physical_plan;
    /* If set, kf_produce_stream() calls this instead of stream->produce(). */
    kf_status (*produce_verified)(struct kf_stream *stream, kf_consumer *consumer);
} kf_execution;

typedef struct kf_stream {
    kf_execution *execution;
    const kf_schema *schema;
    kf_stream_properties properties;
    const char *name; /* the stage so far: "read a.csv > filter" */
    /* Collective; called at most once. Use kf_produce_stream() or kf_run_stage(). */
    kf_status (*produce)(struct kf_stream *stream, kf_consumer *consumer);
    /* Local, before produce(); nullptr unless sampling is cheap and `local_rows` is known. Pushes
     * blocks of consecutive records from evenly spaced offsets, in order. `projection` is the
     * schema with fewer fields used. */
    kf_status (*sample)(struct kf_stream *stream, const kf_schema *projection,
                        kf_consumer *consumer);
} kf_stream;

/* Collective. Pushes all of `stream` to `consumer`, as part of the current stage. */
static inline kf_status kf_produce_stream(kf_stream *stream, kf_consumer *consumer)
{
    if (stream->execution->produce_verified)
        return stream->execution->produce_verified(stream, consumer);
    return stream->produce(stream, consumer);
}

#endif
