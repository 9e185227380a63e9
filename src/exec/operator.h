/* The base of the narrow operators, which are fused into the stage of their input. */
#ifndef KF_EXEC_OPERATOR_H
#define KF_EXEC_OPERATOR_H

#include "exec/properties.h"
#include "exec/stage.h"

/* The base of a narrow operator, which embeds it as its first member. */
typedef struct kf_operator {
    kf_stream stream; /* the output */
    kf_consumer consumer;
    kf_stream *input;
    kf_consumer *next;
    kf_arena scratch;         /* reset before each push */
    size_t fused_count;       /* operators in the stage so far, including this one */
    size_t stage_table_bytes; /* of the tables that those operators hold */

    /* See kf_operator_enable_slicing(). */
    size_t slice_rows, max_slice_rows;
    kf_column *slice_columns;

    /* Local. Pushes the output for `batch` to `next`. */
    kf_status (*push)(struct kf_operator *op, const kf_batch *batch);
    /* Optional, and called on every rank, so they may be collective: before the first batch, and
     * after the last. */
    kf_status (*begin)(struct kf_operator *op);
    kf_status (*end)(struct kf_operator *op);
} kf_operator;

/* Allocates `size` zeroed bytes that start with a kf_operator, or returns nullptr. The output has
 * the input's partitions and estimates, but KF_PARTITIONING_NONE and KF_UNKNOWN_ROWS until the
 * operator calls kf_derive_narrow_properties(). If `name` is nullptr, the operator is
 * omitted from the stage's name. */
void *kf_operator_new(size_t size, kf_stream *input, const kf_schema *schema, const char *name,
                      kf_status (*push)(kf_operator *op, const kf_batch *batch));

/* For an operator that evaluates expressions. Its `push` is given slices of at most `max_rows`, and
 * is retried with fewer rows if `scratch` exceeds its quota. So `push` must finish allocating from
 * `scratch` before it has any effect, and must not reset it. */
kf_status kf_operator_enable_slicing(kf_operator *op, size_t max_rows);

/* The bytes of the tables that the operators leading up to the stream hold. */
size_t kf_get_stage_table_bytes(const kf_stream *stream);

/* The number of narrow operators that lead to `stream`. Each uses stack space while a batch is
 * pushed. */
size_t kf_count_fused_operators(const kf_stream *stream);

#endif
