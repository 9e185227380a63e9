#include "exec/physical_plan.h"

#include "base/buffer.h"
#include "base/escape.h"

#include <errno.h>

kf_status kf_physical_plan_append(kf_physical_plan *plan, const char *text, const char *sink_name)
{
    kf_plan_entry *entry = kf_arena_zeroed(&plan->arena, 1, sizeof *entry);
    if (!entry)
        return KF_ENOMEM;
    entry->text = kf_arena_printf(&plan->arena, "%s", text);
    entry->sink_name = sink_name ? kf_arena_printf(&plan->arena, "%s", sink_name) : nullptr;
    if (!entry->text || (sink_name && !entry->sink_name))
        return KF_ENOMEM;
    *(plan->last ? &plan->last->next : &plan->first) = entry;
    plan->last = entry;
    return KF_OK;
}

void kf_physical_plan_clear(kf_physical_plan *plan)
{
    kf_arena_free(&plan->arena);
    plan->first = plan->last = nullptr;
}

static kf_status format_plan(const kf_physical_plan *plan, kf_buffer *text)
{
    kf_env *env = plan->arena.env;
    size_t stage_count = 0;
    for (const kf_plan_entry *entry = plan->first; entry; entry = entry->next)
        KF_TRY(entry->sink_name ? kf_buffer_printf(env, text, "stage %zu: %s > %s\n", ++stage_count,
                                                   entry->text, entry->sink_name)
                                : kf_buffer_printf(env, text, "  %s\n", entry->text));
    return KF_OK;
}

kf_status kf_physical_plan_print(const kf_physical_plan *plan, FILE *file)
{
    kf_buffer text = {};
    kf_status status = format_plan(plan, &text);
    if (status == KF_OK && text.size &&
        (!kf_print_escaped(text.data, true, file) || fflush(file) != 0))
        status = kf_fail(plan->arena.env, KF_EIO, "cannot print the plan: %s", strerror(errno));
    kf_buffer_free(plan->arena.env, &text);
    return status;
}
