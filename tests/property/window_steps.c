/* Windows and as-of joins, each as a call and in the model. */
#include "property/model.h"

#include <stdlib.h>

typedef enum frame_kind {
    ALL,
    RUNNING,
    ROWS,
    RANGE
} frame_kind;

typedef struct window_case {
    const char *key, *order;
    frame_kind frame;
    int64_t size, lag, lead;
} window_case;

static int64_t add_to_digest(int64_t digest, maybe_integer value)
{
    return (digest * 31 + (value.is_null ? 7 : value.value)) % 1000003;
}

/* For each row, the count and sum of v before it, and the nearest rows that have a v. */
typedef struct prefix_totals {
    int64_t count, sum, previous, next;
} prefix_totals;

static prefix_totals *compute_prefix_totals(const dataset *sorted)
{
    prefix_totals *totals = calloc(sorted->count + 1, sizeof *totals);
    ck_assert_ptr_nonnull(totals);
    for (size_t i = 0; i < sorted->count; i++) {
        maybe_integer v = sorted->rows[i].fields.v;
        totals[i + 1] =
            v.is_null ? totals[i]
                      : (prefix_totals){totals[i].count + 1, totals[i].sum + v.value, (int64_t)i};
    }
    for (size_t i = sorted->count; i-- > 0;)
        totals[i].next = sorted->rows[i].fields.v.is_null ? totals[i + 1].next : (int64_t)i;
    return totals;
}

static bool is_within_range(maybe_integer a, maybe_integer b, int64_t width)
{
    return a.is_null || b.is_null ? a.is_null == b.is_null : llabs(a.value - b.value) <= width;
}

static int64_t find_run_end(const dataset *sorted, int64_t start, const char *fields)
{
    size_t end = (size_t)start;
    while (end < sorted->count &&
           compare_records(&sorted->rows[start].fields, &sorted->rows[end].fields, fields) == 0)
        end++;
    return (int64_t)end;
}

static void append_window_results(dataset *output, const dataset *sorted, window_case window)
{
    const char *peer_fields = format_text("%s%s", window.key, window.order);
    prefix_totals *totals = compute_prefix_totals(sorted);
    const row *rows = sorted->rows;
    const maybe_integer null = {.is_null = true};
    int64_t key_start = 0, key_end = 0, peer_start = 0, peer_end = 0, dense_rank = 0, start = 0;
    for (int64_t i = 0; i < (int64_t)sorted->count; i++) {
        if (i == key_end) {
            key_end = find_run_end(sorted, i, window.key);
            key_start = start = i;
            dense_rank = 0;
        }
        if (i == peer_end) {
            peer_end = find_run_end(sorted, i, peer_fields);
            peer_start = i;
            dense_rank++;
        }
        if (window.frame == ROWS)
            start = KF_MAX(key_start, i + 1 - window.size);
        while (window.frame == RANGE &&
               !is_within_range(rows[start].fields.v, rows[i].fields.v, window.size))
            start++;
        int64_t end = window.frame == ALL ? key_end : window.frame == RANGE ? peer_end : i + 1;
        int64_t count = totals[end].count - totals[start].count;
        maybe_integer results[] = {
            {.value = i - key_start + 1},
            {.value = *window.order ? peer_start - key_start + 1 : 0},
            {.value = *window.order ? dense_rank : 0},
            {.value = end - start},
            count ? (maybe_integer){.value = totals[end].sum - totals[start].sum} : null,
            count ? rows[totals[start].next].fields.v : null,
            count ? rows[totals[end].previous].fields.v : null,
            i + window.lead < key_end ? rows[i + window.lead].fields.v : null};
        record fields = rows[i].fields;
        fields.v = (maybe_integer){};
        for (size_t j = 0; j < KF_COUNT_OF(results); j++)
            fields.v.value = add_to_digest(fields.v.value, results[j]);
        fields.w = i - window.lag >= key_start ? rows[i - window.lag].fields.w : nullptr;
        append_row(output, fields, *window.key ? 0 : (size_t)i);
    }
    free(totals);
}

