#include "ops/sort/splitters.h"

#include "base/cpu.h"
#include "data/selection_vector.h"

constexpr int CELL_COUNT = 1 << 15;

static bool has_key_words(const kf_splitters *splitters, size_t level, kf_key_cursor key_cursor)
{
    return level < KF_MAX_SPLITTER_WORDS && key_cursor.key_index < splitters->order.count &&
           kf_can_normalize_key(splitters->records.schema, splitters->order, key_cursor);
}

/* Computes the words of splitters [first, end), which are equal up to this level. */
static void index_words(kf_splitters *splitters, uint32_t first, uint32_t end, size_t level,
                        kf_key_cursor key_cursor)
{
    if (!has_key_words(splitters, level, key_cursor))
        return;
    uint64_t *words = splitters->words[level];
    for (uint32_t i = first; i < end; i++)
        kf_compute_key_words(&splitters->records, splitters->order, key_cursor, &i, 1, &words[i]);
    for (uint32_t tie_end = first; first < end; first = tie_end) {
        while (tie_end < end && words[tie_end] == words[first])
            tie_end++;
        splitters->tie_ends[level][first] = tie_end;
        splitters->tie_cursors[first] = first;
        kf_key_cursor next = kf_advance_key_cursor(splitters->records.schema, splitters->order,
                                                   key_cursor, words[first]);
        splitters->next_key_cursors[level][first] = next;
        index_words(splitters, first, tie_end, level + 1, next);
    }
}

KF_ALWAYS_INLINE size_t get_cell(const kf_splitters *splitters, uint64_t word)
{
    size_t cell = KF_MIN((word - splitters->min_word) >> splitters->shift, CELL_COUNT - 2) + 1;
    return cell & -(size_t)(word >= splitters->min_word);
}

static kf_status build_index(kf_splitters *splitters, kf_arena *arena)
{
    uint32_t count = (uint32_t)splitters->records.rows;
    if (count == 0 || !has_key_words(splitters, 0, splitters->start))
        return KF_OK;
    for (size_t level = 0; level < KF_MAX_SPLITTER_WORDS; level++) {
        splitters->words[level] = kf_arena_zeroed(arena, count + 1, sizeof(uint64_t));
        splitters->tie_ends[level] = kf_arena_zeroed(arena, count + 1, sizeof(uint32_t));
        splitters->next_key_cursors[level] =
            kf_arena_zeroed(arena, count + 1, sizeof(kf_key_cursor));
    }
    splitters->tie_cursors = kf_arena_array(arena, count, sizeof *splitters->tie_cursors);
    splitters->cells = kf_arena_array(arena, CELL_COUNT + 1, sizeof *splitters->cells);
    KF_TRY(arena->env->error.status);
    splitters->start = kf_skip_common_prefix(&splitters->records, splitters->order,
                                             splitters->start, nullptr, count);
    index_words(splitters, 0, count, 0, splitters->start);
    uint64_t *words = splitters->words[0];
    words[count] = UINT64_MAX;
    /* A null's word is far from all others, and must not widen the cells. */
    uint32_t low = 0;
    uint32_t high = count - 1;
    while (low < high && words[low] == 0)
        low++;
    while (low < high && words[high] == UINT64_MAX)
        high--;
    splitters->min_word = words[low];
    while ((words[high] - words[low]) >> splitters->shift >= CELL_COUNT - 2)
        splitters->shift++;
    for (uint32_t cell = 0, next = 0; cell <= CELL_COUNT; cell++) {
        while (next < count && get_cell(splitters, words[next]) < cell)
            next++;
        splitters->cells[cell] = next;
    }
    return KF_OK;
}

kf_status kf_splitters_choose(kf_splitters *splitters, kf_sort_sampler *sampler, size_t buckets,
                              bool is_local)
{
    *splitters = (kf_splitters){.order = sampler->order,
                                .position = kf_get_rank_tiebreak_base(sampler->comm)};
    KF_TRY(kf_sort_sampler_compute_quantiles(sampler, buckets, is_local, &splitters->records));
    return build_index(splitters, &sampler->arena);
}

static const uint64_t *get_positions(const kf_splitters *splitters)
{
    return splitters->records.columns[splitters->records.schema->count - 1].values;
}

