/* The operators + - * / // and %, with Python's results or an error, never a wrapped value.
 *
 * Two int64 or two float64 operands use a branch-free loop. Any operation with a uint64 uses
 * 128-bit arithmetic, which handles every combination of signs. */
#include "expr/functions/time/functions.h"
#include "expr/kernel.h"

#include <math.h>
#include <stdckdint.h>

typedef __int128 int128;

static inline kf_checked_result add_int64(uint64_t a, uint64_t b)
{
    uint64_t sum = a + b;
    return (kf_checked_result){sum, ((a ^ sum) & (b ^ sum)) >> 63};
}

static inline kf_checked_result subtract_int64(uint64_t a, uint64_t b)
{
    uint64_t difference = a - b;
    return (kf_checked_result){difference, ((a ^ b) & (a ^ difference)) >> 63};
}

static inline kf_checked_result multiply_int64(uint64_t a, uint64_t b)
{
    int64_t product;
    bool overflows = ckd_mul(&product, (int64_t)a, (int64_t)b);
    return (kf_checked_result){(uint64_t)product, overflows};
}

static inline kf_checked_result add_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){kf_float64_to_bits(kf_bits_to_float64(a) + kf_bits_to_float64(b)),
                               0};
}

static inline kf_checked_result subtract_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){kf_float64_to_bits(kf_bits_to_float64(a) - kf_bits_to_float64(b)),
                               0};
}

static inline kf_checked_result multiply_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){kf_float64_to_bits(kf_bits_to_float64(a) * kf_bits_to_float64(b)),
                               0};
}

static inline kf_checked_result divide_float64(uint64_t a, uint64_t b)
{
    return (kf_checked_result){kf_float64_to_bits(kf_bits_to_float64(a) / kf_bits_to_float64(b)),
                               b << 1 == 0 ? KF_ZERO_DIVISOR : 0};
}

/* The remainder has the divisor's sign. */
static inline kf_checked_result modulo_float64(uint64_t a, uint64_t b)
{
    double divisor = kf_bits_to_float64(b);
    double modulus = fmod(kf_bits_to_float64(a), divisor);
    if (modulus == 0)
        modulus = copysign(0, divisor);
    else if ((modulus < 0) != (divisor < 0))
        modulus += divisor;
    return (kf_checked_result){kf_float64_to_bits(modulus), divisor == 0 ? KF_ZERO_DIVISOR : 0};
}

/* Not floor(a / b), which rounds first: 1 // 0.1 is 9. */
static inline kf_checked_result floor_divide_float64(uint64_t a, uint64_t b)
{
    double dividend = kf_bits_to_float64(a);
    double divisor = kf_bits_to_float64(b);
    double modulus = fmod(dividend, divisor);
    double quotient =
        (dividend - modulus) / divisor - (modulus != 0 && (modulus < 0) != (divisor < 0));
    double integer_part = floor(quotient);
    integer_part = quotient == 0 ? copysign(0, dividend / divisor)
                                 : integer_part + (quotient - integer_part > 0.5);
    return (kf_checked_result){kf_float64_to_bits(integer_part),
                               divisor == 0 ? KF_ZERO_DIVISOR : 0};
}

KF_VECTOR_KERNEL(add_integers, kf_apply_operation(args, add_int64))
KF_VECTOR_KERNEL(subtract_integers, kf_apply_operation(args, subtract_int64))
KF_SCALAR_KERNEL(multiply_integers, kf_apply_operation(args, multiply_int64))
KF_VECTOR_KERNEL(add_floats, kf_apply_operation(args, add_float64))
KF_VECTOR_KERNEL(subtract_floats, kf_apply_operation(args, subtract_float64))
KF_VECTOR_KERNEL(multiply_floats, kf_apply_operation(args, multiply_float64))
KF_VECTOR_KERNEL(divide_floats, kf_apply_operation(args, divide_float64))
KF_SCALAR_KERNEL(floor_divide_floats, kf_apply_checked(args, floor_divide_float64))
KF_SCALAR_KERNEL(modulo_floats, kf_apply_checked(args, modulo_float64))

static inline uint64_t get_magnitude(int128 value)
{
    return (uint64_t)(value < 0 ? -value : value);
}

/* The nearest double to a / b. Converting first would round twice above 2^53. */
static inline double divide_correctly_rounded(int128 a, int128 b)
{
    uint64_t dividend = get_magnitude(a);
    uint64_t divisor = get_magnitude(b);
    double sign = (a < 0) != (b < 0) ? -1 : 1;
    if ((dividend | divisor) >> 53 == 0)
        return (double)(int64_t)a / (double)(int64_t)b;
    int shift = 64 + __builtin_clzll(dividend | 1);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    unsigned __int128 sticky_quotient = scaled / divisor | (scaled % divisor != 0);
    return sign * ldexp((double)sticky_quotient, -shift);
}

