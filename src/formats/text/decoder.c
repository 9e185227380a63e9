/* A pipeline of three stages, each of which fills a span from the previous one: the file, gzip or
 * zstd, and iconv. Compression is detected by its magic bytes, since standard input has no name. */
#include "formats/text/decoder.h"

#include "base/file.h"
#include "formats/text/compressor.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

/* The buffer between two stages. */
typedef struct byte_queue {
    kf_span storage, pending;
    bool is_at_eof;
} byte_queue;

/* Advances `to` past what it writes. It fills `to` completely except at the end of the input. */
typedef kf_status decoder_stage(kf_decoder *decoder, kf_span *to);

struct kf_decoder {
    kf_env *env;
    const kf_text_file *file;
    int descriptor;
    uint64_t offset; /* in the file */

    decoder_stage *read_bytes;
    byte_queue compressed;
    bool in_member;      /* or frame */
    bool is_speculative; /* invalid data returns KF_EDATA without recording an error */
    struct inflate_state *gzip;
    struct isal_gzip_header gzip_header;
    ZSTD_DCtx *zstd;

    iconv_t converter; /* or nullptr */
    size_t unit_size;  /* of the encoding's code unit, in bytes */
    byte_queue encoded;
    char character[32]; /* transcoded, but not yet returned */
    kf_span leftover;
};

const char *kf_get_text_file_name(const kf_text_file *file)
{
    return strcmp(file->path, "-") == 0 ? "standard input" : file->path;
}

static void advance_span(kf_span *span, size_t size)
{
    span->start += size;
    span->size -= size;
}

static kf_status read_file(kf_decoder *self, kf_span *to)
{
    const kf_text_file *file = self->file;
    size_t size = KF_MIN(to->size, file->size - self->offset);
    KF_TRY(
        file->stdin_copy
            ? kf_spill_read(self->env, file->stdin_copy, self->offset, to->start, size)
            : kf_read_at(self->env, self->descriptor, file->path, self->offset, to->start, size));
    self->offset += size;
    advance_span(to, size);
    return KF_OK;
}

static kf_status refill_queue(kf_decoder *self, byte_queue *bytes, decoder_stage *read_input)
{
    kf_span free_space = bytes->storage;
    memmove(free_space.start, bytes->pending.start, bytes->pending.size);
    advance_span(&free_space, bytes->pending.size);
    KF_TRY(read_input(self, &free_space));
    bytes->pending = (kf_span){bytes->storage.start, bytes->storage.size - free_space.size};
    bytes->is_at_eof = free_space.size > 0;
    return KF_OK;
}

static kf_status fail_corrupt_data(kf_decoder *self, const char *cause)
{
    if (self->is_speculative)
        return KF_EDATA;
    return kf_fail(self->env, KF_EDATA, "%s is damaged: %s", kf_get_text_file_name(self->file),
                   cause);
}

static kf_status decompress_gzip(kf_decoder *self, kf_span *from, kf_span *to)
{
    struct inflate_state *state = self->gzip;
    if (!self->in_member) {
        while (from->size > 0 && from->start[0] == '\0') /* tapes and tar pad with zeros */
            advance_span(from, 1);
        if (from->size == 0)
            return KF_OK;
        isal_inflate_init(state);
        isal_gzip_header_init(&self->gzip_header);
        self->in_member = true;
    }
    state->next_in = (uint8_t *)from->start;
    state->avail_in = (uint32_t)from->size;
    state->next_out = (uint8_t *)to->start;
    state->avail_out = (uint32_t)to->size;
    /* isal_inflate() can read the header too, but loses its state if the header spans two reads. */
    bool in_header = state->crc_flag != ISAL_GZIP_NO_HDR_VER;
    int result = in_header ? isal_read_gzip_header(state, &self->gzip_header) : isal_inflate(state);
    if (result < 0)
        return fail_corrupt_data(self, result == ISAL_INCORRECT_CHECKSUM
                                           ? "its gzip checksum is wrong"
                                           : "its gzip data is invalid");
    if (in_header && result == ISAL_DECOMP_OK)
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    self->in_member = state->block_state != ISAL_BLOCK_FINISH;
    advance_span(from, from->size - state->avail_in);
    advance_span(to, to->size - state->avail_out);
    return KF_OK;
}

