/* The module's only exported symbol, KF_PARQUET_MODULE_SYMBOL. */
#include "formats/parquet/module/reader.h"
#include "formats/parquet/module/writer.h"

extern "C" [[gnu::visibility("default")]] const kf_parquet_module kf_parquet_module_functions = {
    .open_file = keyfold::open_file,
    .close_file = keyfold::close_file,
    .open_chunk = keyfold::open_chunk,
    .read_run = keyfold::read_run,
    .close_chunk = keyfold::close_chunk,
    .open_writer = keyfold::open_writer,
    .write_run = keyfold::write_run,
    .end_row_group = keyfold::end_row_group,
    .finish_writer = keyfold::finish_writer,
    .write_footer = keyfold::write_footer,
    .close_writer = keyfold::close_writer,
};
