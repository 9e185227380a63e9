/* The nodes that do not simply propagate nulls: and, or, if, coalesce, is null.
 *
 * A short-circuited operand is evaluated with a mask of inactive rows, not on a gathered subset:
 * cheap kernels then stay branch-free, and expensive ones skip those rows. If no row is active, it
 * is not evaluated at all. */
#include "expr/kernel.h"

static kf_status invert_booleans(const kf_kernel_args *args)
{
    const uint8_t *booleans = args->operands[0].values;
    uint8_t *restrict results = args->values;
    for (size_t row = 0, rows = args->rows; row < rows; row++)
        results[row] = booleans[row] ^ 1;
    return KF_OK;
}

kf_status kf_bind_not(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_bool(binder, node, 0));
    return kf_set_kernel(node, KF_BOOL, invert_booleans);
}

static kf_status evaluate_is_null(kf_evaluation *evaluation, const kf_bound_node *node,
                                  const uint8_t *inactive, kf_vector *result)
{
    kf_vector operand;
    KF_TRY(kf_evaluate_node(evaluation, node->operands[0], inactive, &operand));
    KF_TRY(kf_vector_new(evaluation, 1, result));
    result->stride = operand.nulls ? operand.stride : 0;
    if (result->stride)
        memcpy(result->values, operand.nulls, evaluation->batch->rows);
    else
        *(uint8_t *)result->values = operand.nulls != nullptr;
    kf_vector_release(evaluation, &operand);
    return KF_OK;
}

kf_status kf_bind_is_null(kf_binder *, kf_bound_node *node)
{
    node->type = kf_make_scalar_type(KF_BOOL);
    node->evaluator = evaluate_is_null;
    return KF_OK;
}

/* Sets `mask` for the rows of `booleans` that equal `expected` and are not null. */
static void set_mask_where_equal(uint8_t *restrict mask, const kf_vector *booleans,
                                 uint8_t expected, size_t rows)
{
    const uint8_t *values = booleans->values;
    const uint8_t *nulls = booleans->nulls;
    for (size_t row = 0; row < rows; row++)
        mask[row] = values[row] == expected;
    for (size_t row = 0; nulls && row < rows; row++)
        mask[row] &= nulls[row] ^ 1;
}

/* mask |= other_mask, which may be nullptr. */
static void or_into_mask(uint8_t *restrict mask, const uint8_t *other_mask, size_t rows)
{
    for (size_t row = 0; other_mask && row < rows; row++)
        mask[row] |= other_mask[row];
}

/* Evaluates `node` for the rows that are set in neither `mask` nor `inactive`. */
static kf_status evaluate_unmasked(kf_evaluation *evaluation, const kf_bound_node *node,
                                   uint8_t *mask, const uint8_t *inactive, kf_vector *result)
{
    size_t rows = evaluation->batch->rows;
    or_into_mask(mask, inactive, rows);
    if (memchr(mask, 0, rows))
        return kf_evaluate_rows(evaluation, node, memchr(mask, 1, rows) ? mask : nullptr, result);
    size_t width = kf_type_width(node->type);
    KF_TRY(kf_vector_new(evaluation, width, result));
    memset(result->values, 0, rows * width);
    return KF_OK;
}

/* One value decides `and` (false) or `or` (true) whatever the other operand is, even null. */
static kf_status evaluate_and_or(kf_evaluation *evaluation, const kf_bound_node *node,
                                 const uint8_t *inactive, kf_vector *result)
{
    size_t rows = evaluation->batch->rows;
    uint8_t short_circuit_value = (uint8_t)node->variant;
    kf_vector left;
    kf_vector right;
    KF_TRY(kf_evaluate_rows(evaluation, node->operands[0], inactive, &left));
    KF_TRY(kf_vector_new(evaluation, 1, result));
    uint8_t *decided = result->values;
    uint8_t *nulls = kf_vector_get_null_buffer(result);
    set_mask_where_equal(decided, &left, short_circuit_value, rows);
    KF_TRY(evaluate_unmasked(evaluation, node->operands[1], decided, inactive, &right));
    set_mask_where_equal(nulls, &right, short_circuit_value, rows);
    or_into_mask(decided, nulls, rows);

    bool has_nulls = left.nulls || right.nulls;
    if (has_nulls) {
        memset(nulls, 0, rows);
        or_into_mask(nulls, left.nulls, rows);
        or_into_mask(nulls, right.nulls, rows);
        for (size_t row = 0; row < rows; row++)
            nulls[row] &= decided[row] ^ 1;
    }
    for (size_t row = 0; !short_circuit_value && row < rows; row++)
        decided[row] ^= 1;
    kf_vector_set_nulls(result, 1, has_nulls ? nulls : nullptr, rows);
    kf_vector_release(evaluation, &left);
    kf_vector_release(evaluation, &right);
    return KF_OK;
}

kf_status kf_bind_and_or(kf_binder *binder, kf_bound_node *node)
{
    node->type = kf_make_scalar_type(KF_BOOL);
    node->evaluator = evaluate_and_or;
    KF_TRY(kf_coerce_to_bool(binder, node, 0));
    return kf_coerce_to_bool(binder, node, 1);
}

