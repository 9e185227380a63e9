/* Makes standard input readable more than once. */
#ifndef KF_FORMATS_TEXT_STANDARD_INPUT_H
#define KF_FORMATS_TEXT_STANDARD_INPUT_H

#include "formats/text/input_splits.h"

/* Local, on rank 0. Copies standard input for each file named "-", and sets that file's size.
 * *is_piped is whether there is one; all its text then belongs to rank 0's partitions. */
kf_status kf_buffer_standard_input(kf_communicator *comm, kf_arena *arena, kf_input_splits *splits,
                                   bool *is_piped);

#endif
