/* Conversion of the input of user-defined functions (UDFs), and validation of their output. */
#ifndef KF_OPS_UDF_VALIDATE_H
#define KF_OPS_UDF_VALIDATE_H

#include "ops/udf/struct_marshal.h"

/* Validates and normalizes a user's column: null masks and bools become 0 or 1, null values become
 * zeros, and strings become canonical. It never writes to the user's memory, but points *column at
 * a normalized copy. Invalid UTF-8, and a null where the member has no `?`, are KF_EDATA. */
kf_status kf_validate_udf_column(kf_arena *arena, const kf_member *member, const char *name,
                                 kf_column *column, size_t rows);

/* Maps the members of a UDF's input type to the fields of a dataset. */
typedef struct kf_input_binding {
    const kf_record_type *type; /* nullptr: all fields, unconverted */
    size_t *fields;             /* the field index of each member */
    kf_schema schema;           /* those fields' names with the members' types */
} kf_input_binding;

/* Unnamed members bind by position, starting at field `first`. */
kf_status kf_bind_udf_input(kf_arena *arena, const kf_record_type *type, const kf_schema *schema,
                            size_t first, kf_input_binding *binding);

/* Sets needed[i] for each bound field. */
void kf_mark_udf_input_columns(const kf_input_binding *binding, bool *needed);

/* Projects the bound fields and casts them losslessly. The result may borrow from `batch`. */
kf_status kf_convert_udf_input(kf_arena *arena, const kf_input_binding *binding,
                               const kf_batch *batch, kf_batch *converted);

#endif
