/* The file of --bad-rows-to: the rows that a pass skipped, with their file, line and cause. */
#ifndef KF_FORMATS_CSV_BAD_ROWS_H
#define KF_FORMATS_CSV_BAD_ROWS_H

#include "formats/csv/split_reader.h"

/* Collective. Makes the next complete pass over a text source save its bad rows. Fails unless
 * `path` can be written, and is new, empty or an earlier such file. Copies path. */
kf_status kf_enable_bad_row_log(kf_source *source, const char *path);

/* Local. The `on_bad_row` of a pass's reader; appends to the pass's `bad_row_log`. */
kf_status kf_log_bad_row(kf_row_reader *reader, kf_string_view row);

/* Collective, after a complete pass that skipped `total_count` rows on all ranks together.
 * Replaces the file at the input's `bad_rows_path` atomically. */
kf_status kf_save_bad_rows(const kf_split_reader *split_reader, uint64_t total_count);

#endif
