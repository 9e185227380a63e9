/* Splits files of many gzip members or zstd frames, such as BGZF, over any number of ranks. */
#ifndef KF_FORMATS_TEXT_MEMBER_INDEX_H
#define KF_FORMATS_TEXT_MEMBER_INDEX_H

#include "formats/text/input_splits.h"

/* Collective. For each such file that spans more than KF_MAX_SEQUENTIAL_SPLITS partitions, clears
 * `is_sequential` and allocates its seek points in `arena`. All ranks must have the same splits. */
kf_status kf_index_members(kf_communicator *comm, kf_arena *arena, kf_input_splits *splits);

#endif
