/* The transformations and actions that fold with a UDF. Each fills in a kf_udf_fold. */
#include "base/provenance.h"
#include "ops/aggregate/reduce.h"
#include "ops/udf/udf_map.h"
#include "ops/udf/udf_node.h"

typedef struct fold_node {
    kf_udf_fold functions;
    bool by_key;
    bool state_is_value;
} fold_node;

static size_t get_key_count(const kf_rdd *node)
{
    return ((const fold_node *)node->arguments)->by_key ? node->inputs[0]->schema->key_count : 0;
}

static kf_status bind_fold(kf_rdd *node, kf_execution *execution)
{
    fold_node *args = node->arguments;
    kf_input_binding *binding = &args->functions.input_binding;
    size_t key_count = get_key_count(node);
    KF_TRY(kf_bind_udf_input(&execution->arena, binding->type, node->inputs[0]->schema, key_count,
                             binding));
    KF_TRY(kf_declare_field_uses(execution->env, node->inputs[0]->schema, key_count, KF_USE_KEY));
    kf_schema *schema;
    KF_TRY(kf_bind_udf_output(node, execution, key_count, args->functions.state, false, &schema));
    if (args->state_is_value)
        memcpy(schema->fields + key_count, binding->schema.fields,
               binding->schema.count * sizeof(kf_field));
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_fold(kf_rdd *node)
{
    const fold_node *args = node->arguments;
    kf_require_leading_columns(node->inputs[0], get_key_count(node));
    kf_mark_udf_input_columns(&args->functions.input_binding, node->inputs[0]->needed);
    node->inputs[0]->ordered = true;
}

static kf_status open_fold(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                           kf_stream **output)
{
    const fold_node *args = node->arguments;
    size_t key_count = get_key_count(node);
    kf_schema result = kf_schema_slice(node->schema, key_count, node->schema->count - key_count);
    kf_aggregate **aggregate = kf_arena_array(&execution->arena, 1, sizeof *aggregate);
    if (!aggregate)
        return KF_ENOMEM;
    KF_TRY(kf_udf_aggregate_new(&execution->arena, &args->functions, inputs[0]->schema, result,
                                aggregate));
    return kf_reduce_stream(inputs[0], key_count, aggregate, 1, node->schema, output);
}

/* Deep-copies a struct. If `zero` is nullptr, the copy is all zeros, with empty strings. */
static kf_status copy_zero(kf_arena *arena, const kf_record_type *type, const char *zero,
                           const void **copy)
{
    char *record = kf_arena_zeroed(arena, 1, type->size);
    if (!(*copy = record))
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        const char *name = type->schema.fields[i].name;
        if (!zero && member->nullable)
            continue;
        kf_column value;
        KF_TRY(kf_column_new(arena, member->type, 1, member->nullable, &value));
        memset(value.values, 0, kf_type_width(member->type));
        if (zero)
            KF_TRY(kf_import_members(arena, member, name, zero + member->offset, 0, 1, value));
        KF_TRY(kf_export_to_arena(arena, member, name, value, 1, record + member->offset, 0));
    }
    return KF_OK;
}

typedef struct fold_request {
    bool by_key;
    const char *input_type;
    bool has_state_type; /* described by `output_type` */
    const char *output_type;
    bool has_zero;
    kf_udf_fold functions;
} fold_request;

static kf_rdd *new_fold_node(kf_rdd *rdd, fold_request request)
{
    static const kf_node_ops ops[] = {{"reduce", bind_fold, mark_required_fold, open_fold,
                                       .is_udf = true, .needs_final_types = true},
                                      {"reduce-by-key", bind_fold, mark_required_fold, open_fold,
                                       .is_udf = true, .needs_final_types = true}};
    kf_rdd *node = kf_node_new(rdd->context, &ops[request.by_key], rdd, nullptr, sizeof(fold_node));
    fold_node *args = node->arguments;
    if (!args)
        return kf_node_finish(node);

    kf_udf_fold *functions = &args->functions;
    *args = (fold_node){request.functions, request.by_key, !request.has_state_type};
    bool can_start = request.has_zero || args->state_is_value || functions->create;
    kf_node_require_function(node, functions->fold_batch ||
                                       (functions->add && functions->merge && can_start));
    if (args->state_is_value) {
        functions->state = functions->input_binding.type =
            kf_node_add_output_type(node, request.input_type);
    } else {
        functions->input_binding.type = kf_node_add_input_type(node, request.input_type);
        functions->state = kf_node_add_output_type(node, request.output_type);
    }
    if (request.has_zero && functions->state)
        (void)copy_zero(&node->arena, functions->state, functions->zero, &functions->zero);
    return kf_node_finish(node);
}

