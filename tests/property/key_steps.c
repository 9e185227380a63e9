/* The steps that work on each key's values, each as a call and in the model. */
#include "property/model.h"

#include <stdlib.h>

/* The rows of one key. */
typedef struct group {
    const row *rows;
    size_t count;
} group;

static group find_group(const dataset *by_key, const record *key)
{
    group found;
    found.rows = by_key->rows + find_equal(by_key, key, by_key->key, &found.count);
    return found;
}

/* Steps through the groups of a dataset sorted by key, from a group of zeros. */
static bool next_group(const dataset *by_key, group *current)
{
    size_t next = current->count ? (size_t)(current->rows - by_key->rows) + current->count : 0;
    if (next == by_key->count)
        return false;
    *current = find_group(by_key, &by_key->rows[next].fields);
    return true;
}

static dataset get_non_null_values(group values, char field)
{
    dataset present = new_dataset(nullptr, "");
    for (size_t i = 0; i < values.count; i++)
        if (!is_null(&values.rows[i].fields, field))
            append_row(&present, values.rows[i].fields, i);
    return present;
}

/* Aggregates that select the field of the record that is first in some order. */
static const struct {
    const char *call; /* with the field for %c */
    const char *order;
    bool is_last, needs_order;
} selectors[] = {
    {"min(%c)", "%c", false, false},     {"max(%c)", "%c", true, false},
    {"first(%c)", "", false, true},      {"last(%c)", "", true, true},
    {"min_by(%c, v)", "v", false, true}, {"max_by(%c, w)", "W", false, true},
};

static void apply_selector(size_t index, group values, char field, record *result)
{
    const char *order = format_text(selectors[index].order, field);
    char score = (char)(*order ? *order | 0x20 : field);
    const record *best = nullptr;
    for (size_t i = 0; i < values.count; i++) {
        const record *fields = &values.rows[i].fields;
        if (!is_null(fields, field) && !is_null(fields, score) &&
            (!best || (compare_records(fields, best, order) >= 0) == selectors[index].is_last))
            best = fields;
    }
    copy_field(result, best ? best : &all_null, field);
}

static const char *const integer_calls[] = {"count()", "count(w)", "sum(v % 1000)",
                                            "count_distinct(t)", "count_distinct(f)"};
static const char *const float_calls[] = {"sum(v % 1000 / 8)", "mean(v % 1000)", "median(v)"};

static int64_t sum_values(const dataset *present)
{
    int64_t total = 0;
    for (size_t i = 0; i < present->count; i++)
        total += present->rows[i].fields.v.value % 1000;
    return total;
}

static maybe_integer compute_integer_result(size_t index, group values)
{
    const char field[] = {" wvtf"[index], 0};
    if (index == 0)
        return (maybe_integer){.value = (int64_t)values.count};
    dataset present = get_non_null_values(values, *field);
    if (index == 1)
        return (maybe_integer){.value = (int64_t)present.count};
    if (index == 2)
        return (maybe_integer){sum_values(&present), present.count == 0};
    present.key = field;
    present = sort_dataset(present, field);
    int64_t distinct = 0;
    for (group each = {}; next_group(&present, &each);)
        distinct++;
    return (maybe_integer){.value = distinct};
}

static void set_float_result(size_t index, group values, record *result)
{
    dataset present = sort_dataset(get_non_null_values(values, 'v'), "v");
    size_t count = present.count;
    copy_field(result, &all_null, 'f');
    if (count == 0)
        return;
    int64_t middles =
        present.rows[(count - 1) / 2].fields.v.value + present.rows[count / 2].fields.v.value;
    double total = (double)sum_values(&present);
    result->f.is_null = false;
    result->f.value = index == 0   ? total / 8
                      : index == 1 ? total / (double)count
                                   : (double)middles / 2;
}

/* Each value field gets a selector, or for higher indices one of the calls for its type. */
static const char *choose_aggregates(const char *key, size_t *choices, bool *needs_order)
{
    const char *calls = "";
    for (size_t i = 0; FIELDS[i]; i++) {
        char field = FIELDS[i];
        if (strchr(key, field))
            continue;
        const char *call;
        if (field == 'v' || (field == 'f' && random_below(2))) {
            size_t index =
                random_below(field == 'v' ? KF_COUNT_OF(integer_calls) : KF_COUNT_OF(float_calls));
            call = field == 'v' ? integer_calls[index] : float_calls[index];
            choices[i] = KF_COUNT_OF(selectors) + index;
        } else {
            choices[i] = random_below(random_below(2) ? 2 : KF_COUNT_OF(selectors));
            call = format_text(selectors[choices[i]].call, field);
            *needs_order |= selectors[choices[i]].needs_order;
        }
        calls = format_text("%s%s%c = %s", calls, *calls ? ", " : "", field, call);
    }
    return calls;
}

