#include "formats/hdf5/null_sentinel.h"

#include "base/number.h"
#include "data/schema.h"

#include <math.h>
#include <string.h>

bool kf_parse_sentinel(const char *text, long double *number)
{
    int64_t integer;
    uint64_t unsigned_integer;
    double floating_point;
    if (kf_parse_int64(text, strlen(text), &integer))
        *number = integer;
    else if (kf_parse_uint64(text, strlen(text), &unsigned_integer))
        *number = unsigned_integer;
    else if (kf_parse_float64(text, strlen(text), &floating_point))
        *number = floating_point;
    else
        return false;
    return true;
}

bool kf_convert_sentinel(long double number, kf_kind kind, void *value)
{
    if (kf_is_float(kind)) {
        float as_float32 = (float)number;
        double as_float64 = (double)number;
        memcpy(value, kind == KF_FLOAT32 ? (void *)&as_float32 : &as_float64,
               kf_type_width(kf_make_scalar_type(kind)));
        return true;
    }
    size_t width = kf_type_width(kf_make_scalar_type(kind));
    long double end = ldexpl(1, 8 * (int)width - kf_is_signed(kind));
    if (!(number < end && number >= (kf_is_signed(kind) ? -end : 0) && number == floorl(number)))
        return false;
    uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    memcpy(value, &bits, width);
    return true;
}
