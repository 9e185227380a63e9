/* The six comparison operators, least() and greatest().
 *
 * Numbers compare by exact value whatever their types, so 2^53 + 1 is greater than the float 2^53.
 * A kernel computes each row's ordering and looks it up in the operator's truth table, so there is
 * a loop per type but not per operator. */
#include "data/compare.h"
#include "data/time_types.h"
#include "expr/functions/time/functions.h"
#include "expr/kernel.h"

#include <math.h>

/* The result of the comparison for each ordering. */
typedef struct truth_table {
    uint64_t less, equal, greater, unordered;
} truth_table;

static inline truth_table get_truth_table(const kf_kernel_args *args)
{
    int set = args->node->variant;
    return (truth_table){(set & KF_LESS) != 0, (set & KF_EQUAL) != 0, (set & KF_GREATER) != 0,
                         (set & KF_UNORDERED) != 0};
}

static inline uint64_t apply_truth_table(truth_table table, bool is_less, bool is_equal,
                                         bool is_greater)
{
    return table.unordered ^ ((0 - (uint64_t)is_less) & (table.less ^ table.unordered)) ^
           ((0 - (uint64_t)is_equal) & (table.equal ^ table.unordered)) ^
           ((0 - (uint64_t)is_greater) & (table.greater ^ table.unordered));
}

#define COMPARE(table, a, b) apply_truth_table(table, (a) < (b), (a) == (b), (a) > (b))

KF_ALWAYS_INLINE void compare_loop(const kf_kernel_args *args, kf_kind kind, size_t a_stride,
                                   size_t b_stride)
{
    const kf_word *a_values = args->operands[0].values;
    const kf_word *b_values = args->operands[1].values;
    uint8_t *restrict results = args->values;
    truth_table table = get_truth_table(args);
    for (size_t row = 0, rows = args->rows; row < rows; row++) {
        uint64_t a = a_values[row * a_stride];
        uint64_t b = b_values[row * b_stride];
        if (kind == KF_FLOAT64)
            results[row] = (uint8_t)COMPARE(table, kf_bits_to_float64(a), kf_bits_to_float64(b));
        else if (kind == KF_INT64)
            results[row] = (uint8_t)COMPARE(table, (int64_t)a, (int64_t)b);
        else
            results[row] = (uint8_t)COMPARE(table, a, b);
    }
}

KF_ALWAYS_INLINE kf_status compare_words(const kf_kernel_args *args, kf_kind kind)
{
    if (args->operands[0].stride == args->operands[1].stride)
        compare_loop(args, kind, 1, 1);
    else if (args->operands[0].stride)
        compare_loop(args, kind, 1, 0);
    else
        compare_loop(args, kind, 0, 1);
    return KF_OK;
}

KF_VECTOR_KERNEL(compare_integers, compare_words(args, KF_INT64))
KF_VECTOR_KERNEL(compare_unsigned, compare_words(args, KF_UINT64))
KF_VECTOR_KERNEL(compare_floats, compare_words(args, KF_FLOAT64))

static inline double round_to_float64(kf_kind kind, uint64_t word)
{
    if (kind == KF_FLOAT64)
        return kf_bits_to_float64(word);
    return kind == KF_INT64 ? (double)(int64_t)word : (double)word;
}

/* Rounding is monotonic, so only numbers that round to the same double need an exact comparison. */
static kf_status compare_mixed_numbers(const kf_kernel_args *args)
{
    kf_kind a_kind = args->node->operands[0]->type.kind;
    kf_kind b_kind = args->node->operands[1]->type.kind;
    uint8_t *restrict results = args->values;
    truth_table table = get_truth_table(args);
    for (size_t row = 0; row < args->rows; row++) {
        uint64_t a = kf_get_word_operand(args, 0, row);
        uint64_t b = kf_get_word_operand(args, 1, row);
        if (round_to_float64(a_kind, a) == round_to_float64(b_kind, b))
            results[row] =
                (uint8_t)COMPARE(table, kf_to_long_double(a_kind, a), kf_to_long_double(b_kind, b));
        else
            results[row] =
                (uint8_t)COMPARE(table, round_to_float64(a_kind, a), round_to_float64(b_kind, b));
    }
    return KF_OK;
}

