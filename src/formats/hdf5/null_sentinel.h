/* Parses and converts the stored numbers that represent null. All calls are local. */
#ifndef KF_FORMATS_HDF5_NULL_SENTINEL_H
#define KF_FORMATS_HDF5_NULL_SENTINEL_H

#include <keyfold/types.h>

/* Parses `text` as a number, exactly. Returns false if it is not one. */
bool kf_parse_sentinel(const char *text, long double *number);

/* Converts a numeric null sentinel to `kind`. Returns false if `kind` cannot represent it. */
bool kf_convert_sentinel(long double number, kf_kind kind, void *value);

#endif
