/* Sign, rounding, root, power and logarithm functions.
 *
 * They fail where Python raises an error: a result is NaN or infinite only if an operand is. */
#include "expr/kernel.h"

#include <float.h>
#include <math.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SIGN_BIT (UINT64_C(1) << 63)

KF_UNARY_KERNEL(copy_numbers, a, 0)
KF_UNARY_KERNEL(negate_integers, 0 - a, a == SIGN_BIT)
KF_UNARY_KERNEL(negate_unsigned, 0 - a, a > SIGN_BIT)
KF_UNARY_KERNEL(negate_floats, a ^ SIGN_BIT, 0)
KF_UNARY_KERNEL(abs_integers, a >> 63 ? 0 - a : a, a == SIGN_BIT)
KF_UNARY_KERNEL(abs_floats, a << 1 >> 1, 0)
KF_UNARY_KERNEL(floor_floats, kf_truncate_to_int64(floor(kf_bits_to_float64(a))).word,
                kf_truncate_to_int64(kf_bits_to_float64(a)).fault)
KF_UNARY_KERNEL(ceil_floats, kf_truncate_to_int64(ceil(kf_bits_to_float64(a))).word,
                kf_truncate_to_int64(kf_bits_to_float64(a)).fault)
KF_UNARY_KERNEL(round_floats, kf_float64_to_bits(nearbyint(kf_bits_to_float64(a))), 0)
KF_UNARY_KERNEL(compute_square_roots, kf_float64_to_bits(sqrt(kf_bits_to_float64(a))),
                kf_bits_to_float64(a) < 0 ? KF_OUTSIDE_DOMAIN : 0)

/* Returns `result`, with a fault if it is not finite although `a` and `b` are. */
static inline kf_checked_result check_float_result(double result, double a, double b)
{
    kf_checked_result checked_result = {kf_float64_to_bits(result), 0};
    if (!isfinite(result) && isfinite(a) && isfinite(b))
        checked_result.fault = isnan(result) ? KF_OUTSIDE_DOMAIN : KF_OVERFLOW;
    return checked_result;
}

static inline kf_checked_result compute_exponential(uint64_t a, uint64_t a_copy)
{
    return check_float_result(exp(kf_bits_to_float64(a)), kf_bits_to_float64(a),
                              kf_bits_to_float64(a_copy));
}

static inline kf_checked_result compute_logarithm(uint64_t a, uint64_t)
{
    return (kf_checked_result){kf_float64_to_bits(log(kf_bits_to_float64(a))),
                               kf_bits_to_float64(a) <= 0 ? KF_OUTSIDE_DOMAIN : 0};
}

static inline kf_checked_result compute_logarithm_to_base(uint64_t a, uint64_t base)
{
    if (kf_bits_to_float64(a) <= 0 || kf_bits_to_float64(base) <= 0 ||
        kf_bits_to_float64(base) == 1)
        return (kf_checked_result){0, KF_OUTSIDE_DOMAIN};
    return (kf_checked_result){
        kf_float64_to_bits(log(kf_bits_to_float64(a)) / log(kf_bits_to_float64(base))), 0};
}

static inline kf_checked_result compute_power(uint64_t a, uint64_t b)
{
    double base = kf_bits_to_float64(a);
    double exponent = kf_bits_to_float64(b);
    kf_checked_result result =
        check_float_result(exponent == 2 ? base * base : pow(base, exponent), base, exponent);
    if (result.fault && base == 0)
        result.fault = KF_ZERO_DIVISOR;
    return result;
}

static inline kf_checked_result raise_unsigned(uint64_t base, uint64_t exponent)
{
    uint64_t result = exponent & 1 ? base : 1;
    bool overflows = false;
    while (exponent >>= 1) {
        overflows |= ckd_mul(&base, base, base);
        overflows |= ckd_mul(&result, result, exponent & 1 ? base : 1);
    }
    return (kf_checked_result){result, overflows ? KF_OVERFLOW : 0};
}

static inline kf_checked_result raise_signed(uint64_t base, uint64_t exponent)
{
    uint64_t is_negative = base >> 63 & exponent;
    kf_checked_result magnitude = raise_unsigned(base >> 63 ? 0 - base : base, exponent);
    return (kf_checked_result){is_negative ? 0 - magnitude.word : magnitude.word,
                               magnitude.word > INT64_MAX + is_negative ? KF_OVERFLOW
                                                                        : magnitude.fault};
}

/* Rounds through decimal text, for cases that double arithmetic cannot round exactly. */
static double round_as_text(double number, int64_t digits)
{
    constexpr int MAX_DIGITS = 330;
    char text[DBL_MAX_10_EXP + MAX_DIGITS + 8];
    if (digits > MAX_DIGITS)
        return number;
    if (digits >= 0) {
        (void)snprintf(text, sizeof text, "%.*f", (int)digits, number);
        return strtod(text, nullptr);
    }
    int64_t significant_digits = snprintf(text, sizeof text, "%.0f", trunc(fabs(number))) + digits;
    if (significant_digits < 0)
        return copysign(0, number);
    if (significant_digits > 0) {
        (void)snprintf(text, sizeof text, "%.*e", (int)significant_digits - 1, number);
        return strtod(text, nullptr);
    }
    (void)snprintf(text, sizeof text, "1e%d", (int)-digits);
    double unit = strtod(text, nullptr);
    return copysign(fabs(number) > unit / 2 ? unit : 0, number);
}

