/* The binders and kernels of dates and timestamps. */
#ifndef KF_EXPR_FUNCTIONS_TIME_FUNCTIONS_H
#define KF_EXPR_FUNCTIONS_TIME_FUNCTIONS_H

#include "expr/bound_expr.h"

/* The variants of kf_bind_time_part. */
typedef enum kf_time_part {
    KF_PART_YEAR,
    KF_PART_MONTH,
    KF_PART_DAY,
    KF_PART_HOUR,
    KF_PART_MINUTE,
    KF_PART_SECOND,
    KF_PART_WEEKDAY,
    KF_PART_DAY_OF_YEAR
} kf_time_part;

/* The variant of kf_bind_timestamp is the kind of its result. */
kf_function_binder kf_bind_timestamp, kf_bind_date, kf_bind_to_date, kf_bind_duration;
kf_function_binder kf_bind_format_time, kf_bind_epoch_seconds;
kf_function_binder kf_bind_time_part, kf_bind_truncate_time;

/* `+` and `-` with a time among the operands. */
kf_function_binder kf_bind_time_arithmetic;

/* If an operand from index `first` on is a time, parses those that are string literals as times. */
kf_status kf_parse_time_literals(kf_binder *binder, kf_bound_node *node, size_t first);

/* Casts a time to another kind of time, rounding down. */
kf_kernel kf_cast_times;

#endif
