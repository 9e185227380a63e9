/* The last member of the JSON is a checksum of every byte before that member's digits, so the text
 * can be verified without being parsed and serialized again. */
#include "formats/hdf5/native/layout/manifest.h"

#include "data/hash.h"
#include "formats/hdf5/native/layout/checksum.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

constexpr int HEX_DIGITS = 16;
constexpr int CHECKSUM_SUFFIX_BYTES = HEX_DIGITS + 2; /* the digits, a quote and a brace */

static const char *const partitioning_names[] = {[KF_PARTITIONING_NONE] = "none",
                                                 [KF_PARTITIONING_HASH] = "hashed",
                                                 [KF_PARTITIONING_RANGE_ASCENDING] = "ascending",
                                                 [KF_PARTITIONING_RANGE_DESCENDING] = "descending"};

typedef struct hex_string {
    char digits[HEX_DIGITS + 1];
} hex_string;

static hex_string format_hex(uint64_t value)
{
    hex_string text;
    (void)snprintf(text.digits, sizeof text.digits, "%016" PRIx64, value);
    return text;
}

/* Appends to an array, or with a key to an object. After a failure the container is nullptr. */
static json_t *add_json_item(json_t *container, const char *key, json_t *item)
{
    if ((key ? json_object_set_new(container, key, item)
             : json_array_append_new(container, item)) == 0)
        return container;
    json_decref(container);
    return nullptr;
}

static json_t *encode_fields(kf_arena *arena, const kf_schema *schema)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < schema->count; i++)
        fields =
            add_json_item(fields, nullptr,
                          json_pack("{ssss}", "name", kf_escape_name(arena, schema->fields[i].name),
                                    "type", kf_type_name(schema->fields[i].type).text));
    return fields;
}

static json_t *encode_partition_ends(const kf_manifest *manifest)
{
    json_t *ends = json_array();
    for (size_t i = 0; i < manifest->partitions; i++)
        ends = add_json_item(ends, nullptr, json_integer((json_int_t)manifest->partition_ends[i]));
    return ends;
}

static json_t *encode_datasets(const kf_levels *levels)
{
    json_t *datasets = json_object();
    for (size_t i = 0; i < levels->count * KF_ARRAY_ROLE_COUNT; i++) {
        const kf_array *array =
            &levels->items[i / KF_ARRAY_ROLE_COUNT].arrays[i % KF_ARRAY_ROLE_COUNT];
        if (array->is_stored)
            datasets = add_json_item(
                datasets, array->path,
                json_pack("{sIsIs[II]}", "count", (json_int_t)array->count, "width",
                          (json_int_t)kf_get_array_width(array), "segments",
                          (json_int_t)array->first_segment,
                          (json_int_t)array->first_segment + (json_int_t)array->segment_count));
    }
    return datasets;
}

static json_t *encode_parts(const kf_manifest *manifest)
{
    json_t *parts = json_array();
    for (size_t i = 0; i < manifest->part_count; i++) {
        const kf_part_file *part = &manifest->parts[i];
        parts =
            add_json_item(parts, nullptr,
                          json_pack("{sssIss}", "name", part->name, "rows", (json_int_t)part->rows,
                                    "checksum", format_hex(part->checksum).digits));
    }
    return parts;
}

static json_t *encode_root(kf_arena *arena, const kf_manifest *manifest)
{
    json_t *root = json_pack("{si}", KF_VERSION_NAME, kf_get_format_version(&manifest->schema));
    if (manifest->run_id) /* not json_pack's "s*", which also omits the key when out of memory */
        root = add_json_item(root, "run", json_string(manifest->run_id));
    root = add_json_item(root, "fields", encode_fields(arena, &manifest->schema));
    root = add_json_item(root, "key_fields", json_integer((json_int_t)manifest->schema.key_count));
    root = add_json_item(root, "rows", json_integer((json_int_t)manifest->rows));
    root = add_json_item(root, "bytes", json_integer((json_int_t)manifest->bytes));
    root =
        add_json_item(root, "arrangement", json_string(partitioning_names[manifest->partitioning]));
    root = add_json_item(root, "hash_version", json_integer(KF_HASH_VERSION));
    root = add_json_item(root, "partition_ends", encode_partition_ends(manifest));
    if (manifest->command) {
        json_t *command = json_string(manifest->command);
        root = add_json_item(root, "command",
                             command ? command
                                     : json_string(kf_escape_name(arena, manifest->command)));
    }
    if (manifest->tag)
        root = add_json_item(root, "tag", json_string(kf_escape_name(arena, manifest->tag)));
    if (manifest->run_id) {
        root = add_json_item(root, "parts", encode_parts(manifest));
    } else {
        root = add_json_item(root, "datasets", encode_datasets(&manifest->levels));
        root = add_json_item(root, "segments", json_integer((json_int_t)manifest->segments));
        root = add_json_item(root, "digest", json_string(format_hex(manifest->digest).digits));
    }
    return add_json_item(root, "checksum", json_string(format_hex(0).digits));
}

