/* The narrow transformations that call a UDF, per record or per batch.
 *
 * They are one kind of node. A udf_output_mode determines which input fields pass through beside
 * the UDF's result, and the kf_udf how the function is called. */
#include "exec/operator.h"
#include "ops/udf/udf_map.h"
#include "ops/udf/udf_node.h"
#include "shuffle/repartition.h"

typedef enum udf_output_mode {
    NEW_RECORD,
    NEW_VALUE,
    NEW_KEY,
    APPENDED,
    SAME_FIELDS /* the function has no output */
} udf_output_mode;

typedef struct udf_node {
    kf_node_ops ops; /* a per-node copy, for the step's name */
    kf_udf function;
    udf_output_mode output_mode;
    size_t partitions; /* for a partitioner */
} udf_node;

static kf_status bind_udf_inputs(kf_udf *function, kf_arena *arena, const kf_schema *input,
                                 size_t first)
{
    if (!function->visits_groups)
        return kf_bind_udf_input(arena, function->input_binding.type, input, first,
                                 &function->input_binding);
    kf_schema key = kf_schema_slice(input, 0, input->key_count);
    const kf_schema *items = kf_make_items_schema(arena, input);
    if (!items)
        return KF_ENOMEM;
    if (items->count == 0)
        return kf_fail(arena->env, KF_EUSAGE, "map-groups needs records that have a value");
    KF_TRY(kf_bind_udf_input(arena, function->key_binding.type, &key, 0, &function->key_binding));
    return kf_bind_udf_input(arena, function->input_binding.type, items, 0,
                             &function->input_binding);
}

static kf_status bind_udf(kf_rdd *node, kf_execution *execution)
{
    udf_node *args = node->arguments;
    kf_udf *function = &args->function;
    const kf_schema *input = node->schema = node->inputs[0]->schema;
    size_t first = args->output_mode == NEW_VALUE ? input->key_count : 0;
    KF_TRY(bind_udf_inputs(function, &execution->arena, input, first));
    if (args->output_mode == SAME_FIELDS)
        return KF_OK;

    function->passthrough_count =
        args->output_mode == NEW_KEY || args->output_mode == APPENDED ? input->count : first;
    function->is_output_first = args->output_mode == NEW_KEY;
    kf_schema *schema;
    KF_TRY(kf_bind_udf_output(node, execution, function->passthrough_count, function->output_type,
                              function->is_output_first, &schema));
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_udf(kf_rdd *node)
{
    const udf_node *args = node->arguments;
    const kf_udf *function = &args->function;
    kf_rdd *input = node->inputs[0];
    if (args->output_mode == SAME_FIELDS)
        kf_forward_requirements(node);
    const bool *passthrough =
        node->needed + (function->is_output_first ? function->output_type->count : 0);
    for (size_t i = 0; i < function->passthrough_count; i++)
        input->needed[i] |= passthrough[i];

    size_t key_count = input->schema->key_count;
    if (function->visits_groups)
        kf_require_leading_columns(input, key_count);
    if (function->visits_groups && function->input_binding.schema.count == 0)
        input->needed[key_count] = true; /* for the number of values */
    kf_mark_udf_input_columns(&function->input_binding,
                              input->needed + (function->visits_groups ? key_count : 0));
    input->ordered =
        true; /* the function can observe each record's partition, and may be stateful */
}

static kf_status open_udf_repartition(const udf_node *args, kf_stream *input, kf_stream **output)
{
    size_t partitions = args->partitions;
    if (partitions == 0)
        partitions =
            kf_get_default_partition_count(input->execution->comm, input->properties.bytes);
    kf_partitioner *partitioner;
    KF_TRY(kf_udf_partitioner_new(input, &args->function, partitions, &partitioner));
    return kf_repartition_stream(input, partitions, partitioner, output);
}

static kf_status open_udf(kf_rdd *node, kf_execution *, kf_stream **inputs, kf_stream **output)
{
    const udf_node *args = node->arguments;
    const kf_udf *function = &args->function;
    if (function->partitioner)
        return open_udf_repartition(args, inputs[0], output);
    if (function->predicate || function->batch_predicate)
        return kf_udf_filter_stream(inputs[0], function, output);
    return kf_udf_map_stream(inputs[0], function, node->schema, output);
}

static const kf_node_ops udf_ops = {.name = "a step",
                                    .bind = bind_udf,
                                    .mark_required = mark_required_udf,
                                    .open = open_udf,
                                    .is_udf = true,
                                    .needs_final_types = true};

/* The caller passes the result to kf_node_finish(). */
static kf_rdd *begin_udf_node(kf_rdd *rdd, udf_output_mode output_mode, const char *input_type,
                              const char *output_type, kf_udf function)
{
    kf_rdd *node = kf_node_new(rdd->context, &udf_ops, rdd, nullptr, sizeof(udf_node));
    udf_node *args = node->arguments;
    if (!args)
        return node;
    args->ops = udf_ops;
    args->ops.name = kf_node_add_string_argument(node, function.operator_name)
                         ? function.operator_name
                         : udf_ops.name;
    node->ops = &args->ops;

    kf_visitor visitor = function.visitor;
    bool uses_structs =
        function.map || function.predicate || function.partitioner || visitor.record;
    kf_node_require_function(node, uses_structs || function.map_batch || function.batch_predicate ||
                                       visitor.batch || visitor.begin || visitor.end);
    if (visitor.record && visitor.batch)
        kf_record_error(node->arena.env, KF_EUSAGE,
                        "a visitor has a function for records or for batches, not both");
    if (input_type || uses_structs)
        function.input_binding.type = kf_node_add_input_type(node, input_type);
    if (output_mode != SAME_FIELDS)
        function.output_type = kf_node_add_output_type(node, output_type);
    args->function = function;
    args->output_mode = output_mode;
    return node;
}

static kf_rdd *new_udf_node(kf_rdd *rdd, udf_output_mode output_mode, const char *input_type,
                            const char *output_type, kf_udf function)
{
    return kf_node_finish(begin_udf_node(rdd, output_mode, input_type, output_type, function));
}

kf_rdd *kf_map_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_map_fn *function, void *user)
{
    return new_udf_node(rdd, NEW_RECORD, input_type, output_type,
                        (kf_udf){.operator_name = "map", .map = function, .user = user});
}

