/* Executes an action. The plan is sorted topologically, inputs first, and every pass is a loop over
 * that list, so that the plan's depth is not limited by the stack. */
#include "base/provenance.h"
#include "comm/launch.h"
#include "exec/operator.h"
#include "exec/physical_plan.h"
#include "exec/project.h"
#include "plan/context.h"
#include "plan/materialize.h"
#include "plan/source_rows.h"
#include "plan/type_inference.h"
#include "plan/verify.h"

#include <xxhash.h>

/* A longer pipeline is split into two stages, to bound stack usage. */
constexpr int MAX_FUSED_OPERATORS = 48;

typedef struct plan_executor {
    kf_plan plan;
    kf_execution execution;
    kf_physical_plan physical_plan;
    kf_buffer list, stack;
} plan_executor;

static kf_rdd *find_unvisited_input(const kf_rdd *node)
{
    for (size_t i = 0; i < 2 && node->inputs[i] && !kf_node_has_cached_records(node); i++)
        if (node->inputs[i]->traversal_id != node->traversal_id)
            return node->inputs[i];
    return nullptr;
}

static kf_status sort_nodes_topologically(plan_executor *executor)
{
    kf_env *env = executor->execution.env;
    uint64_t traversal_id = ++executor->plan.root->context->traversal_id;
    executor->list.size = executor->stack.size = executor->plan.count = 0;
    for (kf_rdd *node = executor->plan.root; node;) {
        node->traversal_id = traversal_id;
        kf_rdd *input = find_unvisited_input(node);
        KF_TRY(kf_buffer_append(env, input ? &executor->stack : &executor->list, &node,
                                sizeof(kf_rdd *)));
        node = input;
        if (!node && executor->stack.size > 0) {
            executor->stack.size -= sizeof(kf_rdd *);
            node = *(kf_rdd **)(executor->stack.data + executor->stack.size);
        }
    }
    executor->plan.nodes = (kf_rdd **)executor->list.data;
    executor->plan.count = executor->list.size / sizeof(kf_rdd *);
    return KF_OK;
}

static void fingerprint_data(kf_rdd *node)
{
    uint64_t parts[] = {node->fingerprint, 1, 1};
    for (size_t i = 0; i < 2 && node->inputs[i]; i++)
        parts[1 + i] = node->inputs[i]->data_fingerprint;
    node->data_fingerprint = parts[1] && parts[2] ? XXH3_64bits(parts, sizeof parts) | 1 : 0;
}

/* After a node's `bind`: it keeps its input's `swap` if the swapped fields are still in front. */
static void inherit_swap(kf_rdd *node)
{
    const kf_rdd *input = node->inputs[0];
    if (!input || node->swap.field_count > 0 || input->swap.field_count > node->schema->count)
        return;
    for (size_t i = 0; i < input->swap.field_count; i++)
        if (strcmp(node->schema->fields[i].name, input->schema->fields[i].name) != 0)
            return;
    node->swap = input->swap;
}

static kf_status bind_node(kf_rdd *node, kf_execution *execution)
{
    node->uses = 0;
    node->ordered = false;
    node->detached = kf_node_has_cached_records(node);
    if (kf_node_has_cached_records(node)) {
        node->schema = node->materialized->store.schema;
    } else {
        if (node->inputs[0] || !node->source)
            fingerprint_data(node);
        node->swap = (kf_field_swap){};
        if (node->ops->bind)
            KF_TRY(node->ops->bind(node, execution));
        else if (node->inputs[0])
            node->schema = node->inputs[0]->schema;
        inherit_swap(node);
        if (node->is_cached)
            KF_TRY(kf_declare_field_uses(execution->env, node->schema, node->schema->count,
                                         KF_USE_CACHE));
    }
    node->needed = kf_arena_zeroed(&execution->arena, node->schema->count, sizeof *node->needed);
    return node->needed ? KF_OK : KF_ENOMEM;
}

