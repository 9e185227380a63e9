#include "formats/parquet/reader/conversion.h"

#include "base/utf8.h"
#include "data/column.h"
#include "formats/parquet/reader/decimal.h"

#include <stdckdint.h>

constexpr int INT96_BYTES = 12;

kf_kind kf_choose_converted_kind(const kf_parquet_column *column, kf_kind requested)
{
    if (column->annotation == KF_PARQUET_DECIMAL && kf_is_text(requested))
        return KF_STRING;
    if (column->annotation == KF_PARQUET_DECIMAL && kf_is_float(requested))
        return KF_FLOAT64;
    if (column->physical_type == KF_PARQUET_INT96 && requested == KF_TIMESTAMP_NS)
        return KF_TIMESTAMP_NS;
    return column->type.kind == KF_STRING && requested == KF_BYTES ? KF_BYTES : column->type.kind;
}

size_t kf_get_physical_width(const kf_parquet_column *column)
{
    static const size_t widths[] = {[KF_PARQUET_BOOLEAN] = 1,
                                    [KF_PARQUET_32_BITS] = 4,
                                    [KF_PARQUET_64_BITS] = 8,
                                    [KF_PARQUET_INT96] = INT96_BYTES,
                                    [KF_PARQUET_BYTES] = sizeof(kf_parquet_bytes)};
    return widths[column->physical_type];
}

bool kf_is_identity_conversion(const kf_parquet_conversion *conversion)
{
    const kf_parquet_column *column = conversion->column;
    return column->annotation == KF_PARQUET_NO_ANNOTATION && column->type.kind != KF_NULL &&
           column->physical_type != KF_PARQUET_BYTES &&
           kf_type_width(conversion->type) == kf_get_physical_width(column);
}

/* The bitwise OR of a string's 8-byte words. */
static inline uint64_t merge_words(const kf_string *string)
{
    if (kf_string_is_short(string))
        return string->words[0] | string->words[1];
    size_t size = kf_string_size(string);
    uint64_t merged, word;
    memcpy(&merged, string->borrowed + size - sizeof word, sizeof word);
    for (size_t offset = 0; offset + sizeof word < size; offset += sizeof word) {
        memcpy(&word, string->borrowed + offset, sizeof word);
        merged |= word;
    }
    return merged;
}

static kf_status convert_strings(const kf_parquet_conversion *conversion,
                                 const kf_parquet_bytes *from, size_t count, kf_string *to)
{
    static const char empty[sizeof(kf_string)];
    uint64_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        to[i] =
            kf_string_of_padded(from[i].size ? (const char *)from[i].data : empty, from[i].size);
        merged |= merge_words(&to[i]);
    }
    bool is_ascii = (merged & UINT64_C(0x8080808080808080)) == 0;
    for (size_t i = 0; i < count && !is_ascii && conversion->type.kind == KF_STRING; i++)
        if (kf_find_invalid_utf8(kf_string_data(&to[i]), from[i].size) < from[i].size)
            return kf_fail_parquet_column(
                conversion->file, conversion->column,
                "has a string that is not UTF-8; read it with \a--types %s=bytes\a",
                conversion->column->name);
    return KF_OK;
}

static kf_status convert_uuids(kf_arena *arena, const kf_parquet_bytes *from, size_t count,
                               kf_string *to)
{
    constexpr int UUID_BYTES = 16;
    constexpr int TEXT_BYTES = 36;
    char *text = kf_arena_array(arena, count, TEXT_BYTES);
    if (!text)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        for (int byte = 0; byte < UUID_BYTES; byte++) {
            if (byte == 4 || byte == 6 || byte == 8 || byte == 10)
                *text++ = '-';
            *text++ = "0123456789abcdef"[from[i].data[byte] >> 4];
            *text++ = "0123456789abcdef"[from[i].data[byte] & 15];
        }
        to[i] = kf_string_of(text - TEXT_BYTES, TEXT_BYTES);
    }
    return KF_OK;
}

static void convert_float16(const kf_parquet_bytes *from, size_t count, float *to)
{
    for (size_t i = 0; i < count; i++) {
        _Float16 value;
        memcpy(&value, from[i].data, sizeof value);
        to[i] = value;
    }
}

