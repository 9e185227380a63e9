/* Hashing and equality are bytewise, so a nonzero byte under a null, or a bool of 2, would silently
 * split one key into two. Columns are nearly always valid, so each is scanned first and copied only
 * if it must be normalized. */
#include "ops/udf/validate.h"

#include "base/utf8.h"
#include "data/cast.h"

/* The bitwise OR of all bytes. */
static uint8_t or_bytes(const uint8_t *bytes, size_t count)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= bytes[i];
    return bits;
}

/* Returns `bytes` if all are 0 or 1, otherwise a normalized copy; nullptr on failure. */
static uint8_t *normalize_flags(kf_arena *arena, uint8_t *bytes, size_t count)
{
    if (or_bytes(bytes, count) <= 1)
        return bytes;
    uint8_t *flags = kf_arena_array(arena, count, 1);
    for (size_t i = 0; flags && i < count; i++)
        flags[i] = bytes[i] != 0;
    return flags;
}

/* Drops a mask without nulls, and rejects nulls if the member is not nullable. */
static kf_status check_mask(kf_env *env, const kf_member *member, const char *name,
                            kf_column *column, size_t rows)
{
    if (column->nulls && or_bytes(column->nulls, rows) == 0)
        column->nulls = nullptr;
    if (column->nulls && !member->nullable)
        return kf_fail(env, KF_EDATA, "field \"%s\" holds a null; to allow that, declare it %s?",
                       name, kf_type_name(member->type).text);
    return KF_OK;
}

/* A column whose values are copied before the first write. */
typedef struct copy_on_write_column {
    kf_arena *arena;
    kf_column *column;
    size_t rows, width;
    bool is_copy;
} copy_on_write_column;

/* Sets a value, to zeros if `value` is nullptr. */
static kf_status replace_value(copy_on_write_column *target, size_t row, const void *value)
{
    if (!target->is_copy) {
        void *copy =
            kf_arena_copy(target->arena, target->column->values, target->rows * target->width);
        if (!copy)
            return KF_ENOMEM;
        target->column->values = copy;
        target->is_copy = true;
    }
    void *slot = kf_get_value_pointer(*target->column, target->width, row);
    if (value)
        memcpy(slot, value, target->width);
    else
        memset(slot, 0, target->width);
    return KF_OK;
}

static kf_status validate_strings(copy_on_write_column *target, const char *name, bool is_utf8)
{
    const uint64_t high_bits = is_utf8 ? UINT64_C(0x8080808080808080) : 0;
    const kf_string *strings = target->column->values;
    for (size_t row = 0; row < target->rows; row++) {
        const kf_string *string = &strings[row];
        size_t size = kf_string_size(string);
        if (kf_string_is_short(string) && size <= KF_SHORT_STRING) {
            const uint64_t *mask = kf_short_string_masks[size];
            if (((string->words[0] & (~mask[0] | high_bits)) |
                 (string->words[1] & (~mask[1] | high_bits)) << 8) == 0)
                continue;
        } else if (kf_string_is_short(string) || !string->borrowed) {
            return kf_fail(target->arena->env, KF_EDATA,
                           "field \"%s\" holds a malformed kf_string; use kf_string_of()", name);
        }
        if (is_utf8 && kf_find_invalid_utf8(kf_string_data(string), size) < size)
            return kf_fail(target->arena->env, KF_EDATA,
                           "a string for field \"%s\" is not UTF-8; declare the field as bytes",
                           name);
        kf_string canonical = kf_string_of(kf_string_data(string), size);
        if (memcmp(canonical.words, string->words, sizeof canonical.words) != 0)
            KF_TRY(replace_value(target, row, &canonical));
    }
    return KF_OK;
}

static kf_status validate_lists(copy_on_write_column *target, const kf_member *item,
                                const char *name)
{
    const kf_list *lists = target->column->values;
    for (size_t row = 0; row < target->rows; row++) {
        kf_list list = lists[row].count ? lists[row] : (kf_list){};
        KF_TRY(kf_validate_udf_column(target->arena, item, name, &list.items, list.count));
        if (memcmp(&list, &lists[row], sizeof list) != 0)
            KF_TRY(replace_value(target, row, &list));
    }
    return KF_OK;
}

