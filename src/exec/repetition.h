/* Bounds on the batches of operators that repeat rows. A repeated string or list is shared, so it
 * is free in the batch, but any later step that copies or transforms it pays for every row. */
#ifndef KF_EXEC_REPETITION_H
#define KF_EXEC_REPETITION_H

#include "exec/stream.h"

/* An upper bound on the bytes that one value in rows [first, first + count) borrows. */
size_t kf_bound_value_bytes(kf_type type, kf_column column, size_t first, size_t count);

/* The sum of kf_bound_value_bytes() over the fields of `batch`. */
size_t kf_bound_row_bytes(const kf_batch *batch, size_t first, size_t count);

/* Pushes `batch` in slices of one row, or of at most KF_QUOTA_BATCH borrowed bytes. `row_bytes` is
 * an upper bound on the repeated bytes of one row; if it is small, no row is examined. */
kf_status kf_push_repeated(kf_consumer *consumer, const kf_batch *batch, size_t row_bytes);

#endif