/* Rounds the exact binary value, as Python does: the double 2.675 is slightly below 2.675, and
 * rounds to 2.67. */
static inline kf_checked_result round_value_to_digits(uint64_t a, uint64_t digits)
{
    static const double scales[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    double number = kf_bits_to_float64(a);
    if (digits >= KF_COUNT_OF(scales) || fabs(number * scales[digits]) >= 0x1p52)
        return check_float_result(
            isfinite(number) ? round_as_text(number, (int64_t)digits) : number, number, number);
    double scaled = number * scales[digits];
    double rounded = nearbyint(scaled);
    if (fabs(scaled - rounded) == 0.5) {
        double rounding_error = fma(number, scales[digits], -scaled);
        if (rounding_error != 0)
            rounded = rounding_error > 0 ? ceil(scaled) : floor(scaled);
    }
    return (kf_checked_result){kf_float64_to_bits(rounded / scales[digits]), 0};
}

KF_SCALAR_KERNEL(compute_exponentials, kf_apply_checked(args, compute_exponential))
KF_SCALAR_KERNEL(compute_logarithms, kf_apply_checked(args, compute_logarithm))
KF_SCALAR_KERNEL(compute_logarithms_to_base, kf_apply_checked(args, compute_logarithm_to_base))
KF_SCALAR_KERNEL(compute_powers, kf_apply_checked(args, compute_power))
KF_SCALAR_KERNEL(raise_signed_integers, kf_apply_checked(args, raise_signed))
KF_SCALAR_KERNEL(raise_unsigned_integers, kf_apply_checked(args, raise_unsigned))
KF_VECTOR_KERNEL(round_to_digits, kf_apply_checked(args, round_value_to_digits))

static kf_status bind_float_function(kf_binder *binder, kf_bound_node *node, kf_kernel *kernel)
{
    for (size_t i = 0; i < node->operand_count; i++)
        KF_TRY(kf_insert_cast(binder, &node->operands[i], KF_FLOAT64));
    return kf_set_kernel(node, KF_FLOAT64, kernel);
}

static kf_status bind_round(kf_binder *binder, kf_bound_node *node)
{
    if (node->operand_count == 1)
        return bind_float_function(binder, node, round_floats);
    KF_TRY(kf_coerce_to_integer(binder, node, 1));
    KF_TRY(kf_insert_cast(binder, &node->operands[0], KF_FLOAT64));
    return kf_set_kernel(node, KF_FLOAT64, round_to_digits);
}

/* The result's type must be known before any row is, so only a literal exponent gives integers. */
static kf_status bind_power(kf_binder *binder, kf_bound_node *node)
{
    const kf_bound_node *exponent = node->operands[1];
    kf_kind kind = node->operands[0]->type.kind;
    if (node->expr->kind == KF_EXPR_CALL || kind == KF_FLOAT64 || !exponent->literal ||
        exponent->type.kind == KF_FLOAT64 || kf_is_negative_literal(exponent))
        return bind_float_function(binder, node, compute_powers);
    return kf_set_kernel(node, kind,
                         kind == KF_INT64 ? raise_signed_integers : raise_unsigned_integers);
}

kf_status kf_bind_math(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_numbers(binder, node));
    kf_kind kind = node->operands[0]->type.kind;
    switch (node->variant) {
    case KF_NEGATE:
        if (kind == KF_FLOAT64)
            return kf_set_kernel(node, kind, negate_floats);
        return kf_set_kernel(node, KF_INT64, kind == KF_INT64 ? negate_integers : negate_unsigned);
    case KF_ABS:
        if (kind == KF_FLOAT64)
            return kf_set_kernel(node, kind, abs_floats);
        return kf_set_kernel(node, kind, kind == KF_INT64 ? abs_integers : copy_numbers);
    case KF_FLOOR:
    case KF_CEIL:
        if (kind == KF_FLOAT64)
            return kf_set_kernel(node, KF_INT64,
                                 node->variant == KF_FLOOR ? floor_floats : ceil_floats);
        KF_TRY(kf_insert_cast(binder, &node->operands[0], KF_INT64));
        return kf_set_kernel(node, KF_INT64, copy_numbers);
    case KF_ROUND:
        return bind_round(binder, node);
    case KF_SQRT:
        return bind_float_function(binder, node, compute_square_roots);
    case KF_EXP:
        return bind_float_function(binder, node, compute_exponentials);
    case KF_LOG:
        return bind_float_function(binder, node,
                                   node->operand_count == 1 ? compute_logarithms
                                                            : compute_logarithms_to_base);
    case KF_POW:
        return bind_power(binder, node);
    default:
        return kf_set_kernel(node, kind, copy_numbers);
    }
}
