/* Converts Parquet's physical values to keyfold's. All calls are local. */
#ifndef KF_FORMATS_PARQUET_READER_CONVERSION_H
#define KF_FORMATS_PARQUET_READER_CONVERSION_H

#include "formats/parquet/reader/file.h"

typedef struct kf_parquet_conversion {
    const kf_parquet_file *file;
    const kf_parquet_column *column;
    kf_type type;   /* of one converted value; never a list */
    bool may_round; /* the user chose a float type for a decimal */
} kf_parquet_conversion;

/* The kind to which a column's values are converted if its field has the kind `requested`. It is
 * the default kind, unless that would lose what `requested` can represent. */
kf_kind kf_choose_converted_kind(const kf_parquet_column *column, kf_kind requested);

size_t kf_get_physical_width(const kf_parquet_column *column);

/* Whether the physical values already are the converted ones. */
bool kf_is_identity_conversion(const kf_parquet_conversion *conversion);

/* For any other conversion. Strings may borrow from `physical` or from the arena. */
kf_status kf_convert_parquet_values(kf_arena *arena, const kf_parquet_conversion *conversion,
                                    const void *physical, size_t count, void *converted);

#endif