static inline int128 floor_divide_int128(int128 a, int128 b)
{
    int128 quotient = get_magnitude(a) / get_magnitude(b);
    return (a < 0) == (b < 0) ? quotient : -quotient - (get_magnitude(a) % get_magnitude(b) != 0);
}

KF_ALWAYS_INLINE kf_checked_result compute_int128(kf_arithmetic_operator operation, int128 a,
                                                  int128 b, bool is_unsigned)
{
    int128 result = 0;
    if (operation >= KF_DIVIDE && b == 0)
        return (kf_checked_result){0, KF_ZERO_DIVISOR};
    if (operation == KF_DIVIDE)
        return (kf_checked_result){kf_float64_to_bits(divide_correctly_rounded(a, b)), 0};
    if (operation == KF_MULTIPLY && ckd_mul(&result, a, b))
        return (kf_checked_result){0, KF_OVERFLOW};
    if (operation == KF_ADD || operation == KF_SUBTRACT)
        result = operation == KF_ADD ? a + b : a - b;
    if (operation == KF_FLOOR_DIVIDE || operation == KF_REMAINDER)
        result = operation == KF_REMAINDER ? a - floor_divide_int128(a, b) * b
                                           : floor_divide_int128(a, b);
    bool fits = is_unsigned ? result == (uint64_t)result : result == (int64_t)result;
    return (kf_checked_result){(uint64_t)result, fits ? 0 : KF_OVERFLOW};
}

static inline int128 widen_to_int128(uint64_t word, bool is_unsigned)
{
    return is_unsigned ? (int128)word : (int128)(int64_t)word;
}

static kf_status compute_any_integers(const kf_kernel_args *args)
{
    const kf_bound_node *node = args->node;
    kf_arithmetic_operator operation = (kf_arithmetic_operator)node->variant;
    bool a_is_unsigned = node->operands[0]->type.kind == KF_UINT64;
    bool b_is_unsigned = node->operands[1]->type.kind == KF_UINT64;
    bool is_unsigned = node->type.kind == KF_UINT64;
    kf_word *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_checked_result result = compute_int128(
            operation, widen_to_int128(kf_get_word_operand(args, 0, row), a_is_unsigned),
            widen_to_int128(kf_get_word_operand(args, 1, row), b_is_unsigned), is_unsigned);
        if (result.fault)
            return kf_fail_arithmetic(args, row, result.fault);
        results[row] = result.word;
    }
    return KF_OK;
}

static inline kf_checked_result divide_small_ints(uint64_t a, uint64_t b)
{
    return (kf_checked_result){
        kf_float64_to_bits(kf_small_int_to_float64(a) / kf_small_int_to_float64(b)),
        kf_exceeds_51_bits(a) | kf_exceeds_51_bits(b) | (b == 0)};
}

KF_VECTOR_KERNEL(divide_integers,
                 kf_apply_to_all_rows(args, divide_small_ints) ? compute_any_integers(args) : KF_OK)

/* Below 2^51 the floor of the floating-point quotient is exact, and floating-point division
 * vectorizes. */
static inline double floor_small_quotient(uint64_t a, uint64_t b)
{
    double quotient = kf_small_int_to_float64(a) / kf_small_int_to_float64(b);
    double nearest = quotient + KF_CONVERSION_BIAS - KF_CONVERSION_BIAS;
    return nearest -
           kf_bits_to_float64((0 - (uint64_t)(nearest > quotient)) & kf_float64_to_bits(1));
}

static inline kf_checked_result make_small_int_result(double integer_part, uint64_t a, uint64_t b)
{
    return (kf_checked_result){kf_float64_to_bits(integer_part + KF_CONVERSION_BIAS) -
                                   kf_float64_to_bits(KF_CONVERSION_BIAS),
                               divide_small_ints(a, b).fault};
}

static inline kf_checked_result floor_divide_small_ints(uint64_t a, uint64_t b)
{
    return make_small_int_result(floor_small_quotient(a, b), a, b);
}

static inline kf_checked_result modulo_small_ints(uint64_t a, uint64_t b)
{
    return make_small_int_result(
        kf_small_int_to_float64(a) - floor_small_quotient(a, b) * kf_small_int_to_float64(b), a, b);
}

KF_VECTOR_KERNEL(floor_divide_columns, kf_apply_to_all_rows(args, floor_divide_small_ints)
                                           ? compute_any_integers(args)
                                           : KF_OK)
KF_VECTOR_KERNEL(modulo_columns,
                 kf_apply_to_all_rows(args, modulo_small_ints) ? compute_any_integers(args) : KF_OK)

