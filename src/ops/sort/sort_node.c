#include "exec/operator.h"
#include "ops/sort/sort.h"
#include "plan/step.h"

#include <keyfold/transform.h>

typedef struct sort_arguments {
    const char *text; /* nullptr: by the key */
    bool descending;
    bool within_partitions;
    kf_sort_order order; /* during an action */
} sort_arguments;

static kf_status bind_sort(kf_rdd *node, kf_execution *execution)
{
    sort_arguments *args = node->arguments;
    node->schema = node->inputs[0]->schema;
    if (args->text)
        return kf_parse_sort_order(&execution->arena, node->schema, args->text, &args->order);
    size_t count = node->schema->key_count;
    kf_sort_key *sort_keys = kf_arena_array(&execution->arena, count, sizeof *sort_keys);
    for (size_t i = 0; sort_keys && i < count; i++)
        sort_keys[i] = (kf_sort_key){i, args->descending};
    args->order = (kf_sort_order){sort_keys, count};
    return sort_keys ? KF_OK : KF_ENOMEM;
}

static void mark_required_sort(kf_rdd *node)
{
    const sort_arguments *args = node->arguments;
    kf_forward_requirements(node);
    node->inputs[0]->ordered |= args->within_partitions;
    for (size_t i = 0; i < args->order.count; i++)
        node->inputs[0]->needed[args->order.keys[i].field] = true;
}

static kf_status open_sort(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                           kf_stream **output)
{
    const sort_arguments *args = node->arguments;
    if (kf_is_sorted_by(inputs[0], args->order)) {
        *output = inputs[0];
        return kf_explain(execution, "shuffle skipped: already sorted by this key");
    }
    if (args->within_partitions)
        return kf_sort_partitions_stream(inputs[0], args->order, output);
    KF_TRY(kf_sort_stream(inputs[0], args->order, output));
    kf_derive_exchange_properties(*output,
                                  (kf_distribution){KF_DISTRIBUTION_SORTED, .order = args->order});
    return KF_OK;
}

static const kf_node_ops ops = {
    .name = "sort", .bind = bind_sort, .mark_required = mark_required_sort, .open = open_sort};

static kf_status prepare_sort_within_partitions(kf_rdd *node)
{
    sort_arguments *args = node->arguments;
    args->within_partitions = true;
    return KF_OK;
}

static const kf_parameter sort_by_key_options[] = {
    {"descending", nullptr, KF_VALUE_FLAG, "the greatest key first",
     KF_MEMBER(sort_arguments, descending)},
    {},
};

const kf_step_definition kf_sort_by_key_step = {
    .spec = {.name = "sort-by-key",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_ORDER,
             .options = sort_by_key_options,
             .summary = "sort by the key",
             .details = "The sort is stable. Null is the least value, and NaN the greatest.",
             .example = "read goals.csv then sort-by-key --descending"},
    .arguments_size = sizeof(sort_arguments),
    .ops = &ops,
};

const kf_step_definition kf_sort_within_partitions_step = {
    .spec = {.name = "sort-within-partitions",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_ORDER,
             .options = sort_by_key_options,
             .is_library_only = true,
             .summary = "sort each partition by the key"},
    .arguments_size = sizeof(sort_arguments),
    .ops = &ops,
    .prepare = prepare_sort_within_partitions,
};

const kf_step_definition kf_sort_by_step = {
    .spec = {.name = "sort-by",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_ORDER,
             .operands = {{"order", "F[:desc],...", KF_VALUE_FIELDS,
                           KF_MEMBER(sort_arguments, text)}},
             .summary = "sort by any fields, keeping the key",
             .example = "read goals.csv then sort-by goals:desc,player"},
    .arguments_size = sizeof(sort_arguments),
    .ops = &ops,
};

kf_rdd *kf_sort_by_key(kf_rdd *rdd, kf_direction direction)
{
    return kf_build_unary_step(&kf_sort_by_key_step, rdd,
                               &(sort_arguments){.descending = direction == KF_DESCENDING});
}

kf_rdd *kf_sort_within_partitions(kf_rdd *rdd, kf_direction direction)
{
    return kf_build_unary_step(&kf_sort_within_partitions_step, rdd,
                               &(sort_arguments){.descending = direction == KF_DESCENDING});
}

kf_rdd *kf_repartition_and_sort_within_partitions(kf_rdd *rdd, size_t partitions,
                                                  kf_direction direction)
{
    kf_rdd *partitioned = kf_partition_by(rdd, partitions);
    return kf_release_and_return(partitioned, kf_sort_within_partitions(partitioned, direction));
}

kf_rdd *kf_sort_by(kf_rdd *rdd, const char *order)
{
    return kf_build_unary_step(&kf_sort_by_step, rdd, &(sort_arguments){.text = order});
}
