/* Arithmetic on the cardinality estimates of streams. */
#ifndef KF_EXEC_ROW_ESTIMATE_H
#define KF_EXEC_ROW_ESTIMATE_H

#include "exec/operator.h"

/* Sets the row estimate, and scales the byte estimate in proportion. */
static inline void kf_set_row_estimate(kf_stream_properties *properties, uint64_t rows)
{
    properties->bytes = kf_mul_div(properties->bytes, rows, KF_MAX(properties->rows, 1));
    properties->rows = rows;
}

/* a * b, saturating at 2^56 so that results can still be added. */
static inline uint64_t kf_multiply_saturating(uint64_t a, uint64_t b)
{
    const uint64_t cap = UINT64_C(1) << 56;
    return b == 0 || a <= cap / b ? a * b : cap;
}

#endif
