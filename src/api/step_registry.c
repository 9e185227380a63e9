/* The list of built-in steps. Each is declared beside its operator; see plan/step.h. */
#include "plan/step.h"

#include <string.h>

/* One row for each `const kf_step_definition kf_NAME_step`, in the order of the help. */
// clang-format off
#define STEPS(ROW) \
    ROW(read) \
    ROW(range) \
    ROW(checkpoint) \
    ROW(map) \
    ROW(filter) \
    ROW(select) \
    ROW(drop) \
    ROW(rename) \
    ROW(split) \
    ROW(explode) \
    ROW(sample) \
    ROW(sample_by_key) \
    ROW(limit) \
    ROW(zip_with_index) \
    ROW(key_by) \
    ROW(keys) \
    ROW(values) \
    ROW(swap) \
    ROW(reduce_by_key) \
    ROW(reduce) \
    ROW(group_by_key) \
    ROW(sort_by_key) \
    ROW(sort_within_partitions) \
    ROW(sort_by) \
    ROW(take_ordered) \
    ROW(window) \
    ROW(join) \
    ROW(cogroup) \
    ROW(subtract_by_key) \
    ROW(union) \
    ROW(intersection) \
    ROW(subtract) \
    ROW(cartesian) \
    ROW(distinct) \
    ROW(partition_by) \
    ROW(repartition) \
    ROW(coalesce) \
    ROW(count) \
    ROW(print) \
    ROW(write) \
    ROW(inspect) \
    ROW(verify)
// clang-format on

#define DECLARE_STEP(name) extern const kf_step_definition kf_##name##_step;
#define LIST_STEP(name) &kf_##name##_step,

STEPS(DECLARE_STEP)

static const kf_step_definition *const steps[] = {STEPS(LIST_STEP)};

const kf_step_spec *kf_get_step_spec(size_t index)
{
    return index < KF_COUNT_OF(steps) ? &steps[index]->spec : nullptr;
}

const kf_step_spec *kf_find_step_spec(const char *name)
{
    for (size_t i = 0; i < KF_COUNT_OF(steps); i++)
        if (strcmp(steps[i]->spec.name, name) == 0)
            return &steps[i]->spec;
    return nullptr;
}
