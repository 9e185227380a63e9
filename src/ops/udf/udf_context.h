/* The state behind a kf_call: a UDF's error status, its temporary memory, and the buffer of emitted
 * records that become batches. */
#ifndef KF_OPS_UDF_UDF_CONTEXT_H
#define KF_OPS_UDF_UDF_CONTEXT_H

#include "ops/udf/validate.h"

#include <keyfold/batches.h>

typedef struct kf_udf_context kf_udf_context;

/* Receives validated records. source_rows[i] is the input row of record i; `source_rows` is nullptr
 * if it is not needed, or if each row produces one record. */
typedef kf_status kf_deliver_fn(kf_udf_context *udf_context, const kf_batch *results,
                                const uint32_t *source_rows);

struct kf_udf_context {
    kf_call call;
    kf_env *env;
    bool has_pending; /* the only flag to test after each record: see kf_udf_end_call() */
    kf_status status;
    bool is_finished; /* set by `deliver` if it needs no more input */
    kf_arena temp_arena;
    size_t temp_bytes;

    const kf_record_type *output_type;
    kf_deliver_fn *deliver;
    size_t capacity; /* of one batch */
    bool may_emit;
    size_t source_row_count; /* if not 0, each record must come from one of this many input rows */
    uint32_t source_row;     /* of the record being emitted, or KF_NO_ROW */

    /* Records emitted and not yet delivered. Their varlen data is already in `columns`. */
    char *records;
    kf_column *columns;
    uint32_t *source_rows;
    size_t buffered_rows;
    kf_arena output_arena;
    size_t buffered_bytes;
};

/* `arena` frees the context, which must not move. `output_type` and `deliver` may be nullptr. */
kf_status kf_udf_context_init(kf_udf_context *udf_context, kf_arena *arena, void *user,
                              const kf_record_type *output_type, kf_deliver_fn *deliver);

static inline bool kf_udf_should_continue(const kf_udf_context *udf_context)
{
    return udf_context->status == KF_OK && !udf_context->is_finished;
}

/* Records `status` if it is the first error. Returns kf_udf_should_continue(). */
bool kf_udf_record_status(kf_udf_context *udf_context, kf_status status);

bool kf_udf_handle_pending(kf_udf_context *udf_context);

/* Call after each UDF call, once its results have been copied; it may free the temporary memory.
 * Returns false if the UDF must not be called again. */
static inline bool kf_udf_end_call(kf_udf_context *udf_context)
{
    return __builtin_expect(!udf_context->has_pending, 1) || kf_udf_handle_pending(udf_context);
}

/* Each of these delivers immediately, and returns kf_udf_should_continue(). */

/* Delivers the buffered records. */
bool kf_udf_flush(kf_udf_context *udf_context);

/* Deliver any number of records: as columns, as structs, or as one array per member. */
bool kf_udf_emit_columns(kf_udf_context *udf_context, const kf_column *columns,
                         const uint32_t *source_rows, size_t rows);
bool kf_udf_emit_structs(kf_udf_context *udf_context, const void *records, size_t first,
                         size_t count);
bool kf_udf_emit_arrays(kf_udf_context *udf_context, const void *const *arrays, size_t count);

/* Buffers one struct, regardless of `may_emit`. */
bool kf_udf_buffer_record(kf_udf_context *udf_context, const void *record);

#endif
