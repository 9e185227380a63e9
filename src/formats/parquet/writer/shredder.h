/* Shreds keyfold's columns into Parquet's levels and physical values. All calls are local. */
#ifndef KF_FORMATS_PARQUET_WRITER_SHREDDER_H
#define KF_FORMATS_PARQUET_WRITER_SHREDDER_H

#include "base/buffer.h"
#include "data/column.h"
#include "formats/parquet/module/interface.h"

/* {.env = env} is an empty shredder. */
typedef struct kf_shredder {
    kf_env *env;
    kf_buffer definitions, repetitions, values;
} kf_shredder;

/* *run follows the schema of kf_parquet_module.open_writer. It borrows from the column, and from
 * the shredder until the next call. */
kf_status kf_shred_column(kf_shredder *shredder, kf_type type, kf_column column, size_t row_count,
                          kf_parquet_run *run);

void kf_shredder_free(kf_shredder *shredder);

#endif
