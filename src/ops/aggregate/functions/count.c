/* count() and count(x). The state is the result. */
#include "ops/aggregate/functions/registry.h"

static kf_status update_count(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                              const kf_column *columns)
{
    const kf_builtin_aggregate *builtin = kf_as_builtin_aggregate(aggregate);
    const uint8_t *nulls =
        builtin->function->operand_count ? columns[builtin->operands[0].column].nulls : nullptr;
    int64_t *counts = args->states->values;
    const uint32_t *groups = args->groups;
    for (size_t i = 0, rows = args->rows; i < rows; i++) {
        kf_prefetch_row(counts, groups, i, rows, sizeof *counts);
        counts[groups[i]] += !(nulls && nulls[i]);
    }
    return KF_OK;
}

static kf_status merge_count(const kf_aggregate *, const kf_aggregate_args *args,
                             const kf_column *partial_states)
{
    int64_t *counts = args->states->values;
    const int64_t *partials = partial_states->values;
    const uint32_t *groups = args->groups;
    for (size_t i = 0, rows = args->rows; i < rows; i++)
        counts[groups[i]] += partials[i];
    return KF_OK;
}

static kf_status finish_count(const kf_aggregate *, const kf_column *states, size_t, kf_arena *,
                              kf_column *results)
{
    *results = (kf_column){.values = states->values};
    return KF_OK;
}

kf_status kf_prepare_count(kf_builtin_aggregate *builtin, kf_env *)
{
    static const kf_aggregate_ops ops = {update_count, merge_count, finish_count};
    builtin->aggregate.ops = &ops;
    builtin->result.type = kf_make_scalar_type(KF_INT64);
    kf_add_state_column(builtin, builtin->result.type);
    return KF_OK;
}
