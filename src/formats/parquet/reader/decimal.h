/* Parquet's decimals, for which keyfold has no type. */
#ifndef KF_FORMATS_PARQUET_READER_DECIMAL_H
#define KF_FORMATS_PARQUET_READER_DECIMAL_H

#include "formats/parquet/reader/file.h"

/* Local. Converts to `kind`: KF_INT64 at scale 0, KF_FLOAT64, or KF_STRING in the arena. A value
 * whose digits would change is KF_EDATA, unless `kind` is KF_FLOAT64 and `may_round` is set. */
kf_status kf_convert_decimals(kf_arena *arena, const kf_parquet_file *file,
                              const kf_parquet_column *column, bool may_round, const void *physical,
                              size_t count, kf_kind kind, void *converted);

#endif
