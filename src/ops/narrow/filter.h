/* Row selection, for operators that drop records. */
#ifndef KF_OPS_NARROW_FILTER_H
#define KF_OPS_NARROW_FILTER_H

#include "exec/operator.h"

/* Pushes the records for which `selection` is 1, as the operator's output. */
kf_status kf_push_selected(kf_operator *op, const kf_batch *batch, const uint8_t *selection);

#endif
