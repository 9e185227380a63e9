/* A bound expression is a tree of nodes. Each has a type and a kernel, chosen at bind time, so that
 * evaluation dispatches once per node and batch.
 *
 * Binding widens numbers to int64, uint64 or float64, so kernels handle three numeric types, not
 * ten. */
#ifndef KF_EXPR_BOUND_EXPR_H
#define KF_EXPR_BOUND_EXPR_H

#include "base/provenance.h"
#include "expr/ast.h"

typedef struct kf_bound_node kf_bound_node;
typedef struct kf_kernel_args kf_kernel_args;
typedef struct kf_evaluation kf_evaluation;
typedef struct kf_vector kf_vector;

/* Computes values from operands that are not null. */
typedef kf_status kf_kernel(const kf_kernel_args *args);

/* Evaluates a node that has its own null handling or short-circuits. `inactive`, unless nullptr, is
 * 1 for the rows whose result is unused and must raise no error. */
typedef kf_status kf_evaluator(kf_evaluation *evaluation, const kf_bound_node *node,
                               const uint8_t *inactive, kf_vector *result);

struct kf_bound_node {
    const kf_expr *expr;
    kf_type type;
    uint32_t provenance; /* of the fields whose values it passes on unchanged */
    kf_bound_node **operands;
    size_t operand_count;
    int variant; /* distinguishes functions that share an implementation */

    kf_kernel *kernel;
    kf_evaluator *evaluator; /* used instead, if set */
    bool is_elementwise;     /* the kernel treats each element of an array as a row */
    bool produces_nulls;
    bool reads_only_lengths;   /* of lists */
    void *state;               /* private to the kernel */
    const kf_literal *literal; /* if the node is a literal */
    size_t field_index;        /* if the node is a field reference */
};

struct kf_bound_expr {
    kf_env *env;
    const kf_bound_node *root;
    const char *label;
    bool use_avx2;
};

kf_evaluator kf_evaluate_field, kf_evaluate_literal, kf_evaluate_null;

typedef struct kf_binder {
    kf_arena *arena;
    kf_env *env;
    kf_field_map *fields;
} kf_binder;

/* Checks and coerces the bound operands of `node`, and sets its type and kernel. */
typedef kf_status kf_function_binder(kf_binder *binder, kf_bound_node *node);

/* Fails for an operand of the wrong type. `expected` describes the right one, such as "a
 * number". */
kf_status kf_fail_operand_type(kf_binder *binder, const kf_bound_node *node, size_t operand,
                               const char *expected);

/* Each checks the type of one operand and casts it. The null type is always accepted. */
kf_status kf_coerce_to_bool(kf_binder *binder, kf_bound_node *node, size_t operand);
kf_status kf_coerce_to_integer(kf_binder *binder, kf_bound_node *node,
                               size_t operand); /* as int64 */
kf_status kf_coerce_to_string(kf_binder *binder, kf_bound_node *node, size_t operand);
kf_status kf_coerce_to_text(kf_binder *binder, kf_bound_node *node,
                            size_t operand); /* string or bytes */

/* Widens all operands, which may be arrays of equal length, and makes the node elementwise. */
kf_status kf_coerce_to_numbers(kf_binder *binder, kf_bound_node *node);

/* Casts the operands from index `first` on to a common type, which becomes the node's type. */
kf_status kf_coerce_to_common_type(kf_binder *binder, kf_bound_node *node, size_t first);

/* Wraps *node in a cast to a 64-bit number, to another kind of time or to string, with the
 * semantics of int(), float() and str(), or reinterprets it as bytes. */
kf_status kf_insert_cast(kf_binder *binder, kf_bound_node **node, kf_kind kind);

static inline bool kf_is_numeric(kf_type type)
{
    return type.depth == 0 &&
           kf_is_in_class(type.kind, KF_CLASS_NULL | KF_CLASS_BOOL | KF_CLASS_NUMBER);
}

static inline bool kf_is_negative_literal(const kf_bound_node *node)
{
    return node->literal && node->literal->kind == KF_INT64 && node->literal->value.integer < 0;
}

static inline bool kf_is_null_type(kf_type type)
{
    return type.kind == KF_NULL && kf_is_scalar(type);
}

static inline kf_status kf_set_kernel(kf_bound_node *node, kf_kind kind, kf_kernel *kernel)
{
    node->type.kind = kind;
    node->kernel = kernel;
    return KF_OK;
}

/* Values of kf_bound_node.variant. */

typedef enum kf_arithmetic_operator {
    KF_ADD,
    KF_SUBTRACT,
    KF_MULTIPLY,
    KF_DIVIDE,
    KF_FLOOR_DIVIDE,
    KF_REMAINDER
} kf_arithmetic_operator;

typedef enum kf_math_function {
    KF_NEGATE,
    KF_UNARY_PLUS,
    KF_ABS,
    KF_FLOOR,
    KF_CEIL,
    KF_ROUND,
    KF_SQRT,
    KF_EXP,
    KF_LOG,
    KF_POW,
    KF_IS_NAN,
    KF_IS_FINITE,
    KF_LOG10,
    KF_LOG2,
    KF_SIN,
    KF_COS,
    KF_TAN,
    KF_ASIN,
    KF_ACOS,
    KF_ATAN,
    KF_ATAN2,
    KF_SINH,
    KF_COSH,
    KF_TANH,
    KF_DEGREES,
    KF_RADIANS
} kf_math_function;

/* A comparison's variant is the bit set of the orderings for which it is true. */
constexpr int KF_LESS = 1;
constexpr int KF_EQUAL = 2;
constexpr int KF_GREATER = 4;
constexpr int KF_UNORDERED = 8;

kf_function_binder kf_bind_arithmetic, kf_bind_math, kf_bind_float_function, kf_bind_cast;
kf_function_binder kf_bind_comparison, kf_bind_min_max, kf_bind_in_list, kf_bind_in;
kf_function_binder kf_bind_not, kf_bind_and_or, kf_bind_is_null, kf_bind_if, kf_bind_coalesce;
kf_function_binder kf_bind_len, kf_bind_index, kf_bind_substr, kf_bind_character, kf_bind_strip;
kf_function_binder kf_bind_concat, kf_bind_contains, kf_bind_affix, kf_bind_replace;
kf_function_binder kf_bind_split_part, kf_bind_case_mapping, kf_bind_matches, kf_bind_extract;
kf_function_binder kf_bind_text_length, kf_bind_reverse;

/* Fails unless values of the two nodes can be compared. */
kf_status kf_check_comparable(kf_binder *binder, kf_source_location location,
                              const kf_bound_node *a, const kf_bound_node *b);

#endif
