/* Counts the records that enter a plan. Unlike any later stage's, their number does not depend on
 * the number of ranks, so a scaling study goes by it. */
#ifndef KF_PLAN_SOURCE_ROWS_H
#define KF_PLAN_SOURCE_ROWS_H

#include "exec/stream.h"

/* Local. Wraps a source's stream, so that draining it adds this rank's rows to *row_count. */
kf_status kf_count_source_rows(kf_stream **stream, uint64_t *row_count);

#endif
