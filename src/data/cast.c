/* Numbers are widened to int64, uint64 or double, and then converted to the target, so ten kinds
 * need ten loops in each direction instead of a hundred. */
#include "data/cast.h"

#include "base/number.h"
#include "base/utf8.h"
#include "data/time_types.h"

#include <math.h>
#include <stdio.h>

static bool is_null_type_for(kf_type candidate, kf_type other)
{
    return candidate.kind == KF_NULL && candidate.depth <= other.depth;
}

bool kf_are_types_compatible(kf_type a, kf_type b)
{
    if (is_null_type_for(a, b) || is_null_type_for(b, a))
        return true;
    return a.depth == b.depth && a.length == b.length &&
           (a.kind == b.kind || (kf_is_number(a.kind) && kf_is_number(b.kind)) ||
            (kf_is_text(a.kind) && kf_is_text(b.kind)) ||
            (kf_is_time(a.kind) && kf_is_time(b.kind)));
}

/* The bits of magnitude that a numeric kind represents exactly. */
static size_t get_precision_bits(kf_kind kind)
{
    if (kf_is_float(kind))
        return kind == KF_FLOAT32 ? 24 : 53;
    return 8 * kf_type_width(kf_make_scalar_type(kind)) - kf_is_signed(kind);
}

bool kf_can_represent(kf_type to, kf_type from)
{
    if (is_null_type_for(from, to) || kf_is_same_type(to, from))
        return true;
    if (!kf_are_types_compatible(to, from) || !kf_is_number(to.kind))
        return kf_are_types_compatible(to, from) && to.kind == KF_BYTES;
    if (from.kind == KF_NULL || (kf_is_float(from.kind) && !kf_is_float(to.kind)) ||
        (kf_is_signed(from.kind) && kf_is_unsigned(to.kind)))
        return false;
    return get_precision_bits(to.kind) >= get_precision_bits(from.kind);
}

kf_type kf_get_common_type(kf_type a, kf_type b)
{
    if (kf_can_represent(a, b))
        return a;
    if (kf_can_represent(b, a))
        return b;
    kf_type common = a;
    if (kf_is_time(a.kind)) {
        common.kind = kf_get_finer_time_kind(a.kind, b.kind);
        return common;
    }
    if (kf_is_float(a.kind) || kf_is_float(b.kind)) {
        common.kind = KF_FLOAT64;
        return common;
    }
    static const kf_kind candidates[] = {KF_INT16, KF_INT32, KF_INT64, KF_UINT64};
    for (size_t i = 0; i < KF_COUNT_OF(candidates); i++) {
        common.kind = candidates[i];
        if (kf_can_represent(common, a) && kf_can_represent(common, b))
            break;
    }
    return common;
}

typedef union widened_number {
    int64_t signed_value;
    uint64_t unsigned_value;
    double float_value;
} widened_number;

#define WIDEN(type, member)                                                                        \
    for (size_t i = 0; i < count; i++)                                                             \
        to[i].member = ((const type *)from)[i];                                                    \
    break

void kf_widen_numbers(kf_kind kind, const void *from, size_t count, void *numbers)
{
    widened_number *restrict to = numbers;
    switch (kf_get_physical_kind(kind)) {
    case KF_INT8:
        WIDEN(int8_t, signed_value); // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
    case KF_INT16:
        WIDEN(int16_t, signed_value);
    case KF_INT32:
        WIDEN(int32_t, signed_value);
    case KF_BOOL:
    case KF_NULL:
    case KF_UINT8:
        WIDEN(uint8_t, unsigned_value);
    case KF_UINT16:
        WIDEN(uint16_t, unsigned_value);
    case KF_UINT32:
        WIDEN(uint32_t, unsigned_value);
    case KF_FLOAT32:
        WIDEN(float, float_value);
    default:
        memcpy(to, from, count * sizeof *to);
    }
}

