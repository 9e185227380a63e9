#include "formats/json/batch_builder.h"

#include "base/number.h"
#include "data/time_types.h"

#include <ctype.h>

/* The parser's memory for a shorter text is within the budget's overhead allowance. */
constexpr int UNCHECKED_TEXT_BYTES = 512 << 10;

static kf_json_batch_builder *get_builder(kf_json_rows *rows)
{
    return KF_CONTAINER_OF(rows, kf_json_batch_builder, rows);
}

static size_t get_field_count(const kf_json_batch_builder *builder)
{
    return builder->selection ? builder->selection->schema.count : 0;
}

static kf_json_member *find_member(kf_json_rows *rows, const kf_json_member *parent,
                                   const char *key, size_t size)
{
    return kf_find_json_member(get_builder(rows)->catalog, parent, key, size);
}

static void *allocate_batch_memory(kf_json_rows *rows, size_t size)
{
    return kf_arena_array(&get_builder(rows)->batch_arena, size, 1);
}

static bool parse_integer(kf_kind kind, const char *text, size_t size, void *value)
{
    size_t width = kf_type_infos[kind].width, unused_bits = 64 - 8 * width;
    uint64_t word;
    if (kf_is_signed(kind)
            ? !kf_parse_int64(text, size, (int64_t *)&word) ||
                  (int64_t)(word << unused_bits) >> unused_bits != (int64_t)word
            : !kf_parse_uint64(text, size, &word) || word << unused_bits >> unused_bits != word)
        return false;
    memcpy(value, &word, width);
    return true;
}

/* `bytes` receives size / 2 bytes. */
static bool decode_hex(const char *text, size_t size, uint8_t *bytes)
{
    for (size_t i = 0; i < size; i++) {
        if (size % 2 || !isxdigit((unsigned char)text[i]))
            return false;
        int digit = text[i] <= '9' ? text[i] - '0' : (text[i] | ' ') - 'a' + 10;
        bytes[i / 2] = (uint8_t)(i % 2 ? bytes[i / 2] | digit : digit << 4);
    }
    return true;
}

static kf_json_result convert_scalar(kf_json_rows *rows, const kf_json_member *member,
                                     const char *text, size_t size, void *value)
{
    kf_kind kind = member->type.kind;
    if (kind == KF_BYTES) {
        uint8_t *bytes = allocate_batch_memory(rows, size / 2);
        if (!bytes)
            return KF_JSON_FAILED;
        if (decode_hex(text, size, bytes)) {
            *(kf_string *)value = kf_string_of((const char *)bytes, size / 2);
            return KF_JSON_OK;
        }
    } else if (kind == KF_BOOL) {
        *(bool *)value = size == 4 && memcmp(text, "true", 4) == 0;
        if (*(bool *)value || (size == 5 && memcmp(text, "false", 5) == 0))
            return KF_JSON_OK;
    } else if (kf_is_integer(kind) ? parse_integer(kind, text, size, value)
               : kind == KF_FLOAT32
                   ? kf_parse_float32(text, size, value)
                   : kf_type_infos[kind].parse && kf_type_infos[kind].parse(text, size, value)) {
        return KF_JSON_OK;
    }
    rows->cause = kf_is_time(kind)   ? kf_explain_invalid_time(kind, text, size)
                  : kind == KF_BYTES ? "the value is not hexadecimal, as bytes are written"
                                     : "the value is not of the type that \a--types\a gives";
    return KF_JSON_BAD_ROW;
}

static void clear_rows(const kf_json_batch_builder *builder, size_t first, size_t count)
{
    for (size_t i = 0; i < get_field_count(builder); i++) {
        const kf_json_member *member = builder->field_members[i];
        if (!member)
            continue;
        size_t width = kf_type_width(member->type);
        memset(kf_get_value_pointer(member->column, width, first), 0, count * width);
        memset(member->column.nulls + first, true, count);
    }
}

static void clear_row(kf_json_rows *rows)
{
    clear_rows(get_builder(rows), rows->row_count, 1);
}

static kf_status push_rows(kf_json_batch_builder *builder, size_t count)
{
    kf_batch batch;
    KF_TRY(kf_batch_new(&builder->batch_arena, builder->projection, count, builder->partition,
                        &batch));
    for (size_t i = 0; i < builder->projection->count; i++) {
        kf_column *column = &batch.columns[i];
        *column = (kf_column){};
        if (builder->projection->fields[i].type.kind == KF_UNUSED)
            continue;
        if (!builder->field_members[i]) {
            KF_TRY(kf_make_unstored_column(&builder->batch_arena, builder->selection, i,
                                           builder->file_index, builder->path, count, column));
            continue;
        }
        *column = builder->field_members[i]->column;
        if (!memchr(column->nulls, true, count))
            column->nulls = nullptr;
    }
    return kf_push_batch(builder->consumer, &batch);
}

static kf_status flush_batch(kf_json_batch_builder *builder)
{
    size_t count = builder->rows.row_count;
    if (builder->consumer && count > 0 && !builder->consumer->is_finished)
        KF_TRY(push_rows(builder, count));
    clear_rows(builder, 0, count);
    kf_arena_reset(&builder->batch_arena);
    builder->row_count += count;
    builder->rows.row_count = 0;
    return KF_OK;
}