static record aggregate_group(group values, const char *key, const size_t *choices)
{
    record result = values.count ? values.rows->fields : all_null;
    for (size_t i = 0; FIELDS[i]; i++) {
        if (strchr(key, FIELDS[i]))
            continue;
        if (choices[i] < KF_COUNT_OF(selectors))
            apply_selector(choices[i], values, FIELDS[i], &result);
        else if (FIELDS[i] == 'v')
            result.v = compute_integer_result(choices[i] - KF_COUNT_OF(selectors), values);
        else
            set_float_result(choices[i] - KF_COUNT_OF(selectors), values, &result);
    }
    return result;
}

dataset reduce_step(dataset input, dataset)
{
    const char *key = random_below(8) ? input.key : "";
    size_t choices[sizeof FIELDS] = {};
    bool needs_order = false;
    const char *calls = choose_aggregates(key, choices, &needs_order);
    if (needs_order)
        input = ensure_total_order(input);
    log_step(format_text("%s %s", *key ? "reduce-by-key" : "reduce", calls));
    if (!*key) {
        dataset output = new_dataset(kf_reduce(input.rdd, calls), "a");
        append_row(&output, aggregate_group((group){input.rows, input.count}, key, choices), 0);
        return output;
    }
    dataset output = new_dataset(kf_reduce_by_key(input.rdd, calls), key);
    dataset by_key = sort_dataset(input, key);
    for (group values = {}; next_group(&by_key, &values);)
        append_row(&output, aggregate_group(values, key, choices), 0);
    return output;
}

/* A hash of a sequence. Combining the hashes of its parts is associative, but not commutative. */
typedef struct digest {
    int64_t hash, scale;
} digest;

constexpr int PRIME = 1000003;

static const digest empty_digest = {0, 1};

static void join_digests(kf_call *, void *state, const void *next)
{
    digest *left = state;
    const digest *right = next;
    *left = (digest){(left->hash * right->scale + right->hash) % PRIME,
                     left->scale * right->scale % PRIME};
}

typedef struct value {
    maybe_integer v;
    const char *w;
} value;

#define VALUE "v:int64?, w:string?"

static void add_value(kf_call *call, void *state, const void *next)
{
    const value *added = next;
    int64_t hash = added->v.is_null ? 5 : added->v.value + 6;
    for (const char *letter = added->w ? added->w : "null"; *letter; letter++)
        hash = (hash * 257 + (unsigned char)*letter) % PRIME;
    join_digests(call, state, &(digest){hash, 31});
}

static int64_t compute_digest(group values)
{
    digest state = empty_digest;
    for (size_t i = 0; i < values.count; i++)
        add_value(nullptr, &state, &(value){values.rows[i].fields.v, values.rows[i].fields.w});
    return state.hash;
}

/* For a plan with only the key and v: the other fields become constants. */
static dataset with_constants(kf_rdd *rdd, const char *key)
{
    const char *map = format_text(
        "%s%s%sw = 'w'", strchr(key, 'a') ? "" : format_text("%s, ", format_assignment_to_a("1")),
        strchr(key, 'f') ? "" : "f = 0.5, ", strchr(key, 't') ? "" : "t = 't', ");
    return new_dataset(normalize_fields(kf_map(rdd, map), key), key);
}

static void append_digest(dataset *output, const record *key, int64_t hash)
{
    record fields = {
        .a.value = scenario_type->scale, .f.value = 0.5, .t = "t", .v.value = hash, .w = "w"};
    for (const char *field = output->key; *field; field++)
        copy_field(&fields, key, *field);
    append_row(output, fields, 0);
}

static dataset digests_by_key(dataset input, kf_rdd *rdd)
{
    dataset output = with_constants(rdd, input.key), by_key = sort_dataset(input, input.key);
    for (group values = {}; next_group(&by_key, &values);)
        append_digest(&output, &values.rows->fields, compute_digest(values));
    return output;
}

dataset user_reduce_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    log_step("aggregate-by-key");
    return digests_by_key(input,
                          kf_aggregate_by_key(input.rdd, VALUE, "v:int64, scale:int64",
                                              &empty_digest, add_value, join_digests, nullptr));
}

