/* Gives each rank of a global window what it requires of the other ranks' segments.
 *
 * A rank receives the records in which its frames start, and those that its lag and lead functions
 * read: the halos. The records that are in all its frames arrive as one aggregate state from each
 * rank. So each record is sent about once for each function, whatever the frame or the offset, and
 * the number of shuffles does not depend on the number of ranks. */
#ifndef KF_OPS_WINDOW_HALO_EXCHANGE_H
#define KF_OPS_WINDOW_HALO_EXCHANGE_H

#include "ops/window/evaluator.h"

/* Collective, once the segment is complete. */
kf_status kf_exchange_halos(kf_window_evaluator *evaluator, kf_execution *execution);

#endif
