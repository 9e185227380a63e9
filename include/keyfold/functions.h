/* Steps that call a user-defined C function for each record. batches.h has faster, vectorized
 * versions.
 *
 * `input_type` and `output_type` describe the function's structs, as in records.h. It runs during
 * actions, on the rank that has the record, so `user` must remain valid until then. It borrows its
 * input until it returns, and must not call any keyfold function that takes a context or a handle,
 * except kf_poll_action() and kf_read_cached().
 *
 * Every function that returns a kf_rdd is local and lazy; see keyfold.h. */
#ifndef KEYFOLD_FUNCTIONS_H
#define KEYFOLD_FUNCTIONS_H

#include <keyfold/pairs.h>
#include <keyfold/types.h>

KF_BEGIN_API

/* The first argument of every user-defined function. */
typedef struct kf_call {
    void *user;
    size_t partition;  /* that the records are in; 0 in a fold */
    size_t partitions; /* of the dataset; 0 in a fold */
    const void *key;   /* in kf_map_groups(), the group's key; else NULL */
} kf_call;

/* Once the function returns, it is not called again, and the action fails on every rank with
 * KF_EUSER and this message. */
void kf_raise(kf_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Emits one record, immediately copying it and all that it points to. Returns false if no more are
 * needed, because the action has failed or has enough; the function may then return early. */
bool kf_emit(kf_call *call, const void *record);

/* Memory for a function's results, valid until it has returned and they are copied: `size` bytes,
 * the first `size` bytes of `text` and a NUL, or what printf() would print. If allocation fails,
 * the action fails, and these return NULL, "" and "". */
void *kf_temporary(kf_call *call, size_t size);
const char *kf_substring(kf_call *call, const char *text, size_t size);
const char *kf_format(kf_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fills in `result`, which is initially zeroed. What it points to is copied on return. */
typedef void kf_map_fn(kf_call *call, const void *record, void *result);
typedef bool kf_test_fn(kf_call *call, const void *record);
typedef void kf_record_fn(kf_call *call, const void *record);
typedef void kf_batch_fn(kf_call *call, const kf_batch *batch);
typedef void kf_event_fn(kf_call *call);

kf_rdd *kf_map_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_map_fn *function, void *user);

/* The output has all fields, regardless of `input_type`. */
kf_rdd *kf_filter_with(kf_rdd *rdd, const char *input_type, kf_test_fn *function, void *user);

/* The function calls kf_emit() any number of times. */
kf_rdd *kf_flat_map(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_record_fn *function, void *user);

/* These preserve the key and the partitioning; `output_type` is the new value. Positions in
 * `input_type` count from the first value field. */
kf_rdd *kf_map_values(kf_rdd *rdd, const char *input_type, const char *output_type,
                      kf_map_fn *function, void *user);
kf_rdd *kf_flat_map_values(kf_rdd *rdd, const char *input_type, const char *output_type,
                           kf_record_fn *function, void *user);

/* The function's output is the key, and the entire record is the value. */
kf_rdd *kf_key_by_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                       kf_map_fn *function, void *user);

/* kf_key_by_with(), then kf_group_by_key(). */
kf_rdd *kf_group_by(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_map_fn *function, void *user);

/* A stable sort by the function's output. The records are unchanged. */
kf_rdd *kf_sort_by_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                        kf_map_fn *function, void *user, kf_direction direction);

/* Callbacks that process a partition or a group from beginning to end. Any of them may emit, and
 * any may be NULL; set `record` or `batch`, not both. After a failure, `end` is not called. */
typedef struct kf_visitor {
    kf_event_fn *begin;
    kf_record_fn *record;
    kf_event_fn *end;
    kf_batch_fn *batch;
} kf_visitor;

/* Visits every partition, also an empty one. Its index is call->partition. */
kf_rdd *kf_map_partitions(kf_rdd *rdd, const char *input_type, const char *output_type,
                          const kf_visitor *visitor, void *user);

/* Visits each key's values in input order; they need not fit in memory. call->key is the struct
 * that `key_type` describes. Positions in `input_type` count from the first value field. The result
 * has the key, then `output_type`. */
kf_rdd *kf_map_groups(kf_rdd *rdd, const char *key_type, const char *input_type,
                      const char *output_type, const kf_visitor *visitor, void *user);

/* A record goes to the partition that this returns, modulo the partition count. */
typedef size_t kf_partitioner_fn(kf_call *call, const void *record);

kf_rdd *kf_partition_by_with(kf_rdd *rdd, size_t partitions, const char *input_type,
                             kf_partitioner_fn *function, void *user);
kf_rdd *kf_repartition_and_sort_within_partitions_with(kf_rdd *rdd, size_t partitions,
                                                       const char *input_type,
                                                       kf_partitioner_fn *function, void *user,
                                                       kf_direction direction);

/* A user-defined source. The function is called for each partition, on the rank that owns it, and
 * emits its records. `partitions` may be 0 for the default. `expected_records`, over all ranks, is
 * only a hint for planning, and may be 0 if it is unknown. */
kf_rdd *kf_generate(kf_context *context, size_t partitions, uint64_t expected_records,
                    const char *output_type, kf_event_fn *function, void *user);

/* Actions. Each rank visits its local records. */
kf_status kf_foreach(kf_rdd *rdd, const char *input_type, kf_record_fn *function, void *user);
kf_status kf_foreach_partition(kf_rdd *rdd, const char *input_type, const kf_visitor *visitor,
                               void *user);

KF_END_API

#endif
