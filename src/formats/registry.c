#include "formats/registry.h"

#include "formats/csv/format.h"
#include "formats/hdf5/format.h"
#include "formats/json/format.h"
#include "formats/parquet/format.h"

/* The order is only that in which messages list the formats. */
const kf_file_format *const kf_formats[] = {
    &kf_native_hdf5_format, &kf_csv_format,          &kf_tsv_format,     &kf_json_lines_format,
    &kf_lines_format,       &kf_generic_hdf5_format, &kf_parquet_format,
};

const size_t kf_format_count = KF_COUNT_OF(kf_formats);
static_assert(KF_COUNT_OF(kf_formats) <= KF_MAX_FORMATS);

const kf_file_format *kf_find_input_format(const char *path)
{
    for (size_t i = 0; i < kf_format_count; i++)
        if (kf_has_extension(path, kf_formats[i]->input_extensions))
            return kf_formats[i];
    return nullptr;
}

const kf_file_format *kf_find_output_format(const char *path)
{
    for (size_t i = 0; i < kf_format_count; i++)
        if (kf_has_extension(path, kf_formats[i]->output_extensions))
            return kf_formats[i];
    return nullptr;
}

kf_status kf_parse_format_option(kf_env *env, const char *option_value,
                                 const kf_file_format **format)
{
    for (size_t i = 0; i < kf_format_count; i++) {
        *format = kf_formats[i];
        if ((*format)->option_value && strcmp(option_value, (*format)->option_value) == 0)
            return KF_OK;
    }
    return kf_fail(env, KF_EUSAGE, "keyfold does not read the format \"%s\"; \a--format\a takes %s",
                   option_value, kf_list_format_options().text);
}

/* Joins the items that are not nullptr, and of a list of extensions only the first. */
static kf_format_list join_alternatives(const char *const items[static KF_MAX_FORMATS])
{
    kf_format_list list = {};
    size_t last = kf_format_count - 1;
    while (last > 0 && !items[last])
        last--;
    for (size_t i = 0; i <= last; i++) {
        if (!items[i])
            continue;
        size_t size = strlen(list.text);
        const char *separator = size == 0 ? "" : i == last ? " or " : ", ";
        (void)snprintf(list.text + size, sizeof list.text - size, "%s%.*s", separator,
                       (int)(strchrnul(items[i] + 1, '.') - items[i]), items[i]);
    }
    return list;
}

kf_format_list kf_list_format_options(void)
{
    const char *items[KF_MAX_FORMATS] = {};
    for (size_t i = 0; i < kf_format_count; i++)
        items[i] = kf_formats[i]->option_value;
    return join_alternatives(items);
}

kf_format_list kf_list_output_extensions(void)
{
    const char *items[KF_MAX_FORMATS] = {};
    for (size_t i = 0; i < kf_format_count; i++)
        items[i] = kf_formats[i]->output_extensions;
    return join_alternatives(items);
}