static kf_status decompress_zstd(kf_decoder *self, kf_span *from, kf_span *to)
{
    if (!self->in_member && from->size == 0)
        return KF_OK;
    ZSTD_inBuffer in = {from->start, from->size, 0};
    ZSTD_outBuffer out = {to->start, to->size, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge &&
        !self->is_speculative)
        return kf_fail(
            self->env, KF_ENOMEM,
            "the zstd window of %s must fit in a quarter of the memory budget; raise \a--memory\a",
            kf_get_text_file_name(self->file));
    if (ZSTD_isError(result))
        return fail_corrupt_data(self, ZSTD_getErrorName(result));
    self->in_member = result != 0;
    advance_span(from, in.pos);
    advance_span(to, out.pos);
    return KF_OK;
}

static kf_status read_decompressed(kf_decoder *self, kf_span *to)
{
    byte_queue *compressed = &self->compressed;
    while (to->size > 0) {
        if (compressed->pending.size == 0 && !compressed->is_at_eof)
            KF_TRY(refill_queue(self, compressed, read_file));
        size_t input_size = compressed->pending.size, initial_space = to->size;
        KF_TRY((self->gzip ? decompress_gzip : decompress_zstd)(self, &compressed->pending, to));
        if (input_size > 0 || to->size < initial_space)
            continue;
        if (self->in_member)
            return kf_fail(self->env, KF_EDATA, "%s is truncated: its %s data ends too early",
                           kf_get_text_file_name(self->file), self->gzip ? "gzip" : "zstd");
        break;
    }
    return KF_OK;
}

/* Transcodes as much as fits. `to` must be large enough for any one character. */
static kf_status transcode_block(kf_decoder *self, kf_span *to, bool *is_at_eof)
{
    byte_queue *encoded = &self->encoded;
    kf_span *from = &encoded->pending;
    if (from->size < sizeof self->character && !encoded->is_at_eof)
        KF_TRY(refill_queue(self, encoded, self->read_bytes));
    size_t input_size = from->size, initial_space = to->size;
    size_t result = iconv(self->converter, input_size ? &from->start : nullptr, &from->size,
                          &to->start, &to->size);
    if (result == (size_t)-1 && input_size > 0 && from->size == input_size &&
        to->size == initial_space) {
        *to->start = '\xff';
        advance_span(to, 1);
        advance_span(from, KF_MIN(self->unit_size, from->size));
    }
    *is_at_eof = input_size == 0 && to->size == initial_space;
    return KF_OK;
}

static kf_status read_transcoded(kf_decoder *self, kf_span *to)
{
    for (bool is_at_eof = false; to->size > 0 && !is_at_eof;) {
        if (self->leftover.size > 0) {
            *to->start = *self->leftover.start;
            advance_span(to, 1);
            advance_span(&self->leftover, 1);
        } else if (to->size >= sizeof self->character) {
            KF_TRY(transcode_block(self, to, &is_at_eof));
        } else {
            kf_span free_space = {self->character, sizeof self->character};
            KF_TRY(transcode_block(self, &free_space, &is_at_eof));
            self->leftover = (kf_span){self->character, sizeof self->character - free_space.size};
        }
    }
    return KF_OK;
}

kf_status kf_decoder_read(kf_decoder *decoder, char *data, size_t size, size_t *bytes_read)
{
    kf_span to = {data, size};
    kf_activity previous_activity = kf_switch_activity(decoder->env, KF_READING);
    kf_status status = (decoder->converter ? read_transcoded : decoder->read_bytes)(decoder, &to);
    kf_switch_activity(decoder->env, previous_activity);
    *bytes_read = size - to.size;
    return status;
}

bool kf_decoder_is_seekable(const kf_decoder *decoder)
{
    return decoder->read_bytes == read_file && !decoder->converter;
}

void kf_decoder_seek(kf_decoder *decoder, uint64_t offset)
{
    decoder->offset = KF_MIN(offset, decoder->file->size);
}

uint64_t kf_decoder_get_consumed_bytes(const kf_decoder *decoder)
{
    size_t pending_bytes = decoder->read_bytes == read_file ? decoder->encoded.pending.size
                                                            : decoder->compressed.pending.size;
    return decoder->offset - pending_bytes;
}

/* Discards the decompression state, and moves to byte `offset` of the file. */
static void restart_decompression(kf_decoder *self, uint64_t offset)
{
    kf_span *pending = &self->compressed.pending;
    uint64_t position = self->offset - pending->size;
    if (offset >= position && offset <= self->offset) {
        advance_span(pending, offset - position);
    } else {
        self->offset = offset;
        pending->size = 0;
        self->compressed.is_at_eof = false;
    }
    self->in_member = false;
    if (self->zstd)
        ZSTD_DCtx_reset(self->zstd, ZSTD_reset_session_only);
}