static fold_request make_reduce_request(bool by_key, const char *input_type, kf_fold_fn *function,
                                        void *user)
{
    return (fold_request){.by_key = by_key,
                          .input_type = input_type,
                          .functions = {.add = function, .merge = function, .user = user}};
}

static fold_request set_zero_value(fold_request request, const void *zero)
{
    request.has_zero = true;
    request.functions.zero = zero;
    return request;
}

static fold_request set_state_type(fold_request request, const char *output_type, kf_fold_fn *merge)
{
    request.has_state_type = true;
    request.output_type = output_type;
    request.functions.merge = merge;
    return request;
}

kf_rdd *kf_reduce_by_key_with(kf_rdd *rdd, const char *input_type, kf_fold_fn *function, void *user)
{
    return new_fold_node(rdd, make_reduce_request(true, input_type, function, user));
}

kf_rdd *kf_reduce_by_key_batches(kf_rdd *rdd, const char *input_type, kf_fold_batch_fn *function,
                                 void *user)
{
    fold_request request = make_reduce_request(true, input_type, nullptr, user);
    request.functions.fold_batch = function;
    return new_fold_node(rdd, request);
}

kf_rdd *kf_fold_by_key(kf_rdd *rdd, const char *input_type, const void *zero, kf_fold_fn *function,
                       void *user)
{
    return new_fold_node(
        rdd, set_zero_value(make_reduce_request(true, input_type, function, user), zero));
}

kf_rdd *kf_aggregate_by_key(kf_rdd *rdd, const char *input_type, const char *output_type,
                            const void *zero, kf_fold_fn *add, kf_fold_fn *merge, void *user)
{
    return new_fold_node(
        rdd, set_state_type(set_zero_value(make_reduce_request(true, input_type, add, user), zero),
                            output_type, merge));
}

kf_rdd *kf_combine_by_key(kf_rdd *rdd, const char *input_type, const char *output_type,
                          kf_map_fn *create, kf_fold_fn *add, kf_fold_fn *merge, void *user)
{
    fold_request request =
        set_state_type(make_reduce_request(true, input_type, add, user), output_type, merge);
    request.functions.create = create;
    return new_fold_node(rdd, request);
}

static kf_status run_global_fold(kf_rdd *rdd, fold_request request, void *result)
{
    kf_rdd *folded = new_fold_node(rdd, request);
    const char *state = request.has_state_type ? request.output_type : request.input_type;
    return kf_release_and_return_status(folded,
                                        kf_collect_first_record(rdd, folded, state, result));
}

kf_status kf_reduce_with(kf_rdd *rdd, const char *input_type, kf_fold_fn *function, void *user,
                         void *result)
{
    return run_global_fold(rdd, make_reduce_request(false, input_type, function, user), result);
}

kf_status kf_fold_with(kf_rdd *rdd, const char *input_type, const void *zero, kf_fold_fn *function,
                       void *user, void *result)
{
    return run_global_fold(
        rdd, set_zero_value(make_reduce_request(false, input_type, function, user), zero), result);
}

kf_status kf_aggregate_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                            const void *zero, kf_fold_fn *add, kf_fold_fn *merge, void *user,
                            void *result)
{
    return run_global_fold(
        rdd,
        set_state_type(set_zero_value(make_reduce_request(false, input_type, add, user), zero),
                       output_type, merge),
        result);
}