static kf_status convert_milliseconds(const kf_parquet_conversion *conversion, const int64_t *from,
                                      size_t count, int64_t *to)
{
    for (size_t i = 0; i < count; i++)
        if (ckd_mul(&to[i], from[i], 1000))
            return kf_fail_parquet_column(conversion->file, conversion->column,
                                          "has a time, %lld ms, that a timestamp cannot represent",
                                          (long long)from[i]);
    return KF_OK;
}

/* An INT96 is the nanoseconds of the day and the Julian day. Spark derives both from microseconds
 * with arithmetic that wraps around, so this inverts it in the same way. */
static kf_status convert_int96(const kf_parquet_conversion *conversion, const char *from,
                               size_t count, int64_t *to)
{
    constexpr int64_t EPOCH_JULIAN_DAY = 2'440'588;
    constexpr int64_t MICROSECONDS_PER_DAY = 86'400'000'000;
    const kf_parquet_column *column = conversion->column;
    for (size_t i = 0; i < count; i++, from += INT96_BYTES) {
        int64_t nanoseconds;
        int32_t day;
        memcpy(&nanoseconds, from, sizeof nanoseconds);
        memcpy(&day, from + sizeof nanoseconds, sizeof day);
        __int128 microseconds =
            (__int128)(day - EPOCH_JULIAN_DAY) * MICROSECONDS_PER_DAY + nanoseconds / 1000;
        bool is_nanoseconds = conversion->type.kind == KF_TIMESTAMP_NS;
        if (!is_nanoseconds && nanoseconds % 1000 != 0)
            return kf_fail_parquet_column(
                conversion->file, column,
                "has INT96 times with nanoseconds; read it with \a--types %s=timestamp_ns\a",
                column->name);
        __int128 value = is_nanoseconds ? microseconds * 1000 + nanoseconds % 1000 : microseconds;
        to[i] = (int64_t)value;
        bool has_wrapped = !is_nanoseconds && day < 0 &&
                           value >= INT64_MIN - (__int128)EPOCH_JULIAN_DAY * MICROSECONDS_PER_DAY;
        if (to[i] != value && !has_wrapped)
            return kf_fail_parquet_column(conversion->file, column,
                                          "has an INT96 time outside the range of %s",
                                          kf_type_name(conversion->type).text);
    }
    return KF_OK;
}

KF_ALWAYS_INLINE void narrow_integers(char *to, const int32_t *from, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, &from[i], width);
}

kf_status kf_convert_parquet_values(kf_arena *arena, const kf_parquet_conversion *conversion,
                                    const void *physical, size_t count, void *converted)
{
    const kf_parquet_column *column = conversion->column;
    size_t width = kf_type_width(conversion->type);
    switch (column->annotation) {
    case KF_PARQUET_DECIMAL:
        return kf_convert_decimals(arena, conversion->file, column, conversion->may_round, physical,
                                   count, conversion->type.kind, converted);
    case KF_PARQUET_TIMESTAMP_MILLIS:
        return convert_milliseconds(conversion, physical, count, converted);
    case KF_PARQUET_UUID:
        if (conversion->type.kind == KF_STRING)
            return convert_uuids(arena, physical, count, converted);
        break;
    case KF_PARQUET_FLOAT16:
        convert_float16(physical, count, converted);
        return KF_OK;
    case KF_PARQUET_INTERVAL:
        for (size_t i = 0; i < count; i++)
            memcpy((char *)converted + i * width, ((const kf_parquet_bytes *)physical)[i].data,
                   width);
        return KF_OK;
    case KF_PARQUET_NO_ANNOTATION:
        break;
    }
    if (column->type.kind == KF_NULL)
        return count == 0 ? KF_OK
                          : kf_fail_parquet_column(conversion->file, column,
                                                   "has the type UNKNOWN, but is not all nulls");
    if (column->physical_type == KF_PARQUET_BYTES)
        return convert_strings(conversion, physical, count, converted);
    if (column->physical_type == KF_PARQUET_INT96)
        return convert_int96(conversion, physical, count, converted);
    if (width == 1)
        narrow_integers(converted, physical, count, 1);
    else
        narrow_integers(converted, physical, count, 2);
    return KF_OK;
}