KF_ALWAYS_INLINE void blend_words(kf_word *restrict to, const uint8_t *selector,
                                  const kf_word *if_true, const kf_word *if_false,
                                  size_t word_count, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        uint64_t select_mask = 0 - (uint64_t)(selector[row] != 0);
        for (size_t index = row * word_count; index < (row + 1) * word_count; index++)
            to[index] = (if_true[index] & select_mask) | (if_false[index] & ~select_mask);
    }
}

static void blend_values(void *to, const uint8_t *selector, const char *if_true,
                         const char *if_false, size_t width, size_t rows)
{
    if (width == sizeof(kf_word))
        blend_words(to, selector, (const kf_word *)if_true, (const kf_word *)if_false, 1, rows);
    else if (width == 2 * sizeof(kf_word))
        blend_words(to, selector, (const kf_word *)if_true, (const kf_word *)if_false, 2, rows);
    else
        for (size_t row = 0; row < rows; row++)
            memcpy((char *)to + row * width, (selector[row] ? if_true : if_false) + row * width,
                   width);
}

/* result = selector ? if_true : if_false, and null where `nulls` is set. Releases both inputs. */
static kf_status blend_vectors(kf_evaluation *evaluation, kf_type type, const uint8_t *selector,
                               const uint8_t *nulls, kf_vector *if_true, kf_vector *if_false,
                               kf_vector *result)
{
    size_t rows = evaluation->batch->rows;
    size_t width = kf_type_width(type);
    KF_TRY(kf_vector_new(evaluation, width, result));
    blend_values(result->values, selector, if_true->values, if_false->values, width, rows);

    uint8_t *restrict blended = memset(kf_vector_get_null_buffer(result), 0, rows);
    const uint8_t *true_nulls = if_true->nulls;
    const uint8_t *false_nulls = if_false->nulls;
    or_into_mask(blended, nulls, rows);
    for (size_t row = 0; true_nulls && row < rows; row++)
        blended[row] |= true_nulls[row] & (selector[row] != 0);
    for (size_t row = 0; false_nulls && row < rows; row++)
        blended[row] |= false_nulls[row] & (selector[row] == 0);
    kf_vector_set_nulls(result, width, blended, rows);
    kf_vector_release(evaluation, if_true);
    kf_vector_release(evaluation, if_false);
    return KF_OK;
}

static kf_status evaluate_if(kf_evaluation *evaluation, const kf_bound_node *node,
                             const uint8_t *inactive, kf_vector *result)
{
    size_t rows = evaluation->batch->rows;
    kf_vector condition;
    kf_vector mask;
    kf_vector branches[2];
    KF_TRY(kf_evaluate_rows(evaluation, node->operands[0], inactive, &condition));
    KF_TRY(kf_vector_new(evaluation, 1, &mask));
    for (uint8_t branch = 0; branch < 2; branch++) {
        /* The first branch skips false rows, and the second skips true rows. */
        set_mask_where_equal(mask.values, &condition, branch, rows);
        or_into_mask(mask.values, condition.nulls, rows);
        KF_TRY(evaluate_unmasked(evaluation, node->operands[1 + branch], mask.values, inactive,
                                 &branches[branch]));
    }
    KF_TRY(blend_vectors(evaluation, node->type, condition.values, condition.nulls, &branches[0],
                         &branches[1], result));
    kf_vector_release(evaluation, &mask);
    kf_vector_release(evaluation, &condition);
    return KF_OK;
}

kf_status kf_bind_if(kf_binder *binder, kf_bound_node *node)
{
    node->evaluator = evaluate_if;
    KF_TRY(kf_coerce_to_bool(binder, node, 0));
    return kf_coerce_to_common_type(binder, node, 1);
}

static kf_status evaluate_coalesce(kf_evaluation *evaluation, const kf_bound_node *node,
                                   const uint8_t *inactive, kf_vector *result)
{
    KF_TRY(kf_evaluate_rows(evaluation, node->operands[0], inactive, result));
    for (size_t i = 1; i < node->operand_count && result->nulls; i++) {
        kf_vector partial_result = *result;
        kf_vector is_missing = {.values = partial_result.nulls};
        kf_vector mask;
        kf_vector next;
        KF_TRY(kf_vector_new(evaluation, 1, &mask));
        set_mask_where_equal(mask.values, &is_missing, 0, evaluation->batch->rows);
        KF_TRY(evaluate_unmasked(evaluation, node->operands[i], mask.values, inactive, &next));
        KF_TRY(blend_vectors(evaluation, node->type, partial_result.nulls, nullptr, &next,
                             &partial_result, result));
        kf_vector_release(evaluation, &mask);
    }
    return KF_OK;
}

kf_status kf_bind_coalesce(kf_binder *binder, kf_bound_node *node)
{
    node->evaluator = evaluate_coalesce;
    return kf_coerce_to_common_type(binder, node, 0);
}
