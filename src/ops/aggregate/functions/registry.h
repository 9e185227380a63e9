/* The `prepare` functions that the aggregates provide to the registry. */
#ifndef KF_OPS_AGGREGATE_FUNCTIONS_REGISTRY_H
#define KF_OPS_AGGREGATE_FUNCTIONS_REGISTRY_H

#include "ops/aggregate/functions/builtin.h"

kf_status kf_prepare_count(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_sum(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_mean(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_min_max(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_min_max_by(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_first_last(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_moments(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_quantile(kf_builtin_aggregate *builtin, kf_env *env);
kf_status kf_prepare_count_distinct(kf_builtin_aggregate *builtin, kf_env *env);

/* Special cases of the above that are defined in another file. */
void kf_prepare_float_sum(kf_builtin_aggregate *builtin, bool is_mean);
void kf_prepare_text_min_max(kf_builtin_aggregate *builtin);

/* Adds a column to the state. */
void kf_add_state_column(kf_builtin_aggregate *builtin, kf_type type);

/* Fails with KF_ETYPE; the message says that the operand must be `expected`. */
kf_status kf_fail_argument_type(const kf_builtin_aggregate *builtin, kf_env *env, size_t operand,
                                const char *expected);

/* Rejects operands other than numbers, bools and, if `allows_arrays`, arrays of them. */
kf_status kf_require_numbers(const kf_builtin_aggregate *builtin, kf_env *env, bool allows_arrays);

/* The operator after kf_group_stream() that computes results from the operands' lists, or
 * nullptr. */
kf_stream *kf_holistic_aggregate_stream(kf_stream *groups, kf_builtin_aggregate *const *builtins,
                                        size_t count, const kf_schema *schema);

#endif
