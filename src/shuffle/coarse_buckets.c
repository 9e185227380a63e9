#include "shuffle/coarse_buckets.h"

constexpr int INDEX_BYTES_PER_BUCKET = 128; /* counters, a block list and a page header */
constexpr int BUCKETS_PER_RANGE = 1024;

typedef struct kf_coarse_buckets {
    kf_shuffle outer; /* one partition for each rank, and one bucket for each range */
    kf_arena arena;
    kf_column *columns[2]; /* for a batch of each of the outer schemas */
} coarse_buckets;

bool kf_needs_coarse_buckets(const kf_env *env, kf_shuffle_config config)
{
    return !config.is_local && config.buckets_per_partition == 1 &&
           config.partitions > kf_get_quota(env, KF_QUOTA_BUCKET_INDEX) / INDEX_BYTES_PER_BUCKET;
}

/* Each schema, with a column for the offset of the bucket in its range. */
static kf_status create_outer_schemas(kf_shuffle *shuffle, const kf_schema *outer_schemas[2])
{
    coarse_buckets *coarse = shuffle->coarse_buckets;
    for (size_t schema_index = 0; schema_index < 2; schema_index++) {
        const kf_schema *schema = shuffle->config.schemas[schema_index];
        if (!schema)
            continue;
        kf_schema *extended = kf_schema_new(&coarse->arena, schema->count + 1, schema->key_count);
        coarse->columns[schema_index] =
            kf_arena_array(&coarse->arena, schema->count + 1, sizeof(kf_column));
        if (!extended || !coarse->columns[schema_index])
            return KF_ENOMEM;
        memcpy(extended->fields, schema->fields, schema->count * sizeof(kf_field));
        extended->fields[schema->count] = (kf_field){"bucket", kf_make_scalar_type(KF_UINT32)};
        outer_schemas[schema_index] = extended;
    }
    return KF_OK;
}

kf_status kf_coarse_buckets_init(kf_shuffle *shuffle)
{
    kf_communicator *comm = shuffle->comm;
    coarse_buckets *coarse = shuffle->coarse_buckets =
        kf_alloc_zeroed(comm->env, 1, sizeof *coarse);
    if (!coarse)
        return KF_ENOMEM;
    coarse->arena.env = comm->env;
    size_t max_local_buckets = kf_get_first_bucket(shuffle, 1);
    kf_shuffle_config config = {.input_count = shuffle->config.input_count,
                                .partitions = (size_t)comm->size,
                                .buckets_per_partition = max_local_buckets / BUCKETS_PER_RANGE + 2};
    KF_TRY(create_outer_schemas(shuffle, config.schemas));
    return kf_shuffle_init(&coarse->outer, comm, config);
}

void kf_coarse_buckets_free(kf_shuffle *shuffle)
{
    coarse_buckets *coarse = shuffle->coarse_buckets;
    kf_shuffle_free(&coarse->outer);
    kf_arena_free(&coarse->arena);
    kf_free(shuffle->comm->env, coarse);
    shuffle->coarse_buckets = nullptr;
}

kf_status kf_coarse_buckets_add(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                                const uint32_t *buckets)
{
    coarse_buckets *coarse = shuffle->coarse_buckets;
    uint32_t ranges[KF_BATCH_ROWS];
    uint32_t offsets[KF_BATCH_ROWS];
    for (size_t row = 0; row < batch->rows; row++) {
        size_t rank = buckets[row] * (size_t)shuffle->comm->size / shuffle->buckets;
        size_t index = buckets[row] - kf_get_first_bucket(shuffle, (int)rank);
        ranges[row] = (uint32_t)(rank * coarse->outer.config.buckets_per_partition +
                                 index / BUCKETS_PER_RANGE);
        offsets[row] = (uint32_t)(index % BUCKETS_PER_RANGE);
    }
    size_t field_count = shuffle->config.schemas[schema_index]->count;
    kf_column *columns = coarse->columns[schema_index];
    memcpy(columns, batch->columns, field_count * sizeof *columns);
    columns[field_count] = (kf_column){offsets, nullptr};
    return kf_shuffle_add(&coarse->outer, schema_index,
                          &(kf_batch){.columns = columns, .rows = batch->rows}, ranges);
}

kf_status kf_coarse_buckets_count(kf_shuffle *shuffle)
{
    kf_shuffle *outer = &shuffle->coarse_buckets->outer;
    KF_TRY(kf_shuffle_count(outer));
    shuffle->totals = outer->totals;
    return KF_OK;
}

uint64_t kf_coarse_buckets_get_local_rows(const kf_shuffle *shuffle, size_t input_index)
{
    return kf_shuffle_get_local_rows(&shuffle->coarse_buckets->outer, input_index);
}

typedef struct range_reader {
    kf_consumer consumer;
    kf_shuffle *shuffle;
    kf_shuffle inner;
    const kf_consumer *output;
    kf_bucket_visitor *visitor;
    void *state;
} range_reader;

static kf_status add_to_inner_shuffle(kf_consumer *consumer, const kf_batch *batch)
{
    range_reader *reader = (range_reader *)consumer;
    size_t schema_index = batch->schema == reader->shuffle->coarse_buckets->outer.config.schemas[1];
    return kf_shuffle_add(&reader->inner, schema_index, batch,
                          batch->columns[batch->schema->count - 1].values);
}

static kf_status divide_range(range_reader *reader, const kf_bucket *range)
{
    kf_shuffle *outer = range->shuffle;
    kf_communicator *comm = outer->comm;
    kf_shuffle_config config = reader->shuffle->config;
    config.partitions = BUCKETS_PER_RANGE;
    config.is_local = true;
    config.partition = kf_get_first_bucket(reader->shuffle, comm->rank) +
                       (range->index - kf_get_first_bucket(outer, comm->rank)) * BUCKETS_PER_RANGE;
    KF_TRY(kf_shuffle_init(&reader->inner, comm, config));
    reader->inner.parent = outer;
    reader->inner.first_input = outer->first_input;
    for (size_t i = 0; i < config.input_count; i++)
        KF_TRY(kf_bucket_read(range, i ^ outer->first_input, &reader->consumer));
    KF_TRY(kf_shuffle_count(&reader->inner));
    return kf_shuffle_visit(&reader->inner, reader->output, reader->visitor, reader->state);
}

static kf_status visit_range(void *state, kf_bucket *range)
{
    range_reader *reader = state;
    kf_status status = divide_range(reader, range);
    kf_shuffle_free(&reader->inner);
    return status;
}

kf_status kf_coarse_buckets_visit(kf_shuffle *shuffle, const kf_consumer *output,
                                  kf_bucket_visitor *visitor, void *state)
{
    range_reader reader = {.consumer = {.env = shuffle->comm->env, .push = add_to_inner_shuffle},
                           .shuffle = shuffle,
                           .output = output,
                           .visitor = visitor,
                           .state = state};
    kf_shuffle *outer = &shuffle->coarse_buckets->outer;
    outer->first_input = shuffle->first_input;
    kf_status status = kf_shuffle_visit(outer, output, visit_range, &reader);
    kf_shuffle_free(shuffle);
    return status;
}