/* No kind of time contains another's range, so different kinds are compared in 128 bits. */
static inline __int128 get_nanoseconds(const kf_kernel_args *args, size_t operand, size_t row)
{
    kf_kind kind = args->node->operands[operand]->type.kind;
    const kf_vector *vector = &args->operands[operand];
    return (__int128)kf_load_ticks(kind, vector->values, row * vector->stride) *
           kf_get_tick_nanoseconds(kind);
}

static kf_status compare_mixed_times(const kf_kernel_args *args)
{
    uint8_t *restrict results = args->values;
    truth_table table = get_truth_table(args);
    for (size_t row = 0; row < args->rows; row++) {
        __int128 a = get_nanoseconds(args, 0, row), b = get_nanoseconds(args, 1, row);
        results[row] = (uint8_t)COMPARE(table, a, b);
    }
    return KF_OK;
}

static kf_status test_string_equality(const kf_kernel_args *args)
{
    uint8_t *restrict results = args->values;
    uint8_t is_negated = args->node->variant != KF_EQUAL;
    const kf_string *a = args->operands[0].values;
    const kf_string *b = args->operands[1].values;
    size_t a_stride = args->operands[0].stride;
    size_t b_stride = args->operands[1].stride;
    for (size_t row = 0, rows = args->rows; row < rows; row++)
        results[row] = kf_strings_are_equal(&b[row * b_stride], &a[row * a_stride]) ^ is_negated;
    return KF_OK;
}

static int compare_operands(const kf_kernel_args *args, size_t a, size_t b, size_t row)
{
    kf_type type = args->node->operands[a]->type;
    const kf_vector *operands = args->operands;
    if (kf_is_text(type.kind) && kf_is_scalar(type))
        return kf_compare_strings(kf_get_string_operand(args, a, row),
                                  kf_get_string_operand(args, b, row));
    return kf_compare_values(type, (kf_column){operands[a].values, nullptr},
                             row * operands[a].stride, (kf_column){operands[b].values, nullptr},
                             row * operands[b].stride);
}

static kf_status compare_generic(const kf_kernel_args *args)
{
    uint8_t *results = args->values;
    truth_table table = get_truth_table(args);
    KF_FOR_ACTIVE_ROWS (args, row) {
        int order = compare_operands(args, 0, 1, row);
        results[row] = (uint8_t)COMPARE(table, order, 0);
    }
    return KF_OK;
}

/* Whether casting the node to the 64-bit `kind` is lossless. */
static bool converts_exactly(const kf_bound_node *node, kf_kind kind)
{
    kf_kind source_kind = node->type.kind;
    if (kf_get_widened_kind(source_kind) == kind)
        return true;
    if (node->literal && kf_is_number(source_kind)) {
        long double value = kf_to_long_double(source_kind, node->literal->value.bits);
        return kind == KF_FLOAT64 ? value == (double)value
                                  : source_kind == KF_INT64 && kind == KF_UINT64 && value >= 0;
    }
    return kind == KF_FLOAT64 && kf_type_width(node->type) < sizeof(double);
}

static kf_status bind_number_comparison(kf_binder *binder, kf_bound_node *node)
{
    kf_bound_node **operands = node->operands;
    kf_kind wider_kind = KF_MAX(kf_get_widened_kind(operands[0]->type.kind),
                                kf_get_widened_kind(operands[1]->type.kind));
    bool is_exact =
        converts_exactly(operands[0], wider_kind) && converts_exactly(operands[1], wider_kind);
    for (size_t i = 0; i < 2; i++)
        KF_TRY(kf_insert_cast(binder, &operands[i],
                              is_exact ? wider_kind : kf_get_widened_kind(operands[i]->type.kind)));
    if (!is_exact)
        return kf_set_kernel(node, KF_BOOL, compare_mixed_numbers);
    if (wider_kind == KF_FLOAT64)
        return kf_set_kernel(node, KF_BOOL, compare_floats);
    return kf_set_kernel(node, KF_BOOL,
                         wider_kind == KF_INT64 ? compare_integers : compare_unsigned);
}

