/* A decimal is an integer, in 32 or 64 bits or in big-endian bytes, divided by 10^scale. Small ones
 * are converted by one division, and the others through their text. */
#include "formats/parquet/reader/decimal.h"

#include "base/number.h"
#include "data/decimal.h"

/* False if the value at `index` has more than 64 bits. */
static inline bool load_int64(const kf_parquet_column *column, const void *physical, size_t index,
                              int64_t *value)
{
    if (column->physical_type != KF_PARQUET_BYTES) {
        *value = column->physical_type == KF_PARQUET_32_BITS ? ((const int32_t *)physical)[index]
                                                             : ((const int64_t *)physical)[index];
        return true;
    }
    kf_parquet_bytes bytes = ((const kf_parquet_bytes *)physical)[index];
    *value = bytes.size > 0 && bytes.data[0] >= 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (*value > INT64_MAX / 256 || *value < INT64_MIN / 256)
            return false;
        *value = *value * 256 + bytes.data[i];
    }
    return true;
}

/* Returns the end of the text, or nullptr if the value has more than KF_MAX_DECIMAL_BYTES. */
static char *print_value(char *to, const kf_parquet_column *column, const void *physical,
                         size_t index)
{
    int64_t small_value;
    if (load_int64(column, physical, index, &small_value)) {
        uint64_t swapped = __builtin_bswap64((uint64_t)small_value);
        return kf_print_decimal(to, (const uint8_t *)&swapped, sizeof swapped, column->scale);
    }
    kf_parquet_bytes bytes = ((const kf_parquet_bytes *)physical)[index];
    return bytes.size > KF_MAX_DECIMAL_BYTES
               ? nullptr
               : kf_print_decimal(to, bytes.data, bytes.size, column->scale);
}

kf_status kf_convert_decimals(kf_arena *arena, const kf_parquet_file *file,
                              const kf_parquet_column *column, bool may_round, const void *physical,
                              size_t count, kf_kind kind, void *converted)
{
    /* The quotient of two exact doubles is correctly rounded. */
    constexpr int64_t EXACT_LIMIT = 1'000'000'000'000'000;
    constexpr int MAX_EXACT_SCALE = 22;
    double divisor = 1;
    for (int i = 0; i < KF_MIN(column->scale, MAX_EXACT_SCALE); i++)
        divisor *= 10;
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        bool is_small = load_int64(column, physical, i, &value);
        if (is_small && kind == KF_INT64) {
            ((int64_t *)converted)[i] = value;
            continue;
        }
        if (is_small && kind == KF_FLOAT64 && value > -EXACT_LIMIT && value < EXACT_LIMIT &&
            column->scale <= MAX_EXACT_SCALE) {
            ((double *)converted)[i] = (double)value / divisor;
            continue;
        }
        char text[KF_DECIMAL_TEXT_BYTES];
        const char *end = column->scale <= KF_MAX_DECIMAL_DIGITS
                              ? print_value(text, column, physical, i)
                              : nullptr;
        if (!end)
            return kf_fail_parquet_column(file, column,
                                          "has decimals of more than 256 bits, which keyfold does "
                                          "not read; leave it out with \a--columns\a");
        size_t size = (size_t)(end - text);
        if (kind == KF_STRING) {
            const char *copy = kf_arena_copy(arena, text, size);
            if (!copy)
                return KF_ENOMEM;
            ((kf_string *)converted)[i] = kf_string_of(copy, size);
        } else if (kind == KF_INT64 || !kf_parse_float64(text, size, (double *)converted + i) ||
                   !(may_round || kf_preserves_digits(((double *)converted)[i], text, end))) {
            return kf_fail_parquet_column(
                file, column,
                "has the decimal %.*s, which %s cannot represent; keep its digits with "
                "\a--types %s=string\a, or round it with \a--types %s=float64\a",
                (int)size, text, kf_type_infos[kind].name, column->name, column->name);
        }
    }
    return KF_OK;
}
