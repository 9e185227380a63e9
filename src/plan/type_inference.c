#include "plan/type_inference.h"

#include "base/provenance.h"
#include "comm/collective.h"

#include <xxhash.h>

static bool has_inferred_types(const kf_rdd *node, bool needed_only)
{
    const kf_source *source = node->source;
    for (size_t i = 0; source && source->is_inferred && i < source->schema.count; i++) {
        const kf_field *field = &source->schema.fields[i];
        bool is_pending = kf_is_use_pending(node->arena.env, field->provenance,
                                            kf_get_refusable_uses(field->type.kind));
        if ((source->is_inferred[i] || is_pending) && (!needed_only || node->needed[i]))
            return true;
    }
    return source && (source->has_speculative_splits || source->has_provisional_fields);
}

static uint64_t hash_types(const kf_schema *schema)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < schema->count; i++)
        hash = XXH3_64bits_withSeed(&schema->fields[i].type, sizeof(kf_type), hash);
    return hash;
}

static kf_status validate_inferred_types(const kf_plan *plan, bool needed_only, bool *changed)
{
    for (size_t i = 0; i < plan->count; i++) {
        kf_rdd *node = plan->nodes[i];
        if ((needed_only && !kf_node_is_executed(node)) || !has_inferred_types(node, needed_only))
            continue;
        uint64_t previous_hash = hash_types(&node->source->schema);
        KF_TRY(kf_sync_error(plan->execution->comm));
        kf_begin_stage(plan->execution->env, "check the types of all cells");
        KF_TRY(node->source->ops->validate_schema(node->source));
        *changed |=
            hash_types(&node->source->schema) != previous_hash || node->source->splits_changed;
    }
    return KF_OK;
}

static bool requires_final_types(const kf_plan *plan)
{
    bool is_required = plan->action->needs_final_types;
    for (size_t i = 0; i < plan->count; i++)
        is_required |=
            kf_node_is_executed(plan->nodes[i]) && plan->nodes[i]->ops->needs_final_types;
    return is_required;
}

kf_status kf_finalize_required_types(const kf_plan *plan, bool *changed)
{
    return requires_final_types(plan) ? validate_inferred_types(plan, true, changed) : KF_OK;
}

static kf_status switch_speculative_types(const kf_plan *plan, bool *changed)
{
    for (size_t i = 0; i < plan->count; i++) {
        kf_rdd *node = plan->nodes[i];
        if (kf_node_is_executed(node) && node->ops->is_udf && node->ops->needs_final_types)
            return KF_OK; /* a UDF is never run twice */
    }
    for (size_t i = 0; i < plan->count && !plan->action->needs_final_types; i++) {
        kf_rdd *node = plan->nodes[i];
        uint64_t has_cast_failed = node->has_cast_failed;
        if (!node->inputs[1] || node->uses_fallback_type)
            continue;
        KF_TRY(kf_allreduce_max(plan->execution->comm, &has_cast_failed, 1));
        *changed |= node->uses_fallback_type = has_cast_failed;
    }
    return KF_OK;
}

static bool has_provisional_fields(const kf_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->nodes[i]->source && plan->nodes[i]->source->has_provisional_fields)
            return true;
    return false;
}

bool kf_revise_types_after_error(const kf_plan *plan)
{
    kf_env *env = plan->execution->env;
    /* An unknown field may first appear after the sample. */
    bool may_be_late_field = env->error.status == KF_EUSAGE && has_provisional_fields(plan);
    if (env->error.status != KF_ETYPE && env->error.status != KF_EDATA && !may_be_late_field)
        return false;
    kf_error_state error = env->error;
    kf_communicator_reset(plan->execution->comm);
    bool changed = false;
    if (validate_inferred_types(plan, false, &changed) == KF_OK && !changed)
        switch_speculative_types(plan, &changed);
    if (kf_sync_error(plan->execution->comm) != KF_OK)
        return false;
    if (!changed)
        env->error = error;
    return changed;
}