/* // and % by a positive constant multiply by its reciprocal, rounded up to 64 bits. That is exact
 * for dividends below 2^63; a negative dividend is complemented first. */
KF_ALWAYS_INLINE void divide_by_constant(const kf_kernel_args *args, uint64_t divisor,
                                         bool is_remainder)
{
    int shift = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    uint64_t reciprocal =
        (uint64_t)((((unsigned __int128)1 << (63 + shift)) + divisor - 1) / divisor);
    const kf_word *dividends = args->operands[0].values;
    kf_word *restrict results = args->values;
    for (size_t row = 0, rows = args->rows; row < rows; row++) {
        uint64_t sign = 0 - (dividends[row] >> 63);
        unsigned __int128 product = (unsigned __int128)((dividends[row] ^ sign) << 1) * reciprocal;
        uint64_t quotient = (uint64_t)(product >> 64) >> shift ^ sign;
        results[row] = is_remainder ? dividends[row] - quotient * divisor : quotient;
    }
}

static kf_status floor_divide_integers(const kf_kernel_args *args)
{
    int64_t divisor = kf_get_integer_operand(args, 1, 0);
    bool is_remainder = args->node->variant == KF_REMAINDER;
    if (args->operands[1].stride || divisor <= 0)
        return is_remainder ? modulo_columns(args) : floor_divide_columns(args);
    if (is_remainder)
        divide_by_constant(args, (uint64_t)divisor, true);
    else
        divide_by_constant(args, (uint64_t)divisor, false);
    return KF_OK;
}

/* With a uint64 operand: uint64, unless the result is likely to be negative. */
static kf_kind get_unsigned_result_kind(const kf_bound_node *node)
{
    const kf_bound_node *a = node->operands[0];
    const kf_bound_node *b = node->operands[1];
    switch (node->variant) {
    case KF_ADD:
        return KF_UINT64;
    case KF_SUBTRACT:
        return b->type.kind == KF_UINT64 ? KF_INT64 : KF_UINT64;
    case KF_DIVIDE:
        return KF_FLOAT64;
    case KF_REMAINDER:
        return b->type.kind;
    default:
        return kf_is_negative_literal(a) || kf_is_negative_literal(b) ? KF_INT64 : KF_UINT64;
    }
}

static bool is_concatenation(const kf_bound_node *node)
{
    kf_kind a = node->operands[0]->type.kind;
    kf_kind b = node->operands[1]->type.kind;
    return node->variant == KF_ADD && (kf_is_text(a) || kf_is_text(b)) &&
           (kf_is_text(a) || a == KF_NULL) && (kf_is_text(b) || b == KF_NULL);
}

kf_status kf_bind_arithmetic(kf_binder *binder, kf_bound_node *node)
{
    static const struct {
        kf_kernel *integers, *floats;
    } kernels[] = {
        [KF_ADD] = {add_integers, add_floats},
        [KF_SUBTRACT] = {subtract_integers, subtract_floats},
        [KF_MULTIPLY] = {multiply_integers, multiply_floats},
        [KF_DIVIDE] = {divide_integers, divide_floats},
        [KF_FLOOR_DIVIDE] = {floor_divide_integers, floor_divide_floats},
        [KF_REMAINDER] = {floor_divide_integers, modulo_floats},
    };
    if (is_concatenation(node)) {
        bool may_mean_sum = node->operands[0]->provenance && node->operands[1]->provenance;
        for (size_t i = 0; i < 2 && may_mean_sum; i++)
            KF_TRY(kf_declare_use(binder->env, node->operands[i]->provenance, KF_USE_PLUS));
        return kf_bind_concat(binder, node);
    }
    if ((node->variant == KF_ADD || node->variant == KF_SUBTRACT) &&
        (kf_is_scalar_time(node->operands[0]->type) || kf_is_scalar_time(node->operands[1]->type)))
        return kf_bind_time_arithmetic(binder, node);
    KF_TRY(kf_coerce_to_numbers(binder, node));
    kf_kind wider_kind = KF_MAX(node->operands[0]->type.kind, node->operands[1]->type.kind);
    if (wider_kind == KF_UINT64)
        return kf_set_kernel(node, get_unsigned_result_kind(node), compute_any_integers);
    if (wider_kind == KF_INT64)
        return kf_set_kernel(node, node->variant == KF_DIVIDE ? KF_FLOAT64 : KF_INT64,
                             kernels[node->variant].integers);
    KF_TRY(kf_insert_cast(binder, &node->operands[0], KF_FLOAT64));
    KF_TRY(kf_insert_cast(binder, &node->operands[1], KF_FLOAT64));
    return kf_set_kernel(node, KF_FLOAT64, kernels[node->variant].floats);
}
