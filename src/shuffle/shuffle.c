#include "shuffle/shuffle.h"

#include "shuffle/bucket_sizes.h"
#include "shuffle/coarse_buckets.h"
#include "shuffle/deserializer.h"
#include "shuffle/reader.h"

/* With more buckets, the slower scatter outweighs the faster processing of each bucket. */
constexpr int MAX_BUCKETS = 4096;
constexpr int MIN_PAGE_BYTES = 1024;
/* The staging area should fit in the cache, but grows with the rank count to keep pages large. */
constexpr size_t CACHED_STAGING_BYTES = 6 << 20;
constexpr size_t STAGING_BYTES_PER_RANK = 8 << 10;
/* The times that a split bucket's records are handled: read, added to a sub-bucket, and read. */
constexpr int SPLIT_PASS_COUNT = 3;
/* With coarse buckets there are more buckets than there is memory for splitters, so this many key
 * ranges are spread evenly over them. */
constexpr int COARSE_RANGE_COUNT = 16384;

size_t kf_get_max_bucket_bytes(const kf_env *env)
{
    return KF_MIN(kf_get_quota(env, KF_QUOTA_BUCKET_TABLE), 16 * env->bucket_bytes);
}

static size_t get_staging_bytes(const kf_env *env, size_t ranks)
{
    size_t bytes = KF_MAX(CACHED_STAGING_BYTES, ranks * STAGING_BYTES_PER_RANK);
    return KF_MIN(kf_get_quota(env, KF_QUOTA_STAGING), bytes);
}

static size_t get_max_bucket_count(const kf_env *env)
{
    return kf_clamp(get_staging_bytes(env, 1) / MIN_PAGE_BYTES, 16, MAX_BUCKETS);
}

static size_t choose_bucket_count(const kf_env *env, uint64_t bytes, size_t min_buckets)
{
    return KF_MAX(KF_MIN(bytes / env->bucket_bytes, get_max_bucket_count(env)), min_buckets);
}

/* If the limit on the bucket count has left the mean bucket far larger than the cache, the senders
 * have only partitioned coarsely, and receivers split every table that exceeds the cache. */
static size_t choose_max_table_bytes(const kf_shuffle *shuffle)
{
    const kf_env *env = shuffle->comm->env;
    uint64_t mean_bytes = (shuffle->totals.bytes[0] + shuffle->totals.bytes[1]) / shuffle->buckets;
    bool needs_second_pass = !shuffle->config.is_local &&
                             shuffle->buckets > get_max_bucket_count(env) / 2 &&
                             mean_bytes > 4 * env->bucket_bytes;
    size_t max_bytes = kf_get_max_bucket_bytes(env);
    return needs_second_pass ? KF_MIN(2 * env->bucket_bytes, max_bytes) : max_bytes;
}

size_t kf_choose_buckets_per_partition(const kf_communicator *comm, size_t partitions,
                                       uint64_t bytes)
{
    /* Enough buckets that one with a hot key is detectably larger than the others. */
    size_t ranks = (size_t)comm->size;
    size_t min_buckets = ranks == 1 ? 1 : ranks * kf_clamp(MAX_BUCKETS / ranks, 4, 32);
    return KF_MAX(choose_bucket_count(comm->env, bytes, min_buckets) / partitions, 1);
}

size_t kf_get_first_bucket(const kf_shuffle *shuffle, int rank)
{
    if (shuffle->config.is_local)
        return rank > shuffle->comm->rank ? shuffle->buckets : 0;
    return kf_get_first_partition(shuffle->comm, rank, shuffle->config.partitions) *
           shuffle->config.buckets_per_partition;
}

size_t kf_count_owned_buckets(const kf_shuffle *shuffle)
{
    int rank = shuffle->comm->rank;
    return kf_get_first_bucket(shuffle, rank + 1) - kf_get_first_bucket(shuffle, rank);
}

size_t kf_get_bucket_partition(const kf_shuffle *shuffle, size_t bucket)
{
    return shuffle->config.partition + bucket / shuffle->config.buckets_per_partition;
}