void kf_decoder_skip_members(kf_decoder *decoder, uint64_t target, uint64_t *text_offset)
{
    const kf_seek_point *points = decoder->file->seek_points;
    size_t count = decoder->file->seek_point_count;
    while (count > 0 && points[count - 1].text_offset > target)
        count--;
    if (count == 0 || points[count - 1].text_offset <= *text_offset ||
        decoder->read_bytes == read_file)
        return;
    restart_decompression(decoder, points[count - 1].file_offset);
    *text_offset = points[count - 1].text_offset;
}

static kf_status detect_magic_number(kf_decoder *self, bool *has_magic)
{
    byte_queue *compressed = &self->compressed;
    if (compressed->pending.size < 4 && !compressed->is_at_eof)
        KF_TRY(refill_queue(self, compressed, read_file));
    const char *bytes = compressed->pending.start;
    *has_magic =
        compressed->pending.size >= 4 &&
        (self->gzip ? memcmp(bytes, "\x1f\x8b\x08", 3) : memcmp(bytes, "\x28\xb5\x2f\xfd", 4)) == 0;
    return KF_OK;
}

/* Also passes the padding and skippable frames that follow the member. */
static kf_status measure_member(kf_decoder *self, kf_span scratch, uint64_t limit,
                                uint64_t *text_size, bool *is_valid)
{
    byte_queue *compressed = &self->compressed;
    *is_valid = false;
    while (kf_decoder_get_consumed_bytes(self) <= limit) {
        if (compressed->pending.size == 0 && !compressed->is_at_eof)
            KF_TRY(refill_queue(self, compressed, read_file));
        size_t input_size = compressed->pending.size;
        kf_span to = scratch;
        if ((self->gzip ? decompress_gzip : decompress_zstd)(self, &compressed->pending, &to) !=
            KF_OK)
            break;
        *text_size += scratch.size - to.size;
        if (input_size == 0 && to.size == scratch.size)
            *is_valid = !self->in_member;
        else if (!self->in_member)
            KF_TRY(detect_magic_number(self, is_valid));
        if (*is_valid || (input_size == 0 && to.size == scratch.size))
            break;
    }
    return KF_OK;
}

kf_status kf_decoder_scan_members(kf_arena *arena, kf_decoder *decoder, uint64_t start,
                                  uint64_t end, uint64_t limit, kf_member_run *run)
{
    *run = (kf_member_run){};
    if (decoder->read_bytes == read_file)
        return KF_OK;
    size_t scratch_size = decoder->compressed.storage.size;
    kf_span scratch = {kf_arena_bytes(arena, scratch_size), scratch_size};
    if (!scratch.start)
        return KF_ENOMEM;
    decoder->is_speculative = true;
    restart_decompression(decoder, start);
    for (uint64_t offset = start; offset < end;) {
        bool has_magic = offset == 0, is_valid = false;
        uint64_t text_size = 0;
        if (!has_magic)
            KF_TRY(detect_magic_number(decoder, &has_magic));
        if (has_magic)
            KF_TRY(measure_member(decoder, scratch, limit, &text_size, &is_valid));
        if (!is_valid) {
            restart_decompression(decoder, ++offset);
            continue;
        }
        if (run->end != offset)
            *run = (kf_member_run){.start = offset};
        run->end = offset = kf_decoder_get_consumed_bytes(decoder);
        run->text_size += text_size;
    }
    return KF_OK;
}

static void close_decoder(void *object)
{
    kf_decoder *self = object;
    if (self->descriptor >= 0)
        close(self->descriptor);
    if (self->converter)
        iconv_close(self->converter);
    ZSTD_freeDCtx(self->zstd);
}

static kf_status make_queue(kf_arena *arena, byte_queue *bytes)
{
    size_t size = kf_get_quota(arena->env, KF_QUOTA_DECODER_QUEUE);
    char *storage = kf_arena_bytes(arena, size);
    *bytes = (byte_queue){{storage, size}, {storage, 0}, false};
    return storage ? KF_OK : KF_ENOMEM;
}

static kf_status start_zstd(kf_decoder *self)
{
    self->zstd = ZSTD_createDCtx();
    if (!self->zstd)
        return kf_fail(self->env, KF_ENOMEM, "out of memory starting zstd");
    size_t window_bytes =
        kf_clamp(kf_get_max_record_size(self->env), (size_t)8 << 20, (size_t)2 << 30);
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, 63 - __builtin_clzll(window_bytes));
    return KF_OK;
}

