/* Evaluates a bound expression over a batch.
 *
 * The logic common to all kernels is here: a null operand makes a null result, a node with constant
 * operands is computed for one row, and arrays are flattened. A node's buffer is reused once its
 * parent has read it, so a long expression needs only a few buffers, which stay in the cache. */
#include "data/varlen.h"
#include "expr/kernel.h"

constexpr int MAX_STACK_OPERANDS = 3;
constexpr int LONG_CONSTANT_BYTES = 128;

/* Followed by the values, a mask of nulls, and a mask of rows to skip. */
typedef struct kf_vector_buffer {
    struct kf_vector_buffer *next;
    size_t width;
    uint8_t *nulls;
    uint8_t *skip_mask;
} vector_buffer;

kf_status kf_vector_new(kf_evaluation *evaluation, size_t width, kf_vector *vector)
{
    vector_buffer **link = &evaluation->free_list;
    while (*link && (*link)->width != width)
        link = &(*link)->next;
    vector_buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next;
    } else {
        size_t rows = evaluation->batch->rows;
        buffer = kf_arena_array(evaluation->scratch, 1, sizeof *buffer + rows * (width + 2));
        if (!buffer)
            return KF_ENOMEM;
        uint8_t *nulls = (uint8_t *)(buffer + 1) + rows * width;
        *buffer = (vector_buffer){nullptr, width, nulls, nulls + rows};
    }
    *vector = (kf_vector){.values = buffer + 1, .stride = 1, .buffer = buffer};
    return KF_OK;
}

uint8_t *kf_vector_get_null_buffer(const kf_vector *vector)
{
    return vector->buffer->nulls;
}

void kf_vector_release(kf_evaluation *evaluation, kf_vector *vector)
{
    if (vector->buffer) {
        vector->buffer->next = evaluation->free_list;
        evaluation->free_list = vector->buffer;
        vector->buffer = nullptr;
    }
}

static void clear_values(void *restrict values, size_t width, const uint8_t *mask, size_t rows)
{
    if (width == 1) {
        for (size_t row = 0; row < rows; row++)
            ((uint8_t *)values)[row] &= (uint8_t)(mask[row] - 1);
    } else if (width == sizeof(kf_word)) {
        for (size_t row = 0; row < rows; row++)
            ((kf_word *)values)[row] &= (uint64_t)mask[row] - 1;
    } else if (width == 2 * sizeof(kf_word)) {
        for (size_t word = 0; word < 2 * rows; word++)
            ((kf_word *)values)[word] &= (uint64_t)mask[word / 2] - 1;
    } else {
        for (size_t row = 0; row < rows; row++)
            if (mask[row])
                memset((char *)values + row * width, 0, width);
    }
}

void kf_vector_set_nulls(kf_vector *vector, size_t width, uint8_t *nulls, size_t rows)
{
    if (nulls && memchr(nulls, 1, rows)) {
        vector->nulls = nulls;
        clear_values(vector->values, width, nulls, rows);
    }
}

/* Writes `value` `count` times, doubling the filled prefix at each step. */
static void fill_values(void *to, const void *value, size_t width, size_t count)
{
    memcpy(to, value, width);
    for (size_t filled_count = 1; filled_count < count; filled_count *= 2)
        memcpy((char *)to + filled_count * width, to,
               KF_MIN(filled_count, count - filled_count) * width);
}

/* Replaces a vector of scalars by one that repeats each of them `length` times. */
KF_ALWAYS_INLINE kf_status repeat_values(kf_evaluation *evaluation, kf_vector *vector, size_t width,
                                         size_t rows, size_t length)
{
    kf_vector repeated;
    KF_TRY(kf_vector_new(evaluation, width * length, &repeated));
    char *to = repeated.values;
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < length; i++)
            memcpy(to + (row * length + i) * width, (char *)vector->values + row * width, width);
    kf_vector_release(evaluation, vector);
    *vector = repeated;
    return KF_OK;
}

/* Runs the kernel with each element of an array as a row. */
static kf_status call_elementwise(kf_evaluation *evaluation, kf_kernel_args args,
                                  kf_vector *operands)
{
    const kf_bound_node *node = args.node;
    size_t length = node->type.length;
    kf_vector skip = {.values = (void *)args.skip_mask};
    if (args.skip_mask)
        KF_TRY(repeat_values(evaluation, &skip, 1, args.rows, length));
    for (size_t i = 0; i < node->operand_count; i++)
        if (operands[i].stride && node->operands[i]->type.length == 0)
            KF_TRY(repeat_values(evaluation, &operands[i], sizeof(kf_word), args.rows, length));
    args.skip_mask = skip.values;
    args.rows *= length;
    KF_TRY(node->kernel(&args));
    kf_vector_release(evaluation, &skip);
    return KF_OK;
}

static void or_masks(uint8_t *to, const uint8_t *a, const uint8_t *b, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        to[row] = a[row] | b[row];
}

/* Sets `nulls` for the rows that have a null operand. Returns false if no operand has a null
 * mask. */
static bool find_null_operands(const kf_kernel_args *args, uint8_t *nulls)
{
    bool has_nulls = false;
    for (size_t i = 0; i < args->node->operand_count; i++) {
        const kf_vector *operand = &args->operands[i];
        if (operand->nulls && has_nulls)
            or_masks(nulls, nulls, operand->nulls, args->rows);
        else if (operand->nulls)
            memcpy(nulls, operand->nulls, args->rows);
        has_nulls |= operand->nulls != nullptr;
    }
    return has_nulls;
}