kf_status kf_shuffle_init(kf_shuffle *shuffle, kf_communicator *comm, kf_shuffle_config config)
{
    *shuffle = (kf_shuffle){.comm = comm,
                            .config = config,
                            .buckets = config.partitions * config.buckets_per_partition};
    if (kf_needs_coarse_buckets(comm->env, config))
        return kf_coarse_buckets_init(shuffle);
    size_t staging_bytes = get_staging_bytes(comm->env, kf_get_shuffle_rank_count(shuffle));
    for (size_t input_index = 0; input_index < config.input_count; input_index++)
        KF_TRY(kf_shuffle_writer_init(&shuffle->writers[input_index], comm->env, shuffle->buckets,
                                      staging_bytes));
    return KF_OK;
}

void kf_shuffle_free(kf_shuffle *shuffle)
{
    if (shuffle->coarse_buckets)
        kf_coarse_buckets_free(shuffle);
    kf_shuffle_reader_free(shuffle);
    for (size_t input_index = 0; input_index < shuffle->config.input_count; input_index++) {
        kf_shuffle_writer_free(&shuffle->writers[input_index]);
        shuffle->rows[input_index] = shuffle->bytes[input_index] = nullptr;
    }
    if (shuffle->source_sizes)
        kf_free(shuffle->comm->env, shuffle->source_sizes);
    shuffle->source_sizes = nullptr;
}

static void free_with_execution(void *shuffle)
{
    kf_shuffle_free(shuffle);
}

kf_shuffle *kf_shuffle_new(kf_execution *execution, kf_shuffle_config config)
{
    kf_shuffle *shuffle = kf_arena_zeroed(&execution->arena, 1, sizeof *shuffle);
    bool is_created = shuffle &&
                      kf_arena_defer(&execution->arena, free_with_execution, shuffle) == KF_OK &&
                      kf_shuffle_init(shuffle, execution->comm, config) == KF_OK;
    return is_created ? shuffle : nullptr;
}

kf_shuffle *kf_local_shuffle_new(kf_communicator *comm, kf_shuffle_config config, size_t partition,
                                 uint64_t bytes)
{
    config.partitions = 1;
    config.buckets_per_partition = choose_bucket_count(comm->env, bytes, 8);
    config.is_local = true;
    config.partition = partition;
    kf_shuffle *shuffle = kf_alloc(comm->env, sizeof *shuffle);
    if (!shuffle || kf_shuffle_init(shuffle, comm, config) == KF_OK)
        return shuffle;
    kf_local_shuffle_delete(shuffle);
    return nullptr;
}

void kf_local_shuffle_delete(kf_shuffle *shuffle)
{
    if (!shuffle)
        return;
    kf_shuffle_free(shuffle);
    kf_free(shuffle->comm->env, shuffle);
}

/* Counts one pass over `rows` records of the bucket being visited, and starts the rounds due. */
static kf_status advance_progress(kf_shuffle *shuffle, size_t rows)
{
    shuffle->progress += (double)rows * shuffle->progress_per_row;
    return kf_shuffle_reader_pace(shuffle->reader, shuffle->progress);
}

kf_status kf_shuffle_add(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                         const uint32_t *buckets)
{
    if (shuffle->coarse_buckets)
        return kf_coarse_buckets_add(shuffle, schema_index, batch, buckets);
    if (shuffle->parent)
        KF_TRY(advance_progress(shuffle->parent, batch->rows));
    kf_batch input = *batch;
    input.schema = shuffle->config.schemas[schema_index];
    return kf_shuffle_writer_add(&shuffle->writers[schema_index % shuffle->config.input_count],
                                 schema_index, &input, buckets);
}

size_t kf_shuffle_get_range_count(const kf_shuffle *shuffle)
{
    return shuffle->coarse_buckets ? COARSE_RANGE_COUNT : shuffle->buckets;
}

