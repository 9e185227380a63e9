/* Vectors, helpers and macros for writing kernels and evaluators. */
#ifndef KF_EXPR_KERNEL_H
#define KF_EXPR_KERNEL_H

#include "base/cpu.h"
#include "expr/bound_expr.h"
#include "expr/utf8.h"

/* A node's values for one batch. */
struct kf_vector {
    void *values;
    uint8_t *nulls;
    size_t stride;                   /* 1, or 0 for a constant vector */
    struct kf_vector_buffer *buffer; /* its storage, if that is reusable */
};

struct kf_evaluation {
    const kf_bound_expr *bound_expr;
    const kf_batch *batch;
    kf_arena *scratch;
    struct kf_vector_buffer *free_list;
    bool has_long_constant; /* a string that the rows of the result may share */
};

/* At least one row must be active. */
kf_evaluator kf_evaluate_node;

/* The same, but expands a constant to one value per row. */
kf_evaluator kf_evaluate_rows;

/* Allocates uninitialized values for each row. `nulls` is nullptr; kf_vector_get_null_buffer()
 * returns storage for a null mask. */
kf_status kf_vector_new(kf_evaluation *evaluation, size_t width, kf_vector *vector);
uint8_t *kf_vector_get_null_buffer(const kf_vector *vector);
void kf_vector_release(kf_evaluation *evaluation, kf_vector *vector);

/* Attaches the mask `nulls` if any row in it is null, and zeroes the values of those rows. */
void kf_vector_set_nulls(kf_vector *vector, size_t width, uint8_t *nulls, size_t rows);

/* The arguments of a kernel. */
struct kf_kernel_args {
    const kf_bound_expr *bound_expr;
    const kf_bound_node *node;
    const kf_vector *operands;
    size_t rows;
    const uint8_t
        *skip_mask; /* unless nullptr, 1 for rows that need no value and must raise no error */
    kf_arena *scratch;
    void *values;
    uint8_t *nulls; /* output null mask, if the node has produces_nulls */
};

static inline bool kf_is_row_active(const kf_kernel_args *args, size_t row)
{
    return !args->skip_mask || !args->skip_mask[row];
}

#define KF_FOR_ACTIVE_ROWS(work, row)                                                              \
    for (size_t row = 0; (row) < (work)->rows; (row)++)                                            \
        if (kf_is_row_active(work, row))

/* Fails with KF_EDATA. The message has the output field, the formatted reason, the row's operands
 * and the source location. */
[[gnu::format(printf, 3, 4)]]
kf_status kf_fail_row(const kf_kernel_args *args, size_t row, const char *format, ...);

/* Defines a kernel whose body is compiled for both the baseline instruction set and AVX2. */
#ifdef KF_AVX2
#define KF_VECTOR_KERNEL(name, body)                                                               \
    KF_AVX2 static kf_status name##_avx2(const kf_kernel_args *args)                               \
    {                                                                                              \
        return body;                                                                               \
    }                                                                                              \
    static kf_status name(const kf_kernel_args *args)                                              \
    {                                                                                              \
        return args->bound_expr->use_avx2 ? name##_avx2(args) : (body);                            \
    }
#else
#define KF_VECTOR_KERNEL(name, body) KF_SCALAR_KERNEL(name, body)
#endif

#define KF_SCALAR_KERNEL(name, body)                                                               \
    static kf_status name(const kf_kernel_args *args)                                              \
    {                                                                                              \
        return body;                                                                               \
    }

/* Strings. */

static inline const kf_string *kf_get_string_operand(const kf_kernel_args *args, size_t operand,
                                                     size_t row)
{
    return (const kf_string *)args->operands[operand].values + row * args->operands[operand].stride;
}

static inline kf_string_view kf_get_text_operand(const kf_kernel_args *args, size_t operand,
                                                 size_t row)
{
    return kf_get_string_view(kf_get_string_operand(args, operand, row));
}

static inline bool kf_strings_are_equal(const kf_string *a, const kf_string *b)
{
    if (kf_string_is_short(a))
        return ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1])) == 0;
    return a->words[1] == b->words[1] && memcmp(a->borrowed, b->borrowed, kf_string_size(a)) == 0;
}

/* Allocates a string of `size` bytes as the result of `row`, and returns the bytes to fill, or
 * nullptr on failure. */
static inline char *kf_allocate_string_result(const kf_kernel_args *args, size_t row, size_t size)
{
    kf_string *string = (kf_string *)args->values + row;
    if (size <= KF_SHORT_STRING) {
        *string = (kf_string){{0, (uint64_t)size << 56}};
        return string->bytes;
    }
    kf_env *env = args->bound_expr->env;
    if (size > kf_get_max_record_size(env) &&
        kf_check_record_size(env, size, "a string") != KF_OK) {
        kf_append_error_location(env, args->node->expr->location);
        return nullptr;
    }
    char *data = kf_arena_bytes(args->scratch, size);
    if (data)
        *string = kf_string_of(data, size);
    return data;
}

/* Makes a row's result a copy of the text. */
static inline kf_status kf_copy_string_result(const kf_kernel_args *args, size_t row,
                                              kf_string_view text)
{
    char *data = kf_allocate_string_result(args, row, text.size);
    if (!data)
        return KF_ENOMEM;
    memcpy(data, text.data, text.size);
    return KF_OK;
}

