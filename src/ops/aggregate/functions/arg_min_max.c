/* Aggregates that select one record's value, of any type: first, last, min_by, max_by, and min and
 * max of strings.
 *
 * A batch is processed in two passes. The first finds the rows that improve on their group's
 * current value. The second copies only each group's last such row, so a long string that is
 * superseded within its batch uses no memory. A state has the same columns as a row, so merging
 * uses the same code. */
#include "ops/aggregate/functions/arg_min_max.h"

#include "data/compare.h"
#include "data/varlen.h"
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

/* The state's columns. Only min_by and max_by have a SCORE: a string, or a number's normalized
 * key. */
enum {
    FLAGS,
    VALUE,
    SCORE
};

/* Values of the FLAGS column. */
enum {
    EMPTY,
    HAS_VALUE,
    IS_UPDATED
};

typedef enum selection_criterion {
    EARLIEST,
    LATEST,
    BY_NORMALIZED_KEY,
    BY_TEXT
} selection_criterion;

typedef struct candidate_rows {
    const kf_builtin_aggregate *builtin;
    const kf_aggregate_args *args;
    uint32_t *rows; /* the remaining candidates */
    size_t count;
    const void *values, *scores;
} candidate_rows;

/* In min and max of strings, the value is also the score. */
static size_t get_score_column(const kf_builtin_aggregate *builtin)
{
    return builtin->aggregate.state.count - 1;
}

/* Retains, in input order, the rows that improve on their group's current value. Ties favour the
 * current value. */
KF_ALWAYS_INLINE void compare_candidates(candidate_rows *candidates, selection_criterion criterion)
{
    uint8_t *flags = candidates->args->states[FLAGS].values;
    void *best = candidates->args->states[get_score_column(candidates->builtin)].values;
    const void *scores = candidates->scores;
    const uint32_t *groups = candidates->args->groups;
    uint32_t *rows = candidates->rows;
    int direction = candidates->builtin->function->is_reversed ? -1 : 1;
    size_t selected_count = 0;
    for (size_t i = 0, count = candidates->count; i < count; i++) {
        uint32_t row = rows[i], group = groups[row];
        bool is_better = criterion == LATEST || flags[group] == EMPTY;
        if (criterion == BY_NORMALIZED_KEY) {
            uint64_t score = ((const uint64_t *)scores)[row],
                     *best_score = (uint64_t *)best + group;
            is_better |= score > *best_score;
            *best_score = KF_MAX(score, *best_score);
        } else if (criterion == BY_TEXT) {
            const kf_string *score = (const kf_string *)scores + row;
            kf_string *best_score = (kf_string *)best + group;
            is_better = is_better || kf_compare_strings(score, best_score) * (int64_t)direction > 0;
            if (is_better)
                *best_score = *score;
        }
        flags[group] |= (uint8_t)(is_better * IS_UPDATED);
        rows[selected_count] = row;
        selected_count += is_better;
    }
    candidates->count = selected_count;
}

/* Retains only each group's last candidate. */
static void drop_superseded(candidate_rows *candidates)
{
    uint8_t *flags = candidates->args->states[FLAGS].values;
    const uint32_t *groups = candidates->args->groups;
    uint32_t *rows = candidates->rows;
    size_t first = candidates->count;
    for (size_t i = candidates->count; i-- > 0;) {
        uint32_t row = rows[i];
        rows[first - 1] = row;
        first -= flags[groups[row]] >= IS_UPDATED;
        flags[groups[row]] = HAS_VALUE;
    }
    candidates->rows += first;
    candidates->count -= first;
}

KF_ALWAYS_INLINE void scatter_values(char *to, const char *from, const candidate_rows *candidates,
                                     size_t width)
{
    const uint32_t *groups = candidates->args->groups, *rows = candidates->rows;
    for (size_t i = 0, count = candidates->count; i < count; i++)
        memcpy(to + groups[rows[i]] * width, from + i * width, width);
}

