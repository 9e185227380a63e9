/* The base of an operator that shuffles its inputs and then processes one bucket at a time. It owns
 * the protocol: it creates the shuffle, runs the stages that feed it, counts it, creates the output
 * stream, visits the buckets and splits the oversized ones. */
#ifndef KF_SHUFFLE_KEYED_OPERATOR_H
#define KF_SHUFFLE_KEYED_OPERATOR_H

#include "exec/properties.h"
#include "shuffle/shuffle.h"

typedef struct kf_keyed_operator kf_keyed_operator;

/* Only `process_bucket` is required. */
typedef struct kf_keyed_operator_ops {
    /* Collective. Adds an input's records to op->shuffle. The default partitions by key hash. */
    kf_status (*partition_input)(kf_keyed_operator *op, kf_stream *input, size_t input_index);
    /* Collective, once the totals are known. May choose the first input, and set skew_shuffle. */
    kf_status (*prepare_read)(kf_keyed_operator *op);

    /* Local, before the first bucket and after the last. `close` is called after a failure too. */
    kf_status (*open)(kf_keyed_operator *op);
    void (*close)(kf_keyed_operator *op);

    /* Reads a bucket with kf_bucket_read(), and pushes its results to op->output. */
    kf_status (*process_bucket)(kf_keyed_operator *op, kf_bucket *bucket);
    /* If set, buckets are split by key hash until they fit in a table, and one that is too large
     * but has a single key is passed here. Otherwise `process_bucket` gets buckets of any size, and
     * may call kf_bucket_split(). */
    kf_status (*process_oversized_key)(kf_keyed_operator *op, kf_bucket *bucket);
    bool buffers_both_inputs; /* otherwise only the first input has to fit in a table */

    bool preserves_row_count; /* one output record for each record of input 0 */
} kf_keyed_operator_ops;

/* An operator embeds this as its first member. */
struct kf_keyed_operator {
    kf_stream stream; /* the output */
    const kf_keyed_operator_ops *ops;
    kf_stream *inputs[2]; /* the second may be nullptr */
    size_t key_count;
    /* Set it if ops->partition_input partitions by key hash, as the default does. */
    bool partitions_by_key_hash;
    kf_shuffle *shuffle;
    /* Optional: a counted shuffle of records that were moved out of `shuffle` (see shuffle/skew.h).
     * It is read afterwards, as part of this rank's last partition. */
    kf_shuffle *skew_shuffle;
    kf_consumer *output; /* valid from `open` on */
};

/* Allocates `size` zeroed bytes that start with a kf_keyed_operator, or returns nullptr. `schema`
 * is the output's, and must live as long as the execution. `name` begins the output's stage. */
void *kf_keyed_operator_new(size_t size, const kf_keyed_operator_ops *ops, const char *name,
                            kf_stream *left, kf_stream *right, size_t key_count,
                            const kf_schema *schema);

/* Collective. Runs the stages that end in the operator's shuffle, and returns the stream that
 * begins the next stage. For `config`, see kf_make_hash_shuffle_config(). */
kf_status kf_shuffle_inputs(kf_keyed_operator *op, kf_shuffle_config config, kf_stream **output);

#endif
