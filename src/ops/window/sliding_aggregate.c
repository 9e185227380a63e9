#include "ops/window/sliding_aggregate.h"

#include "ops/aggregate/functions/arg_min_max.h"

kf_status kf_plan_frames(kf_arena *scratch, const uint64_t *starts, const uint64_t *ends,
                         size_t count, kf_frame_plan *plan)
{
    uint64_t first = starts[0], end = ends[count - 1];
    bool has_common_rows = starts[count - 1] < ends[0];
    uint64_t omitted_rows = has_common_rows ? ends[0] - starts[count - 1] - 1 : 0;
    uint32_t state_count = (uint32_t)(end - first - omitted_rows);
    uint8_t *is_pivot = kf_arena_zeroed(scratch, state_count + 1, 1);
    uint32_t *suffixes = kf_arena_array(scratch, count, sizeof *suffixes);
    uint32_t *prefixes = kf_arena_array(scratch, count, sizeof *prefixes);
    if (!is_pivot || !suffixes || !prefixes)
        return KF_ENOMEM;
    uint32_t pivot = 0, previous_end = 0;
    bool has_suffixes = false, has_consecutive_prefixes = true;
    for (size_t i = 0; i < count; i++) {
        uint32_t frame_start = (uint32_t)(starts[i] - first);
        uint32_t frame_end = (uint32_t)(ends[i] - first - omitted_rows);
        uint32_t next_pivot = frame_start >= previous_end ? frame_start : frame_end;
        pivot = frame_start > pivot ? next_pivot : pivot;
        is_pivot[pivot] = true;
        suffixes[i] = frame_start < pivot ? frame_start : state_count;
        prefixes[i] = frame_end > pivot ? frame_end - 1 : state_count;
        has_suffixes |= frame_start < pivot;
        has_consecutive_prefixes &= prefixes[i] == prefixes[0] + i;
        previous_end = frame_end;
    }
    *plan = (kf_frame_plan){.frame_count = count,
                            .first = first,
                            .common_first = has_common_rows ? starts[count - 1] : end,
                            .common_end = has_common_rows ? ends[0] : end,
                            .end = end,
                            .state_count = state_count,
                            .is_pivot = is_pivot,
                            .suffixes = suffixes,
                            .prefixes = prefixes,
                            .has_suffixes = has_suffixes,
                            .has_consecutive_prefixes = has_consecutive_prefixes};
    return KF_OK;
}

/* The plan's states, then the empty state, then one that absorbs the merges across pivots. */
static kf_status load_states(kf_range_fold *fold, const kf_frame_plan *plan, kf_arena *scratch,
                             kf_batch *states)
{
    const kf_schema *schema = &fold->builtin->aggregate.state;
    KF_TRY(kf_batch_new(scratch, schema, plan->state_count + 2, 0, states));
    for (size_t i = 0; i < schema->count; i++) {
        size_t width = kf_type_width(schema->fields[i].type);
        states->columns[i] = (kf_column){kf_arena_zeroed(scratch, states->rows, width)};
        if (!states->columns[i].values)
            return KF_ENOMEM;
    }
    kf_state_slot slot = {states->columns, 0, scratch};
    KF_TRY(kf_fold_rows(fold, plan->first, plan->common_first, slot, true));
    if (plan->common_first == plan->common_end)
        return KF_OK;
    slot.index = (uint32_t)(plan->common_first - plan->first);
    KF_TRY(kf_fold_range(fold, plan->common_first, plan->common_end, slot));
    slot.index++;
    return kf_fold_rows(fold, plan->common_end, plan->end, slot, true);
}

/* Scans `states`, in place unless `is_suffix`, and gathers each frame's suffix or prefix. */
static kf_status scan_states(const kf_builtin_aggregate *builtin, const kf_frame_plan *plan,
                             kf_batch states, bool is_suffix, kf_arena *scratch, kf_batch *parts)
{
    uint32_t count = plan->state_count;
    const uint32_t *rows = is_suffix ? plan->suffixes : plan->prefixes;
    uint32_t *locations = kf_arena_array(scratch, count + 2, sizeof *locations); /* of each scan */
    uint32_t *indexes = kf_arena_array(scratch, KF_MAX(count, plan->frame_count), sizeof *indexes);
    if (!locations || !indexes)
        return KF_ENOMEM;
    locations[count] = locations[count + 1] = count;
    if (kf_is_selection_aggregate(builtin)) {
        kf_scan_selection(builtin, states.columns, plan->is_pivot, count, is_suffix, locations);
    } else {
        /* The merge is commutative, so suffixes are the prefixes of the reversed states. */
        for (uint32_t i = 0; is_suffix && i < count; i++)
            locations[i] = count - 1 - i;
        if (is_suffix)
            KF_TRY(kf_batch_gather(scratch, &states, locations, count + 2, &states));
        const uint8_t *is_pivot = plan->is_pivot;
        for (uint32_t i = 1; i < count; i++)
            indexes[i - 1] = is_pivot[is_suffix ? count - i : i] ? count + 1 : i;
        kf_aggregate_args args = {states.columns, indexes, count - 1, nullptr, scratch};
        KF_TRY(builtin->aggregate.ops->merge(&builtin->aggregate, &args, states.columns));
        if (!is_suffix && plan->has_consecutive_prefixes) {
            *parts = kf_batch_slice(&states, rows[0], plan->frame_count, states.columns);
            return KF_OK;
        }
        if (!is_suffix)
            return kf_batch_gather(scratch, &states, rows, plan->frame_count, parts);
    }
    kf_gather_values(indexes, locations, rows, plan->frame_count, sizeof *indexes);
    return kf_batch_gather(scratch, &states, indexes, plan->frame_count, parts);
}

kf_status kf_aggregate_frames(kf_range_fold *fold, const kf_frame_plan *plan, kf_arena *scratch,
                              kf_column *result)
{
    const kf_aggregate *aggregate = &fold->builtin->aggregate;
    size_t count = plan->frame_count;
    kf_batch states, suffixes = {}, prefixes;
    KF_TRY(load_states(fold, plan, scratch, &states));
    if (plan->has_suffixes)
        KF_TRY(scan_states(fold->builtin, plan, states, true, scratch, &suffixes));
    KF_TRY(scan_states(fold->builtin, plan, states, false, scratch, &prefixes));
    if (!plan->has_suffixes)
        return aggregate->ops->finish(aggregate, prefixes.columns, count, scratch, result);
    uint32_t groups[KF_BATCH_ROWS];
    for (uint32_t i = 0; i < count; i++)
        groups[i] = i;
    kf_aggregate_args args = {suffixes.columns, groups, count, nullptr, scratch};
    KF_TRY(aggregate->ops->merge(aggregate, &args, prefixes.columns));
    return aggregate->ops->finish(aggregate, suffixes.columns, count, scratch, result);
}
