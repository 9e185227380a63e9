/* Bounds the memory of the tables that the fused operators of one stage hold. */
#ifndef KF_STORAGE_TABLE_RESERVATION_H
#define KF_STORAGE_TABLE_RESERVATION_H

#include "exec/operator.h"

/* Collective. Declares that the operator holds a table of `table_bytes`, the same on all ranks,
 * while its stage runs. If the stage's tables would exceed their quota, the operator's input is
 * stored now, and the operator, called `name`, begins a new stage. */
kf_status kf_operator_reserve_table(kf_operator *op, const char *name, uint64_t table_bytes);

#endif