static bool matches_schema(const kf_json_member *member)
{
    return member->is_field == kf_is_json_field(member->flags) &&
           (!member->column.values || member->has_explicit_type ||
            kf_is_same_type(member->type, kf_infer_json_type(member->flags)));
}

static bool commit_row(kf_json_rows *rows)
{
    kf_json_batch_builder *builder = get_builder(rows);
    for (kf_json_member *member = rows->pending; member; member = member->next_pending) {
        kf_add_json_flags(builder->catalog, member, member->row_flags);
        if (builder->consumer && !matches_schema(member)) {
            kf_record_error(builder->arena.env, KF_ETYPE,
                            "%s: the member \"%s\" does not fit the inferred fields; was the file "
                            "changed while being read?",
                            builder->path, member->name);
            return false;
        }
    }
    return ++rows->row_count < rows->row_capacity || flush_batch(builder) == KF_OK;
}

static bool reject_row(kf_json_rows *rows, const char *line)
{
    kf_json_batch_builder *builder = get_builder(rows);
    /* Skipping the lines of an array or of indented JSON would skip the data. */
    bool is_other_format = *line == '[' && builder->catalog->shared_count == 0 &&
                           !builder->catalog->changed &&
                           strchr("{\r\n", line[1 + strspn(line + 1, " \t")]);
    if (builder->skips_bad_rows && !is_other_format) {
        builder->skipped_count++;
        return true;
    }
    builder->bad_line = line;
    if (rows->bad_member)
        (void)snprintf(builder->cause, sizeof builder->cause, "member \"%.200s\": %s",
                       rows->bad_member->name, rows->cause);
    else
        (void)snprintf(builder->cause, sizeof builder->cause, "%s", rows->cause);
    return false;
}

static kf_status attach_column(kf_json_batch_builder *builder, size_t field)
{
    const kf_field *selected = &builder->selection->schema.fields[field];
    kf_json_catalog *catalog = builder->catalog;
    kf_json_member *member =
        catalog->members[kf_field_map_get_index(&catalog->map, selected->name)];
    member->has_explicit_type = builder->selection->has_explicit_type[field];
    bool is_projected =
        builder->consumer && builder->projection->fields[field].type.kind != KF_UNUSED;
    if (!is_projected && !(member->has_explicit_type && builder->skips_bad_rows))
        return KF_OK;
    member->is_classified = true;
    member->type = selected->type;
    member->item_width = kf_type_width((kf_type){selected->type.kind, selected->type.length});
    builder->field_members[field] = member;
    return kf_column_new(&builder->arena, member->type, builder->rows.row_capacity, true,
                         &member->column);
}

kf_status kf_init_json_batch_builder(kf_json_batch_builder *builder)
{
    static const kf_json_callbacks callbacks = {
        find_member, allocate_batch_memory, convert_scalar, commit_row, clear_row, reject_row};
    kf_json_catalog *catalog = builder->catalog;
    kf_env *env = builder->arena.env = builder->batch_arena.env = catalog->arena->env;
    builder->rows = (kf_json_rows){
        .callbacks = &callbacks,
        .root = &catalog->root,
        .row_capacity = builder->selection ? kf_get_batch_capacity(env, &builder->selection->schema)
                                           : KF_BATCH_ROWS,
        .attempt = catalog->attempt};
    kf_discard_json_changes(catalog);
    /* Which rows are skipped must not depend on the projection. */
    for (size_t i = 0; i < catalog->names.count; i++) {
        catalog->members[i]->column = (kf_column){};
        catalog->members[i]->is_classified = !builder->consumer || builder->skips_bad_rows;
    }
    builder->field_members = (kf_json_member **)kf_arena_zeroed(
        &builder->arena, get_field_count(builder), sizeof(void *));
    if (!builder->field_members)
        return KF_ENOMEM;
    for (size_t i = 0; i < get_field_count(builder); i++)
        if (builder->selection->source_columns[i] != KF_PATH_FIELD)
            KF_TRY(attach_column(builder, i));
    clear_rows(builder, 0, builder->rows.row_capacity);
    builder->parser = kf_json_parser_new();
    return builder->parser ? KF_OK : kf_fail(env, KF_ENOMEM, "cannot allocate the JSON parser");
}

void kf_free_json_batch_builder(kf_json_batch_builder *builder)
{
    builder->catalog->attempt = builder->rows.attempt;
    kf_json_parser_free(builder->parser);
    kf_arena_free(&builder->batch_arena);
    kf_arena_free(&builder->arena);
}

kf_status kf_build_json_batches(kf_json_batch_builder *builder, const char *text, size_t size)
{
    kf_env *env = builder->arena.env;
    if (size > UNCHECKED_TEXT_BYTES)
        KF_TRY(kf_check_record_size(env, size * KF_JSON_PARSER_EXPANSION,
                                    "the parser's index of a JSON line"));
    if (kf_parse_json_lines(builder->parser, &builder->rows, text, size))
        return flush_batch(builder);
    if (builder->bad_line || env->error.status)
        return env->error.status;
    return kf_fail(env, KF_ENOMEM, "cannot allocate the JSON parser's buffers for %zu bytes", size);
}
