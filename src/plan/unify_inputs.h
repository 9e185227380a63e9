/* Unifies the field names and types of a node's two inputs. */
#ifndef KF_PLAN_UNIFY_INPUTS_H
#define KF_PLAN_UNIFY_INPUTS_H

#include "plan/node.h"

/* Sets schema->fields from index `at` on, appending "_right" to a name until it is unique. */
kf_status kf_append_fields(kf_arena *arena, kf_schema *schema, size_t at, const kf_field *fields,
                           size_t count);

/* The side whose values the unified types must represent. A record of the other side that they
 * cannot represent matches nothing, and is dropped. */
typedef enum kf_coercion_target {
    KF_COERCE_TO_LEFT,
    KF_COERCE_TO_RIGHT,
    KF_COERCE_TO_COMMON
} kf_coercion_target;

/* For `bind`: the left input and `right` must have as many key fields, or if `whole` fields. Sets
 * that many leading `fields` to the left's names, with types for both. */
kf_status kf_unify_input_types(kf_rdd *node, const kf_schema *right, bool all_fields,
                               kf_coercion_target coercion, kf_field *fields);

/* For `open`: casts the first `count` fields of both inputs to the types in `schema`. */
kf_status kf_cast_inputs(kf_rdd *node, kf_stream **inputs, const kf_schema *schema, size_t count,
                         kf_coercion_target coercion);

#endif
