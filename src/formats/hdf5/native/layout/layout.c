/* A field x is the dataset x, or a group x with `offsets` and `values`, where `values` is again a
 * dataset or such a group. A nullable field has a mask dataset x.nulls. */
#include "formats/hdf5/native/layout/layout.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#define MASK_SUFFIX ".nulls"

static bool is_reserved(const char *name, const char *cursor)
{
    return *cursor == '/' || *cursor == '%' || strcmp(cursor, MASK_SUFFIX) == 0 ||
           (cursor == name && (strcmp(name, ".") == 0 || strcmp(name, KF_METADATA_GROUP) == 0));
}

char *kf_escape_name(kf_arena *arena, const char *name)
{
    size_t size = strlen(name);
    char *escaped = kf_arena_bytes(arena, 3 * size + 2), *to = escaped;
    if (!escaped)
        return nullptr;
    if (size == 0)
        *to++ = '%';
    for (const char *cursor = name; *cursor;) {
        utf8proc_int32_t code_point;
        utf8proc_ssize_t byte_count =
            utf8proc_iterate((const utf8proc_uint8_t *)cursor, name + size - cursor, &code_point);
        if (byte_count < 0 || is_reserved(name, cursor)) {
            to += snprintf(to, 4, "%%%02X", (unsigned char)*cursor++);
        } else {
            to = mempcpy(to, cursor, (size_t)byte_count);
            cursor += byte_count;
        }
    }
    *to = '\0';
    return escaped;
}

char *kf_unescape_name(kf_arena *arena, const char *name)
{
    char *decoded = kf_arena_bytes(arena, strlen(name) + 1), *to = decoded;
    if (!decoded)
        return nullptr;
    for (const char *cursor = name; *cursor; cursor++) {
        if (*cursor != '%') {
            *to++ = *cursor;
        } else if (isxdigit((unsigned char)cursor[1]) && isxdigit((unsigned char)cursor[2])) {
            *to++ = (char)strtol((char[]){cursor[1], cursor[2], '\0'}, nullptr, 16);
            cursor += 2;
        }
    }
    *to = '\0';
    return decoded;
}

static kf_status init_level(kf_arena *arena, kf_type type, const char *path, kf_level *level)
{
    *level = (kf_level){.type = type, .path = path};
    kf_array *mask = &level->arrays[KF_MASK], *offsets = &level->arrays[KF_OFFSETS],
             *values = &level->arrays[KF_VALUES];
    *mask = (kf_array){.path = kf_arena_printf(arena, "%s" MASK_SUFFIX, path), .kind = KF_BOOL};
    if (!kf_is_varlen(type)) {
        *values = (kf_array){.path = path,
                             .kind = type.kind == KF_NULL ? KF_BOOL : type.kind,
                             .length = type.length,
                             .is_stored = true};
        return mask->path ? KF_OK : KF_ENOMEM;
    }
    *offsets = (kf_array){
        .path = kf_arena_printf(arena, "%s/offsets", path), .kind = KF_INT64, .is_stored = true};
    *values = (kf_array){.path = kf_arena_printf(arena, "%s/values", path),
                         .kind = KF_UINT8,
                         .is_stored = type.depth == 0};
    return mask->path && offsets->path && values->path ? KF_OK : KF_ENOMEM;
}

int kf_get_format_version(const kf_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (kf_is_time(schema->fields[i].type.kind))
            return 2;
    return 1;
}

kf_status kf_compute_layout(kf_arena *arena, const kf_schema *schema, kf_levels *levels)
{
    *levels = (kf_levels){.field_starts = kf_arena_array(arena, schema->count, sizeof(size_t))};
    if (!levels->field_starts)
        return KF_ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        levels->field_starts[i] = count;
        count += schema->fields[i].type.depth + 1;
    }
    levels->items = kf_arena_array(arena, count, sizeof(kf_level));
    if (!levels->items)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++) {
        const char *path = kf_escape_name(arena, schema->fields[i].name);
        if (!path)
            return KF_ENOMEM;
        kf_type type = schema->fields[i].type;
        for (uint32_t depth = type.depth + 1; depth-- > 0;) {
            kf_level *level = &levels->items[levels->count++];
            type.depth = depth;
            KF_TRY(init_level(arena, type, path, level));
            path = level->arrays[KF_VALUES].path;
        }
    }
    return KF_OK;
}

void kf_set_fixed_length(kf_level *level, uint32_t width)
{
    level->arrays[KF_OFFSETS].is_stored = false;
    level->arrays[KF_VALUES] =
        (kf_array){.path = level->path, .kind = KF_STRING, .length = width, .is_stored = true};
}

kf_array kf_make_segment_table(uint64_t segments)
{
    return (kf_array){.path = KF_METADATA_GROUP "/segments",
                      .kind = KF_UINT64,
                      .length = 2,
                      .is_stored = true,
                      .count = segments};
}

size_t kf_get_array_width(const kf_array *array)
{
    return array->kind == KF_STRING
               ? array->length
               : kf_type_width((kf_type){.kind = array->kind, .length = array->length});
}

hid_t kf_create_array_type(kf_arena *arena, const kf_array *array)
{
    if (array->kind == KF_BOOL) { /* as h5py stores NumPy's bool */
        hid_t type = kf_hdf5_defer_close(arena, H5Tenum_create(H5T_NATIVE_INT8));
        return type >= 0 && H5Tenum_insert(type, "FALSE", &(int8_t){}) >= 0 &&
                       H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0
                   ? type
                   : H5I_INVALID_HID;
    }
    if (array->kind != KF_STRING)
        return kf_hdf5_get_native_type(kf_get_physical_kind(array->kind));
    hid_t type = kf_hdf5_defer_close(arena, H5Tcopy(H5T_C_S1));
    return type >= 0 && H5Tset_size(type, array->length) >= 0 &&
                   H5Tset_strpad(type, H5T_STR_NULLPAD) >= 0 &&
                   H5Tset_cset(type, H5T_CSET_UTF8) >= 0
               ? type
               : H5I_INVALID_HID;
}

int kf_get_array_shape(const kf_array *array, uint64_t count, hsize_t shape[2])
{
    shape[0] = count;
    shape[1] = array->length;
    return array->length > 0 && array->kind != KF_STRING ? 2 : 1;
}
