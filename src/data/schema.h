/* Predicates and constructors for types and schemas. */
#ifndef KF_DATA_SCHEMA_H
#define KF_DATA_SCHEMA_H

#include "base/arena.h"
#include "data/type_info.h"

constexpr int KF_MAX_LIST_DEPTH = 8;

/* This public function is on every hot path, so calls from within the library are inlined. */
#ifndef KF_DEFINES_WIDTH
extern inline __attribute__((gnu_inline))
#endif
size_t kf_type_width(kf_type type)
{
    return type.depth ? sizeof(kf_list) : kf_type_infos[type.kind].width * KF_MAX(type.length, 1);
}

static inline kf_type kf_make_scalar_type(kf_kind kind)
{
    return (kf_type){.kind = kind};
}

/* A type of `bytes` opaque bytes, such as an aggregate's state. */
static inline kf_type kf_make_opaque_type(size_t bytes)
{
    return (kf_type){.kind = KF_UINT8, .length = (uint32_t)bytes};
}

static inline kf_type kf_make_list_type(kf_type item)
{
    item.depth += item.kind != KF_UNUSED;
    return item;
}

static inline kf_type kf_get_item_type(kf_type list)
{
    list.depth -= list.kind != KF_UNUSED;
    return list;
}

static inline bool kf_is_same_type(kf_type a, kf_type b)
{
    return a.kind == b.kind && a.length == b.length && a.depth == b.depth;
}

static inline bool kf_is_scalar(kf_type type)
{
    return type.length == 0 && type.depth == 0;
}

static inline bool kf_is_scalar_time(kf_type type)
{
    return kf_is_scalar(type) && kf_is_time(type.kind);
}

/* Whether values of this type can point to out-of-line data. */
static inline bool kf_is_varlen(kf_type type)
{
    return type.depth > 0 || kf_is_text(type.kind);
}

/* The inverse of kf_type_name(). An unknown name is KF_EUSAGE. */
kf_status kf_parse_type(kf_env *env, const char *text, kf_type *type);

/* A schema of `count` zeroed fields, or nullptr. */
kf_schema *kf_schema_new(kf_arena *arena, size_t count, size_t key_count);

/* A deep copy, including the names; nullptr on failure. */
kf_schema *kf_schema_copy(kf_arena *arena, const kf_schema *schema);

/* Borrows fields [first, first + count) of `schema`, all as key fields. */
static inline kf_schema kf_schema_slice(const kf_schema *schema, size_t first, size_t count)
{
    return (kf_schema){.fields = schema->fields + first, .count = count, .key_count = count};
}

/* The field's index, or SIZE_MAX. */
size_t kf_get_field_index(const kf_schema *schema, const char *name);

/* An unknown name is KF_EUSAGE; the message suggests the closest name or lists the fields. */
kf_status kf_find_field(kf_env *env, const kf_schema *schema, const char *name, size_t *index);

/* Duplicate field names are KF_EUSAGE. */
kf_status kf_check_distinct_names(kf_env *env, const kf_schema *schema);

/* The fixed-width bytes of one record, excluding varlen data. */
size_t kf_get_row_width(const kf_schema *schema);

/* The number of records that a producer should put in one batch: fewer if they are very wide. */
size_t kf_get_batch_capacity(const kf_env *env, const kf_schema *schema);

#endif
