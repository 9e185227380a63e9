#include "formats/parquet/reader/file.h"

#include "base/file.h"
#include "base/utf8.h"
#include "data/field_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of a larger page bypasses the buffer. */
constexpr int MIN_BUFFER_BYTES = 16 << 10;
constexpr int MAX_BUFFER_BYTES = 64 << 10;

static bool read_range(kf_parquet_host *host, uint64_t offset, void *data, size_t size)
{
    const kf_parquet_file *file = KF_CONTAINER_OF(host, kf_parquet_file, library.host);
    return kf_read_at(file->library.env, file->descriptor, file->library.path, offset, data,
                      size) == KF_OK;
}

static void close_file(void *object)
{
    kf_parquet_file *file = object;
    file->library.module->close_file(file->reader);
    close(file->descriptor);
}

static kf_type get_default_type(const kf_env *env, const kf_parquet_column *column)
{
    kf_type type = column->type;
    if (column->array_length && !type.length && kf_is_number(type.kind) &&
        column->array_length <= kf_get_max_record_size(env)) {
        type.length = column->array_length;
        type.depth--;
    }
    return type;
}

static kf_status make_schema(kf_arena *arena, kf_parquet_file *file)
{
    const kf_parquet_metadata *metadata = &file->metadata;
    if (metadata->column_count == 0)
        return kf_fail(arena->env, KF_EDATA, "%s has no columns", file->library.path);
    file->schema.key_count = 1;
    file->schema.fields = kf_arena_zeroed(arena, metadata->column_count, sizeof(kf_field));
    if (!file->schema.fields)
        return KF_ENOMEM;
    kf_field_map names;
    KF_TRY(kf_field_map_init(&names, arena, &file->schema, metadata->column_count));
    for (size_t i = 0; i < metadata->column_count; i++) {
        const kf_parquet_column *column = &metadata->columns[i];
        if (kf_find_invalid_utf8(column->name, strlen(column->name)) < strlen(column->name))
            return kf_fail(arena->env, KF_EDATA, "%s: the name of column %zu is not UTF-8",
                           file->library.path, i + 1);
        if (kf_field_map_get_index(&names, column->name) != SIZE_MAX)
            return kf_fail(arena->env, KF_EDATA, "%s has two columns named \"%s\"",
                           file->library.path, column->name);
        file->schema.fields[file->schema.count++] =
            (kf_field){.name = column->name, .type = get_default_type(arena->env, column)};
    }
    return KF_OK;
}

kf_status kf_open_parquet_file(kf_arena *arena, const char *path, size_t chunk_count,
                               kf_parquet_file **file)
{
    kf_env *env = arena->env;
    kf_parquet_file *self = *file = kf_arena_zeroed(arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    KF_TRY(kf_load_parquet_library(env, path, false, &self->library));
    self->library.host.read = read_range;
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (self->descriptor < 0)
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    KF_TRY(kf_arena_defer(arena, close_file, self));
    struct stat file_stat;
    if (fstat(self->descriptor, &file_stat) != 0)
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    size_t buffer_bytes =
        kf_clamp(kf_get_quota(env, KF_QUOTA_FOREIGN_READ) / KF_MAX(chunk_count, 1),
                 MIN_BUFFER_BYTES, MAX_BUFFER_BYTES);
    bool is_open = self->library.module->open_file(&self->library.host, (uint64_t)file_stat.st_size,
                                                   buffer_bytes, &self->reader, &self->metadata);
    KF_TRY(kf_get_parquet_status(&self->library, is_open));
    return make_schema(arena, self);
}

kf_status kf_fail_parquet_column(const kf_parquet_file *file, const kf_parquet_column *column,
                                 const char *format, ...)
{
    char cause[KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return kf_fail(file->library.env, KF_EDATA, "%s: the column \"%s\" %s", file->library.path,
                   column->name, cause);
}