kf_status kf_validate_udf_column(kf_arena *arena, const kf_member *member, const char *name,
                                 kf_column *column, size_t rows)
{
    if (rows == 0)
        return KF_OK;
    if (!column->values)
        return kf_fail(arena->env, KF_EDATA, "the values of field \"%s\" are NULL", name);
    KF_TRY(check_mask(arena->env, member, name, column, rows));

    copy_on_write_column target = {arena, column, rows, kf_type_width(member->type), false};
    if (column->nulls) {
        if (!(column->nulls = normalize_flags(arena, column->nulls, rows)))
            return KF_ENOMEM;
        for (size_t row = 0; row < rows; row++)
            if (column->nulls[row] &&
                or_bytes(kf_get_value_pointer(*column, target.width, row), target.width))
                KF_TRY(replace_value(&target, row, nullptr));
    }
    if (member->item)
        return validate_lists(&target, member->item, name);
    if (kf_is_text(member->type.kind))
        return validate_strings(&target, name, member->type.kind == KF_STRING);
    if (member->type.kind == KF_BOOL)
        column->values = normalize_flags(arena, column->values, rows * target.width);
    return column->values ? KF_OK : KF_ENOMEM;
}

static kf_status find_member(kf_env *env, const kf_member *member, const kf_schema *schema,
                             size_t first, size_t position, size_t *field)
{
    *field = first + position;
    if (member->name)
        KF_TRY(kf_find_field(env, schema, member->name, field));
    else if (*field >= schema->count)
        return kf_fail(env, KF_EUSAGE, "member %zu (%s) has no field to take: the %s has only %zu",
                       position + 1, kf_type_name(member->type).text, first ? "value" : "record",
                       schema->count - first);

    const kf_field *found = &schema->fields[*field];
    if (!kf_are_types_compatible(found->type, member->type))
        return kf_fail(env, KF_ETYPE, "field \"%s\" is %s, and cannot be taken as %s", found->name,
                       kf_type_name(found->type).text, kf_type_name(member->type).text);
    return KF_OK;
}

kf_status kf_bind_udf_input(kf_arena *arena, const kf_record_type *type, const kf_schema *schema,
                            size_t first, kf_input_binding *binding)
{
    *binding = (kf_input_binding){.type = type, .schema = *schema};
    if (!type)
        return KF_OK;
    binding->schema = type->schema;
    binding->schema.fields = kf_arena_zeroed(arena, type->count, sizeof(kf_field));
    binding->fields = kf_arena_zeroed(arena, type->count, sizeof(size_t));
    if (!binding->schema.fields || !binding->fields)
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++) {
        KF_TRY(find_member(arena->env, &type->members[i], schema, first, i, &binding->fields[i]));
        binding->schema.fields[i] =
            (kf_field){schema->fields[binding->fields[i]].name, type->members[i].type};
    }
    return KF_OK;
}

void kf_mark_udf_input_columns(const kf_input_binding *binding, bool *needed)
{
    for (size_t i = 0; i < binding->schema.count; i++)
        needed[binding->type ? binding->fields[i] : i] = true;
}

static kf_status check_nulls(kf_env *env, const kf_member *member, const char *name,
                             kf_column *column, size_t rows)
{
    KF_TRY(check_mask(env, member, name, column, rows));
    for (size_t row = 0; member->item && row < rows; row++) {
        kf_list list = ((const kf_list *)column->values)[row];
        KF_TRY(check_nulls(env, member->item, name, &list.items, list.count));
    }
    return KF_OK;
}

kf_status kf_convert_udf_input(kf_arena *arena, const kf_input_binding *binding,
                               const kf_batch *batch, kf_batch *converted)
{
    *converted = *batch;
    if (!binding->type)
        return KF_OK;
    converted->schema = &binding->schema;
    converted->columns = kf_arena_array(arena, binding->schema.count, sizeof(kf_column));
    if (!converted->columns)
        return KF_ENOMEM;
    for (size_t i = 0; i < binding->schema.count; i++) {
        const kf_member *member = &binding->type->members[i];
        const kf_field *field = &batch->schema->fields[binding->fields[i]];
        kf_column *column = &converted->columns[i];
        *column = batch->columns[binding->fields[i]];
        if (!kf_is_same_type(field->type, member->type))
            KF_TRY(
                kf_cast_column(arena, field, *column, batch->rows, member->type, column, nullptr));
        KF_TRY(check_nulls(arena->env, member, field->name, column, batch->rows));
    }
    return KF_OK;
}