/* BGZF is gzip in small members, so only its end marker shows that no member is missing. */
static kf_status check_bgzf_end_marker(kf_decoder *self)
{
    static const char marker[] =
        "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
    constexpr int MARKER_SIZE = sizeof marker - 1;
    constexpr int FLAGS_OFFSET = 3;
    constexpr int EXTRA_OFFSET = 10;
    constexpr int EXTRA_SIZE = 6;
    char bytes[MARKER_SIZE] = {};
    KF_TRY(read_file(self, &(kf_span){bytes, sizeof bytes}));
    bool is_complete = bytes[FLAGS_OFFSET] != marker[FLAGS_OFFSET] ||
                       memcmp(bytes + EXTRA_OFFSET, marker + EXTRA_OFFSET, EXTRA_SIZE) != 0;
    if (!is_complete && self->file->size >= MARKER_SIZE) {
        self->offset = self->file->size - MARKER_SIZE;
        KF_TRY(read_file(self, &(kf_span){bytes, sizeof bytes}));
        is_complete = memcmp(bytes, marker, MARKER_SIZE) == 0;
    }
    self->offset = 0;
    return is_complete ? KF_OK
                       : kf_fail(self->env, KF_EDATA, "%s is truncated: it lacks BGZF's end marker",
                                 kf_get_text_file_name(self->file));
}

static kf_status start_decompressing(kf_arena *arena, kf_decoder *self)
{
    char magic[4] = {};
    kf_span free_space = {magic, sizeof magic};
    KF_TRY(read_file(self, &free_space));
    self->offset = 0;
    bool is_gzip = memcmp(magic, "\x1f\x8b", 2) == 0;
    bool is_zstd = memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0 ||
                   ((magic[0] & 0xf0) == 0x50 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0);
    if (free_space.size > 0 && kf_get_compression(self->file->path) != KF_UNCOMPRESSED)
        return kf_fail(self->env, KF_EDATA, "%s is truncated: it is too short for compressed data",
                       self->file->path);
    if (!is_gzip && !is_zstd)
        return KF_OK;
    self->read_bytes = read_decompressed;
    KF_TRY(make_queue(arena, &self->compressed));
    if (is_zstd)
        return start_zstd(self);
    KF_TRY(check_bgzf_end_marker(self));
    self->gzip = kf_arena_array(arena, 1, sizeof *self->gzip);
    return self->gzip ? KF_OK : KF_ENOMEM;
}

/* The size of an encoded LF. The first one may come with a byte-order mark. */
static size_t measure_code_unit(const char *encoding)
{
    iconv_t encoder = iconv_open(encoding, "UTF-8");
    if ((intptr_t)encoder == -1)
        return 1;
    size_t size = 1;
    for (int i = 0; i < 2; i++) {
        char newline = '\n', encoded[16];
        kf_span from = {&newline, 1}, to = {encoded, sizeof encoded};
        iconv(encoder, &from.start, &from.size, &to.start, &to.size);
        size = KF_MAX(sizeof encoded - to.size, 1);
    }
    iconv_close(encoder);
    return size;
}

static kf_status start_transcoding(kf_arena *arena, kf_decoder *self)
{
    iconv_t converter = iconv_open("UTF-8", self->file->encoding);
    if ((intptr_t)converter == -1)
        return kf_fail(self->env, KF_EUSAGE,
                       "\a--encoding\a: cannot convert from \"%s\"; `iconv --list` gives the names",
                       self->file->encoding);
    self->converter = converter;
    self->unit_size = measure_code_unit(self->file->encoding);
    return make_queue(arena, &self->encoded);
}

kf_status kf_decoder_open(kf_arena *arena, const kf_text_file *file, kf_decoder **decoder)
{
    kf_decoder *self = *decoder = kf_arena_array(arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self =
        (kf_decoder){.env = arena->env, .file = file, .descriptor = -1, .read_bytes = read_file};
    KF_TRY(kf_arena_defer(arena, close_decoder, self));
    if (!file->stdin_copy && (self->descriptor = open(file->path, O_RDONLY | O_CLOEXEC)) < 0)
        return kf_fail(self->env, KF_EIO, "cannot open %s: %s", file->path, strerror(errno));
    KF_TRY(start_decompressing(arena, self));
    return file->encoding ? start_transcoding(arena, self) : KF_OK;
}
