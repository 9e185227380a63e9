/* Records with a field of every type, for expressions to work on. These three repeat cyclically:
 *
 *     i    int64         7          -7          null
 *     j    int64         2          0           -2
 *     far  int64         2^63 - 1   -2^63       2^53 + 1
 *     u    uint64        2^64 - 1   2^63        5
 *     i8, i16, i32       least      greatest    1
 *     u8, u16, u32       0          greatest    1
 *     x    float64       2.5        -0.75       null
 *     odd  float64       nan        -inf        2^53
 *     f    float32       0.1        -2          16
 *     p    bool          true       false       null
 *     s    string        "a-b-c"    " Größe über alle Maße "    null
 *     d    string        "12"       " -3 "      "1.5"
 *     b    bytes         "ab"       ff 00 41    ""
 *     v    float32[2]    [1, 2]     [-3, 0]     null
 *     l    list<int32>   [4, null, 6]   []      null
 *     n    null */
#ifndef KF_TESTS_SUPPORT_SAMPLE_BATCH_H
#define KF_TESTS_SUPPORT_SAMPLE_BATCH_H

#include "data/column.h"

constexpr int SAMPLE_PERIOD = 3;

kf_status make_sample_batch(kf_arena *arena, size_t rows, kf_batch *batch);

#endif
