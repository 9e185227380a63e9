/* count_distinct of a list.
 *
 * A short list compares its values' hashes pairwise. A longer one is inserted into a hash table.
 * Once that is full, the values that are not in it are hash-partitioned into batch stores, which
 * can spill, and each store is then counted recursively. */
#include "data/compare.h"
#include "data/hash.h"
#include "data/spilled_list.h"
#include "hash_table/group_hash_table.h"
#include "ops/aggregate/functions/registry.h"
#include "shuffle/hash_partition.h"
#include "storage/batch_store.h"

constexpr int MAX_SHORT_LIST = 24;
constexpr int FAN_OUT = 16;

typedef struct distinct_counter {
    kf_communicator *comm;
    kf_schema schema; /* of one field: the values */
    kf_group_hash_table table;
    kf_arena scratch;
    int64_t count; /* excluding nulls */
    uint64_t hashes[KF_BATCH_ROWS];
    uint32_t groups[KF_BATCH_ROWS], rows[KF_BATCH_ROWS];
} distinct_counter;

/* One pass over a list, or over an overflow store of the previous pass. */
typedef struct count_pass {
    kf_consumer consumer;
    distinct_counter *counter;
    size_t depth;
    kf_batch_store *overflow; /* FAN_OUT of them, once the table is full */
} count_pass;

static int64_t count_short_list(distinct_counter *counter, const kf_list *list)
{
    kf_column items = list->items;
    kf_hash_keys(&(kf_batch){&counter->schema, &items, list->count, 0}, 1, counter->hashes);
    int64_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        bool is_new = !kf_is_null(items, i);
        for (size_t j = 0; j < i && is_new; j++)
            is_new = counter->hashes[i] != counter->hashes[j] ||
                     kf_compare_values(counter->schema.fields->type, items, i, items, j) != 0;
        count += is_new;
    }
    return count;
}

static kf_status start_overflow(count_pass *pass)
{
    distinct_counter *counter = pass->counter;
    pass->overflow = kf_alloc_zeroed(pass->consumer.env, FAN_OUT, sizeof *pass->overflow);
    if (!pass->overflow)
        return KF_ENOMEM;
    for (size_t part = 0; part < FAN_OUT; part++)
        kf_batch_store_init(&pass->overflow[part], counter->comm, &counter->schema);
    return KF_OK;
}

static kf_status partition_missing_values(count_pass *pass, const kf_batch *batch)
{
    distinct_counter *counter = pass->counter;
    kf_hash_keys(batch, 1, counter->hashes);
    if (kf_group_table_find(&counter->table, batch, counter->hashes, counter->groups) ==
        batch->rows)
        return KF_OK;
    uint32_t *parts = counter->groups;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t part = kf_hash_to_range(kf_mix_hash(counter->hashes[row] + pass->depth), FAN_OUT);
        parts[row] = counter->groups[row] == KF_NO_ROW ? (uint32_t)part : FAN_OUT;
    }
    for (size_t part = 0; part < FAN_OUT; part++) {
        size_t count = 0;
        for (size_t row = 0; row < batch->rows; row++) {
            counter->rows[count] = (uint32_t)row;
            count += parts[row] == part;
        }
        kf_batch missing;
        kf_arena_reset(&counter->scratch);
        KF_TRY(kf_batch_gather(&counter->scratch, batch, counter->rows, count, &missing));
        KF_TRY(kf_push_batch(&pass->overflow[part].consumer, &missing));
    }
    return KF_OK;
}

static kf_status count_batch(kf_consumer *consumer, const kf_batch *batch)
{
    count_pass *pass = KF_CONTAINER_OF(consumer, count_pass, consumer);
    distinct_counter *counter = pass->counter;
    if (!pass->overflow && kf_get_group_count(&counter->table) > 0 &&
        kf_group_table_get_size(&counter->table) > kf_get_max_bucket_bytes(consumer->env))
        KF_TRY(start_overflow(pass));
    if (pass->overflow)
        return partition_missing_values(pass, batch);
    return kf_group_table_add(&counter->table, batch, nullptr, counter->groups);
}

static kf_status visit_items(void *state, kf_column items, size_t count)
{
    count_pass *pass = state;
    return kf_push_in_batches(&pass->consumer,
                              &(kf_batch){&pass->counter->schema, &items, count, 0});
}

/* Counts the list, or if that is nullptr the store. Each level divides the values by FAN_OUT. */
// NOLINTNEXTLINE(misc-no-recursion)
static kf_status count_level(distinct_counter *counter, const kf_list *list, kf_batch_store *store,
                             size_t depth)
{
    count_pass pass = {{.env = counter->scratch.env, .push = count_batch}, counter, depth, nullptr};
    /* Estimate the number of distinct values from the previous list. */
    size_t expected = KF_MIN(kf_get_group_count(&counter->table),
                             kf_get_max_bucket_bytes(pass.consumer.env) / 128);
    expected = KF_MIN(KF_MAX(expected, 256), list ? list->count : store->rows);
    KF_TRY(kf_group_table_clear(&counter->table, expected));
    kf_status status = list ? kf_list_visit(list, visit_items, &pass)
                            : kf_batch_store_replay(store, true, &pass.consumer);
    size_t keys = kf_get_group_count(&counter->table);
    const uint8_t *nulls = counter->table.keys.batch.columns->nulls;
    counter->count += (int64_t)keys - (nulls && memchr(nulls, 1, keys));

    for (size_t part = 0; part < FAN_OUT && pass.overflow; part++) {
        if (status == KF_OK)
            status = count_level(counter, nullptr, &pass.overflow[part], depth + 1);
        kf_batch_store_free(&pass.overflow[part]);
    }
    kf_free(pass.consumer.env, pass.overflow);
    return status;
}

static kf_status count_distinct_values(const kf_builtin_aggregate *builtin, kf_communicator *comm,
                                       const kf_list *lists, size_t rows, kf_arena *scratch,
                                       kf_column *result)
{
    KF_TRY(kf_column_new(scratch, builtin->result.type, rows, false, result));
    kf_field field = {builtin->result.name, builtin->operands[0].type};
    distinct_counter *counter = kf_alloc(scratch->env, sizeof *counter);
    if (!counter)
        return KF_ENOMEM;
    counter->comm = comm;
    counter->schema = (kf_schema){&field, 1, 1};
    counter->scratch = (kf_arena){.env = scratch->env};
    kf_status status = kf_group_table_init(&counter->table, scratch->env, &counter->schema, 1);

    for (size_t row = 0; row < rows && status == KF_OK; row++) {
        const kf_list *list = &lists[row];
        counter->count = 0;
        if (list->count > MAX_SHORT_LIST || kf_list_is_spilled(list))
            status = count_level(counter, list, nullptr, 0);
        else if (list->count > 0)
            counter->count = count_short_list(counter, list);
        ((int64_t *)result->values)[row] = counter->count;
    }
    kf_group_table_free(&counter->table);
    kf_arena_free(&counter->scratch);
    kf_free(scratch->env, counter);
    return status;
}

kf_status kf_prepare_count_distinct(kf_builtin_aggregate *builtin, kf_env *env)
{
    builtin->evaluate_holistic = count_distinct_values;
    builtin->result.type = kf_make_scalar_type(KF_INT64);
    if (builtin->operands[0].type.depth > 0)
        return kf_fail_argument_type(builtin, env, 0, "a number, a string or an array");
    return KF_OK;
}