void kf_widen_to_float64(kf_kind kind, const void *from, size_t count, void *floats)
{
    kf_kind widened_kind = kf_get_widened_kind(kind);
    if (kind != widened_kind || kind == KF_FLOAT64) {
        kf_widen_numbers(kind, from, count, floats);
        from = floats;
    }
    for (size_t i = 0; i < count && widened_kind != KF_FLOAT64; i++) {
        uint64_t bits;
        memcpy(&bits, (const uint64_t *)from + i, sizeof bits);
        double float_value = widened_kind == KF_UINT64 ? (double)bits : (double)(int64_t)bits;
        memcpy((double *)floats + i, &float_value, sizeof float_value);
    }
}

/* These two convert a widened number in place, and return whether the conversion was exact. */
static inline bool cast_to_float(widened_number *number, kf_kind from, kf_kind to)
{
    bool exact = true;
    double float_value = number->float_value;
    if (kf_is_signed(from)) {
        float_value = (double)number->signed_value;
        exact = float_value < 0x1p63 && (int64_t)float_value == number->signed_value;
    } else if (kf_is_unsigned(from)) {
        float_value = (double)number->unsigned_value;
        exact = float_value < 0x1p64 && (uint64_t)float_value == number->unsigned_value;
    }
    number->float_value = float_value;
    return exact &&
           (to == KF_FLOAT64 || isnan(float_value) || (double)(float)float_value == float_value);
}

static inline bool cast_to_integer(widened_number *number, kf_kind from, int64_t min_value,
                                   uint64_t max_value)
{
    bool negative = kf_is_signed(from) && number->signed_value < 0;
    if (kf_is_float(from)) {
        double float_value = number->float_value;
        if (!(float_value >= -0x1p63 && float_value < 0x1p64 && float_value == trunc(float_value)))
            return false;
        negative = float_value < 0;
        number->unsigned_value = negative ? (uint64_t)(int64_t)float_value : (uint64_t)float_value;
    }
    return negative ? number->signed_value >= min_value : number->unsigned_value <= max_value;
}

void kf_cast_to_float(kf_kind from, kf_kind to, void *words, size_t count, size_t length,
                      uint8_t *inexact)
{
    for (size_t i = 0; i < count; i++)
        if (!cast_to_float((widened_number *)words + i, from, to))
            inexact[i / length] = 1;
}

void kf_cast_to_integer(kf_kind from, kf_kind to, void *words, size_t count, size_t length,
                        uint8_t *inexact)
{
    uint64_t max_value = UINT64_MAX >> (64 - get_precision_bits(to));
    int64_t min_value = kf_is_signed(to) ? -(int64_t)max_value - 1 : 0;
    for (size_t i = 0; i < count; i++)
        if (!cast_to_integer((widened_number *)words + i, from, min_value, max_value))
            inexact[i / length] = 1;
}

KF_ALWAYS_INLINE void truncate_words(char *to, const widened_number *from, size_t count,
                                     size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, &from[i], width);
}

static kf_status cast_numbers(kf_arena *arena, kf_type from, const void *values, size_t rows,
                              kf_type to, void *results, uint8_t *inexact)
{
    size_t length = KF_MAX(from.length, 1);
    size_t count = rows * length;
    widened_number *numbers = kf_arena_array(arena, count, sizeof *numbers);
    if (!numbers)
        return KF_ENOMEM;
    kf_widen_numbers(from.kind, values, count, numbers);
    kf_type_infos[to.kind].cast(from.kind, to.kind, numbers, count, length, inexact);
    if (kf_get_physical_kind(to.kind) == KF_FLOAT32) {
        for (size_t i = 0; i < count; i++)
            ((float *)results)[i] = (float)numbers[i].float_value;
        return KF_OK;
    }
    size_t width = KF_MIN(kf_type_width(kf_make_scalar_type(to.kind)), sizeof(widened_number));
    KF_DISPATCH_WIDTH(width, truncate_words, results, numbers, count);
    return KF_OK;
}

