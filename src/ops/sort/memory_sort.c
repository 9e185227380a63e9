/* MSD sort on normalized keys: records are sorted by their first key word, and then each run of
 * ties by the next word. */
#include "ops/sort/memory_sort.h"

#include "ops/sort/normalized_key.h"
#include "ops/sort/radix_sort.h"

#include <stdlib.h>

typedef struct tied_range {
    uint32_t first, count;
    kf_key_cursor cursor;
    bool has_key_words;
} tied_range;

typedef struct sort_state {
    kf_sorter *sorter;
    const kf_batch *records;
    kf_sort_order order;
    kf_radix_workspace workspace;
    uint64_t *words;
    uint32_t *rows;
} sort_state;

static int compare_records(const void *a, const void *b, void *state)
{
    const sort_state *sort = state;
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    int order = kf_compare_rows(sort->order, sort->records, x, sort->records, y);
    return order ? order : (x > y) - (x < y);
}

/* Whether a later key word could break a tie at `cursor`. */
static bool can_break_ties(const sort_state *sort, kf_key_cursor cursor)
{
    kf_sort_key sort_key = sort->order.keys[cursor.key_index];
    return cursor.key_index + 1 < sort->order.count ||
           sort->records->columns[sort_key.field].nulls ||
           kf_is_text(sort->records->schema->fields[sort_key.field].type.kind);
}

static bool is_number(const sort_state *sort, kf_key_cursor cursor)
{
    const kf_schema *schema = sort->records->schema;
    return cursor.key_index < sort->order.count &&
           kf_can_normalize_key(schema, sort->order, cursor) &&
           !kf_is_text(schema->fields[sort->order.keys[cursor.key_index].field].type.kind);
}

/* Queues the runs of equal words in a range that has been sorted by them. */
static kf_status queue_ties(sort_state *sort, tied_range sorted)
{
    kf_buffer *pending = &sort->sorter->pending;
    const uint64_t *words = sort->words + sorted.first;
    size_t old_size = pending->size;
    size_t tied_rows = 0;
    for (uint32_t first = 0, end = 1; first < sorted.count; first = end++) {
        while (end < sorted.count && words[end] == words[first])
            end++;
        if (end - first == 1)
            continue;
        tied_range next = {
            sorted.first + first, end - first,
            kf_advance_key_cursor(sort->records->schema, sort->order, sorted.cursor, words[first]),
            false};
        if (next.cursor.key_index < sort->order.count)
            KF_TRY(kf_buffer_append(sort->sorter->env, pending, &next, sizeof next));
        tied_rows += next.cursor.key_index > sorted.cursor.key_index ? next.count : 0;
    }
    /* Runs are often tiny, and one pass that computes the words of all costs far less than one pass
     * for each. */
    kf_key_cursor next_key = {sorted.cursor.key_index + 1, 0};
    if (tied_rows <= sorted.count / 2 || !is_number(sort, next_key))
        return KF_OK;
    kf_compute_key_words(sort->records, sort->order, next_key, sort->rows + sorted.first,
                         sorted.count, sort->words + sorted.first);
    for (size_t at = old_size; at < pending->size; at += sizeof(tied_range)) {
        tied_range *tied = (tied_range *)(pending->data + at);
        tied->has_key_words = tied->cursor.key_index == next_key.key_index;
    }
    return KF_OK;
}

static kf_status sort_range(sort_state *sort, tied_range tied, bool is_identity)
{
    uint32_t *rows = sort->rows + tied.first;
    uint64_t *words = sort->words + tied.first;
    if (!tied.has_key_words) {
        if (!kf_can_normalize_key(sort->records->schema, sort->order, tied.cursor)) {
            qsort_r(rows, tied.count, sizeof *rows, compare_records, sort);
            return KF_OK;
        }
        const uint32_t *selected_rows = is_identity ? nullptr : rows;
        tied.cursor = kf_skip_common_prefix(sort->records, sort->order, tied.cursor, selected_rows,
                                            tied.count);
        kf_compute_key_words(sort->records, sort->order, tied.cursor, selected_rows, tied.count,
                             words);
    }
    kf_radix_sort(sort->workspace, words, rows, tied.count, is_identity);
    return can_break_ties(sort, tied.cursor) ? queue_ties(sort, tied) : KF_OK;
}

kf_status kf_sort_rows(kf_sorter *sorter, const kf_batch *records, kf_sort_order order,
                       const uint32_t **rows)
{
    size_t count = records->rows;
    if (count >= UINT32_MAX)
        return kf_fail(sorter->env, KF_ENOMEM,
                       "cannot sort %zu records in one bucket; the limit is 2^32 - 2", count);
    uint64_t *memory = kf_buffer_reuse(sorter->env, &sorter->memory, count * KF_SORTER_ROW_BYTES);
    if (!memory)
        return KF_ENOMEM;
    uint32_t *row_indices = (uint32_t *)(memory + 2 * count);
    sort_state sort = {sorter, records,    order, {memory + count, row_indices + count},
                       memory, row_indices};
    for (uint32_t row = 0; row < count; row++)
        sort.rows[row] = row;
    *rows = sort.rows;
    sorter->pending.size = 0;
    if (count > 1 && order.count > 0)
        KF_TRY(sort_range(&sort, (tied_range){.count = (uint32_t)count}, true));
    while (sorter->pending.size > 0) {
        sorter->pending.size -= sizeof(tied_range);
        KF_TRY(
            sort_range(&sort, *(tied_range *)(sorter->pending.data + sorter->pending.size), false));
    }
    return KF_OK;
}

void kf_sorter_free(kf_sorter *sorter)
{
    kf_buffer_free(sorter->env, &sorter->memory);
    kf_buffer_free(sorter->env, &sorter->pending);
}