kf_rdd *kf_map_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                       kf_map_batch_fn *function, void *user)
{
    return new_udf_node(rdd, NEW_RECORD, input_type, output_type,
                        (kf_udf){.operator_name = "map", .map_batch = function, .user = user});
}

kf_rdd *kf_filter_with(kf_rdd *rdd, const char *input_type, kf_test_fn *function, void *user)
{
    return new_udf_node(rdd, SAME_FIELDS, input_type, nullptr,
                        (kf_udf){.operator_name = "filter", .predicate = function, .user = user});
}

kf_rdd *kf_filter_batches(kf_rdd *rdd, const char *input_type, kf_test_batch_fn *function,
                          void *user)
{
    return new_udf_node(
        rdd, SAME_FIELDS, input_type, nullptr,
        (kf_udf){.operator_name = "filter", .batch_predicate = function, .user = user});
}

kf_rdd *kf_flat_map(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_record_fn *function, void *user)
{
    return new_udf_node(
        rdd, NEW_RECORD, input_type, output_type,
        (kf_udf){.operator_name = "flat-map", .visitor.record = function, .user = user});
}

kf_rdd *kf_flat_map_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                            kf_batch_fn *function, void *user)
{
    return new_udf_node(
        rdd, NEW_RECORD, input_type, output_type,
        (kf_udf){.operator_name = "flat-map", .visitor.batch = function, .user = user});
}

kf_rdd *kf_map_values(kf_rdd *rdd, const char *input_type, const char *output_type,
                      kf_map_fn *function, void *user)
{
    return new_udf_node(rdd, NEW_VALUE, input_type, output_type,
                        (kf_udf){.operator_name = "map-values", .map = function, .user = user});
}

kf_rdd *kf_map_values_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                              kf_map_batch_fn *function, void *user)
{
    return new_udf_node(
        rdd, NEW_VALUE, input_type, output_type,
        (kf_udf){.operator_name = "map-values", .map_batch = function, .user = user});
}

kf_rdd *kf_flat_map_values(kf_rdd *rdd, const char *input_type, const char *output_type,
                           kf_record_fn *function, void *user)
{
    return new_udf_node(
        rdd, NEW_VALUE, input_type, output_type,
        (kf_udf){.operator_name = "flat-map-values", .visitor.record = function, .user = user});
}

kf_rdd *kf_flat_map_values_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                                   kf_batch_fn *function, void *user)
{
    return new_udf_node(
        rdd, NEW_VALUE, input_type, output_type,
        (kf_udf){.operator_name = "flat-map-values", .visitor.batch = function, .user = user});
}

kf_rdd *kf_key_by_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                       kf_map_fn *function, void *user)
{
    return new_udf_node(rdd, NEW_KEY, input_type, output_type,
                        (kf_udf){.operator_name = "key-by", .map = function, .user = user});
}

kf_rdd *kf_key_by_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                          kf_map_batch_fn *function, void *user)
{
    return new_udf_node(rdd, NEW_KEY, input_type, output_type,
                        (kf_udf){.operator_name = "key-by", .map_batch = function, .user = user});
}

