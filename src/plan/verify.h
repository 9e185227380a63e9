/* Verifies stream properties against the records. The executor enables it for every stream if
 * KEYFOLD_VERIFY_PROPERTIES is 1 on all ranks, as it is in the project's tests. */
#ifndef KF_PLAN_VERIFY_H
#define KF_PLAN_VERIFY_H

#include "exec/stream.h"

/* Collective. Calls stream->produce(), and fails with KF_EDATA if the records contradict the
 * stream's partition count, partitioning, order or `local_rows`. Key fields that have been pruned
 * cannot be verified. */
kf_status kf_produce_verified(kf_stream *stream, kf_consumer *consumer);

#endif
