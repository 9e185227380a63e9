/* Calls of the built-in aggregates: parsing, binding, and the projection of their operands. */
#ifndef KF_OPS_AGGREGATE_AGGREGATE_CALL_H
#define KF_OPS_AGGREGATE_AGGREGATE_CALL_H

#include "exec/operator.h"
#include "expr/expr.h"
#include "ops/aggregate/functions/builtin.h"

typedef struct kf_parsed_aggregate {
    const char *name; /* of its result; nullptr if it expands to one call for each value field */
    const kf_aggregate_function *function;
    const kf_expr *const *arguments;
    double fraction;
} kf_parsed_aggregate;

/* A field of the input, or else an expression. */
typedef struct kf_bound_operand {
    size_t field;
    const kf_expr *expr;
    kf_bound_expr *bound_expr;
} kf_bound_operand;

typedef struct kf_aggregate_call {
    kf_builtin_aggregate builtin;
    kf_bound_operand operands[KF_MAX_AGGREGATE_ARGUMENTS];
} kf_aggregate_call;

kf_status kf_parse_aggregate_call(kf_env *env, const kf_assignment *assignment,
                                  kf_parsed_aggregate *parsed);

/* `label` names the result in run-time errors. */
kf_status kf_bind_operand(kf_arena *arena, kf_field_map *fields, const kf_expr *expr,
                          const char *label, kf_bound_operand *operand);

/* The type and provenance of the operand's values, under `name`. */
kf_field kf_get_operand_field(const kf_bound_operand *operand, const kf_schema *input,
                              const char *name);

/* Sets needed[i] for each input field that the operand reads. */
void kf_collect_operand_fields(const kf_bound_operand *operand, bool *needed);

/* `field` is the operand if the call has no argument list. */
kf_status kf_bind_aggregate_call(kf_arena *arena, kf_field_map *fields,
                                 const kf_parsed_aggregate *parsed, size_t field,
                                 kf_aggregate_call *bound);

/* The operator that projects the key and then the operands. */
typedef struct kf_operand_projection {
    kf_operator op;
    kf_schema schema;
    kf_bound_operand *sources; /* of each field */
    size_t *operand_columns;   /* for each input field: 1 + its column here, or 0 */
    kf_column *columns;
} kf_operand_projection;

/* A projection of the key alone, or nullptr. */
kf_operand_projection *kf_operand_projection_new(kf_stream *input, size_t key_count,
                                                 size_t max_operands);

/* Returns the column that holds `operand`, which is added as `field` unless it is present. */
size_t kf_add_operand_column(kf_operand_projection *self, const kf_bound_operand *operand,
                             kf_field field);

/* kf_add_operand_column() for each operand of the call. */
void kf_assign_operand_columns(kf_operand_projection *self, kf_aggregate_call *bound);

/* Returns the output, once all operands are added. */
kf_stream *kf_finish_operand_projection(kf_operand_projection *self);

#endif
