/* A sentinel is parsed as for generic HDF5 files, and matched with key equality. */
#include "formats/hdf5/native/reader/null_sentinels.h"

#include "data/compare.h"
#include "formats/hdf5/null_sentinel.h"

/* `value` is a kf_string because that is large enough for any scalar. */
static bool parse_sentinel(const char *text, kf_type type, kf_string *value)
{
    long double numeric_value;
    *value = kf_string_of(text, strlen(text));
    if (kf_is_scalar_time(type))
        return kf_type_infos[type.kind].parse(text, strlen(text), value);
    return kf_is_scalar(type) &&
           (kf_is_text(type.kind) || (kf_parse_sentinel(text, &numeric_value) &&
                                      kf_convert_sentinel(numeric_value, type.kind, value)));
}

kf_status kf_parse_null_sentinels(kf_arena *arena, const kf_schema *stored,
                                  const kf_read_options *options, kf_null_sentinels *sentinels)
{
    sentinels->count = options->null_count;
    KF_TRY(kf_parse_null_options(arena, stored, options, &sentinels->options));
    for (size_t i = 0; i < sentinels->count; i++) {
        kf_null_option option = sentinels->options[i];
        kf_type type = stored->fields[kf_get_field_index(stored, option.field)].type;
        kf_string value;
        if (type.kind != KF_NULL && !parse_sentinel(option.value, type, &value))
            return kf_fail(arena->env, KF_EUSAGE,
                           "\a--null\a: \"%s\" is %s, so it never equals \"%s\"", option.field,
                           kf_type_name(type).text, option.value);
    }
    return KF_OK;
}

kf_status kf_apply_null_sentinels(kf_arena *arena, kf_null_sentinels sentinels,
                                  const kf_field *field, kf_column *column, size_t rows)
{
    for (size_t i = 0; i < sentinels.count; i++) {
        kf_string value;
        if (strcmp(sentinels.options[i].field, field->name) != 0 ||
            !parse_sentinel(sentinels.options[i].value, field->type, &value))
            continue;
        uint32_t *zeros = kf_arena_zeroed(arena, rows, sizeof *zeros);
        uint8_t *mask = kf_arena_zeroed(arena, rows, 1);
        if (!zeros || !mask)
            return KF_ENOMEM;
        kf_flag_unequal_values(field->type, *column, (kf_column){&value, nullptr}, zeros, rows,
                               mask);
        size_t width = kf_type_width(field->type);
        for (size_t row = 0; row < rows; row++) {
            mask[row] = !mask[row] || kf_is_null(*column, row);
            if (mask[row])
                memset(kf_get_value_pointer(*column, width, row), 0, width);
        }
        column->nulls = mask;
    }
    return KF_OK;
}
