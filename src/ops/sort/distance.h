/* Distances between numbers or times, applied to their normalized keys (kf_normalize_numbers()). */
#ifndef KF_OPS_SORT_DISTANCE_H
#define KF_OPS_SORT_DISTANCE_H

#include "data/compare.h"

typedef struct kf_distance {
    bool is_float; /* the values are floats, and `real` applies rather than `ticks` */
    uint64_t ticks;
    double real;
} kf_distance;

/* Parses a non-negative number, and returns whether it is one. It is in seconds if `kind` is a
 * timestamp, and otherwise in the unit of its values. */
bool kf_parse_distance(const char *text, kf_kind kind, kf_distance *distance);

/* KF_ETYPE unless the field has numbers or times. `option` names what requires that. */
kf_status kf_require_distances(kf_env *env, const kf_field *field, const char *option);

uint64_t kf_shift_float_key(uint64_t key, double offset);

/* The key of the value that is `distance` above or below that of `key`; it saturates. */
static inline uint64_t kf_shift_key(uint64_t key, kf_distance distance, bool is_upward)
{
    if (distance.is_float)
        return kf_shift_float_key(key, is_upward ? distance.real : -distance.real);
    return is_upward ? key + KF_MIN(distance.ticks, ~key) : key - KF_MIN(distance.ticks, key);
}

/* For below <= key < above: whether the value of `above` is strictly nearer than that of
 * `below`. */
bool kf_is_nearer_above(uint64_t key, uint64_t below, uint64_t above, bool is_float);

#endif
