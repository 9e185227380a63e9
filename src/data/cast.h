/* Lossless casts between types. */
#ifndef KF_DATA_CAST_H
#define KF_DATA_CAST_H

#include "data/column.h"

/* Whether a value of one type can equal a value of the other: numbers of the same shape, string and
 * bytes, dates and timestamps, or the null type and any type. */
bool kf_are_types_compatible(kf_type a, kf_type b);

/* Whether `to` can represent every value of `from`. */
bool kf_can_represent(kf_type to, kf_type from);

/* For compatible types: a type that represents both if there is one, otherwise the closest. */
kf_type kf_get_common_type(kf_type a, kf_type b);

/* Converts physical values to kf_get_widened_kind(kind). */
void kf_widen_numbers(kf_kind kind, const void *from, size_t count, void *numbers);

/* The same, and then to the nearest double. */
void kf_widen_to_float64(kf_kind kind, const void *from, size_t count, void *floats);

/* The cast hooks of the numeric kinds. */
kf_scalar_caster kf_cast_to_float, kf_cast_to_integer;

/* Casts between compatible types. If `inexact` is nullptr, a value that `to` cannot represent
 * exactly is KF_EDATA, and the message names the field. Otherwise inexact[row] is set for such
 * values, and unchanged for the others. The result may borrow from `column`. */
kf_status kf_cast_column(kf_arena *arena, const kf_field *from, kf_column column, size_t rows,
                         kf_type to, kf_column *result, uint8_t *inexact);

#endif