static kf_status call_kernel(kf_evaluation *evaluation, const kf_bound_node *node,
                             kf_vector *operands, const uint8_t *inactive, kf_vector *result)
{
    size_t stride = 0;
    for (size_t i = 0; i < node->operand_count; i++) {
        if (operands[i].stride == 0 && operands[i].nulls)
            return kf_evaluate_null(evaluation, node, inactive, result);
        stride |= operands[i].stride;
    }
    size_t width = kf_type_width(node->type);
    KF_TRY(kf_vector_new(evaluation, width, result));
    result->stride = stride;
    kf_kernel_args args = {.bound_expr = evaluation->bound_expr,
                           .node = node,
                           .operands = operands,
                           .rows = stride ? evaluation->batch->rows : 1,
                           .skip_mask = stride ? inactive : nullptr,
                           .scratch = evaluation->scratch,
                           .values = result->values,
                           .nulls = kf_vector_get_null_buffer(result)};
    bool has_nulls = find_null_operands(&args, args.nulls);
    if (has_nulls) {
        or_masks(result->buffer->skip_mask, args.nulls,
                 args.skip_mask ? args.skip_mask : args.nulls, args.rows);
        args.skip_mask = result->buffer->skip_mask;
    } else if (node->produces_nulls) {
        memset(args.nulls, 0, args.rows);
    }
    KF_TRY(node->is_elementwise && node->type.length ? call_elementwise(evaluation, args, operands)
                                                     : node->kernel(&args));
    /* Later kernels may read inactive rows, which must not contain invalid pointers. */
    if (stride && inactive && kf_is_varlen(node->type))
        clear_values(result->values, width, inactive, args.rows);
    if (has_nulls || node->produces_nulls)
        kf_vector_set_nulls(result, width, args.nulls, args.rows);
    return KF_OK;
}

static kf_status evaluate_operation(kf_evaluation *evaluation, const kf_bound_node *node,
                                    const uint8_t *inactive, kf_vector *result)
{
    kf_vector stack_operands[MAX_STACK_OPERANDS];
    kf_vector *operands =
        node->operand_count <= MAX_STACK_OPERANDS
            ? stack_operands
            : kf_arena_array(evaluation->scratch, node->operand_count, sizeof *operands);
    if (!operands)
        return KF_ENOMEM;
    for (size_t i = 0; i < node->operand_count; i++)
        KF_TRY(kf_evaluate_node(evaluation, node->operands[i], inactive, &operands[i]));
    KF_TRY(call_kernel(evaluation, node, operands, inactive, result));
    for (size_t i = 0; i < node->operand_count; i++)
        kf_vector_release(evaluation, &operands[i]);
    return KF_OK;
}

kf_status kf_evaluate_node(kf_evaluation *evaluation, const kf_bound_node *node,
                           const uint8_t *inactive, kf_vector *result)
{
    KF_TRY(node->evaluator ? node->evaluator(evaluation, node, inactive, result)
                           : evaluate_operation(evaluation, node, inactive, result));
    if (result->stride == 0 && kf_is_varlen(node->type))
        evaluation->has_long_constant |=
            kf_get_varlen_size(node->type, result->values, 1) > LONG_CONSTANT_BYTES;
    return KF_OK;
}

kf_status kf_evaluate_rows(kf_evaluation *evaluation, const kf_bound_node *node,
                           const uint8_t *inactive, kf_vector *result)
{
    KF_TRY(kf_evaluate_node(evaluation, node, inactive, result));
    if (result->stride)
        return KF_OK;
    kf_vector constant = *result;
    size_t width = kf_type_width(node->type);
    KF_TRY(kf_vector_new(evaluation, width, result));
    fill_values(result->values, constant.values, width, evaluation->batch->rows);
    if (constant.nulls)
        result->nulls = memset(kf_vector_get_null_buffer(result), 1, evaluation->batch->rows);
    kf_vector_release(evaluation, &constant);
    return KF_OK;
}

kf_status kf_evaluate_field(kf_evaluation *evaluation, const kf_bound_node *node, const uint8_t *,
                            kf_vector *result)
{
    kf_column column = evaluation->batch->columns[node->field_index];
    bool has_nulls = column.nulls && memchr(column.nulls, 1, evaluation->batch->rows);
    *result = (kf_vector){column.values, has_nulls ? column.nulls : nullptr, 1, nullptr};
    return KF_OK;
}

kf_status kf_evaluate_literal(kf_evaluation *, const kf_bound_node *node, const uint8_t *,
                              kf_vector *result)
{
    *result = (kf_vector){.values = (void *)&node->literal->value};
    return KF_OK;
}

kf_status kf_evaluate_null(kf_evaluation *evaluation, const kf_bound_node *node, const uint8_t *,
                           kf_vector *result)
{
    kf_column column;
    KF_TRY(kf_column_new_all_null(evaluation->scratch, node->type, 1, &column));
    *result = (kf_vector){.values = column.values, .nulls = column.nulls};
    return KF_OK;
}

kf_status kf_evaluate_expr(kf_bound_expr *bound_expr, const kf_batch *batch, kf_arena *scratch,
                           kf_column *result)
{
    if (batch->rows == 0)
        return kf_column_new(scratch, bound_expr->root->type, 0, false, result);
    kf_evaluation evaluation = {bound_expr, batch, scratch, nullptr, false};
    kf_vector vector;
    KF_TRY(kf_evaluate_rows(&evaluation, bound_expr->root, nullptr, &vector));
    *result = (kf_column){vector.values, vector.nulls};
    /* A later step may copy a shared constant for each row, so it counts as if it were copied. */
    if (evaluation.has_long_constant && scratch->byte_limit)
        scratch->is_over_limit = kf_get_varlen_size(bound_expr->root->type, vector.values,
                                                    batch->rows) > scratch->byte_limit;
    return scratch->is_over_limit ? KF_ENOMEM : KF_OK;
}
