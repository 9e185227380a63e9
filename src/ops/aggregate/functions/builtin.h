/* The built-in aggregates, and the stream that computes them. */
#ifndef KF_OPS_AGGREGATE_FUNCTIONS_BUILTIN_H
#define KF_OPS_AGGREGATE_FUNCTIONS_BUILTIN_H

#include "exec/stream.h"
#include "ops/aggregate/aggregate.h"

constexpr int KF_MAX_AGGREGATE_ARGUMENTS = 2;

typedef struct kf_builtin_aggregate kf_builtin_aggregate;

typedef struct kf_aggregate_function {
    const char *name;
    const char *usage;
    size_t operand_count;
    /* Sets the rest of the aggregate from the operands' types. */
    kf_status (*prepare)(kf_builtin_aggregate *builtin, kf_env *env);
    bool is_reversed;           /* it selects the minimum or the first value */
    bool returns_square_root;   /* of the variance */
    bool is_sample_estimate;    /* the variance divides by n - 1 */
    bool has_fraction_argument; /* as a last argument */
} kf_aggregate_function;

/* A holistic aggregate, which has no bounded state: computes a result from each of `rows` lists,
 * which may be spilled. */
typedef kf_status kf_holistic_aggregate_fn(const kf_builtin_aggregate *builtin,
                                           kf_communicator *comm, const kf_list *lists, size_t rows,
                                           kf_arena *scratch, kf_column *result);

typedef struct kf_aggregate_operand {
    size_t column; /* in the input */
    kf_type type;
    uint32_t provenance;
} kf_aggregate_operand;

/* It must not move once it is prepared. */
struct kf_builtin_aggregate {
    kf_aggregate aggregate;
    kf_holistic_aggregate_fn *evaluate_holistic; /* set instead of aggregate.ops */
    const kf_aggregate_function *function;
    kf_aggregate_operand operands[KF_MAX_AGGREGATE_ARGUMENTS];
    double fraction;
    kf_field result;
    kf_field states[3];
};

static inline const kf_builtin_aggregate *kf_as_builtin_aggregate(const kf_aggregate *aggregate)
{
    return (const kf_builtin_aggregate *)aggregate;
}

/* An unknown name or a wrong number of arguments is KF_EUSAGE. */
kf_status kf_find_aggregate(kf_env *env, const char *name, size_t argument_count,
                            const kf_aggregate_function **function);

/* Initializes everything except the operands' columns, from `function`, `result.name`, `fraction`
 * and the operands' types. An operand of the wrong type is KF_ETYPE. */
kf_status kf_prepare_builtin_aggregate(kf_builtin_aggregate *builtin, kf_env *env);

/* Collective. kf_reduce_stream() by the input's key, extended to holistic aggregates. Every field
 * after the key is an operand. */
kf_status kf_aggregate_stream(kf_stream *input, kf_builtin_aggregate *const *builtins, size_t count,
                              const kf_schema *schema, kf_stream **output);

/* Whether the key has a float field, in which the output reveals which of -0.0 and 0.0 came
 * first. */
bool kf_has_float_key(const kf_schema *schema, size_t key_count);

#endif
