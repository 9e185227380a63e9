/* Building and freeing nodes. A node lives while it has a handle or a later node refers to it. */
#include "plan/context.h"
#include "plan/materialize.h"

#include <xxhash.h>

uint64_t kf_node_add_integer_argument(kf_rdd *node, uint64_t number)
{
    node->fingerprint = XXH3_64bits_withSeed(&number, sizeof number, node->fingerprint);
    return number;
}

const char *kf_node_add_string_argument(kf_rdd *node, const char *text)
{
    kf_node_add_integer_argument(node, text ? XXH3_64bits(text, strlen(text)) : 0);
    return text ? kf_arena_copy_string(&node->arena, text, strlen(text)) : nullptr;
}

const char *kf_node_add_required_string(kf_rdd *node, const char *text)
{
    if (!text)
        kf_record_error(node->arena.env, KF_EUSAGE, "%s: an argument is NULL", node->ops->name);
    return kf_node_add_string_argument(node, text);
}

kf_rdd *kf_node_new(kf_context *context, const kf_node_ops *ops, kf_rdd *left, kf_rdd *right,
                    size_t arguments_size)
{
    kf_env *env = &context->env;
    kf_rdd *node = kf_alloc(env, sizeof *node);
    if (!node)
        return &context->out_of_memory;
    *node = (kf_rdd){.context = context,
                     .ops = ops,
                     .arena.env = env,
                     .fingerprint = XXH3_64bits(ops->name, strlen(ops->name)),
                     .references = 1,
                     .has_handle = true,
                     .has_udf_ancestor = ops->is_udf,
                     .next = context->handles};
    if (node->next)
        node->next->previous = node;
    context->handles = node;

    kf_rdd *inputs[] = {left, right};
    for (size_t i = 0; i < 2 && inputs[i]; i++) {
        if (inputs[i]->status) {
            kf_record_error(env, inputs[i]->status, "%s", inputs[i]->message);
        } else if (inputs[i]->context != context) {
            kf_record_error(env, KF_EUSAGE, "%s: the datasets are of two contexts", ops->name);
        } else {
            node->inputs[i] = inputs[i];
            inputs[i]->references++;
            node->has_udf_ancestor |= inputs[i]->has_udf_ancestor;
            kf_node_add_integer_argument(node, inputs[i]->fingerprint);
        }
    }
    if (env->error.status == KF_OK)
        node->arguments = kf_arena_zeroed(&node->arena, 1, arguments_size);
    return node;
}

kf_rdd *kf_node_finish(kf_rdd *node)
{
    kf_context *context = node->context;
    const kf_error_state *error = &context->env.error;
    if (error->status && !node->status) {
        node->message = kf_arena_copy_string(&node->arena, error->message, strlen(error->message));
        node->status = node->message ? error->status : KF_ENOMEM;
        if (!node->message)
            node->message = context->out_of_memory.message;
    }
    if (!context->is_in_action)
        kf_communicator_reset(&context->comm);
    return node;
}

/* The nodes to free are linked through `next`, since a plan may be too deep for recursion. */
static void drop_references(kf_rdd *first, kf_rdd *second)
{
    kf_rdd *free_list = nullptr;
    kf_rdd *dropped[] = {first, second};
    for (;;) {
        for (size_t i = 0; i < 2; i++)
            if (dropped[i] && --dropped[i]->references == 0) {
                dropped[i]->next = free_list;
                free_list = dropped[i];
            }
        if (!free_list)
            return;
        kf_rdd *node = free_list;
        free_list = node->next;
        memcpy(dropped, node->inputs, sizeof dropped);
        kf_free_materialized(node);
        if (node->source)
            node->source->ops->close(node->source);
        kf_arena_free(&node->arena);
        kf_free(node->arena.env, node);
    }
}

void kf_node_release_inputs(kf_rdd *node)
{
    drop_references(node->inputs[0], node->inputs[1]);
    node->inputs[0] = node->inputs[1] = nullptr;
}

void kf_release(kf_rdd *rdd)
{
    if (!rdd || !rdd->has_handle)
        return;
    rdd->has_handle = false;
    *(rdd->previous ? &rdd->previous->next : &rdd->context->handles) = rdd->next;
    if (rdd->next)
        rdd->next->previous = rdd->previous;
    /* Without a handle it cannot be unpersisted, so it will never be recomputed. */
    if (rdd->materialized)
        kf_node_release_inputs(rdd);
    drop_references(rdd, nullptr);
}

void kf_release_others(kf_context *context, kf_rdd *const *retained, size_t count)
{
    for (kf_rdd *rdd = context->handles, *next; rdd; rdd = next) {
        next = rdd->next;
        size_t i = 0;
        while (i < count && retained[i] != rdd)
            i++;
        if (i == count)
            kf_release(rdd);
    }
}

kf_rdd *kf_release_and_return(kf_rdd *inner, kf_rdd *result)
{
    if (inner != result)
        kf_release(inner);
    return result;
}

void kf_require_leading_columns(kf_rdd *input, size_t count)
{
    for (size_t i = 0; i < count; i++)
        input->needed[i] = true;
}

void kf_forward_requirements(kf_rdd *node)
{
    kf_rdd *input = node->inputs[0];
    input->ordered |= node->ordered;
    for (size_t i = 0; i < input->schema->count; i++)
        input->needed[i] |= node->needed[i];
}

const kf_schema *kf_make_required_schema(kf_rdd *node, kf_execution *execution)
{
    kf_schema *schema =
        kf_schema_new(&execution->arena, node->schema->count, node->schema->key_count);
    for (size_t i = 0; schema && i < schema->count; i++) {
        schema->fields[i] = node->schema->fields[i];
        if (!node->needed[i])
            schema->fields[i].type = kf_make_scalar_type(KF_UNUSED);
    }
    return schema;
}
