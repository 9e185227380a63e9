/* The units attribute of a column. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_UNITS_H
#define KF_FORMATS_HDF5_GENERIC_UNITS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

kf_status kf_read_cf_units(kf_arena *arena, kf_stored_column *column);

/* CF's "UNIT since TIME", with the calendar that kf_read_cf_units() appends. */
typedef struct kf_time_axis {
    size_t unit_size; /* of the text's first word, without a plural's "s" */
    long origin[8];   /* year to second, then the offset's hours and minutes */
    int64_t origin_nanoseconds;
    const char *calendar; /* under its canonical name */
} kf_time_axis;

bool kf_parse_time_axis(const char *units, kf_time_axis *axis);
bool kf_units_are_equal(const char *left, const char *right);

#endif
