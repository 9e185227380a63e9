/* Selection aggregates, whose merge chooses one of its two states. */
#ifndef KF_OPS_AGGREGATE_FUNCTIONS_ARG_MIN_MAX_H
#define KF_OPS_AGGREGATE_FUNCTIONS_ARG_MIN_MAX_H

#include "ops/aggregate/functions/builtin.h"

/* If args->heap is nullptr, the states of a selection borrow their varlen data.
 *
 * The merge of any other incremental aggregate is commutative and processes one row after another,
 * so its partial states may alias its states. */
bool kf_is_selection_aggregate(const kf_builtin_aggregate *builtin);

/* A segmented scan of `count` states; a segment begins wherever `is_start` is set. Sets selected[i]
 * to the state that is the merge of i's segment up to i, or from i on if `is_suffix`. */
void kf_scan_selection(const kf_builtin_aggregate *builtin, const kf_column *states,
                       const uint8_t *is_start, size_t count, bool is_suffix, uint32_t *selected);

#endif
