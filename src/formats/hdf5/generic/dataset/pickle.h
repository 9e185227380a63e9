/* Extracts the strings from the Python pickles that pandas stores in HDF5. It never executes
 * pickled code. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_PICKLE_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_PICKLE_H

#include "base/arena.h"
#include "base/string_view.h"

/* Each item is a string, a number as its digits, or None or NaN, for which `data` is nullptr. */
typedef struct kf_pickle_scalars {
    kf_string_view *items;
    size_t count;
} kf_pickle_scalars;

/* Returns all scalars of a protocol 0 pickle, in order and NUL-terminated; none if it contains
 * anything unsupported. */
kf_status kf_unpickle_text(kf_arena *arena, const char *pickle, kf_pickle_scalars *scalars);

/* Returns the items of a NumPy object array, borrowed from `pickle`; none unless each is a string,
 * None or NaN. */
kf_status kf_unpickle_array(kf_arena *arena, const char *pickle, size_t size,
                            kf_pickle_scalars *scalars);

#endif
