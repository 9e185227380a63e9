/* Builds keyfold's null masks, lists and arrays from Parquet's levels. All calls are local, and
 * their results live in the arena. */
#ifndef KF_FORMATS_PARQUET_READER_LIST_ASSEMBLY_H
#define KF_FORMATS_PARQUET_READER_LIST_ASSEMBLY_H

#include "formats/parquet/reader/conversion.h"

/* For a column without lists. Moves run->value_count converted values to the positions of their
 * levels, in place, and writes the null mask. */
kf_status kf_insert_nulls(const kf_parquet_conversion *conversion, const kf_parquet_run *run,
                          uint8_t *nulls);

/* `run` has whole rows of converted values, of which *rows gets a copy. */
kf_status kf_assemble_lists(kf_arena *arena, const kf_parquet_conversion *conversion,
                            const kf_parquet_run *run, kf_column *rows);

/* Replaces the innermost lists of `count` values by arrays. `type` is that of the result. */
kf_status kf_convert_lists_to_arrays(kf_arena *arena, const kf_parquet_conversion *conversion,
                                     kf_type type, size_t count, kf_column *column);

#endif