static void require_all_columns(kf_rdd *node)
{
    kf_require_leading_columns(node, node->schema->count);
    node->ordered = true;
}

static void propagate_requirements(plan_executor *executor)
{
    executor->plan.root->uses = 1;
    executor->plan.root->ordered = !executor->plan.action->ignores_order;
    kf_require_leading_columns(executor->plan.root, executor->plan.action->ignores_fields
                                                        ? 0
                                                        : executor->plan.root->schema->count);
    for (size_t i = executor->plan.count; i-- > 0;) {
        kf_rdd *node = executor->plan.nodes[i];
        if (node->is_cached && !kf_node_has_cached_records(node))
            require_all_columns(node);
        if (node->uses == 0 || node->detached)
            continue;
        if (node->ops->mark_required)
            node->ops->mark_required(node);
        for (size_t j = 0; j < 2 && node->inputs[j]; j++) {
            node->inputs[j]->uses++;
            if (!node->ops->mark_required)
                require_all_columns(node->inputs[j]);
        }
    }
}

static kf_status prepare_plan(plan_executor *executor)
{
    KF_TRY(sort_nodes_topologically(executor));
    for (bool changed = true; changed;) {
        kf_reset_declared_uses(executor->execution.env);
        for (size_t i = 0; i < executor->plan.count; i++)
            KF_TRY(bind_node(executor->plan.nodes[i], &executor->execution));
        propagate_requirements(executor);
        changed = false;
        if (!executor->execution.physical_plan)
            KF_TRY(kf_finalize_required_types(&executor->plan, &changed));
    }
    return KF_OK;
}

static kf_status prune_columns(kf_rdd *node, kf_execution *execution, kf_stream **stream)
{
    if (!*stream)
        return KF_ENOMEM;
    for (size_t i = 0; i < node->schema->count; i++)
        if (!node->needed[i] && (*stream)->schema->fields[i].type.kind != KF_UNUSED) {
            const kf_schema *schema = kf_make_required_schema(node, execution);
            *stream = schema ? kf_project_stream(*stream, schema, nullptr) : nullptr;
            break;
        }
    return *stream ? KF_OK : KF_ENOMEM;
}

static kf_status open_stream(kf_rdd *node, kf_execution *execution, kf_stream **inputs)
{
    KF_TRY(node->ops->open(node, execution, inputs, &node->stream));
    if (node->stream && (!node->inputs[0] || node->detached))
        KF_TRY(kf_count_source_rows(&node->stream, &node->context->source_rows));
    return prune_columns(node, execution, &node->stream);
}

/* The stream for one consumer of an open node. */
static kf_status acquire_stream(kf_rdd *node, kf_execution *execution, kf_stream **stream)
{
    if (node->materialized) {
        *stream = kf_open_materialized_stream(node->materialized, execution);
        return prune_columns(node, execution, stream);
    }
    if (!node->stream)
        KF_TRY(open_stream(node, execution, (kf_stream *[2]){nullptr}));
    *stream = node->stream;
    node->stream = nullptr;
    return KF_OK;
}

static kf_status open_node(kf_rdd *node, kf_execution *execution)
{
    kf_stream *inputs[2] = {nullptr};
    for (size_t i = 0; i < 2 && node->inputs[i] && !node->detached; i++)
        KF_TRY(acquire_stream(node->inputs[i], execution, &inputs[i]));
    KF_TRY(open_stream(node, execution, inputs));
    bool is_shared = node->uses > 1 && !node->ops->is_replayable;
    if (!node->is_cached && !is_shared &&
        kf_count_fused_operators(node->stream) < MAX_FUSED_OPERATORS)
        return KF_OK;
    KF_TRY(kf_materialize(node, execution, node->is_cached));
    node->materialized->reader_count = node->uses;
    return KF_OK;
}

