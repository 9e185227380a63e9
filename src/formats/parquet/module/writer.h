/* The writing functions of kf_parquet_module. */
#ifndef KF_FORMATS_PARQUET_MODULE_WRITER_H
#define KF_FORMATS_PARQUET_MODULE_WRITER_H

#include "formats/parquet/module/interface.h"

namespace keyfold
{

bool open_writer(kf_parquet_host *host, const kf_schema *schema, bool compress,
                 kf_parquet_file_writer **writer);
bool write_run(kf_parquet_file_writer *writer, size_t column, const kf_parquet_run *run);
bool end_row_group(kf_parquet_file_writer *writer);
bool finish_writer(kf_parquet_file_writer *writer, kf_parquet_footer *footer);
bool write_footer(kf_parquet_file_writer *writer, const kf_parquet_footer *footers, size_t count);
void close_writer(kf_parquet_file_writer *writer);

} // namespace keyfold

#endif
