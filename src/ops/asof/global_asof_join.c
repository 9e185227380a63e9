#include "ops/asof/global_asof_join.h"

#include "exec/operator.h"
#include "ops/asof/asof_merge.h"
#include "ops/sort/sort.h"
#include "shuffle/repartition.h"

typedef struct global_asof_join {
    kf_stream stream;
    kf_stream *left;
    const kf_asof_spec *spec;
    kf_asof_table table;
    kf_asof_merge merge;
    kf_consumer splitter_receiver;
    kf_partitioner partitioner;

    /* The least value of each rank that has one, in rank order. */
    uint64_t *splitters;
    uint32_t *splitter_ranks;
    size_t splitter_count;
    bool has_successor; /* this rank has received a value from a higher one */
    uint64_t successor_key;
    kf_table successor; /* the last record, on any rank, that has that value */
} global_asof_join;

/* Pushes the last of this rank's records with its least value, as the partition of this rank. */
static kf_status push_first_match(global_asof_join *self, kf_consumer *consumer)
{
    kf_store_reader *reader = &self->merge.reader;
    kf_row_store *right = &self->merge.right;
    kf_store_reader_open(reader, right, nullptr);
    uint64_t match = UINT64_MAX, least_key = 0, *keys;
    bool is_complete = false;
    kf_batch rows;
    for (uint64_t first = 0; first < right->row_count && !is_complete; first += rows.rows) {
        kf_arena_reset(&self->merge.scratch);
        KF_TRY(kf_read_page_rows(reader, first, right->row_count, &rows));
        KF_TRY(kf_compute_asof_keys(self->spec, 1, &rows, &self->merge.scratch, &keys));
        for (size_t i = 0; i < rows.rows && !is_complete; i++) {
            is_complete = match != UINT64_MAX && keys[i] != least_key;
            if (!is_complete && !kf_is_null(rows.columns[self->spec->fields[1].field], i)) {
                match = first + i;
                least_key = keys[i];
            }
        }
    }
    if (match == UINT64_MAX)
        return KF_OK;
    KF_TRY(kf_read_rows(reader, match, 1, &rows));
    rows.partition = (size_t)right->batches.comm->rank;
    return kf_push_batch(consumer, &rows);
}

static kf_status receive_splitter(kf_consumer *consumer, const kf_batch *batch)
{
    global_asof_join *self = KF_CONTAINER_OF(consumer, global_asof_join, splitter_receiver);
    uint64_t *key;
    kf_arena_reset(&self->merge.scratch);
    KF_TRY(kf_compute_asof_keys(self->spec, 1, batch, &self->merge.scratch, &key));
    self->splitters[self->splitter_count] = *key;
    self->splitter_ranks[self->splitter_count++] = (uint32_t)batch->partition;
    if (batch->partition <= (size_t)self->stream.execution->comm->rank ||
        (self->has_successor && *key != self->successor_key))
        return KF_OK;
    self->has_successor = true;
    self->successor_key = *key;
    kf_table_clear(&self->successor);
    return kf_table_append(&self->successor, batch);
}

static kf_status exchange_splitters(kf_stage_spec *stage)
{
    global_asof_join *self = stage->state;
    const kf_schema *schema = self->merge.right.batches.schema;
    kf_batch_store *store = kf_batch_store_new(self->stream.execution, schema);
    if (!store)
        return KF_ENOMEM;
    KF_TRY(kf_table_init(&self->successor, self->stream.execution->env, schema));
    KF_TRY(push_first_match(self, &store->consumer));
    KF_TRY(kf_batch_store_gather_ordered(store, true, &self->splitter_receiver));
    return kf_push_batch(&self->merge.right.consumer, &self->successor.batch);
}

static kf_status assign_ranks(kf_partitioner *partitioner, const kf_batch *batch,
                              uint32_t *partitions)
{
    global_asof_join *self = KF_CONTAINER_OF(partitioner, global_asof_join, partitioner);
    uint64_t *keys;
    kf_arena_reset(&self->merge.scratch);
    KF_TRY(kf_compute_asof_keys(self->spec, 0, batch, &self->merge.scratch, &keys));
    for (size_t i = 0; i < batch->rows; i++) {
        size_t index = 0;
        for (size_t count = self->splitter_count; count > 1; count -= count / 2)
            index += self->splitters[index + count / 2] <= keys[i] ? count / 2 : 0;
        partitions[i] = self->splitter_ranks[index];
    }
    return KF_OK;
}

static kf_status produce_join(kf_stream *stream, kf_consumer *consumer)
{
    global_asof_join *self = (global_asof_join *)stream;
    KF_TRY(kf_asof_table_init(&self->table, stream->execution->env, self->spec,
                              self->merge.right.batches.schema, consumer));
    KF_TRY(kf_produce_stream(self->left, &self->merge.prober));
    kf_asof_merge_clear(&self->merge);
    kf_asof_table_free(&self->table);
    return KF_OK;
}

static void free_join(void *state)
{
    global_asof_join *self = state;
    kf_asof_table_free(&self->table);
    kf_table_free(&self->successor);
}

kf_status kf_global_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                                     kf_stream **output)
{
    kf_execution *execution = left->execution;
    size_t rank_count = (size_t)execution->comm->size;
    global_asof_join *self = kf_arena_array(&execution->arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self = (global_asof_join){
        .stream = {.execution = execution, .schema = spec->schema, .produce = produce_join},
        .spec = spec,
        .splitter_receiver = {.env = execution->env, .push = receive_splitter},
        .partitioner = {assign_ranks},
        .splitters = kf_arena_array(&execution->arena, rank_count, sizeof(uint64_t)),
        .splitter_ranks = kf_arena_zeroed(&execution->arena, rank_count, sizeof(uint32_t))};
    if (!self->splitters || !self->splitter_ranks)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(&execution->arena, free_join, self));
    KF_TRY(kf_asof_merge_init(&self->merge, right, &self->table));
    KF_TRY(kf_sort_stream(right, kf_get_asof_order(spec, 1), &right));
    KF_TRY(kf_submit_stage(&(kf_stage_spec){right, &self->merge.right.consumer, "store",
                                            .complete = exchange_splitters, .state = self}));
    KF_TRY(kf_repartition_stream(left, rank_count, &self->partitioner, &left));
    KF_TRY(kf_sort_partitions_stream(left, kf_get_asof_order(spec, 0), &self->left));
    self->stream.name = kf_extend_stage_name(self->left, "as-of join");
    self->stream.properties = self->left->properties;
    kf_derive_narrow_properties(&self->stream, self->left,
                                (kf_narrow_traits){.is_one_to_one = spec->keeps_unmatched});
    *output = &self->stream;
    return self->stream.name ? KF_OK : KF_ENOMEM;
}