kf_status kf_shuffle_add_by_range(kf_shuffle *shuffle, const kf_batch *batch, uint32_t *ranges)
{
    for (size_t i = 0; shuffle->coarse_buckets && i < batch->rows; i++)
        ranges[i] = (uint32_t)(ranges[i] * shuffle->buckets / COARSE_RANGE_COUNT);
    return kf_shuffle_add(shuffle, 0, batch, ranges);
}

kf_status kf_shuffle_count(kf_shuffle *shuffle)
{
    if (shuffle->coarse_buckets)
        return kf_coarse_buckets_count(shuffle);
    for (size_t input_index = 0; input_index < shuffle->config.input_count; input_index++)
        KF_TRY(kf_shuffle_writer_seal(&shuffle->writers[input_index]));
    return kf_exchange_bucket_sizes(shuffle);
}

uint64_t kf_shuffle_get_local_rows(const kf_shuffle *shuffle, size_t input_index)
{
    if (shuffle->coarse_buckets)
        return kf_coarse_buckets_get_local_rows(shuffle, input_index);
    uint64_t rows = 0;
    for (size_t bucket = 0, end = kf_count_owned_buckets(shuffle); bucket < end; bucket++)
        rows += shuffle->rows[input_index][bucket];
    return rows;
}

kf_shuffle_totals kf_shuffle_get_totals(const kf_shuffle *shuffle)
{
    return shuffle->totals;
}

void kf_shuffle_set_first_input(kf_shuffle *shuffle, size_t input_index)
{
    shuffle->first_input = input_index;
}

static size_t get_segment_index(const kf_shuffle *shuffle, size_t bucket, size_t input_index)
{
    size_t local_bucket = bucket - kf_get_first_bucket(shuffle, shuffle->comm->rank);
    return local_bucket * shuffle->config.input_count + (input_index ^ shuffle->first_input);
}

static kf_status report_read_progress(kf_shuffle *shuffle, size_t rows)
{
    if (shuffle->parent)
        KF_TRY(advance_progress(shuffle->parent, rows));
    if (shuffle->config.is_local)
        return kf_poll_error(shuffle->comm);
    KF_TRY(advance_progress(shuffle, rows));
    shuffle->comm->env->metrics.counters.handled_rows += rows;
    return kf_report_progress(shuffle->comm, rows, shuffle->progress);
}

kf_status kf_bucket_read(const kf_bucket *bucket, size_t input_index, kf_consumer *consumer)
{
    kf_shuffle *shuffle = bucket->shuffle;
    kf_deserializer *deserializer = shuffle->deserializer;
    size_t segment = get_segment_index(shuffle, bucket->index, input_index);
    uint64_t rows = 0;
    uint64_t reported_rows = 0;
    for (bool has_ended = false; !has_ended;) {
        kf_serialized_batch *serialized =
            kf_shuffle_reader_next(shuffle->reader, segment, &has_ended);
        if (!serialized) {
            KF_TRY(kf_deserializer_flush(deserializer, consumer));
            KF_TRY(report_read_progress(shuffle, rows - reported_rows));
            reported_rows = rows;
            KF_TRY(has_ended ? KF_OK : kf_shuffle_reader_fetch(shuffle->reader));
            continue;
        }
        rows += serialized->rows;
        KF_TRY(kf_deserializer_push(deserializer, serialized, consumer));
        if (rows - reported_rows >= KF_BATCH_ROWS) {
            KF_TRY(report_read_progress(shuffle, rows - reported_rows));
            reported_rows = rows;
        }
    }
    if (rows != bucket->rows[input_index])
        return kf_fail(consumer->env, KF_EDATA, "a shuffle received %llu records of %llu sent",
                       (unsigned long long)rows, (unsigned long long)bucket->rows[input_index]);
    return KF_OK;
}

