#include "data/type_info.h"

#include "base/number.h"
#include "data/cast.h"
#include "data/time_types.h"

#define DEFINE_PRINTER(name, type, print)                                                          \
    static char *print_##name(char *to, const void *value)                                         \
    {                                                                                              \
        return print(to, *(const type *)value);                                                    \
    }

DEFINE_PRINTER(int8, int8_t, kf_print_int64)
DEFINE_PRINTER(int16, int16_t, kf_print_int64)
DEFINE_PRINTER(int32, int32_t, kf_print_int64)
DEFINE_PRINTER(int64, int64_t, kf_print_int64)
DEFINE_PRINTER(uint8, uint8_t, kf_print_uint64)
DEFINE_PRINTER(uint16, uint16_t, kf_print_uint64)
DEFINE_PRINTER(uint32, uint32_t, kf_print_uint64)
DEFINE_PRINTER(uint64, uint64_t, kf_print_uint64)
DEFINE_PRINTER(float32, float, kf_print_float32)
DEFINE_PRINTER(float64, double, kf_print_float64)

static char *print_bool(char *to, const void *value)
{
    return stpcpy(to, *(const uint8_t *)value ? "True" : "False");
}

#define DEFINE_PARSER(name)                                                                        \
    static bool parse_##name(const char *text, size_t size, void *value)                           \
    {                                                                                              \
        return kf_parse_##name(text, size, value);                                                 \
    }

DEFINE_PARSER(int64)
DEFINE_PARSER(float64)

// clang-format off
const kf_type_info kf_type_infos[] = {
    [KF_UNUSED] = {"unused", 0, KF_UNUSED},
    [KF_NULL] = {"null", 1, KF_NULL, KF_CLASS_NULL, nullptr, print_bool},
    [KF_BOOL] = {"bool", 1, KF_BOOL, KF_CLASS_BOOL, nullptr, print_bool},
    [KF_INT8] = {"int8", 1, KF_INT8, KF_CLASS_SIGNED, nullptr, print_int8, kf_cast_to_integer},
    [KF_INT16] = {"int16", 2, KF_INT16, KF_CLASS_SIGNED, nullptr, print_int16, kf_cast_to_integer},
    [KF_INT32] = {"int32", 4, KF_INT32, KF_CLASS_SIGNED, nullptr, print_int32, kf_cast_to_integer},
    [KF_INT64] = {"int64", 8, KF_INT64, KF_CLASS_SIGNED, parse_int64, print_int64, kf_cast_to_integer},
    [KF_UINT8] = {"uint8", 1, KF_UINT8, KF_CLASS_UNSIGNED, nullptr, print_uint8, kf_cast_to_integer},
    [KF_UINT16] = {"uint16", 2, KF_UINT16, KF_CLASS_UNSIGNED, nullptr, print_uint16, kf_cast_to_integer},
    [KF_UINT32] = {"uint32", 4, KF_UINT32, KF_CLASS_UNSIGNED, nullptr, print_uint32, kf_cast_to_integer},
    [KF_UINT64] = {"uint64", 8, KF_UINT64, KF_CLASS_UNSIGNED, nullptr, print_uint64, kf_cast_to_integer},
    [KF_FLOAT32] = {"float32", 4, KF_FLOAT32, KF_CLASS_FLOAT, nullptr, print_float32, kf_cast_to_float},
    [KF_FLOAT64] = {"float64", 8, KF_FLOAT64, KF_CLASS_FLOAT, parse_float64, print_float64, kf_cast_to_float},
    [KF_STRING] = {"string", sizeof(kf_string), KF_STRING, KF_CLASS_TEXT},
    [KF_BYTES] = {"bytes", sizeof(kf_string), KF_BYTES, KF_CLASS_TEXT},
    [KF_DATE] = {"date", 4, KF_INT32, KF_CLASS_TIME, kf_parse_date, kf_print_date, kf_cast_to_time},
    [KF_TIMESTAMP] = {"timestamp", 8, KF_INT64, KF_CLASS_TIME, kf_parse_timestamp, kf_print_timestamp, kf_cast_to_time},
    [KF_TIMESTAMP_NS] = {"timestamp_ns", 8, KF_INT64, KF_CLASS_TIME, kf_parse_timestamp_ns, kf_print_timestamp_ns, kf_cast_to_time},
};
// clang-format on
