/* Helpers shared by the nodes for users' C data and UDFs. */
#include "ops/udf/udf_node.h"

#include "exec/project.h"

const kf_record_type *kf_node_add_input_type(kf_rdd *node, const char *text)
{
    kf_record_type *type;
    text = kf_node_add_required_string(node, text);
    return text && kf_parse_record_type(&node->arena, text, &type) == KF_OK ? type : nullptr;
}

const kf_record_type *kf_node_add_output_type(kf_rdd *node, const char *text)
{
    const kf_record_type *type = kf_node_add_input_type(node, text);
    if (!type || type->count > 0)
        return type;
    kf_record_error(node->arena.env, KF_EUSAGE, "%s needs a struct with at least one member",
                    node->ops->name);
    return nullptr;
}

void kf_node_require_function(kf_rdd *node, bool is_present)
{
    if (!is_present)
        kf_record_error(node->arena.env, KF_EUSAGE, "the function given to %s is NULL",
                        node->ops->name);
}

size_t kf_node_add_partition_count(kf_rdd *node, size_t partitions)
{
    kf_check_partition_count(node->arena.env, partitions);
    return kf_node_add_integer_argument(node, partitions);
}

const char *kf_node_rename_members(kf_rdd *node, const kf_record_type *type, const char *prefix,
                                   const char *suffix)
{
    const char *list = "";
    for (size_t i = 0; list && i < type->count; i++) {
        const char *name = kf_arena_printf(&node->arena, "%s%zu", prefix, i + 1);
        if (!name)
            return nullptr;
        type->members[i].name = name;
        list = kf_arena_printf(&node->arena, "%s%s%s%s", list, i ? "," : "", name, suffix);
    }
    return list;
}

kf_status kf_bind_udf_output(kf_rdd *node, kf_execution *execution, size_t passthrough_count,
                             const kf_record_type *output_type, bool is_output_first,
                             kf_schema **schema)
{
    const kf_schema *input = node->inputs[0]->schema;
    size_t key_count = is_output_first     ? output_type->count
                       : passthrough_count ? input->key_count
                                           : 1;
    kf_schema *output =
        kf_schema_new(&execution->arena, passthrough_count + output_type->count, key_count);
    if (!output)
        return KF_ENOMEM;
    size_t first = is_output_first ? 0 : passthrough_count;
    memcpy(output->fields + (is_output_first ? output_type->count : 0), input->fields,
           passthrough_count * sizeof(kf_field));
    for (size_t i = 0; i < output_type->count; i++) {
        const char *name = output_type->members[i].name;
        output->fields[first + i] = (kf_field){name ? name : "", output_type->members[i].type};
    }
    for (size_t i = 0, number = first + 1; i < output_type->count; i++) {
        const char *name = output_type->members[i].name;
        while (!name ||
               (!output_type->members[i].name && kf_get_field_index(output, name) != SIZE_MAX))
            if (!(name = kf_arena_printf(&execution->arena, "_%zu", number++)))
                return KF_ENOMEM;
        number += output_type->members[i].name != nullptr;
        output->fields[first + i].name = name;
    }
    node->schema = *schema = output;
    return KF_OK;
}

static kf_status bind_key_by_all(kf_rdd *node, kf_execution *execution)
{
    kf_schema *schema = kf_schema_copy(&execution->arena, node->inputs[0]->schema);
    if (!schema)
        return KF_ENOMEM;
    schema->key_count = schema->count;
    node->schema = schema;
    return KF_OK;
}

static kf_status open_key_by_all(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                 kf_stream **output)
{
    const kf_schema *schema = kf_make_required_schema(node, execution);
    *output = schema ? kf_project_stream(inputs[0], schema, nullptr) : nullptr;
    return *output ? KF_OK : KF_ENOMEM;
}

kf_rdd *kf_key_by_all_fields(kf_rdd *rdd)
{
    static const kf_node_ops ops = {.name = "key-by",
                                    .bind = bind_key_by_all,
                                    .mark_required = kf_forward_requirements,
                                    .open = open_key_by_all};
    return kf_node_finish(kf_node_new(rdd->context, &ops, rdd, nullptr, 1));
}