kf_status kf_bind_comparison(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_parse_time_literals(binder, node, 0));
    kf_type a = node->operands[0]->type;
    kf_type b = node->operands[1]->type;
    KF_TRY(kf_check_comparable(binder, node->expr->location, node->operands[0], node->operands[1]));
    if (kf_is_null_type(a) || kf_is_null_type(b)) {
        node->evaluator = kf_evaluate_null;
        return kf_set_kernel(node, KF_BOOL, nullptr);
    }
    bool is_equality = node->variant == KF_EQUAL || (node->variant & KF_UNORDERED);
    for (size_t i = 0; i < 2 && !is_equality; i++)
        KF_TRY(kf_declare_use(binder->env, node->operands[i]->provenance, KF_USE_ORDER));
    if (!kf_is_scalar(a))
        return kf_set_kernel(node, KF_BOOL, compare_generic);
    if (kf_is_time(a.kind) && a.kind != b.kind)
        return kf_set_kernel(node, KF_BOOL, compare_mixed_times);
    if (kf_is_time(a.kind) && kf_get_physical_kind(a.kind) == KF_INT64)
        return kf_set_kernel(node, KF_BOOL, compare_integers);
    if (!kf_is_text(a.kind))
        return bind_number_comparison(binder, node);
    return kf_set_kernel(node, KF_BOOL, is_equality ? test_string_equality : compare_generic);
}

/* least() and greatest() use the sort order of keys, in which NaN is greatest. A tie returns the
 * first operand. */

static inline bool is_float_less(uint64_t a, uint64_t b)
{
    return !isnan(kf_bits_to_float64(a)) && !(kf_bits_to_float64(a) >= kf_bits_to_float64(b));
}

static inline kf_checked_result min_int64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){(int64_t)b < (int64_t)a ? b : a, 0};
}

static inline kf_checked_result max_int64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){(int64_t)a < (int64_t)b ? b : a, 0};
}

static inline kf_checked_result min_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){is_float_less(b, a) ? b : a, 0};
}

static inline kf_checked_result max_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){is_float_less(a, b) ? b : a, 0};
}

KF_VECTOR_KERNEL(select_min_integers, kf_apply_operation(args, min_int64))
KF_VECTOR_KERNEL(select_max_integers, kf_apply_operation(args, max_int64))
KF_VECTOR_KERNEL(select_min_floats, kf_apply_operation(args, min_float64))
KF_VECTOR_KERNEL(select_max_floats, kf_apply_operation(args, max_float64))

static kf_status select_min_max(const kf_kernel_args *args)
{
    size_t width = kf_type_width(args->node->type);
    bool is_minimum = args->node->variant == KF_LESS;
    KF_FOR_ACTIVE_ROWS (args, row) {
        size_t best = 0;
        for (size_t i = 1; i < args->node->operand_count; i++) {
            int order = compare_operands(args, i, best, row);
            best = (is_minimum ? order < 0 : order > 0) ? i : best;
        }
        const kf_vector *operand = &args->operands[best];
        memcpy((char *)args->values + row * width,
               (char *)operand->values + row * operand->stride * width, width);
    }
    return KF_OK;
}

kf_status kf_bind_min_max(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_common_type(binder, node, 0));
    KF_TRY(kf_declare_use(binder->env, node->provenance, KF_USE_ORDER));
    bool is_minimum = node->variant == KF_LESS;
    bool is_pair = node->operand_count == 2 && kf_is_scalar(node->type);
    node->kernel = select_min_max;
    if (is_pair && kf_get_physical_kind(node->type.kind) == KF_INT64)
        node->kernel = is_minimum ? select_min_integers : select_max_integers;
    if (is_pair && node->type.kind == KF_FLOAT64)
        node->kernel = is_minimum ? select_min_floats : select_max_floats;
    return KF_OK;
}