static kf_status run_attempt(plan_executor *executor)
{
    kf_action *action = executor->plan.action;
    kf_physical_plan_clear(&executor->physical_plan);
    KF_TRY(prepare_plan(executor));
    if (action->check)
        KF_TRY(action->check(action, &executor->execution, executor->plan.root->schema));
    if (!action->consume)
        return KF_OK;
    for (size_t i = 0; i < executor->plan.count; i++)
        if (kf_node_is_executed(executor->plan.nodes[i]))
            KF_TRY(open_node(executor->plan.nodes[i], &executor->execution));
    kf_stream *stream;
    KF_TRY(acquire_stream(executor->plan.root, &executor->execution, &stream));
    return action->consume(action, stream);
}

static kf_status end_attempt(plan_executor *executor)
{
    kf_status status = kf_sync_error(executor->execution.comm);
    kf_arena_free(&executor->execution.arena);
    for (size_t i = 0; i < executor->plan.count; i++) {
        executor->plan.nodes[i]->stream = nullptr;
        if (!kf_node_has_cached_records(executor->plan.nodes[i]))
            kf_free_materialized(executor->plan.nodes[i]);
    }
    return status;
}

static void run_action(plan_executor *executor, FILE *explain)
{
    kf_status status;
    uint64_t earlier_source_rows = executor->plan.root->context->source_rows;
    do {
        executor->plan.root->context->source_rows = earlier_source_rows;
        run_attempt(executor);
        status = end_attempt(executor);
    } while (status != KF_OK && kf_revise_types_after_error(&executor->plan));
    if (status == KF_OK && explain && executor->execution.comm->rank == 0)
        kf_physical_plan_print(&executor->physical_plan, explain);

    /* Inputs come first in the list, so this frees only nodes that the loop has already visited. */
    for (size_t i = 0; i < executor->plan.count; i++) {
        kf_rdd *node = executor->plan.nodes[i];
        if (node->source || (kf_node_has_cached_records(node) && !node->has_handle))
            kf_node_release_inputs(node);
    }
}

/* Which nodes are shared or cached also determines the stages, so the fingerprint includes that. */
static uint64_t fingerprint_plan(plan_executor *executor)
{
    uint64_t hash = executor->plan.root->fingerprint;
    if (executor->plan.root->status || executor->plan.root->context->open_error.status ||
        sort_nodes_topologically(executor) != KF_OK)
        return hash;
    for (size_t i = 0; i < executor->plan.count; i++) {
        const kf_rdd *node = executor->plan.nodes[i];
        uint64_t parts[] = {node->fingerprint, node->is_cached, kf_node_has_cached_records(node)};
        hash = XXH3_64bits_withSeed(parts, sizeof parts, hash);
    }
    return hash;
}

kf_status kf_execute(kf_rdd *rdd, kf_action *action)
{
    kf_context *context = rdd->context;
    kf_env *env = &context->env;
    if (context->is_in_action)
        return kf_fail(env, KF_EUSAGE, "a user's function cannot call an action (%s)",
                       action->name);
    plan_executor executor = {
        .plan = {.root = rdd, .action = action, .execution = &executor.execution},
        .physical_plan.arena.env = env,
        .execution = {.env = env, .comm = &context->comm, .arena.env = env}};
    if (context->options.explain)
        executor.execution.physical_plan = &executor.physical_plan;
    if (kf_getenv_count("KEYFOLD_VERIFY_PROPERTIES"))
        executor.execution.produce_verified = kf_produce_verified;
    if (rdd->status && !context->open_error.status)
        kf_record_error(env, rdd->status, "%s", rdd->message);
    context->is_in_action = true;
    if (kf_action_begin(context, action->name, fingerprint_plan(&executor)) == KF_OK)
        run_action(&executor, context->options.explain);
    context->is_in_action = false;
    kf_buffer_free(env, &executor.list);
    kf_buffer_free(env, &executor.stack);
    kf_physical_plan_clear(&executor.physical_plan);
    return kf_action_end(context);
}
