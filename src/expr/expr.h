/* Expressions: parsed once, bound to a schema for each action, evaluated a batch at a time. */
#ifndef KF_EXPR_EXPR_H
#define KF_EXPR_EXPR_H

#include "data/column.h"
#include "data/field_map.h"

typedef struct kf_expr kf_expr;             /* syntax tree */
typedef struct kf_bound_expr kf_bound_expr; /* with field names resolved and types checked */

typedef struct kf_assignment {
    const char *name; /* nullptr if there was no "name =" */
    const kf_expr *expr;
    const char *text; /* of the expression alone */
} kf_assignment;

/* A syntax error is KF_EUSAGE, with its source location. The tree is allocated in `arena`. */
kf_status kf_parse_expr(kf_arena *arena, const char *text, const kf_expr **expr);

/* "a = x + 1, f(y), z" */
kf_status kf_parse_assignments(kf_arena *arena, const char *text, kf_assignment **assignments,
                               size_t *count);

/* The name if expr is just a name, else nullptr. */
const char *kf_get_expr_name(const kf_expr *expr);

/* The function's name and arguments if expr is a call, else nullptr. */
const char *kf_get_expr_call(const kf_expr *expr, const kf_expr *const **arguments, size_t *count);

/* Returns whether `expr` is a numeric literal, and if so sets `number`. */
bool kf_get_expr_number(const kf_expr *expr, double *number);

/* Compares two syntax trees, so white space and redundant parentheses are ignored. */
bool kf_exprs_are_equal(const kf_expr *a, const kf_expr *b);

/* An unknown field or function is KF_EUSAGE and a type mismatch is KF_ETYPE. `label` names the
 * output field in run-time errors; it is nullptr for a condition. */
kf_status kf_bind_expr(kf_arena *arena, const kf_expr *expr, const kf_schema *schema,
                       const char *label, kf_bound_expr **bound_expr);

/* The same with an index of the schema, for a caller that binds many expressions. */
kf_status kf_bind_indexed_expr(kf_arena *arena, const kf_expr *expr, kf_field_map *fields,
                               const char *label, kf_bound_expr **bound_expr);

kf_type kf_get_expr_type(const kf_bound_expr *bound_expr);

/* That of the fields whose values it passes on unchanged; see base/provenance.h. */
uint32_t kf_get_bound_expr_provenance(const kf_bound_expr *bound_expr);

/* Sets used[i] for each field that the expression reads. */
void kf_collect_expr_fields(const kf_bound_expr *bound_expr, bool *used);

/* Whether the expression reads list items, and so cannot be evaluated on a spilled list. */
bool kf_expr_reads_list_items(const kf_bound_expr *bound_expr);

/* kf_bind_expr() for a condition, which must be true, false or null. */
kf_status kf_bind_condition(kf_arena *arena, const kf_expr *expr, const kf_schema *schema,
                            kf_bound_expr **bound_expr);

/* The result may borrow from `batch`, `bound_expr` and `scratch`. */
kf_status kf_evaluate_expr(kf_bound_expr *bound_expr, const kf_batch *batch, kf_arena *scratch,
                           kf_column *result);

#endif