kf_rdd *kf_group_by(kf_rdd *rdd, const char *input_type, const char *output_type,
                    kf_map_fn *function, void *user)
{
    kf_rdd *keyed = kf_key_by_with(rdd, input_type, output_type, function, user);
    return kf_release_and_return(keyed, kf_group_by_key(keyed));
}

/* The function's results are appended as temporary fields, used as sort keys, and dropped. */
kf_rdd *kf_sort_by_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                        kf_map_fn *function, void *user, kf_direction direction)
{
    kf_rdd *node =
        begin_udf_node(rdd, APPENDED, input_type, output_type,
                       (kf_udf){.operator_name = "sort-by", .map = function, .user = user});
    const udf_node *args = node->arguments;
    const kf_record_type *type = args ? args->function.output_type : nullptr;
    const char *fields = type ? kf_node_rename_members(node, type, "_sort_", "") : nullptr;
    const char *order =
        fields ? kf_node_rename_members(node, type, "_sort_", direction ? ":desc" : "") : nullptr;
    kf_rdd *extended = kf_node_finish(node);
    if (!order)
        return extended;
    kf_rdd *sorted = kf_sort_by(extended, order);
    return kf_release_and_return(extended, kf_release_and_return(sorted, kf_drop(sorted, fields)));
}

static kf_udf make_visitor_udf(const char *step_name, const kf_visitor *visitor, void *user)
{
    return (kf_udf){
        .operator_name = step_name, .visitor = visitor ? *visitor : (kf_visitor){}, .user = user};
}

kf_rdd *kf_map_partitions(kf_rdd *rdd, const char *input_type, const char *output_type,
                          const kf_visitor *visitor, void *user)
{
    return new_udf_node(rdd, NEW_RECORD, input_type, output_type,
                        make_visitor_udf("map-partitions", visitor, user));
}

kf_rdd *kf_map_groups(kf_rdd *rdd, const char *key_type, const char *input_type,
                      const char *output_type, const kf_visitor *visitor, void *user)
{
    kf_rdd *groups = kf_group_by_key(rdd);
    kf_rdd *node = begin_udf_node(groups, NEW_VALUE, input_type, output_type,
                                  make_visitor_udf("map-groups", visitor, user));
    udf_node *args = node->arguments;
    if (args) {
        args->function.visits_groups = true;
        args->function.key_binding.type = kf_node_add_input_type(node, key_type ? key_type : "");
    }
    return kf_release_and_return(groups, kf_node_finish(node));
}

kf_rdd *kf_partition_by_with(kf_rdd *rdd, size_t partitions, const char *input_type,
                             kf_partitioner_fn *function, void *user)
{
    kf_rdd *node = begin_udf_node(
        rdd, SAME_FIELDS, input_type, nullptr,
        (kf_udf){.operator_name = "partition-by", .partitioner = function, .user = user});
    udf_node *args = node->arguments;
    if (args)
        args->partitions = kf_node_add_partition_count(node, partitions);
    return kf_node_finish(node);
}

kf_rdd *kf_repartition_and_sort_within_partitions_with(kf_rdd *rdd, size_t partitions,
                                                       const char *input_type,
                                                       kf_partitioner_fn *function, void *user,
                                                       kf_direction direction)
{
    kf_rdd *partitioned = kf_partition_by_with(rdd, partitions, input_type, function, user);
    return kf_release_and_return(partitioned, kf_sort_within_partitions(partitioned, direction));
}

static kf_status visit_all(kf_action *action, kf_stream *stream)
{
    /* A function without output pushes nothing. */
    return kf_run_stage(stream, &(kf_consumer){.env = stream->execution->env}, action->name);
}

kf_status kf_foreach_partition(kf_rdd *rdd, const char *input_type, const kf_visitor *visitor,
                               void *user)
{
    kf_rdd *node = new_udf_node(rdd, SAME_FIELDS, input_type, nullptr,
                                make_visitor_udf("visit", visitor, user));
    kf_action action = {.name = "foreach", .consume = visit_all, .ignores_fields = true};
    return kf_release_and_return_status(node, kf_execute(node, &action));
}

kf_status kf_foreach(kf_rdd *rdd, const char *input_type, kf_record_fn *function, void *user)
{
    return kf_foreach_partition(rdd, input_type, &(kf_visitor){.record = function}, user);
}

kf_status kf_foreach_batch(kf_rdd *rdd, const char *input_type, kf_batch_fn *function, void *user)
{
    return kf_foreach_partition(rdd, input_type, &(kf_visitor){.batch = function}, user);
}