static kf_status copy_selected(const candidate_rows *candidates, const void *values, size_t column)
{
    kf_type type = candidates->builtin->states[column].type;
    size_t width = kf_type_width(type);
    char *selected_values = kf_arena_array(candidates->args->scratch, candidates->count, width);
    if (!selected_values)
        return KF_ENOMEM;
    kf_gather_values(selected_values, values, candidates->rows, candidates->count, width);
    if (kf_is_varlen(type) && candidates->args->heap)
        KF_TRY(kf_varlen_copy_to_arena(candidates->args->heap, type, selected_values,
                                       candidates->count));
    KF_DISPATCH_WIDTH(width, scatter_values, candidates->args->states[column].values,
                      selected_values, candidates);
    return KF_OK;
}

static selection_criterion get_criterion(const kf_builtin_aggregate *builtin)
{
    if (builtin->function->prepare == kf_prepare_first_last)
        return builtin->function->is_reversed ? EARLIEST : LATEST;
    return kf_is_text(builtin->states[get_score_column(builtin)].type.kind) ? BY_TEXT
                                                                            : BY_NORMALIZED_KEY;
}

static kf_status select_values(candidate_rows *candidates)
{
    selection_criterion criterion = get_criterion(candidates->builtin);
    if (criterion == EARLIEST)
        compare_candidates(candidates, EARLIEST);
    else if (criterion == LATEST)
        compare_candidates(candidates, LATEST);
    else if (criterion == BY_NORMALIZED_KEY)
        compare_candidates(candidates, BY_NORMALIZED_KEY);
    else
        compare_candidates(candidates, BY_TEXT);
    drop_superseded(candidates);
    if (criterion == BY_TEXT && get_score_column(candidates->builtin) == SCORE)
        KF_TRY(copy_selected(candidates, candidates->scores, SCORE));
    return copy_selected(candidates, candidates->values, VALUE);
}

static kf_status score_numbers(candidate_rows *candidates, kf_kind kind)
{
    size_t rows = candidates->args->rows;
    uint64_t *normalized_keys =
        kf_arena_array(candidates->args->scratch, rows, sizeof *normalized_keys);
    if (!normalized_keys)
        return KF_ENOMEM;
    kf_normalize_numbers(kind, candidates->scores, rows, normalized_keys);
    if (candidates->builtin->function->is_reversed)
        for (size_t row = 0; row < rows; row++)
            normalized_keys[row] = ~normalized_keys[row];
    candidates->scores = normalized_keys;
    return KF_OK;
}

static kf_status update_selection(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                  const kf_column *columns)
{
    const kf_builtin_aggregate *builtin = kf_as_builtin_aggregate(aggregate);
    kf_aggregate_operand score = builtin->operands[builtin->function->operand_count - 1];
    candidate_rows candidates = {builtin, args,
                                 .values = columns[builtin->operands[0].column].values,
                                 .scores = columns[score.column].values};
    KF_TRY(kf_select_non_null_rows(builtin, args, columns, &candidates.rows, &candidates.count));
    if (candidates.count == 0)
        return KF_OK;
    if (!candidates.rows) {
        candidates.rows = kf_arena_array(args->scratch, candidates.count, sizeof *candidates.rows);
        if (!candidates.rows)
            return KF_ENOMEM;
        for (size_t row = 0; row < candidates.count; row++)
            candidates.rows[row] = (uint32_t)row;
    }
    if (get_criterion(builtin) == BY_NORMALIZED_KEY)
        KF_TRY(score_numbers(&candidates, score.type.kind));
    return select_values(&candidates);
}

static kf_status merge_selection(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                 const kf_column *partial_states)
{
    const kf_builtin_aggregate *builtin = kf_as_builtin_aggregate(aggregate);
    candidate_rows candidates = {builtin, args,
                                 kf_arena_array(args->scratch, args->rows, sizeof *candidates.rows),
                                 .values = partial_states[VALUE].values,
                                 .scores = partial_states[get_score_column(builtin)].values};
    if (!candidates.rows)
        return KF_ENOMEM;
    const uint8_t *flags = partial_states[FLAGS].values;
    for (size_t row = 0; row < args->rows; row++) {
        candidates.rows[candidates.count] = (uint32_t)row;
        candidates.count += flags[row] != EMPTY;
    }
    return select_values(&candidates);
}

