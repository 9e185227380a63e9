/* The top-k prefilter, which lets take-ordered avoid a full sort.
 *
 * Each rank collects candidates, and whenever they have doubled, sorts them and retains each key's
 * first N. The last of those is the key's threshold: a later record that does not precede it cannot
 * be in the result, since ties favour the earlier record. Most records are rejected by one
 * comparison of 64-bit key prefixes.
 *
 * If the candidates exceed their memory quota they are flushed, and collection restarts; if few
 * records were being dropped by then, the filter is bypassed. */
#include "ops/sort/top_k_filter.h"

#include "comm/communicator.h"
#include "exec/row_estimate.h"
#include "hash_table/group_hash_table.h"
#include "ops/sort/memory_sort.h"

constexpr int MIN_ROWS_TO_SORT = 1024;
constexpr int MAX_STRIPES = KF_BATCH_ROWS / 4;

typedef struct key_threshold {
    uint64_t word;
    uint32_t row; /* among the candidates, or KF_NO_ROW while the key has fewer than N */
} key_threshold;

typedef struct top_k_filter {
    kf_operator op;
    size_t key_count;
    uint64_t count;
    kf_sort_order order;
    bool is_word_complete_key; /* equal words imply equal keys, unless one may encode a null */

    kf_schema *schema;         /* of the candidates: the input's fields, then the group index */
    kf_sort_order group_order; /* the group index, then `order` */
    kf_table candidates;       /* those after the first `sorted_rows` are in the input's order */
    kf_table temp;
    size_t sorted_rows;
    kf_group_hash_table keys;
    kf_buffer thresholds;
    kf_sorter sorter;
    uint64_t input_rows; /* since collecting started */
    size_t partition;
    bool preserves_partitions;
    bool is_bypassed;
} top_k_filter;

/* Normalized key prefixes for the first sort key: a lower word is an earlier record. Equal words
 * are inconclusive. */
static void compute_key_prefixes(const top_k_filter *filter, const kf_batch *records, size_t first,
                                 size_t count, uint64_t *restrict words)
{
    kf_sort_key sort_key = filter->order.keys[0];
    kf_type type = filter->schema->fields[sort_key.field].type;
    kf_column column =
        kf_column_slice(records->columns[sort_key.field], kf_type_width(type), first);
    if (!kf_is_scalar(type) || type.kind == KF_NULL) {
        memset(words, 0, count * sizeof *words);
    } else if (kf_is_text(type.kind)) {
        const kf_string *strings = records->columns[sort_key.field].values;
        for (size_t i = 0; i < count; i++) {
            memcpy(&words[i], kf_string_data(&strings[first + i]), sizeof *words);
            words[i] = __builtin_bswap64(words[i]);
        }
    } else {
        kf_normalize_numbers(type.kind, column.values, count, words);
    }
    for (size_t i = 0; column.nulls && i < count; i++)
        words[i] &= (uint64_t)column.nulls[i] - 1;
    for (size_t i = 0; sort_key.descending && i < count; i++)
        words[i] = ~words[i];
}

static kf_status assign_groups(top_k_filter *filter, const kf_batch *batch, uint32_t *groups)
{
    kf_env *env = filter->op.consumer.env;
    size_t group_count = 1;
    if (filter->key_count) {
        KF_TRY(kf_group_table_add(&filter->keys, batch, nullptr, groups));
        group_count = kf_get_group_count(&filter->keys);
    } else {
        memset(groups, 0, batch->rows * sizeof *groups);
    }
    size_t extra_bytes = group_count * sizeof(key_threshold) - filter->thresholds.size;
    KF_TRY(kf_buffer_reserve(env, &filter->thresholds, extra_bytes));
    memset(filter->thresholds.data + filter->thresholds.size, 0xff, extra_bytes);
    filter->thresholds.size += extra_bytes;
    return KF_OK;
}

/* In reverse-ordered input every record precedes the threshold. So stripe a batch's words N ways:
 * the greatest of the stripes' minima has N words at or below it, and any word above it can be
 * dropped. */
static size_t drop_dominated(const uint64_t *words, uint32_t *rows, size_t count,
                             size_t stripe_count)
{
    uint64_t minimum[MAX_STRIPES];
    uint64_t bound = 0;
    memset(minimum, 0xff, stripe_count * sizeof *minimum);
    for (size_t first = 0; first < count; first += stripe_count)
        for (size_t stripe = 0; stripe < KF_MIN(stripe_count, count - first); stripe++)
            minimum[stripe] = KF_MIN(minimum[stripe], words[rows[first + stripe]]);
    for (size_t stripe = 0; stripe < stripe_count; stripe++)
        bound = KF_MAX(bound, minimum[stripe]);
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        rows[selected] = rows[i];
        selected += words[rows[i]] <= bound;
    }
    return selected;
}

