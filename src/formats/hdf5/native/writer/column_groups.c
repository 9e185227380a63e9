#include "formats/hdf5/native/writer/column_groups.h"

/* With less memory than this for each field, spools would spill blocks of a few values. */
constexpr int MIN_BYTES_PER_FIELD = 16 << 10;
constexpr int MIN_FIELD_LIMIT = 256;

static void free_groups(void *object)
{
    kf_column_groups *groups = object;
    for (size_t i = 0; i < groups->count; i++)
        kf_batch_store_free(&groups->all[i].store);
}

kf_status kf_column_groups_init(kf_column_groups *groups, kf_arena *arena, kf_communicator *comm,
                                const kf_schema *schema)
{
    *groups = (kf_column_groups){};
    size_t field_limit =
        KF_MAX(kf_get_quota(arena->env, KF_QUOTA_SPILLABLE) / MIN_BYTES_PER_FIELD, MIN_FIELD_LIMIT);
    if (schema->count <= field_limit)
        return KF_OK;
    size_t group_size = field_limit / 4;
    groups->all = kf_arena_array(arena, schema->count / group_size + 1, sizeof *groups->all);
    kf_schema *buffered = kf_schema_new(arena, schema->count, 0);
    if (!groups->all || !buffered)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type.depth == 0)
            buffered->fields[i].type = schema->fields[i].type;
    for (size_t first = 0; first < schema->count; first += group_size) {
        kf_column_group *group = &groups->all[groups->count++];
        group->first_field = first;
        group->schema = kf_schema_slice(buffered, first, KF_MIN(group_size, schema->count - first));
        kf_batch_store_init(&group->store, comm, &group->schema);
    }
    return kf_arena_defer(arena, free_groups, groups);
}

kf_status kf_column_groups_add(kf_column_groups *groups, const kf_batch *batch)
{
    for (kf_column_group *group = groups->all; group < groups->all + groups->count; group++)
        KF_TRY(kf_push_batch(
            &group->store.consumer,
            &(kf_batch){&group->schema, batch->columns + group->first_field, batch->rows, 0}));
    return KF_OK;
}

uint64_t kf_column_groups_get_bytes(const kf_column_groups *groups)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < groups->count; i++)
        bytes += groups->all[i].store.spool.size;
    return bytes;
}

typedef struct group_reader {
    kf_consumer consumer;
    const size_t *first_levels; /* of each field of the group */
    kf_column_writer *writers;
} group_reader;

static kf_status put_columns(kf_consumer *consumer, const kf_batch *batch)
{
    group_reader *reader = (group_reader *)consumer;
    for (size_t i = 0; i < batch->schema->count; i++)
        if (batch->schema->fields[i].type.kind != KF_UNUSED)
            KF_TRY(kf_column_writer_append(&reader->writers[reader->first_levels[i]],
                                           batch->columns[i], batch->rows));
    return KF_OK;
}

kf_status kf_column_group_release(kf_column_group *group, const kf_levels *levels,
                                  kf_column_writer *writers)
{
    group_reader reader = {{.env = group->store.comm->env, .push = put_columns},
                           levels->field_starts + group->first_field,
                           writers};
    return kf_batch_store_replay(&group->store, true, &reader.consumer);
}