/* Finds a record's bucket by binary search, within [first, end]. */
static uint32_t search_by_comparison(const kf_splitters *splitters, const kf_batch *batch,
                                     uint32_t row, uint32_t first, uint32_t end)
{
    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        int order = kf_compare_rows(splitters->order, &splitters->records, middle, batch, row);
        if (order < 0 ||
            (order == 0 && get_positions(splitters)[middle] <= splitters->position + row))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The same for a record whose key equals that of splitters [first, end). Positions increase
 * monotonically. */
static inline uint32_t break_tie_by_position(const kf_splitters *splitters, uint32_t row,
                                             uint32_t first, uint32_t end)
{
    uint32_t *cursor = &splitters->tie_cursors[first];
    while (*cursor < end && get_positions(splitters)[*cursor] <= splitters->position + row)
        ++*cursor;
    return *cursor;
}

/* The records of a batch whose buckets are unresolved. The bucket of each is in [buckets[row],
 * buckets[row] + spans[row]], and those splitters equal it in all words so far. */
typedef struct splitter_search {
    const kf_splitters *splitters;
    const kf_batch *batch;
    uint32_t *buckets;
    uint32_t spans[KF_BATCH_ROWS], deeper[KF_BATCH_ROWS];
    uint64_t words[KF_BATCH_ROWS];
} splitter_search;

/* Moves each record to the first splitter of its span whose word is not below the record's. The
 * binary searches run in lockstep, so that none stalls on a comparison. */
static void bisect_splitters(splitter_search *search, const uint64_t *bounds, const uint32_t *rows,
                             size_t count)
{
    uint32_t firsts[KF_BATCH_ROWS], spans[KF_BATCH_ROWS], active_rows[KF_BATCH_ROWS];
    uint64_t words[KF_BATCH_ROWS];
    size_t active_count = 0;
    uint32_t max_span = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = active_rows[active_count] = rows[i];
        bool is_active = bounds[search->buckets[row]] < search->words[i];
        firsts[active_count] = search->buckets[row];
        spans[active_count] = search->spans[row];
        words[active_count] = search->words[i];
        max_span = KF_MAX(max_span, search->spans[row] & -(uint32_t)is_active);
        active_count += is_active;
    }
    for (; max_span > 1; max_span -= max_span / 2)
        for (size_t i = 0; i < active_count; i++) {
            uint32_t half = spans[i] / 2;
            firsts[i] += half & -(uint32_t)(bounds[firsts[i] + half] < words[i]);
            spans[i] -= half;
        }
    for (size_t i = 0; i < active_count; i++) {
        uint32_t first = firsts[i] + (bounds[firsts[i]] < words[i]);
        search->spans[active_rows[i]] -= first - search->buckets[active_rows[i]];
        search->buckets[active_rows[i]] = first;
    }
}

/* Resolves the buckets of `rows`, one word at a time. Overwrites `rows`. */
static void resolve_buckets(splitter_search *search, uint32_t *rows, size_t count, size_t level,
                            kf_key_cursor key_cursor)
{
    const kf_splitters *splitters = search->splitters;
    if (!has_key_words(splitters, level, key_cursor)) {
        bool is_key_exhausted = key_cursor.key_index == splitters->order.count;
        for (size_t i = 0; i < count; i++) {
            uint32_t row = rows[i], first = search->buckets[row], end = first + search->spans[row];
            search->buckets[row] =
                is_key_exhausted ? break_tie_by_position(splitters, row, first, end)
                                 : search_by_comparison(splitters, search->batch, row, first, end);
        }
        return;
    }
    const uint64_t *bounds = splitters->words[level];
    kf_compute_key_words(search->batch, splitters->order, key_cursor, rows, count, search->words);
    bisect_splitters(search, bounds, rows, count);

    /* Ties continue with the next sort key, or with the next word of this one. */
    size_t next_key_count = 0, deeper = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i], first = search->buckets[row];
        bool is_tied = (search->spans[row] > 0) & (bounds[first] == search->words[i]);
        bool is_deeper =
            splitters->next_key_cursors[level][first].key_index == key_cursor.key_index;
        search->spans[row] = splitters->tie_ends[level][first] - first;
        rows[next_key_count] = search->deeper[deeper] = row;
        next_key_count += is_tied & !is_deeper;
        deeper += is_tied & is_deeper;
    }
    memcpy(rows + next_key_count, search->deeper, deeper * sizeof *rows);
    if (next_key_count)
        resolve_buckets(search, rows, next_key_count, level + 1,
                        (kf_key_cursor){key_cursor.key_index + 1, 0});
    if (deeper)
        resolve_buckets(search, rows + next_key_count, deeper, level + 1,
                        splitters->next_key_cursors[level][search->buckets[rows[next_key_count]]]);
}

