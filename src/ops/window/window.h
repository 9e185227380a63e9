/* Window functions over each key's records, or over all records. */
#ifndef KF_OPS_WINDOW_WINDOW_H
#define KF_OPS_WINDOW_WINDOW_H

#include "ops/aggregate/functions/builtin.h"
#include "ops/sort/distance.h"

typedef enum kf_frame_kind {
    KF_FRAME_ALL,
    KF_FRAME_RUNNING,
    KF_FRAME_ROWS,
    KF_FRAME_RANGE
} kf_frame_kind;

typedef struct kf_frame {
    kf_frame_kind kind;
    uint64_t row_count; /* of KF_FRAME_ROWS */
    kf_distance width;  /* of KF_FRAME_RANGE */
} kf_frame;

/* Larger offsets and frame sizes are clamped to this, which exceeds any row count, so that row
 * arithmetic cannot overflow. */
constexpr int64_t KF_MAX_WINDOW_ROWS = INT64_C(1) << 60;

typedef enum kf_window_function_kind {
    KF_WINDOW_ROW_NUMBER,
    KF_WINDOW_RANK,
    KF_WINDOW_DENSE_RANK,
    KF_WINDOW_OFFSET, /* lag and lead */
    KF_WINDOW_AGGREGATE
} kf_window_function_kind;

typedef struct kf_window_function {
    kf_window_function_kind kind;
    size_t column;  /* the operand of KF_WINDOW_OFFSET */
    int64_t offset; /* negative for lag */
    kf_builtin_aggregate *builtin;
} kf_window_function;

/* The input's key is the window's, and has no fields for a global window. */
typedef struct kf_window_spec {
    kf_sort_order order;
    kf_frame frame;
    kf_window_function *functions;
    size_t function_count;
    const kf_schema *schema; /* of the output: the input's fields, then one for each function */
} kf_window_spec;

static inline bool kf_is_holistic_function(const kf_window_function *function)
{
    return function->kind == KF_WINDOW_AGGREGATE && function->builtin->evaluate_holistic;
}

static inline bool kf_is_incremental_function(const kf_window_function *function)
{
    return function->kind == KF_WINDOW_AGGREGATE && !function->builtin->evaluate_holistic;
}

#endif