dataset window_step(dataset input, dataset)
{
    static const char *const orders[] = {"", "v", "V", "a", "Fw", "T"};
    static const int64_t sizes[] = {1, 2, 3, 17, 700, 5000, 1000000};
    input = ensure_total_order(input);
    window_case window = {.key = random_below(2) ? input.key : ""};
    window.frame = (frame_kind)random_below(RANGE + 1);
    window.order = window.frame == RANGE ? orders[1 + random_below(2)] : RANDOM_CHOICE(orders);
    window.size = RANDOM_CHOICE(sizes) - (window.frame == RANGE);
    window.lag = RANDOM_CHOICE(sizes);
    window.lead = RANDOM_CHOICE(sizes) - 1;
    const char *frames[] = {"all", "running", format_text("rows:%lld", (long long)window.size),
                            format_text("range:%lld", (long long)window.size)};
    const char *functions = format_text(
        "r0 = row_number(), %s, r3 = count(), r4 = sum(v), r5 = first(v), r6 = last(v), "
        "r7 = lead(v, %lld), previous = lag(w, %lld)",
        *window.order ? "r1 = rank(), r2 = dense_rank()" : "r1 = min(0), r2 = max(0)",
        (long long)window.lead, (long long)window.lag);
    log_step(format_text("window by \"%s\" in order \"%s\", %s: %s", window.key, window.order,
                         frames[window.frame], functions));
    kf_window_options options = {*window.order ? format_field_list(window.order) : nullptr,
                                 frames[window.frame], !*window.key};
    const char *digest = "0";
    for (int i = 0; i < 8; i++)
        digest = format_text("((%s * 31 + coalesce(r%d, 7)) %% 1000003)", digest, i);
    kf_rdd *rdd = kf_map(kf_window(input.rdd, functions, &options),
                         format_text("v = %s, w = previous", digest));
    dataset output = new_dataset(normalize_fields(rdd, input.key), input.key);
    dataset sorted = sort_dataset(input, format_text("%s%s", window.key, window.order));
    append_window_results(&output, &sorted, window);
    return output;
}

/* `right` is sorted by `order`, which is the key and then v. */
static const record *find_asof_match(const dataset *right, const record *left, const char *key,
                                     const char *order, kf_asof_direction direction)
{
    size_t count, first = find_equal(right, left, order, &count);
    if (left->v.is_null)
        return nullptr;
    if (count > 0)
        return &right->rows[first + count - 1].fields;
    const record *below = first > 0 ? &right->rows[first - 1].fields : nullptr;
    const record *above = first < right->count ? &right->rows[first].fields : nullptr;
    if (direction == KF_ASOF_FORWARD ||
        (below && (below->v.is_null || compare_records(below, left, key) != 0)))
        below = nullptr;
    if (direction == KF_ASOF_BACKWARD || !above || compare_records(above, left, key) != 0 ||
        (below && left->v.value - below->v.value <= above->v.value - left->v.value))
        return below;
    first = find_equal(right, above, order, &count);
    return &right->rows[first + count - 1].fields;
}

dataset asof_join_step(dataset input, dataset other)
{
    static const int64_t tolerances[] = {-1, -1, 0, 1, 5};
    bool is_global = random_below(2);
    const char *key = is_global ? "" : input.key, *order = format_text("%sv", key);
    int64_t tolerance = RANDOM_CHOICE(tolerances);
    kf_join_options options = {
        .how = random_below(2) ? KF_LEFT : KF_INNER, .asof = "v", .is_global = is_global};
    options.direction = (kf_asof_direction)random_below(KF_ASOF_NEAREST + 1);
    options.on = is_global ? nullptr : format_field_list(key);
    options.tolerance = tolerance < 0 ? nullptr : format_text("%lld", (long long)tolerance);
    if (random_below(2)) { /* a hot key may be on either side */
        dataset swapped = rekey_dataset(other, input.key);
        other = input;
        input = swapped;
    }
    other = ensure_total_order(other);
    log_step(
        format_text("as-of join of %zu records by \"%s\": how %d, direction %d, tolerance %lld",
                    input.count, key, options.how, options.direction, (long long)tolerance));
    kf_rdd *rdd = kf_map(kf_join_with_options(input.rdd, other.rdd, &options),
                         "v = (coalesce(v, 7) * 31 + coalesce(v_right, 7)) % 1000003, w = w_right");
    dataset output = new_dataset(normalize_fields(rdd, input.key), input.key);
    dataset right = sort_dataset(other, order);
    for (size_t i = 0; i < input.count; i++) {
        record fields = input.rows[i].fields;
        const record *match = find_asof_match(&right, &fields, key, order, options.direction);
        if (match && tolerance >= 0 && !is_within_range(fields.v, match->v, tolerance))
            match = nullptr;
        if (!match && options.how == KF_INNER)
            continue;
        match = match ? match : &all_null;
        fields.v = (maybe_integer){.value = add_to_digest(add_to_digest(0, fields.v), match->v)};
        fields.w = match->w;
        append_row(&output, fields, 0);
    }
    return output;
}