kf_status kf_encode_manifest(kf_arena *arena, kf_manifest *manifest, const char **text)
{
    json_t *root = encode_root(arena, manifest);
    /* Not json_dumps(), which silently omits a key if its buffer cannot grow. */
    size_t size = root ? json_dumpb(root, nullptr, 0, JSON_COMPACT) : 0;
    char *dumped = size ? kf_arena_zeroed(arena, size + 1, 1) : nullptr;
    bool is_complete = dumped && json_dumpb(root, dumped, size, JSON_COMPACT) == size;
    json_decref(root);
    if (!is_complete)
        return kf_fail(arena->env, KF_ENOMEM, "out of memory describing the output");
    size_t checksummed_size = size - CHECKSUM_SUFFIX_BYTES;
    manifest->checksum = kf_compute_checksum(dumped, checksummed_size);
    memcpy(dumped + checksummed_size, format_hex(manifest->checksum).digits, HEX_DIGITS);
    *text = dumped;
    return KF_OK;
}

/* The decoding functions return KF_EDATA without a message for malformed input;
 * kf_decode_manifest() adds it. */

static bool decode_count(const json_t *json, uint64_t *count)
{
    *count = (uint64_t)json_integer_value(json);
    return json_is_integer(json) && *count < UINT64_C(1) << 60;
}

static bool get_count(const json_t *object, const char *key, uint64_t *count)
{
    return decode_count(json_object_get(object, key), count);
}

static const char *get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static kf_status decode_type(kf_env *env, const char *text, kf_type *type)
{
    KF_TRY(env->error.status);
    if (kf_parse_type(env, text, type) == KF_OK)
        return type->kind == KF_UNUSED ? KF_EDATA : KF_OK;
    env->error.status = KF_OK; /* a data error, not a usage error */
    return KF_EDATA;
}

static kf_status decode_fields(kf_arena *arena, const json_t *root, kf_schema *schema)
{
    const json_t *fields = json_object_get(root, "fields");
    uint64_t key_count;
    schema->count = json_array_size(fields);
    if (schema->count == 0 || !get_count(root, "key_fields", &key_count) ||
        key_count > schema->count)
        return KF_EDATA;
    schema->key_count = KF_MAX(key_count, 1);
    schema->fields = kf_arena_zeroed(arena, schema->count, sizeof(kf_field));
    if (!schema->fields)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = get_text(json_array_get(fields, i), "name");
        const char *type = get_text(json_array_get(fields, i), "type");
        if (!name || !type)
            return KF_EDATA;
        KF_TRY(decode_type(arena->env, type, &schema->fields[i].type));
        schema->fields[i].name = kf_unescape_name(arena, name);
        if (!schema->fields[i].name)
            return KF_ENOMEM;
    }
    return KF_OK;
}

static kf_status decode_partitions(kf_arena *arena, const json_t *root, kf_manifest *manifest)
{
    const json_t *ends = json_object_get(root, "partition_ends");
    manifest->partitions = json_array_size(ends);
    if (manifest->partitions == 0 || manifest->partitions > KF_MAX_PARTITIONS)
        return KF_EDATA;
    manifest->partition_ends = kf_arena_array(arena, manifest->partitions, sizeof(uint64_t));
    if (!manifest->partition_ends)
        return KF_ENOMEM;
    uint64_t last = 0;
    for (size_t i = 0; i < manifest->partitions; i++) {
        uint64_t *end = &manifest->partition_ends[i];
        if (!decode_count(json_array_get(ends, i), end) || *end < last)
            return KF_EDATA;
        last = *end;
    }

    const char *partitioning = get_text(root, "arrangement");
    for (size_t i = 0; partitioning && i < KF_COUNT_OF(partitioning_names); i++)
        if (strcmp(partitioning, partitioning_names[i]) == 0)
            manifest->partitioning = (kf_partitioning)i;
    if (manifest->partitioning == KF_PARTITIONING_HASH &&
        json_integer_value(json_object_get(root, "hash_version")) != KF_HASH_VERSION)
        manifest->partitioning = KF_PARTITIONING_NONE;
    return last == manifest->rows ? KF_OK : KF_EDATA;
}

static bool decode_array(const json_t *datasets, uint64_t segment_count, kf_array *array)
{
    const json_t *entry = json_object_get(datasets, array->path);
    const json_t *range = json_object_get(entry, "segments");
    uint64_t end;
    if (!get_count(entry, "count", &array->count) ||
        !decode_count(json_array_get(range, 0), &array->first_segment) ||
        !decode_count(json_array_get(range, 1), &end))
        return false;
    array->segment_count = end - array->first_segment;
    return array->first_segment <= end && end <= segment_count;
}

