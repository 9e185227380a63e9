/* Decodes one file: decompresses it and transcodes it to UTF-8. Offsets refer to the decoded text.
 * All calls are local. */
#ifndef KF_FORMATS_TEXT_DECODER_H
#define KF_FORMATS_TEXT_DECODER_H

#include "base/arena.h"
#include "base/spill_file.h"

/* The start of a gzip member or a zstd frame. */
typedef struct kf_seek_point {
    uint64_t file_offset, text_offset;
} kf_seek_point;

/* Consecutive valid members in bytes [start, end) of a file. */
typedef struct kf_member_run {
    uint64_t start, end, text_size;
} kf_member_run;

typedef struct kf_text_file {
    const char *path;
    uint64_t size;
    const char *encoding;             /* nullptr for UTF-8 */
    kf_spill_segment *stdin_copy;     /* if set, the bytes are read from here */
    const kf_seek_point *seek_points; /* ascending; see member_index.h */
    size_t seek_point_count;
} kf_text_file;

typedef struct kf_decoder kf_decoder;

/* The file's name in messages. */
const char *kf_get_text_file_name(const kf_text_file *file);

/* Borrows file. The decoder is closed when the arena is reset or freed. */
kf_status kf_decoder_open(kf_arena *arena, const kf_text_file *file, kf_decoder **decoder);

/* Returns fewer than `size` bytes only at the end. A sequence that is invalid in the file's
 * encoding becomes an invalid UTF-8 byte, so that it is reported with its line number. */
kf_status kf_decoder_read(kf_decoder *decoder, char *data, size_t size, size_t *bytes_read);

/* Whether the text is the file's bytes unchanged. Only then can a decoder seek. */
bool kf_decoder_is_seekable(const kf_decoder *decoder);
void kf_decoder_seek(kf_decoder *decoder, uint64_t offset);

/* The number of the file's bytes decoded so far. */
uint64_t kf_decoder_get_consumed_bytes(const kf_decoder *decoder);

/* Moves to the last seek point at or before `target`, if that is after *text_offset, the offset of
 * the next byte to be read. Updates *text_offset. */
void kf_decoder_skip_members(kf_decoder *decoder, uint64_t target, uint64_t *text_offset);

/* Decompresses the members that start in bytes [start, end) of the file, reading up to about byte
 * `limit`. Sets *run to the last consecutive valid ones, or to zeros. The decoder cannot be read
 * afterwards. */
kf_status kf_decoder_scan_members(kf_arena *arena, kf_decoder *decoder, uint64_t start,
                                  uint64_t end, uint64_t limit, kf_member_run *run);

#endif
