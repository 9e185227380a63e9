#include "ops/sort/distance.h"

#include "base/number.h"
#include "base/provenance.h"

#include <math.h>

constexpr uint64_t SIGN_BIT = UINT64_C(1) << 63;

bool kf_parse_distance(const char *text, kf_kind kind, kf_distance *distance)
{
    *distance = (kf_distance){.is_float = kf_is_float(kind)};
    if (!kf_parse_float64(text, strlen(text), &distance->real) || !(distance->real >= 0))
        return false;
    uint64_t scale = kind == KF_TIMESTAMP ? 1'000'000 : kind == KF_TIMESTAMP_NS ? 1'000'000'000 : 1;
    /* A decimal fraction of a second is inexact in binary, so it is rounded to the nearest tick. */
    double ticks = scale > 1 ? round(distance->real * (double)scale) : distance->real;
    uint64_t integer;
    if (kf_parse_uint64(text, strlen(text), &integer) && integer <= UINT64_MAX / scale)
        distance->ticks = integer * scale;
    else
        distance->ticks = ticks < 0x1p64 ? (uint64_t)ticks : UINT64_MAX;
    return true;
}

kf_status kf_require_distances(kf_env *env, const kf_field *field, const char *option)
{
    kf_kind kind = field->type.kind;
    if (kf_is_scalar(field->type) &&
        kf_is_in_class(kind, KF_CLASS_NUMBER | KF_CLASS_TIME | KF_CLASS_NULL))
        return KF_OK;
    KF_TRY(kf_declare_use(env, field->provenance, KF_USE_COMPUTE));
    return kf_fail(env, KF_ETYPE,
                   "%s requires numbers, dates or timestamps, but field \"%s\" is %s%s", option,
                   field->name, kf_type_name(field->type).text,
                   kf_is_text(kind) ? "; parse times with timestamp() or date()" : "");
}

static double decode_float_key(uint64_t key)
{
    uint64_t bits = key >= SIGN_BIT ? key - SIGN_BIT : (SIGN_BIT - key) | SIGN_BIT;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint64_t kf_shift_float_key(uint64_t key, double offset)
{
    double value = decode_float_key(key);
    if (isnan(value))
        return key;
    value = isinf(offset) ? offset : value + offset;
    kf_normalize_numbers(KF_FLOAT64, &value, 1, &key);
    return key;
}

bool kf_is_nearer_above(uint64_t key, uint64_t below, uint64_t above, bool is_float)
{
    if (!is_float)
        return above - key < key - below;
    double value = decode_float_key(key);
    return decode_float_key(above) - value < value - decode_float_key(below);
}
