/* gzip through ISA-L, and zstd, both at their fast levels and with checksums. */
#include "formats/text/compressor.h"

#include <isa-l/igzip_lib.h>
#include <string.h>
#include <strings.h>
#include <zstd.h>

struct kf_compressor {
    kf_env *env;
    kf_span out;
    struct isal_zstream *gzip;
    uint8_t *gzip_tables;
    ZSTD_CCtx *zstd;
};

kf_compression kf_get_compression(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".gz") == 0)
        return KF_GZIP;
    return dot && strcasecmp(dot, ".zst") == 0 ? KF_ZSTD : KF_UNCOMPRESSED;
}

static void free_zstd(void *context)
{
    ZSTD_freeCCtx(context);
}

static kf_status start_zstd(kf_arena *arena, kf_compressor *self)
{
    self->zstd = ZSTD_createCCtx();
    if (!self->zstd)
        return kf_fail(arena->env, KF_ENOMEM, "out of memory starting zstd");
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
    return kf_arena_defer(arena, free_zstd, self->zstd);
}

kf_compressor *kf_compressor_new(kf_arena *arena, kf_compression compression, size_t chunk_bytes)
{
    kf_compressor *self = kf_arena_zeroed(arena, 1, sizeof *self);
    size_t capacity = chunk_bytes + chunk_bytes / 8 + 1024; /* more than either format can need */
    char *out = kf_arena_bytes(arena, capacity);
    if (!self || !out)
        return nullptr;
    *self = (kf_compressor){.env = arena->env, .out = {out, capacity}};
    if (compression == KF_ZSTD)
        return start_zstd(arena, self) == KF_OK ? self : nullptr;
    self->gzip = kf_arena_array(arena, 1, sizeof *self->gzip);
    self->gzip_tables = kf_arena_array(arena, ISAL_DEF_LVL1_SMALL, 1);
    return self->gzip && self->gzip_tables ? self : nullptr;
}

static kf_status deflate_chunk(kf_compressor *self, kf_span *chunk)
{
    struct isal_zstream *stream = self->gzip;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = self->gzip_tables;
    stream->level_buf_size = ISAL_DEF_LVL1_SMALL;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)chunk->start;
    stream->avail_in = (uint32_t)chunk->size;
    stream->next_out = (uint8_t *)self->out.start;
    stream->avail_out = (uint32_t)self->out.size;
    int result = isal_deflate_stateless(stream);
    if (result != COMP_OK)
        return kf_fail(self->env, KF_EIO, "gzip compression failed with ISA-L's error %d", result);
    *chunk = (kf_span){self->out.start, stream->total_out};
    return KF_OK;
}

kf_status kf_compress_chunk(kf_compressor *compressor, kf_span *chunk)
{
    if (compressor->gzip)
        return deflate_chunk(compressor, chunk);
    kf_span out = compressor->out;
    size_t size = ZSTD_compress2(compressor->zstd, out.start, out.size, chunk->start, chunk->size);
    if (ZSTD_isError(size))
        return kf_fail(compressor->env, KF_EIO, "zstd compression failed: %s",
                       ZSTD_getErrorName(size));
    *chunk = (kf_span){out.start, size};
    return KF_OK;
}
