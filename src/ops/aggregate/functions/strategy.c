/* Chooses the execution strategy for a set of aggregates.
 *
 * If all are incremental, one reduce computes them. A single count_distinct uses two reduces, which
 * combine map-side and distribute a hot key's values over the ranks. Anything else groups the
 * operands into lists. */
#include "ops/aggregate/functions/registry.h"
#include "ops/aggregate/group.h"
#include "ops/aggregate/reduce.h"

bool kf_has_float_key(const kf_schema *schema, size_t key_count)
{
    for (size_t field = 0; field < key_count; field++)
        if (kf_is_float(schema->fields[field].type.kind))
            return true;
    return false;
}

static kf_status aggregate_incrementally(kf_stream *input, size_t key_count,
                                         kf_builtin_aggregate *const *builtins, size_t count,
                                         const kf_schema *schema, kf_stream **output)
{
    kf_aggregate **aggregates =
        kf_arena_array(&input->execution->arena, count, sizeof(kf_aggregate *));
    if (!aggregates)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        aggregates[i] = &builtins[i]->aggregate;
    return kf_reduce_stream(input, key_count, aggregates, count, schema, output);
}

static kf_status count_distinct_in_two_phases(kf_stream *input,
                                              const kf_builtin_aggregate *count_distinct,
                                              const kf_schema *schema, kf_stream **output)
{
    kf_execution *execution = input->execution;
    size_t key_count = input->schema->key_count;
    kf_builtin_aggregate *count = kf_arena_copy(&execution->arena, count_distinct, sizeof *count);
    kf_schema *pairs = kf_schema_copy(&execution->arena, input->schema);
    if (!count || !pairs)
        return KF_ENOMEM;
    KF_TRY(kf_find_aggregate(execution->env, "count", 1, &count->function));
    KF_TRY(kf_prepare_builtin_aggregate(count, execution->env));

    kf_stream *distinct;
    pairs->key_count = pairs->count;
    KF_TRY(kf_reduce_stream(input, pairs->count, nullptr, 0, pairs, &distinct));
    return aggregate_incrementally(distinct, key_count, &count, 1, schema, output);
}

static kf_status aggregate_holistically(kf_stream *input, kf_builtin_aggregate *const *builtins,
                                        size_t count, const kf_schema *schema, kf_stream **output)
{
    kf_schema *lists = kf_schema_copy(&input->execution->arena, input->schema);
    if (!lists)
        return KF_ENOMEM;
    for (size_t field = lists->key_count; field < lists->count; field++)
        lists->fields[field].type = kf_make_list_type(lists->fields[field].type);
    kf_stream *groups;
    KF_TRY(kf_group_stream(input, nullptr, lists->key_count, lists, &groups));
    *output = kf_holistic_aggregate_stream(groups, builtins, count, schema);
    return *output ? KF_OK : KF_ENOMEM;
}

kf_status kf_aggregate_stream(kf_stream *input, kf_builtin_aggregate *const *builtins, size_t count,
                              const kf_schema *schema, kf_stream **output)
{
    size_t key_count = input->schema->key_count;
    bool are_all_incremental = true;
    for (size_t i = 0; i < count; i++)
        are_all_incremental &= !builtins[i]->evaluate_holistic;
    if (are_all_incremental)
        return aggregate_incrementally(input, key_count, builtins, count, schema, output);
    if (count == 1 && builtins[0]->function->prepare == kf_prepare_count_distinct &&
        input->properties.partitioning != KF_PARTITIONING_HASH &&
        !kf_has_float_key(input->schema, key_count))
        return count_distinct_in_two_phases(input, builtins[0], schema, output);
    return aggregate_holistically(input, builtins, count, schema, output);
}
