/* Summarizes a file's tables and fields without exposing HDF5 types. */
#include "formats/hdf5/generic/summary.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/external_storage.h"
#include "formats/hdf5/generic/dataset/row_reader.h"
#include "formats/hdf5/generic/table_discovery.h"

static kf_status find_need(kf_arena *arena, kf_stored_table *table, kf_h5_generic_dataset *dataset,
                           const char **need)
{
    char unsupported_reason[KF_MESSAGE_BYTES];
    kf_external_segments segments;
    KF_TRY(kf_acquire_dataset(arena->env, dataset));
    KF_TRY(kf_list_external_segments(table->arena, dataset, &segments));
    KF_TRY(kf_find_external_storage_error(arena, segments, need));
    if (kf_find_filter_error(dataset, unsupported_reason) &&
        !(*need = kf_arena_copy_string(arena, unsupported_reason, strlen(unsupported_reason))))
        return KF_ENOMEM;
    kf_release_dataset(dataset);
    return KF_OK;
}

static kf_status summarize_table(kf_arena *arena, kf_stored_table *table, kf_table_summary *summary)
{
    KF_TRY(kf_describe_table(table));
    *summary = (kf_table_summary){.path = table->path, .field_count = table->count};
    summary->fields = kf_arena_zeroed(arena, table->count, sizeof *summary->fields);
    if (!summary->fields)
        return KF_ENOMEM;
    for (size_t i = 0; i < table->count; i++) {
        const kf_stored_column *column = &table->columns[i];
        const char *name =
            kf_arena_copy_string(arena, column->field.name, strlen(column->field.name));
        if (!name)
            return KF_ENOMEM;
        summary->fields[i] = (kf_field_summary){
            {name, column->field.type}, column->dataset->rows, column->unsupported_reason, nullptr};
        if (!column->unsupported_reason)
            KF_TRY(find_need(arena, table, column->dataset, &summary->fields[i].need));
    }
    return KF_OK;
}

kf_status kf_summarize_tables(kf_arena *arena, const char *path, kf_table_summary **tables,
                              size_t *count)
{
    hid_t file;
    const char **paths;
    KF_TRY(kf_hdf5_open(arena, path, &file));
    KF_TRY(kf_list_tables(arena, path, file, &paths, count));
    *tables = kf_arena_array(arena, *count, sizeof **tables);
    kf_status status = *tables ? KF_OK : KF_ENOMEM;
    for (size_t i = 0; status == KF_OK && i < *count; i++) {
        kf_arena table_arena = {.env = arena->env};
        kf_stored_table table = {
            .arena = &table_arena, .file_path = path, .path = paths[i], .file = file};
        status = summarize_table(arena, &table, &(*tables)[i]);
        kf_arena_free(&table_arena);
    }
    return status;
}
