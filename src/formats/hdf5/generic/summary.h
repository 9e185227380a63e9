/* What `inspect` needs from generic HDF5 files, which other programs wrote. The reader is declared
 * with the other formats. */
#ifndef KF_FORMATS_HDF5_GENERIC_SUMMARY_H
#define KF_FORMATS_HDF5_GENERIC_SUMMARY_H

#include "base/arena.h"

#include <keyfold/types.h>

typedef struct kf_field_summary {
    kf_field field;
    uint64_t rows;
    const char *unsupported_reason; /* why it cannot be read, or nullptr */
    const char *need;               /* "needs ...": a missing filter or external file, or nullptr */
} kf_field_summary;

typedef struct kf_table_summary {
    const char *path;
    kf_field_summary *fields;
    size_t field_count;
} kf_table_summary;

/* Local. The tables of a file, in the arena. */
kf_status kf_summarize_tables(kf_arena *arena, const char *path, kf_table_summary **tables,
                              size_t *count);

#endif
