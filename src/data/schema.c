#define KF_DEFINES_WIDTH
#include "data/schema.h"

#include "base/edit_distance.h"

#include <stdio.h>
#include <stdlib.h>

kf_type_text kf_type_name(kf_type type)
{
    int depth = (int)KF_MIN(type.depth, KF_MAX_LIST_DEPTH);
    char length[16] = "";
    if (type.length)
        (void)snprintf(length, sizeof length, "[%u]", type.length);
    kf_type_text name;
    (void)snprintf(name.text, sizeof name.text, "%.*s%s%s%.*s", 5 * depth,
                   "list<list<list<list<list<list<list<list<", kf_type_infos[type.kind].name,
                   length, depth, ">>>>>>>>");
    return name;
}

kf_status kf_parse_type(kf_env *env, const char *text, kf_type *type)
{
    *type = (kf_type){};
    const char *at = text;
    for (; strncmp(at, "list<", 5) == 0 && type->depth < KF_MAX_LIST_DEPTH; at += 5)
        type->depth++;
    size_t size = strcspn(at, "[>");
    for (kf_kind kind = KF_NULL; kind < KF_KIND_COUNT; kind++)
        if (strlen(kf_type_infos[kind].name) == size &&
            strncmp(at, kf_type_infos[kind].name, size) == 0)
            type->kind = kind;
    if (at[size] == '[' && kf_is_in_class(type->kind, KF_CLASS_NUMBER | KF_CLASS_BOOL))
        type->length = (uint32_t)KF_MIN(strtoull(at + size + 1, nullptr, 10), INT32_MAX);
    if (type->kind != KF_UNUSED && strcmp(kf_type_name(*type).text, text) == 0)
        return KF_OK;
    return kf_fail(env, KF_EUSAGE,
                   "unknown type \"%s\"; the types are bool, int8 to int64, uint8 to uint64, "
                   "float32, float64, string, bytes, date, timestamp, timestamp_ns, arrays such as "
                   "float64[3], and list<TYPE>",
                   text);
}

kf_schema *kf_schema_new(kf_arena *arena, size_t count, size_t key_count)
{
    kf_schema *schema = kf_arena_array(arena, 1, sizeof *schema);
    kf_field *fields = kf_arena_zeroed(arena, count, sizeof *fields);
    if (!schema || !fields)
        return nullptr;
    *schema = (kf_schema){fields, count, key_count};
    return schema;
}

kf_schema *kf_schema_copy(kf_arena *arena, const kf_schema *schema)
{
    kf_schema *copy = kf_schema_new(arena, schema->count, schema->key_count);
    for (size_t i = 0; copy && i < schema->count; i++) {
        const char *name = schema->fields[i].name ? schema->fields[i].name : "";
        copy->fields[i] = schema->fields[i];
        copy->fields[i].name = kf_arena_copy_string(arena, name, strlen(name));
        if (!copy->fields[i].name)
            return nullptr;
    }
    return copy;
}

size_t kf_get_field_index(const kf_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->fields[i].name, name) == 0)
            return i;
    return SIZE_MAX;
}

kf_status kf_find_field(kf_env *env, const kf_schema *schema, const char *name, size_t *index)
{
    *index = kf_get_field_index(schema, name);
    if (*index != SIZE_MAX)
        return KF_OK;
    const char *closest =
        kf_find_closest_name(name, schema->fields, schema->count, sizeof(kf_field));
    if (closest)
        return kf_fail(env, KF_EUSAGE, "unknown field \"%s\"; did you mean \"%s\"?", name, closest);
    char choices[400] = "";
    size_t size = 0;
    for (size_t i = 0; i < schema->count && size < sizeof choices; i++)
        size += (size_t)snprintf(choices + size, sizeof choices - size, "%s%s", i ? ", " : "",
                                 schema->fields[i].name);
    return kf_fail(env, KF_EUSAGE, "unknown field \"%s\"; the fields are %s%s", name, choices,
                   size < sizeof choices ? "" : "...");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const kf_field *)a)->name, ((const kf_field *)b)->name);
}

kf_status kf_check_distinct_names(kf_env *env, const kf_schema *schema)
{
    if (schema->count < 2)
        return KF_OK;
    kf_field *sorted = kf_alloc(env, schema->count * sizeof *sorted);
    if (!sorted)
        return KF_ENOMEM;
    memcpy(sorted, schema->fields, schema->count * sizeof *sorted);
    qsort(sorted, schema->count, sizeof *sorted, compare_names);
    kf_status status = KF_OK;
    for (size_t i = 1; i < schema->count && status == KF_OK; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            status = kf_fail(env, KF_EUSAGE, "two fields would be named \"%s\"", sorted[i].name);
    kf_free(env, sorted);
    return status;
}

size_t kf_get_row_width(const kf_schema *schema)
{
    size_t width = 0;
    for (size_t i = 0; i < schema->count; i++)
        width += kf_type_width(schema->fields[i].type);
    return width;
}

size_t kf_get_batch_capacity(const kf_env *env, const kf_schema *schema)
{
    size_t bytes = kf_get_quota(env, KF_QUOTA_BATCH);
    return kf_clamp(bytes / KF_MAX(kf_get_row_width(schema), 1), 1, KF_BATCH_ROWS);
}
