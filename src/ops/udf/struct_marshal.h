/* Marshalling between users' C structs and columns. keyfold/records.h defines the syntax that
 * describes a struct. */
#ifndef KF_OPS_UDF_STRUCT_MARSHAL_H
#define KF_OPS_UDF_STRUCT_MARSHAL_H

#include "data/column.h"

/* A member of a struct, or an item of a list. */
typedef struct kf_member {
    const char *name; /* nullptr for an unnamed member */
    kf_type type;
    bool nullable;
    size_t offset, size, alignment;
    size_t flag_offset;           /* of is_null within the member; 0 if it has none */
    const struct kf_member *item; /* of a list */
} kf_member;

typedef struct kf_record_type {
    kf_member *members;
    size_t count;
    size_t size;       /* including trailing padding */
    kf_schema schema;  /* unnamed members are named _1, _2... */
    bool has_pointers; /* whether any member is a pointer */
} kf_record_type;

/* The result is allocated in `arena`. Blank text is a struct with no members. */
kf_status kf_parse_record_type(kf_arena *arena, const char *text, kf_record_type **type);

/* Whether a column's values have the same memory layout as an array of such members. */
static inline bool kf_is_trivially_copyable(const kf_member *member)
{
    return !member->nullable && !kf_is_varlen(member->type);
}

/* In the functions below, members are `stride` bytes apart, and `name` is the field's name for
 * error messages. */

/* Fills an allocated column, and its null mask if the member is nullable. The values borrow what
 * the members point to, and must still pass kf_validate_udf_column(). */
kf_status kf_import_members(kf_arena *arena, const kf_member *member, const char *name,
                            const char *from, size_t stride, size_t rows, kf_column to);

/* The size of the varlen data that the exported members point to. A multiple of 8. */
size_t kf_get_export_size(const kf_member *member, kf_column column, size_t rows);

/* Allocates the varlen data from *space, which is aligned to 8. The column has the member's type,
 * and has nulls only if the member is nullable. */
kf_status kf_export_members(kf_env *env, const kf_member *member, const char *name,
                            kf_column column, size_t rows, char *to, size_t stride, char **space);

/* kf_export_members() with the varlen data allocated from `arena`. */
kf_status kf_export_to_arena(kf_arena *arena, const kf_member *member, const char *name,
                             kf_column column, size_t rows, char *to, size_t stride);

/* Converts a batch with the fields of `type` to an array of structs, which may borrow from the
 * batch. */
kf_status kf_export_batch(kf_arena *arena, const kf_record_type *type, const kf_batch *batch,
                          const char **records);

#endif
