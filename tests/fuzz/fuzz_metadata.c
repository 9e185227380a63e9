/* Reads crafted files, whose checksums are valid. An input is a manifest, a NUL, and the bytes of
 * the datasets that it describes. */
#include "formats/hdf5/native/layout/checksum.h"
#include "formats/hdf5/native/reader/source.h"
#include "formats/hdf5/native/writer/metadata_writer.h"
#include "io/io.h"
#include "storage/batch_store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int MAX_BYTES = 1 << 16;
constexpr int MAX_LEVELS = 100;

static const char *append_checksum(kf_arena *arena, const uint8_t *text, size_t size)
{
    const char *prefix = kf_arena_printf(arena, "%.*s,\"checksum\":\"", (int)size, text);
    return kf_arena_printf(arena, "%s%016" PRIx64 "\"}", prefix,
                           kf_compute_checksum(prefix, strlen(prefix)));
}

/* Writes one segment for each array: the next bytes of the input, padded with zeros. */
static kf_status write_file(kf_arena *arena, kf_shared_file *file, kf_manifest *manifest,
                            const uint8_t *data, size_t size)
{
    kf_segment segments[MAX_LEVELS * KF_ARRAY_ROLE_COUNT];
    uint64_t end = KF_SUPERBLOCK_BYTES;
    manifest->segments = 0;
    for (size_t i = 0; i < manifest->levels.count * KF_ARRAY_ROLE_COUNT; i++) {
        kf_array *array =
            &manifest->levels.items[i / KF_ARRAY_ROLE_COUNT].arrays[i % KF_ARRAY_ROLE_COUNT];
        if (!array->is_stored)
            continue;
        if (array->count > MAX_BYTES / kf_get_array_width(array))
            return KF_EDATA;
        size_t bytes = array->count * kf_get_array_width(array), input_bytes = KF_MIN(bytes, size);
        void *elements = memcpy(kf_arena_zeroed(arena, bytes, 1), data, input_bytes);
        data += input_bytes;
        size -= input_bytes;
        array->address = end;
        array->first_segment = manifest->segments++;
        array->segment_count = 1;
        segments[array->first_segment] =
            (kf_segment){array->count, kf_compute_checksum(elements, bytes)};
        KF_TRY(kf_shared_file_write(file, end, elements, bytes));
        end += bytes;
    }
    KF_TRY(kf_shared_file_write(file, end, segments, manifest->segments * sizeof *segments));
    return kf_write_hdf5_metadata(file,
                                  &(kf_metadata_spec){.manifest = manifest, .table_address = end});
}

/* Storing the records reads all their varlen data. */
static void read_file(kf_communicator *comm, const char *path)
{
    kf_source *source;
    if (kf_open_native_source(comm, (kf_input_files){&(kf_input_file){.path = path}, 1},
                              &(kf_read_options){}, &source) != KF_OK)
        return;
    kf_batch_store store;
    kf_batch_store_init(&store, comm, &source->schema);
    source->ops->scan(source, &source->schema, &store.consumer);
    kf_batch_store_free(&store);
    source->ops->close(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static kf_env env;
    kf_env_init(&env, 128 << 10, ".");
    kf_communicator comm = {.env = &env, .size = 1};
    kf_arena arena = {.env = &env};
    size_t text_size = strnlen((const char *)data, size), used = KF_MIN(text_size + 1, size);
    const char *text = append_checksum(&arena, data, text_size);
    const char *path = kf_arena_printf(&arena, "fuzz-metadata-%d.h5", (int)getpid());

    kf_manifest manifest;
    kf_shared_file file = {};
    if (kf_decode_manifest(&arena, path, text, strlen(text), &manifest) == KF_OK &&
        !manifest.run_id && manifest.levels.count <= MAX_LEVELS &&
        kf_shared_file_create(&comm, path, path, nullptr, &file) == KF_OK &&
        write_file(&arena, &file, &manifest, data + used, size - used) == KF_OK)
        read_file(&comm, path);
    kf_shared_file_close(&file);
    unlink(path);
    kf_arena_free(&arena);
    if (env.memory.used != 0)
        abort();
    kf_env_destroy(&env);
    return 0;
}
