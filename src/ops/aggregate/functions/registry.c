/* The registry of built-in aggregates, and their shared argument checks. */
#include "ops/aggregate/functions/registry.h"
#include "base/edit_distance.h"
#include "base/provenance.h"

#include <stdio.h>

/* Overloads of one name must be adjacent. */
static const kf_aggregate_function functions[] = {
    {"count", "count() or count(x)", 0, .prepare = kf_prepare_count},
    {"count", "count() or count(x)", 1, .prepare = kf_prepare_count},
    {"sum", "sum(x)", 1, .prepare = kf_prepare_sum},
    {"mean", "mean(x)", 1, .prepare = kf_prepare_mean},
    {"min", "min(x)", 1, .prepare = kf_prepare_min_max, .is_reversed = true},
    {"max", "max(x)", 1, .prepare = kf_prepare_min_max},
    {"min_by", "min_by(x, y)", 2, .prepare = kf_prepare_min_max_by, .is_reversed = true},
    {"max_by", "max_by(x, y)", 2, .prepare = kf_prepare_min_max_by},
    {"first", "first(x)", 1, .prepare = kf_prepare_first_last, .is_reversed = true},
    {"last", "last(x)", 1, .prepare = kf_prepare_first_last},
    {"variance", "variance(x)", 1, .prepare = kf_prepare_moments},
    {"stdev", "stdev(x)", 1, .prepare = kf_prepare_moments, .returns_square_root = true},
    {"sample_variance", "sample_variance(x)", 1, .prepare = kf_prepare_moments,
     .is_sample_estimate = true},
    {"sample_stdev", "sample_stdev(x)", 1, .prepare = kf_prepare_moments,
     .returns_square_root = true, .is_sample_estimate = true},
    {"corr", "corr(x, y)", 2, .prepare = kf_prepare_moments},
    {"median", "median(x)", 1, .prepare = kf_prepare_quantile},
    {"quantile", "quantile(x, q)", 1, .prepare = kf_prepare_quantile,
     .has_fraction_argument = true},
    {"count_distinct", "count_distinct(x)", 1, .prepare = kf_prepare_count_distinct},
};

static kf_status fail_unknown_aggregate(kf_env *env, const char *name)
{
    const char *closest =
        kf_find_closest_name(name, functions, KF_COUNT_OF(functions), sizeof *functions);
    if (closest)
        return kf_fail(env, KF_EUSAGE, "unknown aggregate \"%s\"; did you mean \"%s\"?", name,
                       closest);
    char choices[256] = "";
    size_t size = 0;
    for (size_t i = 0; i < KF_COUNT_OF(functions) && size < sizeof choices; i++)
        if (i == 0 || strcmp(functions[i].name, functions[i - 1].name) != 0)
            size += (size_t)snprintf(choices + size, sizeof choices - size, "%s%s", i ? ", " : "",
                                     functions[i].name);
    return kf_fail(env, KF_EUSAGE, "unknown aggregate \"%s\"; the aggregates are %s", name,
                   choices);
}

kf_status kf_find_aggregate(kf_env *env, const char *name, size_t argument_count,
                            const kf_aggregate_function **function)
{
    const char *usage = nullptr;
    for (size_t i = 0; i < KF_COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) != 0)
            continue;
        *function = &functions[i];
        if (functions[i].operand_count + functions[i].has_fraction_argument == argument_count)
            return KF_OK;
        usage = functions[i].usage;
    }
    if (!usage)
        return fail_unknown_aggregate(env, name);
    return kf_fail(env, KF_EUSAGE, "wrong number of arguments for %s: write %s", name, usage);
}

kf_status kf_prepare_builtin_aggregate(kf_builtin_aggregate *builtin, kf_env *env)
{
    builtin->aggregate = (kf_aggregate){.state = {.fields = builtin->states},
                                        .result = {.fields = &builtin->result, .count = 1}};
    const kf_aggregate_function *function = builtin->function;
    bool orders =
        function->prepare == kf_prepare_min_max || function->prepare == kf_prepare_min_max_by;
    if (orders)
        KF_TRY(kf_declare_use(env, builtin->operands[function->operand_count - 1].provenance,
                              KF_USE_ORDER));
    if (orders || function->prepare == kf_prepare_first_last)
        builtin->result.provenance = builtin->operands[0].provenance;
    return function->prepare(builtin, env);
}

void kf_add_state_column(kf_builtin_aggregate *builtin, kf_type type)
{
    builtin->states[builtin->aggregate.state.count++] = (kf_field){builtin->result.name, type};
}

kf_status kf_fail_argument_type(const kf_builtin_aggregate *builtin, kf_env *env, size_t operand,
                                const char *expected)
{
    KF_TRY(kf_declare_use(env, builtin->operands[operand].provenance, KF_USE_COMPUTE));
    return kf_fail(env, KF_ETYPE, "cannot compute \"%s\": in %s, %c must be %s, not %s",
                   builtin->result.name, builtin->function->usage, operand ? 'y' : 'x', expected,
                   kf_type_name(builtin->operands[operand].type).text);
}

kf_status kf_require_numbers(const kf_builtin_aggregate *builtin, kf_env *env, bool allows_arrays)
{
    for (size_t i = 0; i < builtin->function->operand_count; i++) {
        kf_type type = builtin->operands[i].type;
        if (kf_is_varlen(type) || kf_is_time(type.kind) || (type.length > 0 && !allows_arrays))
            return kf_fail_argument_type(builtin, env, i,
                                         allows_arrays ? "a number or an array" : "a number");
    }
    return KF_OK;
}