kf_status kf_bucket_split(kf_bucket *bucket, uint64_t bytes)
{
    kf_shuffle *parent = bucket->shuffle;
    bucket->sub_buckets =
        kf_local_shuffle_new(parent->comm, parent->config, bucket->partition, bytes);
    if (!bucket->sub_buckets)
        return KF_ENOMEM;
    bucket->sub_buckets->first_input = parent->first_input;
    bucket->sub_buckets->parent = parent->config.is_local ? nullptr : parent;
    bucket->sub_buckets->split_depth = parent->split_depth + 1;
    return KF_OK;
}

/* Visits a bucket, and then its sub-buckets if the visitor has split it. */
static kf_status visit_bucket(kf_bucket *bucket, const kf_consumer *output,
                              kf_bucket_visitor *visitor, void *state)
{
    KF_TRY(visitor(state, bucket));
    if (!bucket->sub_buckets)
        return KF_OK;
    KF_TRY(kf_shuffle_count(bucket->sub_buckets));
    return kf_shuffle_visit(bucket->sub_buckets, output, visitor, state);
}

/* Sets the progress for the start of `bucket`, after `done_rows` of this rank's `local_rows`. */
static kf_status begin_bucket(const kf_bucket *bucket, uint64_t done_rows, uint64_t local_rows)
{
    kf_shuffle *shuffle = bucket->shuffle;
    bool expects_split = !shuffle->config.is_streamed &&
                         bucket->bytes[0] + bucket->bytes[1] > bucket->max_table_bytes;
    shuffle->progress = (double)done_rows / (double)local_rows;
    shuffle->progress_per_row = 1 / (double)local_rows / (expects_split ? SPLIT_PASS_COUNT : 1);
    shuffle->deserializer->partition = bucket->partition;
    return advance_progress(shuffle, 0);
}

static kf_status visit_buckets(kf_shuffle *shuffle, const kf_consumer *output,
                               kf_bucket_visitor *visitor, void *state)
{
    KF_TRY(kf_deserializer_init(shuffle->deserializer, shuffle->comm->env, shuffle->config.schemas,
                                true));
    KF_TRY(kf_shuffle_reader_open(shuffle));
    size_t first = kf_get_first_bucket(shuffle, shuffle->comm->rank);
    size_t end = first + kf_count_owned_buckets(shuffle);
    size_t max_table_bytes = choose_max_table_bytes(shuffle);
    uint64_t local_rows = 0;
    for (size_t input_index = 0; input_index < shuffle->config.input_count; input_index++)
        local_rows += kf_shuffle_get_local_rows(shuffle, input_index);
    uint64_t done_rows = 0;
    for (size_t index = first; index < end && !output->is_finished; index++) {
        kf_bucket bucket = {.shuffle = shuffle,
                            .index = index,
                            .partition = kf_get_bucket_partition(shuffle, index),
                            .max_table_bytes = max_table_bytes};
        for (size_t input_index = 0; input_index < shuffle->config.input_count; input_index++) {
            bucket.rows[input_index] = shuffle->rows[input_index][index - first];
            bucket.bytes[input_index] = shuffle->bytes[input_index][index - first];
        }
        if (!bucket.rows[0] && !bucket.rows[1])
            continue;
        KF_TRY(begin_bucket(&bucket, done_rows, local_rows));
        done_rows += bucket.rows[0] + bucket.rows[1];
        kf_status status = visit_bucket(&bucket, output, visitor, state);
        kf_local_shuffle_delete(bucket.sub_buckets);
        KF_TRY(status);
    }
    return kf_shuffle_reader_finish(shuffle->reader);
}

kf_status kf_shuffle_visit(kf_shuffle *shuffle, const kf_consumer *output,
                           kf_bucket_visitor *visitor, void *state)
{
    if (shuffle->coarse_buckets)
        return kf_coarse_buckets_visit(shuffle, output, visitor, state);
    kf_deserializer deserializer;
    shuffle->deserializer = &deserializer;
    kf_status status = visit_buckets(shuffle, output, visitor, state);
    kf_deserializer_free(&deserializer);
    shuffle->deserializer = nullptr;
    kf_shuffle_free(shuffle);
    return status;
}
