/* The reading functions of kf_parquet_module. */
#ifndef KF_FORMATS_PARQUET_MODULE_READER_H
#define KF_FORMATS_PARQUET_MODULE_READER_H

#include "formats/parquet/module/interface.h"

namespace keyfold
{

bool open_file(kf_parquet_host *host, uint64_t size, size_t buffer_bytes,
               kf_parquet_file_reader **file, kf_parquet_metadata *metadata);
void close_file(kf_parquet_file_reader *file);
bool open_chunk(kf_parquet_file_reader *file, size_t row_group, size_t column,
                kf_parquet_chunk_reader **chunk);
bool read_run(kf_parquet_chunk_reader *chunk, kf_parquet_run *run);
void close_chunk(kf_parquet_chunk_reader *chunk);

} // namespace keyfold

#endif
