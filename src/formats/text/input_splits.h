/* Divides a list of text files among partitions, by byte offset. All calls are local. */
#ifndef KF_FORMATS_TEXT_INPUT_SPLITS_H
#define KF_FORMATS_TEXT_INPUT_SPLITS_H

#include "formats/text/read_buffer.h"
#include "io/format.h"

constexpr int KF_MAX_SEQUENTIAL_SPLITS = 8;

/* A position in the input. The end is {file_count, 0}. */
typedef struct kf_split_boundary {
    size_t file;
    uint64_t offset;
} kf_split_boundary;

typedef struct kf_input_splits {
    kf_text_file *files;
    size_t file_count;
    size_t first_file; /* the one that rank 0 has probed */

    /* The offset of each file in the concatenated text, and the total size. Only rank 0 knows the
     * size of a pipe, and that of a compressed file is an estimate. */
    uint64_t *starts;
    bool *is_sequential; /* for each file, whether reaching an offset means decoding up to it */
    size_t partitions;   /* the number that receive any text */
} kf_input_splits;

/* Copies the paths and `encoding`, which may be nullptr, into the arena. */
kf_status kf_init_input_splits(kf_input_splits *splits, kf_arena *arena, kf_input_files files,
                               const char *encoding);

/* Frees the copies of standard input. Safe on zeroed splits. */
void kf_free_input_splits(kf_input_splits *splits, kf_env *env);

/* Reads ahead in the buffer's file. If it is not seekable, sets *expansion to its bytes of text per
 * stored byte, and otherwise to a typical ratio for the files that follow it. */
kf_status kf_estimate_expansion(kf_read_buffer *buffer, double *expansion);

/* Sets `starts` and `is_sequential`. A file that must be decoded is estimated to produce
 * `expansion` bytes of text per stored byte. */
kf_status kf_measure_input(kf_input_splits *splits, kf_arena *arena, bool first_is_seekable,
                           double expansion);

/* The boundary at byte `position` of the concatenated text. */
kf_split_boundary kf_get_boundary_at(const kf_input_splits *splits, uint64_t position);

/* A partition has the records that start at or after its boundary, and before the next
 * partition's. */
kf_split_boundary kf_get_partition_boundary(const kf_input_splits *splits, size_t partition);

static inline bool kf_boundary_is_before(kf_split_boundary a, kf_split_boundary b)
{
    return a.file < b.file || (a.file == b.file && a.offset < b.offset);
}

#endif