static kf_status finish_selection(const kf_aggregate *, const kf_column *states, size_t rows,
                                  kf_arena *scratch, kf_column *results)
{
    const uint8_t *flags = states[FLAGS].values;
    uint8_t *nulls = kf_arena_array(scratch, rows, 1);
    if (!nulls)
        return KF_ENOMEM;
    for (size_t row = 0; row < rows; row++)
        nulls[row] = flags[row] == EMPTY;
    *results = (kf_column){states[VALUE].values, nulls};
    kf_drop_empty_null_mask(results, rows);
    return KF_OK;
}

bool kf_is_selection_aggregate(const kf_builtin_aggregate *builtin)
{
    return builtin->aggregate.ops->merge == merge_selection;
}

/* Whether the merge of state `earlier` with state `later` is the latter. */
static bool is_later_selected(const kf_builtin_aggregate *builtin, selection_criterion criterion,
                              const kf_column *states, size_t earlier, size_t later)
{
    const uint8_t *flags = states[FLAGS].values;
    if (flags[earlier] == EMPTY || flags[later] == EMPTY)
        return flags[earlier] == EMPTY;
    const void *scores = states[get_score_column(builtin)].values;
    if (criterion == BY_NORMALIZED_KEY)
        return ((const uint64_t *)scores)[later] > ((const uint64_t *)scores)[earlier];
    if (criterion != BY_TEXT)
        return criterion == LATEST;
    int order =
        kf_compare_strings((const kf_string *)scores + later, (const kf_string *)scores + earlier);
    return builtin->function->is_reversed ? order < 0 : order > 0;
}

void kf_scan_selection(const kf_builtin_aggregate *builtin, const kf_column *states,
                       const uint8_t *is_start, size_t count, bool is_suffix, uint32_t *selected)
{
    selection_criterion criterion = get_criterion(builtin);
    for (uint32_t i = 0; i < count; i++)
        selected[i] = i;
    for (size_t i = 1; !is_suffix && i < count; i++)
        if (!is_start[i] && !is_later_selected(builtin, criterion, states, selected[i - 1], i))
            selected[i] = selected[i - 1];
    for (size_t i = count; is_suffix && i-- > 1;)
        if (!is_start[i] && is_later_selected(builtin, criterion, states, i - 1, selected[i]))
            selected[i - 1] = selected[i];
}

static void prepare_selection(kf_builtin_aggregate *builtin, bool is_order_sensitive)
{
    static const kf_aggregate_ops ops = {update_selection, merge_selection, finish_selection};
    builtin->aggregate.ops = &ops;
    builtin->aggregate.is_order_sensitive = is_order_sensitive;
    kf_type type = builtin->result.type = builtin->operands[0].type;
    kf_add_state_column(builtin, kf_make_scalar_type(KF_UINT8));
    /* A state is never null. */
    kf_add_state_column(builtin,
                        type.kind == KF_NULL && !type.depth ? kf_make_scalar_type(KF_BOOL) : type);
}

void kf_prepare_text_min_max(kf_builtin_aggregate *builtin)
{
    prepare_selection(builtin, false);
}

kf_status kf_prepare_first_last(kf_builtin_aggregate *builtin, kf_env *)
{
    prepare_selection(builtin, true);
    return KF_OK;
}

kf_status kf_prepare_min_max_by(kf_builtin_aggregate *builtin, kf_env *env)
{
    kf_type score = builtin->operands[1].type;
    if (!kf_is_scalar(score))
        return kf_fail_argument_type(builtin, env, 1, "a number or a string");
    prepare_selection(builtin, true);
    kf_add_state_column(builtin, kf_is_text(score.kind) ? score : kf_make_scalar_type(KF_UINT64));
    return KF_OK;
}
