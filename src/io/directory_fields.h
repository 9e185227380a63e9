/* The fields that `name=value/` directories give their files, as Hive and Spark partition a table.
 * All calls are local. */
#ifndef KF_IO_DIRECTORY_FIELDS_H
#define KF_IO_DIRECTORY_FIELDS_H

#include "data/column.h"
#include "io/format.h"

/* Sets *extended to `stored` and then, as strings, the directory fields whose names it lacks, in
 * order of first appearance. */
kf_status kf_append_directory_fields(kf_arena *arena, kf_input_files files, const kf_schema *stored,
                                     kf_schema *extended);

/* Sets *values to a column with the field's value for each file. Unless `is_typed`, it infers
 * field->type. A file without such a directory is KF_EDATA unless `missing_as_null`. */
kf_status kf_parse_directory_field(kf_arena *arena, kf_input_files files, bool is_typed,
                                   bool missing_as_null, kf_field *field, kf_column *values);

#endif