static bool is_utf8(const kf_string *string)
{
    return kf_find_invalid_utf8(kf_string_data(string), kf_string_size(string)) ==
           kf_string_size(string);
}

static kf_status cast_and_flag_inexact(kf_arena *arena, kf_type from, kf_column column, size_t rows,
                                       kf_type to, kf_column *result, uint8_t *inexact)
{
    if (!from.depth && from.kind == KF_NULL)
        return kf_column_new_all_null(arena, to, rows, result);
    if (!to.depth && to.kind == KF_NULL) {
        for (size_t row = 0; row < rows; row++)
            inexact[row] |= !kf_is_null(column, row);
        return kf_column_new_all_null(arena, to, rows, result);
    }
    if (!from.depth && kf_is_text(from.kind)) {
        for (size_t row = 0; row < rows && to.kind == KF_STRING; row++)
            inexact[row] |= !is_utf8((const kf_string *)column.values + row);
        *result = column;
        return KF_OK;
    }
    KF_TRY(kf_column_new(arena, to, rows, false, result));
    result->nulls = column.nulls;
    if (!from.depth)
        return cast_numbers(arena, from, column.values, rows, to, result->values, inexact);
    for (size_t row = 0; row < rows; row++) {
        const kf_list *list = (const kf_list *)column.values + row;
        kf_list *copy = (kf_list *)result->values + row;
        *copy = (kf_list){.count = list->count};
        if (!list->count)
            continue;
        uint8_t *inexact_flags = kf_arena_zeroed(arena, list->count, 1);
        if (!inexact_flags)
            return KF_ENOMEM;
        KF_TRY(cast_and_flag_inexact(arena, kf_get_item_type(from), list->items, list->count,
                                     kf_get_item_type(to), &copy->items, inexact_flags));
        inexact[row] |= memchr(inexact_flags, 1, list->count) != nullptr;
    }
    return KF_OK;
}

static kf_status fail_inexact_cast(kf_env *env, const kf_field *from, kf_column column, size_t row,
                                   kf_type to)
{
    char value[KF_NUMBER_BYTES] = "a value";
    if (kf_is_scalar_time(from->type))
        *kf_print_scalar(value, from->type.kind,
                         kf_get_value_pointer(column, kf_type_width(from->type), row)) = '\0';
    if (kf_is_scalar(from->type) && kf_is_number(from->type.kind)) {
        widened_number number;
        kf_widen_numbers(from->type.kind,
                         kf_get_value_pointer(column, kf_type_width(from->type), row), 1, &number);
        if (kf_is_float(from->type.kind))
            (void)snprintf(value, sizeof value, "%.17g", number.float_value);
        else if (kf_is_signed(from->type.kind))
            (void)snprintf(value, sizeof value, "%lld", (long long)number.signed_value);
        else
            (void)snprintf(value, sizeof value, "%llu", (unsigned long long)number.unsigned_value);
    }
    return kf_fail(env, KF_EDATA, "field \"%s\" (%s) has %s, which %s cannot hold exactly",
                   from->name, kf_type_name(from->type).text, value, kf_type_name(to).text);
}

kf_status kf_cast_column(kf_arena *arena, const kf_field *from, kf_column column, size_t rows,
                         kf_type to, kf_column *result, uint8_t *inexact)
{
    if (kf_is_same_type(from->type, to) || to.kind == KF_UNUSED) {
        *result = column;
        return KF_OK;
    }
    if (inexact)
        return cast_and_flag_inexact(arena, from->type, column, rows, to, result, inexact);
    uint8_t *inexact_flags = kf_arena_zeroed(arena, rows, 1);
    if (!inexact_flags)
        return KF_ENOMEM;
    KF_TRY(cast_and_flag_inexact(arena, from->type, column, rows, to, result, inexact_flags));
    const uint8_t *first = memchr(inexact_flags, 1, rows);
    return first ? fail_inexact_cast(arena->env, from, column, (size_t)(first - inexact_flags), to)
                 : KF_OK;
}
