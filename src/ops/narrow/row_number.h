/* Global row numbers, for the operators that depend on them. */
#ifndef KF_OPS_NARROW_ROW_NUMBER_H
#define KF_OPS_NARROW_ROW_NUMBER_H

#include "exec/operator.h"
#include "plan/node.h"

/* Whether each rank knows its row count without running the stream. */
bool kf_has_known_row_counts(const kf_stream *stream);

/* Collective. The global row number of this rank's first record. If the ranks' row counts are
 * unknown, this materializes *stream in a batch store and replaces it by the replay. */
kf_status kf_compute_global_row_offset(kf_stream **stream, uint64_t *position);

/* For `mark_required`: kf_forward_requirements(), and the input's order. */
void kf_mark_required_in_order(kf_rdd *node);

#endif