/* Numbers. int64, uint64 and float64 are all passed as 64-bit words, so they share one loop. */

typedef uint64_t kf_word __attribute__((may_alias));

static inline double kf_bits_to_float64(uint64_t word)
{
    double number;
    memcpy(&number, &word, sizeof number);
    return number;
}

static inline uint64_t kf_float64_to_bits(double number)
{
    uint64_t word;
    memcpy(&word, &number, sizeof word);
    return word;
}

static inline uint64_t kf_get_word_operand(const kf_kernel_args *args, size_t operand, size_t row)
{
    return ((const kf_word *)args->operands[operand].values)[row * args->operands[operand].stride];
}

static inline int64_t kf_get_integer_operand(const kf_kernel_args *args, size_t operand, size_t row)
{
    return (int64_t)kf_get_word_operand(args, operand, row);
}

/* Nonzero for an int64 whose magnitude exceeds 2^51. */
static inline uint64_t kf_exceeds_51_bits(uint64_t word)
{
    return (word + (UINT64_C(1) << 51)) >> 52;
}

/* Adding a smaller integer to the bits of this constant converts it to double. Unlike a cast, that
 * vectorizes. */
#define KF_CONVERSION_BIAS 0x1.8p52

static inline double kf_small_int_to_float64(uint64_t word)
{
    return kf_bits_to_float64(word + kf_float64_to_bits(KF_CONVERSION_BIAS)) - KF_CONVERSION_BIAS;
}

/* long double represents every int64, uint64 and float64 exactly. */
static inline long double kf_to_long_double(kf_kind kind, uint64_t word)
{
    static_assert(__LDBL_MANT_DIG__ >= 64, "long double must hold any 64-bit integer");
    if (kind == KF_FLOAT64)
        return kf_bits_to_float64(word);
    return kind == KF_INT64 ? (long double)(int64_t)word : (long double)word;
}

enum {
    KF_OVERFLOW = 1,
    KF_ZERO_DIVISOR,
    KF_OUTSIDE_DOMAIN
};

typedef struct kf_checked_result {
    uint64_t word;
    uint64_t fault; /* 0, or one of the above */
} kf_checked_result;

/* Must be safe to call on any bit patterns. A unary operation receives its operand twice. */
typedef kf_checked_result kf_checked_operation(uint64_t a, uint64_t b);

kf_status kf_fail_arithmetic(const kf_kernel_args *args, size_t row, uint64_t fault);

/* Applies an operation to the active rows, and fails at the first fault. */
KF_ALWAYS_INLINE kf_status kf_apply_checked(const kf_kernel_args *args,
                                            kf_checked_operation *operation)
{
    size_t last = args->node->operand_count - 1;
    kf_word *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_checked_result result =
            operation(kf_get_word_operand(args, 0, row), kf_get_word_operand(args, last, row));
        if (result.fault)
            return kf_fail_arithmetic(args, row, result.fault);
        results[row] = result.word;
    }
    return KF_OK;
}

KF_ALWAYS_INLINE uint64_t kf_apply_loop(kf_word *restrict results, const kf_word *a,
                                        size_t a_stride, const kf_word *b, size_t b_stride,
                                        size_t rows, kf_checked_operation *operation)
{
    uint64_t faults = 0;
    for (size_t row = 0; row < rows; row++) {
        kf_checked_result result = operation(a[row * a_stride], b[row * b_stride]);
        results[row] = result.word;
        faults |= result.fault;
    }
    return faults;
}

/* Applies a cheap operation to all rows without a branch. Returns whether any has a fault. */
KF_ALWAYS_INLINE bool kf_apply_to_all_rows(const kf_kernel_args *args,
                                           kf_checked_operation *operation)
{
    const kf_vector *a = &args->operands[0];
    const kf_vector *b = &args->operands[args->node->operand_count - 1];
    if (a->stride == b->stride)
        return kf_apply_loop(args->values, a->values, 1, b->values, 1, args->rows, operation);
    if (a->stride)
        return kf_apply_loop(args->values, a->values, 1, b->values, 0, args->rows, operation);
    return kf_apply_loop(args->values, a->values, 0, b->values, 1, args->rows, operation);
}

/* Runs the branch-free loop. Only after a fault does it check whether an active row caused it. */
KF_ALWAYS_INLINE kf_status kf_apply_operation(const kf_kernel_args *args,
                                              kf_checked_operation *operation)
{
    return kf_apply_to_all_rows(args, operation) ? kf_apply_checked(args, operation) : KF_OK;
}

/* Defines a unary kernel from expressions in the operand `a` for the result word and the fault. */
#define KF_UNARY_KERNEL(name, word, fault)                                                         \
    static inline kf_checked_result name##_once(uint64_t a, uint64_t)                              \
    {                                                                                              \
        return (kf_checked_result){word, fault};                                                   \
    }                                                                                              \
    KF_VECTOR_KERNEL(name, kf_apply_operation(args, name##_once))

/* Rounds toward zero. NaN and values outside int64 are KF_OVERFLOW. */
static inline kf_checked_result kf_truncate_to_int64(double number)
{
    bool fits = number >= -0x1p63 && number < 0x1p63;
    return (kf_checked_result){(uint64_t)(int64_t)(fits ? number : 0), fits ? 0 : KF_OVERFLOW};
}

#endif
