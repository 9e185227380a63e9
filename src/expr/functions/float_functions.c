/* isnan(), isfinite(), the logarithms to fixed bases and the trigonometric functions. As in
 * Python, an operand outside a function's domain is an error. */
#include "expr/kernel.h"

#include <math.h>

static double (*const unary_functions[])(double) = {
    [KF_LOG10] = log10, [KF_LOG2] = log2, [KF_SIN] = sin,   [KF_COS] = cos,
    [KF_TAN] = tan,     [KF_ASIN] = asin, [KF_ACOS] = acos, [KF_ATAN] = atan,
    [KF_SINH] = sinh,   [KF_COSH] = cosh, [KF_TANH] = tanh};

static kf_status apply_unary_function(const kf_kernel_args *args)
{
    int variant = args->node->variant;
    KF_FOR_ACTIVE_ROWS (args, row) {
        double operand = kf_bits_to_float64(kf_get_word_operand(args, 0, row));
        double result = ((double *)args->values)[row] = unary_functions[variant](operand);
        if (isnan(result) ? !isnan(operand) : isinf(result) && isfinite(operand))
            return kf_fail_arithmetic(args, row,
                                      variant == KF_SINH || variant == KF_COSH ? KF_OVERFLOW
                                                                               : KF_OUTSIDE_DOMAIN);
    }
    return KF_OK;
}

static inline kf_checked_result compute_angle(uint64_t y, uint64_t x)
{
    return (kf_checked_result){
        kf_float64_to_bits(atan2(kf_bits_to_float64(y), kf_bits_to_float64(x))), 0};
}

KF_SCALAR_KERNEL(compute_angles, kf_apply_checked(args, compute_angle))
KF_UNARY_KERNEL(convert_to_degrees, kf_float64_to_bits(kf_bits_to_float64(a) * (180 / M_PI)), 0)
KF_UNARY_KERNEL(convert_to_radians, kf_float64_to_bits(kf_bits_to_float64(a) * (M_PI / 180)), 0)

static kf_status classify_floats(const kf_kernel_args *args)
{
    const double *operands = args->operands[0].values;
    bool tests_nan = args->node->variant == KF_IS_NAN;
    for (size_t row = 0; row < args->rows; row++)
        ((uint8_t *)args->values)[row] =
            tests_nan ? isnan(operands[row]) != 0 : isfinite(operands[row]) != 0;
    return KF_OK;
}

kf_status kf_bind_float_function(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_numbers(binder, node));
    for (size_t i = 0; i < node->operand_count; i++)
        KF_TRY(kf_insert_cast(binder, &node->operands[i], KF_FLOAT64));
    switch (node->variant) {
    case KF_IS_NAN:
    case KF_IS_FINITE:
        return kf_set_kernel(node, KF_BOOL, classify_floats);
    case KF_ATAN2:
        return kf_set_kernel(node, KF_FLOAT64, compute_angles);
    case KF_DEGREES:
        return kf_set_kernel(node, KF_FLOAT64, convert_to_degrees);
    case KF_RADIANS:
        return kf_set_kernel(node, KF_FLOAT64, convert_to_radians);
    default:
        return kf_set_kernel(node, KF_FLOAT64, apply_unary_function);
    }
}