static bool decode_level(const json_t *datasets, uint64_t segment_count, kf_level *level)
{
    const json_t *fixed_length_entry = json_object_get(datasets, level->path);
    if (fixed_length_entry && kf_is_same_type(level->type, kf_make_scalar_type(KF_STRING))) {
        uint64_t width;
        if (!get_count(fixed_length_entry, "width", &width) || width == 0 ||
            width > KF_MAX_FIXED_STRING_BYTES)
            return false;
        kf_set_fixed_length(level, (uint32_t)width);
    }
    level->arrays[KF_MASK].is_stored = json_object_get(datasets, level->arrays[KF_MASK].path);
    for (size_t role = 0; role < KF_ARRAY_ROLE_COUNT; role++)
        if (level->arrays[role].is_stored &&
            !decode_array(datasets, segment_count, &level->arrays[role]))
            return false;
    return true;
}

static kf_status decode_datasets(kf_arena *arena, const json_t *root, kf_manifest *manifest)
{
    kf_levels *levels = &manifest->levels;
    if (!get_count(root, "segments", &manifest->segments))
        return KF_EDATA;
    KF_TRY(kf_compute_layout(arena, &manifest->schema, levels));
    for (size_t i = 0; i < levels->count; i++)
        if (!decode_level(json_object_get(root, "datasets"), manifest->segments, &levels->items[i]))
            return KF_EDATA;
    return KF_OK;
}

static kf_status decode_parts(kf_arena *arena, const json_t *root, kf_manifest *manifest)
{
    const json_t *parts = json_object_get(root, "parts");
    manifest->part_count = json_array_size(parts);
    manifest->parts = kf_arena_array(arena, manifest->part_count, sizeof(kf_part_file));
    if (!manifest->parts)
        return KF_ENOMEM;
    uint64_t remaining_rows = manifest->rows;
    for (size_t i = 0; i < manifest->part_count; i++) {
        kf_part_file *part = &manifest->parts[i];
        const json_t *entry = json_array_get(parts, i);
        const char *name = get_text(entry, "name"), *checksum = get_text(entry, "checksum");
        if (!name || strchr(name, '/') || !checksum || !get_count(entry, "rows", &part->rows) ||
            part->rows > remaining_rows)
            return KF_EDATA;
        remaining_rows -= part->rows;
        part->checksum = strtoull(checksum, nullptr, 16);
        part->name = kf_arena_printf(arena, "%s", name);
        if (!part->name)
            return KF_ENOMEM;
    }
    return remaining_rows == 0 ? KF_OK : KF_EDATA;
}

static kf_status decode_root(kf_arena *arena, const json_t *root, kf_manifest *manifest)
{
    if (!get_count(root, "rows", &manifest->rows) || !get_count(root, "bytes", &manifest->bytes))
        return KF_EDATA;
    KF_TRY(decode_fields(arena, root, &manifest->schema));
    KF_TRY(decode_partitions(arena, root, manifest));
    const char *command = get_text(root, "command"), *tag = get_text(root, "tag");
    const char *run_id = get_text(root, "run");
    manifest->command = command ? kf_arena_printf(arena, "%s", command) : nullptr;
    manifest->tag = tag ? kf_unescape_name(arena, tag) : nullptr;
    manifest->run_id = run_id ? kf_arena_printf(arena, "%s", run_id) : nullptr;
    KF_TRY(arena->env->error.status);
    return run_id ? decode_parts(arena, root, manifest) : decode_datasets(arena, root, manifest);
}

kf_status kf_check_format_version(kf_env *env, const char *path, long long version)
{
    if (version > KF_MAX_FORMAT_VERSION)
        return kf_fail(env, KF_EDATA,
                       "%s has format version %lld, and this keyfold reads up to version %d; use a "
                       "newer keyfold",
                       path, version, KF_MAX_FORMAT_VERSION);
    return KF_OK;
}

static bool has_valid_checksum(const char *text, size_t size, uint64_t *checksum)
{
    if (size < CHECKSUM_SUFFIX_BYTES)
        return false;
    *checksum = kf_compute_checksum(text, size - CHECKSUM_SUFFIX_BYTES);
    return memcmp(text + size - CHECKSUM_SUFFIX_BYTES, format_hex(*checksum).digits, HEX_DIGITS) ==
           0;
}

kf_status kf_decode_manifest(kf_arena *arena, const char *path, const char *text, size_t size,
                             kf_manifest *manifest)
{
    kf_env *env = arena->env;
    *manifest = (kf_manifest){};
    errno = 0;
    json_t *root = json_loadb(text, size, 0, nullptr);
    if (!root && errno == ENOMEM)
        return kf_fail(env, KF_ENOMEM, "out of memory reading the description of %s", path);
    kf_status status = kf_check_format_version(
        env, path, json_integer_value(json_object_get(root, KF_VERSION_NAME)));
    if (status == KF_OK && !has_valid_checksum(text, size, &manifest->checksum))
        status = kf_fail(env, KF_EDATA, "%s is damaged: its description fails its checksum", path);
    if (status == KF_OK)
        status = decode_root(arena, root, manifest);
    json_decref(root);
    if (status != KF_OK) /* unless a cause is recorded */
        return kf_fail(env, status, "%s is damaged: its description is malformed", path);
    return KF_OK;
}