/* First words start after the splitters' common prefix, so a record without that prefix sorts
 * before or after all of them. */
static void classify_outliers(const kf_splitters *splitters, const kf_batch *batch,
                              uint32_t *buckets)
{
    kf_sort_key sort_key = splitters->order.keys[0];
    const kf_string *strings = batch->columns[sort_key.field].values;
    const char *prefix = kf_string_data(splitters->records.columns[sort_key.field].values);
    size_t prefix_size = splitters->start.offset;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t size = kf_string_size(&strings[row]);
        int order = memcmp(kf_string_data(&strings[row]), prefix, KF_MIN(size, prefix_size));
        if (order != 0 || size < prefix_size)
            buckets[row] =
                (order > 0) != sort_key.descending ? (uint32_t)splitters->records.rows : 0;
    }
}

/* The result is final unless a record's cell has more splitters, or its word equals a splitter's.
 * Those records are flagged. */
KF_ALWAYS_INLINE void look_up_buckets(const kf_splitters *splitters, const uint64_t *words,
                                      size_t rows, uint32_t *restrict buckets,
                                      uint8_t *restrict flags)
{
    const uint32_t *cells = splitters->cells;
    const uint64_t *bounds = splitters->words[0];
    for (size_t row = 0; row < rows; row++)
        buckets[row] = (uint32_t)get_cell(splitters, words[row]);
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        uint32_t bucket = cells[buckets[row]];
        bucket += bounds[bucket] < words[row];
        buckets[row] = bucket;
        flags[row] = bounds[bucket] <= words[row];
    }
}
KF_DEFINE_AVX2_CLONE(void, look_up_buckets,
                     (const kf_splitters *splitters, const uint64_t *words, size_t rows,
                      uint32_t *buckets, uint8_t *flags),
                     splitters, words, rows, buckets, flags)

static void classify_by_words(const kf_splitters *splitters, const kf_batch *batch,
                              uint32_t *restrict buckets)
{
    uint64_t words[KF_BATCH_ROWS];
    uint8_t flags[KF_BATCH_ROWS];
    uint32_t unresolved[KF_BATCH_ROWS];
    kf_compute_key_words(batch, splitters->order, splitters->start, nullptr, batch->rows, words);
    KF_DISPATCH(look_up_buckets, splitters, words, batch->rows, buckets, flags);
    splitter_search search;
    search.splitters = splitters;
    search.batch = batch;
    search.buckets = buckets;
    size_t unresolved_count = 0;
    for (size_t i = 0, count = kf_select_rows(flags, batch->rows, unresolved); i < count; i++) {
        uint32_t row = unresolved[i], first = buckets[row];
        if (splitters->next_key_cursors[0][first].key_index == splitters->order.count &&
            splitters->words[0][first] == words[row]) {
            buckets[row] =
                break_tie_by_position(splitters, row, first, splitters->tie_ends[0][first]);
        } else {
            search.spans[row] = splitters->cells[get_cell(splitters, words[row]) + 1] - first;
            unresolved[unresolved_count++] = row;
        }
    }
    resolve_buckets(&search, unresolved, unresolved_count, 0, splitters->start);
    if (splitters->start.offset > 0)
        classify_outliers(splitters, batch, buckets);
}

void kf_splitters_classify(kf_splitters *splitters, const kf_batch *batch, uint32_t *buckets)
{
    if (splitters->cells)
        classify_by_words(splitters, batch, buckets);
    else
        for (uint32_t row = 0; row < batch->rows; row++)
            buckets[row] =
                search_by_comparison(splitters, batch, row, 0, (uint32_t)splitters->records.rows);
    splitters->position += batch->rows;
}