static bool precedes_threshold(const top_k_filter *filter, const kf_batch *batch, size_t row,
                               key_threshold threshold)
{
    if (threshold.row == KF_NO_ROW)
        return true;
    if (filter->is_word_complete_key && threshold.word != 0 && threshold.word != UINT64_MAX)
        return false;
    return kf_compare_rows(filter->order, batch, row, &filter->candidates.batch, threshold.row) < 0;
}

static uint64_t find_minimum(const uint64_t *words, size_t count)
{
    uint64_t minimum = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        minimum = KF_MIN(minimum, words[i]);
    return minimum;
}

static size_t select_candidates(const top_k_filter *filter, const kf_batch *batch,
                                const uint64_t *words, const uint32_t *groups,
                                uint32_t *restrict rows)
{
    const key_threshold *thresholds = (const key_threshold *)filter->thresholds.data;
    size_t total = batch->rows;
    size_t count = 0;
    bool may_have_any = filter->key_count || find_minimum(words, total) <= thresholds[0].word;
    for (size_t row = 0; may_have_any && row < total; row++) {
        rows[count] = (uint32_t)row;
        count += words[row] <= thresholds[groups[row]].word;
    }
    if (filter->key_count == 0 && filter->count <= MAX_STRIPES && count > 2 * filter->count)
        count = drop_dominated(words, rows, count, filter->count);
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[selected] = rows[i];
        key_threshold threshold = thresholds[groups[row]];
        selected +=
            words[row] < threshold.word || precedes_threshold(filter, batch, row, threshold);
    }
    return selected;
}

/* Retains each key's first N candidates, and tightens the thresholds. */
static kf_status prune_candidates(top_k_filter *filter)
{
    const kf_batch *records = &filter->candidates.batch;
    const uint32_t *sorted;
    uint32_t *selected = kf_arena_array(&filter->op.scratch, records->rows, sizeof *selected);
    if (!selected)
        return KF_ENOMEM;
    KF_TRY(kf_sort_rows(&filter->sorter, records, filter->group_order, &sorted));
    const uint32_t *groups = records->columns[filter->schema->count - 1].values;
    key_threshold *thresholds = (key_threshold *)filter->thresholds.data;
    size_t count = 0;
    for (size_t i = 0, ordinal = 0; i < records->rows; i++) {
        uint32_t group = groups[sorted[i]];
        ordinal = i > 0 && group == groups[sorted[i - 1]] ? ordinal + 1 : 1;
        if (ordinal == filter->count) {
            thresholds[group].row = (uint32_t)count;
            compute_key_prefixes(filter, records, sorted[i], 1, &thresholds[group].word);
        }
        selected[count] = sorted[i];
        count += ordinal <= filter->count;
    }
    KF_TRY(kf_table_append_rows(&filter->temp, records, selected, count));
    kf_table pruned = filter->temp;
    filter->temp = filter->candidates;
    filter->candidates = pruned;
    filter->sorted_rows = count;
    kf_table_clear(&filter->temp);
    return KF_OK;
}

static kf_status flush_candidates(top_k_filter *filter)
{
    kf_batch records = filter->candidates.batch;
    records.schema = filter->op.stream.schema;
    records.partition = filter->partition;
    KF_TRY(kf_push_in_batches(filter->op.next, &records));
    filter->is_bypassed = records.rows > filter->input_rows / 2;
    filter->input_rows = filter->sorted_rows = filter->thresholds.size = 0;
    kf_table_clear(&filter->candidates);
    return filter->key_count ? kf_group_table_clear(&filter->keys, 0) : KF_OK;
}

/* Including the workspace for sorting. */
static size_t get_memory_usage(const top_k_filter *filter)
{
    return 2 * kf_table_get_size(&filter->candidates) +
           filter->candidates.batch.rows * 4 * sizeof(uint64_t) + filter->thresholds.size +
           (filter->key_count ? kf_group_table_get_size(&filter->keys) : 0);
}

static kf_status enforce_memory_limit(top_k_filter *filter)
{
    size_t max_bytes = kf_get_quota(filter->op.consumer.env, KF_QUOTA_TOP_CANDIDATES);
    size_t rows = filter->candidates.batch.rows;
    bool has_doubled =
        rows / 2 >= KF_MAX(filter->sorted_rows, filter->count) && rows >= MIN_ROWS_TO_SORT;
    bool is_full = get_memory_usage(filter) > max_bytes;
    if (rows > filter->count && (has_doubled || is_full))
        KF_TRY(prune_candidates(filter));
    return is_full && get_memory_usage(filter) > max_bytes / 4 * 3 ? flush_candidates(filter)
                                                                   : KF_OK;
}

static kf_status finish_collecting(top_k_filter *filter)
{
    if (filter->candidates.batch.rows > KF_MAX(filter->sorted_rows, filter->count))
        KF_TRY(prune_candidates(filter));
    return flush_candidates(filter);
}