typedef struct lists {
    KF_LIST(maybe_integer) v;
    KF_LIST(const char *) w;
} lists;

#define LISTS "v:list<int64?>, w:list<string?>"

static int64_t compute_list_digest(const lists *values)
{
    digest state = empty_digest;
    for (size_t i = 0; i < values->v.count; i++)
        add_value(nullptr, &state, &(value){values->v.items[i], values->w.items[i]});
    return state.hash;
}

static void digest_group(kf_call *, const void *values, void *result)
{
    *(int64_t *)result = compute_list_digest(values);
}

static void digest_cogroup(kf_call *, const void *values, void *result)
{
    const lists *sides = values;
    *(int64_t *)result = compute_list_digest(&sides[0]) + 2 * compute_list_digest(&sides[1]);
}

/* Larger lists may be rejected, unless they are streamed. */
static bool lists_fit(const dataset *by_key)
{
    for (group values = {}; next_group(by_key, &values);) {
        size_t bytes = 0;
        for (size_t i = 0; i < values.count; i++) {
            const record *fields = &values.rows[i].fields;
            bytes += sizeof *fields + (fields->t ? strlen(fields->t) : 0) +
                     (fields->w ? strlen(fields->w) : 0);
        }
        if (bytes > scenario_budget / 10)
            return false;
    }
    return true;
}

static digest running;

static void begin_group(kf_call *)
{
    running = empty_digest;
}

static void visit_value(kf_call *call, const void *next)
{
    add_value(call, &running, next);
}

static void end_group(kf_call *call)
{
    kf_emit(call, &running.hash);
}

dataset group_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    dataset by_key = sort_dataset(input, input.key);
    if (lists_fit(&by_key) && random_below(3)) {
        log_step("group-by-key");
        return digests_by_key(input, kf_map_values(kf_group_by_key(input.rdd), LISTS, "v:int64",
                                                   digest_group, nullptr));
    }
    log_step("map-groups");
    static const kf_visitor visitor = {
        .begin = begin_group, .record = visit_value, .end = end_group};
    const char *key = *input.key == 'a'   ? format_text("%s?", scenario_type->member_type)
                      : *input.key == 'f' ? "float64?"
                                          : "string?";
    return digests_by_key(input,
                          kf_map_groups(input.rdd, key, VALUE, "v:int64", &visitor, nullptr));
}

dataset cogroup_step(dataset input, dataset other)
{
    dataset left = sort_dataset(ensure_total_order(input), input.key);
    dataset right = sort_dataset(ensure_total_order(rekey_dataset(other, input.key)), input.key);
    if (!lists_fit(&left) || !lists_fit(&right))
        return input;
    log_step("cogroup");
    kf_rdd *digests = kf_map_values(kf_cogroup(left.rdd, right.rdd),
                                    LISTS ", v_right:list<int64?>, w_right:list<string?>",
                                    "v:int64", digest_cogroup, nullptr);
    dataset output = with_constants(digests, input.key);
    for (group values = {}; next_group(&left, &values);)
        append_digest(&output, &values.rows->fields,
                      compute_digest(values) +
                          2 * compute_digest(find_group(&right, &values.rows->fields)));
    for (group values = {}; next_group(&right, &values);)
        if (find_group(&left, &values.rows->fields).count == 0)
            append_digest(&output, &values.rows->fields, 2 * compute_digest(values));
    return output;
}

/* A stable sort afterwards shows the order inside each group. */
dataset explode_step(dataset input, dataset)
{
    log_step("group-by-key, explode, sort-by-key");
    input.rdd = kf_sort_by_key(kf_explode(kf_group_by_key(input.rdd)), KF_ASCENDING);
    return sort_dataset(input, input.key);
}

dataset take_by_key_step(dataset input, dataset)
{
    static const char *const orders[] = {"v", "V", "Wv"};
    static const size_t counts[] = {0, 1, 2, 2, 7, 3000};
    input = ensure_total_order(input);
    const char *order = RANDOM_CHOICE(orders);
    size_t count = RANDOM_CHOICE(counts);
    log_step(format_text("take-ordered %zu %s --per-key", count, format_field_list(order)));
    dataset by_key = sort_dataset(input, format_text("%s%s", input.key, order));
    dataset output =
        new_dataset(kf_take_ordered_by_key(input.rdd, count, format_field_list(order)), input.key);
    for (group values = {}; next_group(&by_key, &values);)
        for (size_t i = 0; i < KF_MIN(values.count, count); i++)
            append_row(&output, values.rows[i].fields, 0);
    return output;
}
