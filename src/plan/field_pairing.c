/* Fields pair by position, as in Spark. But `key-by` moves fields, so inputs with the same names in
 * a different order would cross silently. That is an error unless the user chose a pairing, or a
 * `swap` accounts for the difference. */
#include "plan/field_pairing.h"

#include "exec/project.h"

#include <stdlib.h>

const kf_choice kf_pair_by_choices[] = {{"name", KF_BY_NAME}, {"position", KF_BY_POSITION}, {}};

static const char *get_name_before_swap(const kf_schema *schema, kf_field_swap swap, size_t index)
{
    if (index < swap.field_count)
        index = (index + swap.value_count) % swap.field_count;
    return schema->fields[index].name;
}

/* The index of the first pair of names that differ once the swaps are undone, or `left->count`. */
static size_t find_name_mismatch(const kf_schema *left, kf_field_swap left_swap,
                                 const kf_schema *right, kf_field_swap right_swap)
{
    size_t index = 0;
    while (index < left->count && strcmp(get_name_before_swap(left, left_swap, index),
                                         get_name_before_swap(right, right_swap, index)) == 0)
        index++;
    return index;
}

static bool is_order_due_to_swap(const kf_rdd *left, const kf_rdd *right)
{
    const kf_field_swap swaps[][2] = {
        {left->swap, {}}, {{}, right->swap}, {left->swap, right->swap}};
    for (size_t i = 0; i < KF_COUNT_OF(swaps); i++)
        if (find_name_mismatch(left->schema, swaps[i][0], right->schema, swaps[i][1]) ==
            left->schema->count)
            return true;
    return false;
}

static int compare_field_names(const void *a, const void *b)
{
    return strcmp((*(const kf_field *const *)a)->name, (*(const kf_field *const *)b)->name);
}

static const kf_field **sort_fields_by_name(kf_arena *arena, const kf_schema *schema)
{
    const kf_field **sorted = kf_arena_array(arena, schema->count, sizeof *sorted);
    for (size_t i = 0; sorted && i < schema->count; i++)
        sorted[i] = &schema->fields[i];
    if (sorted)
        qsort(sorted, schema->count, sizeof *sorted, compare_field_names);
    return sorted;
}

typedef struct name_matching {
    size_t *right_indexes;      /* for each left field */
    const char *unmatched_name; /* a name that only one side has, or nullptr */
    bool is_unmatched_left;
} name_matching;

static kf_status match_names(kf_arena *arena, const kf_schema *left, const kf_schema *right,
                             name_matching *matching)
{
    const kf_field **lefts = sort_fields_by_name(arena, left);
    const kf_field **rights = sort_fields_by_name(arena, right);
    *matching = (name_matching){kf_arena_array(arena, left->count, sizeof(size_t)), nullptr, false};
    if (!lefts || !rights || !matching->right_indexes)
        return KF_ENOMEM;
    for (size_t i = 0; i < KF_MAX(left->count, right->count); i++) {
        int order = i == left->count    ? 1
                    : i == right->count ? -1
                                        : compare_field_names(&lefts[i], &rights[i]);
        if (order != 0) {
            matching->is_unmatched_left = order < 0;
            matching->unmatched_name = (order < 0 ? lefts : rights)[i]->name;
            break;
        }
        matching->right_indexes[lefts[i] - left->fields] = (size_t)(rights[i] - right->fields);
    }
    return KF_OK;
}

static const kf_schema *reorder_schema(kf_arena *arena, const kf_schema *schema,
                                       const size_t *indexes)
{
    kf_schema *reordered = kf_schema_new(arena, schema->count, schema->key_count);
    for (size_t i = 0; reordered && i < schema->count; i++)
        reordered->fields[i] = schema->fields[indexes[i]];
    return reordered;
}

kf_status kf_bind_record_pairing(kf_rdd *node, kf_execution *execution, kf_record_pairing *pairing)
{
    const kf_schema *left = node->inputs[0]->schema, *right = node->inputs[1]->schema;
    *pairing = (kf_record_pairing){pairing->by, right, nullptr};
    size_t mismatch = left->count == right->count
                          ? find_name_mismatch(left, (kf_field_swap){}, right, (kf_field_swap){})
                          : 0;
    if (pairing->by == KF_BY_POSITION || mismatch == left->count)
        return KF_OK;
    name_matching matching;
    KF_TRY(match_names(&execution->arena, left, right, &matching));
    if (pairing->by == KF_BY_DEFAULT) {
        if (matching.unmatched_name || is_order_due_to_swap(node->inputs[0], node->inputs[1]))
            return KF_OK;
        return kf_fail(
            execution->env, KF_EUSAGE,
            "%s: the sides have the same fields in a different order, so \"%s\" would pair with "
            "\"%s\"; give \a--by name\a, or \a--by position\a if that is intended",
            node->ops->name, left->fields[mismatch].name, right->fields[mismatch].name);
    }
    if (matching.unmatched_name)
        return kf_fail(execution->env, KF_EUSAGE,
                       "%s cannot pair fields by name: only the %s side has \"%s\"; rename or drop "
                       "it first",
                       node->ops->name, matching.is_unmatched_left ? "left" : "right",
                       matching.unmatched_name);
    pairing->right_indexes = matching.right_indexes;
    pairing->right_schema = reorder_schema(&execution->arena, right, matching.right_indexes);
    return pairing->right_schema ? KF_OK : KF_ENOMEM;
}

kf_status kf_reorder_right_fields(const kf_record_pairing *pairing, kf_stream **right)
{
    if (!pairing->right_indexes)
        return KF_OK;
    const kf_schema *schema =
        reorder_schema(&(*right)->execution->arena, (*right)->schema, pairing->right_indexes);
    *right = schema ? kf_project_stream(*right, schema, pairing->right_indexes) : nullptr;
    return *right ? KF_OK : KF_ENOMEM;
}