static kf_status filter_batch(kf_operator *op, const kf_batch *batch)
{
    top_k_filter *filter = (top_k_filter *)op;
    if (filter->preserves_partitions && batch->partition != filter->partition && filter->input_rows)
        KF_TRY(finish_collecting(filter));
    if (filter->is_bypassed)
        return kf_push_batch(op->next, batch);
    uint64_t *words = kf_arena_array(&op->scratch, batch->rows, sizeof *words);
    uint32_t *groups = kf_arena_array(&op->scratch, batch->rows, sizeof *groups);
    uint32_t *rows = kf_arena_array(&op->scratch, batch->rows, sizeof *rows);
    if (!words || !groups || !rows)
        return KF_ENOMEM;
    filter->input_rows += batch->rows;
    filter->partition = batch->partition;
    KF_TRY(assign_groups(filter, batch, groups));
    compute_key_prefixes(filter, batch, 0, batch->rows, words);
    size_t count = select_candidates(filter, batch, words, groups, rows);
    if (count == 0)
        return KF_OK;

    kf_batch with_groups;
    KF_TRY(kf_batch_new(&op->scratch, filter->schema, batch->rows, 0, &with_groups));
    memcpy(with_groups.columns, batch->columns, batch->schema->count * sizeof(kf_column));
    with_groups.columns[batch->schema->count].values = groups;
    KF_TRY(kf_table_append_rows(&filter->candidates, &with_groups, rows, count));
    return enforce_memory_limit(filter);
}

static void free_top_k_filter(void *object)
{
    top_k_filter *filter = object;
    kf_table_free(&filter->candidates);
    kf_table_free(&filter->temp);
    kf_group_table_free(&filter->keys);
    kf_buffer_free(filter->op.consumer.env, &filter->thresholds);
    kf_sorter_free(&filter->sorter);
}

static kf_status end_top_k_filter(kf_operator *op)
{
    top_k_filter *filter = (top_k_filter *)op;
    KF_TRY(finish_collecting(filter));
    free_top_k_filter(filter);
    return KF_OK;
}

static kf_status init_top_k_filter(top_k_filter *filter, kf_arena *arena, const kf_schema *input)
{
    filter->sorter.env = arena->env;
    filter->schema = kf_schema_new(arena, input->count + 1, input->key_count);
    kf_sort_key *sort_keys = kf_arena_array(arena, filter->order.count + 1, sizeof *sort_keys);
    if (!filter->schema || !sort_keys)
        return KF_ENOMEM;
    memcpy(filter->schema->fields, input->fields, input->count * sizeof(kf_field));
    filter->schema->fields[input->count] = (kf_field){"key number", kf_make_scalar_type(KF_UINT32)};
    sort_keys[0] = (kf_sort_key){input->count, false};
    memcpy(sort_keys + 1, filter->order.keys, filter->order.count * sizeof *sort_keys);
    filter->group_order =
        filter->key_count ? (kf_sort_order){sort_keys, filter->order.count + 1} : filter->order;
    kf_type first = input->fields[filter->order.keys[0].field].type;
    filter->is_word_complete_key =
        filter->order.count == 1 && kf_is_scalar(first) && !kf_is_text(first.kind);

    KF_TRY(kf_arena_defer(arena, free_top_k_filter, filter));
    KF_TRY(kf_table_init(&filter->candidates, arena->env, filter->schema));
    KF_TRY(kf_table_init(&filter->temp, arena->env, filter->schema));
    return filter->key_count
               ? kf_group_table_init(&filter->keys, arena->env, input, filter->key_count)
               : KF_OK;
}

kf_stream *kf_top_k_filter_stream(kf_stream *input, size_t key_count, uint64_t count,
                                  kf_sort_order order)
{
    top_k_filter *filter =
        kf_operator_new(sizeof *filter, input, input->schema, "shortlist", filter_batch);
    if (!filter)
        return nullptr;
    filter->op.end = end_top_k_filter;
    filter->key_count = key_count;
    filter->count = count;
    filter->order = order;
    kf_stream_properties *properties = &filter->op.stream.properties;
    uint64_t max_rows = kf_multiply_saturating(count, (uint64_t)input->execution->comm->size);
    filter->preserves_partitions =
        key_count && input->properties.partitioning == KF_PARTITIONING_HASH;
    kf_derive_narrow_properties(
        &filter->op.stream, input,
        (kf_narrow_traits){.unchanged_field_count = input->schema->count,
                           .changes_order = true,
                           .changes_partitions = !filter->preserves_partitions});
    if (key_count == 0)
        kf_set_row_estimate(properties, KF_MIN(properties->rows, max_rows));
    return init_top_k_filter(filter, &input->execution->arena, input->schema) == KF_OK
               ? &filter->op.stream
               : nullptr;
}
