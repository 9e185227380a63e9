/* The steps that match records of two datasets, each as a call and in the model. */
#include "property/model.h"

constexpr int MAX_ROWS = 40000;

/* Folds the right's fields into the left's, so that the result shows which records were paired. */
static dataset merge_sides(kf_rdd *pairs, const char *key)
{
    const char *map = "v = (coalesce(v, 1) * 31 + coalesce(v_right, 2)) % 1000003";
    for (const char *field = "aft"; *field; field++)
        if (!strchr(key, *field))
            map = format_text("%s, %c = coalesce(%c_right, %c)", map, *field, *field, *field);
    return new_dataset(
        normalize_fields(kf_map(pairs, format_text("%s, w = coalesce(w, w_right)", map)), key),
        key);
}

static void append_pair(dataset *output, record left, const record *right)
{
    int64_t left_v = left.v.is_null ? 1 : left.v.value;
    left.v =
        (maybe_integer){.value = (left_v * 31 + (right->v.is_null ? 2 : right->v.value)) % 1000003};
    for (const char *field = "aft"; *field; field++)
        if (!strchr(output->key, *field) && !is_null(right, *field))
            copy_field(&left, right, *field);
    left.w = left.w ? left.w : right->w;
    append_row(output, left, 0);
}

static size_t count_equal(const dataset *input, const record *fields, const char *order)
{
    size_t count;
    find_equal(input, fields, order, &count);
    return count;
}

static dataset filter_by_matches(kf_rdd *rdd, dataset left, dataset right, const char *fields,
                                 bool any)
{
    dataset output = new_dataset(rdd, left.key);
    right = sort_dataset(right, fields);
    for (size_t i = 0; i < left.count; i++)
        if ((count_equal(&right, &left.rows[i].fields, fields) > 0) == any)
            append_row(&output, left.rows[i].fields, 0);
    return output;
}

static void append_unmatched_right(dataset *output, const dataset *left, const dataset *right)
{
    for (size_t i = 0; i < right->count; i++) {
        const record *fields = &right->rows[i].fields;
        if (count_equal(left, fields, output->key) > 0)
            continue;
        record key = all_null;
        for (const char *field = output->key; *field; field++)
            copy_field(&key, fields, *field);
        append_pair(output, key, fields);
    }
}

dataset join_step(dataset input, dataset other)
{
    static const char *const names[] = {"inner", "left", "right", "full", "semi", "anti"};
    const char *key = input.key;
    dataset left = sort_dataset(input, key), right = sort_dataset(rekey_dataset(other, key), key);
    size_t pairs = 0;
    for (size_t i = 0; i < left.count; i++)
        pairs += count_equal(&right, &left.rows[i].fields, key);
    kf_join_kind kind =
        (kf_join_kind)(pairs > MAX_ROWS ? KF_SEMI + random_below(2) : random_below(KF_ANTI + 1));
    log_step(format_text("join %s", names[kind]));
    kf_rdd *joined = kf_join(left.rdd, right.rdd, kind);
    if (kind == KF_SEMI || kind == KF_ANTI)
        return filter_by_matches(joined, left, right, key, kind == KF_SEMI);

    dataset output = merge_sides(joined, key);
    for (size_t i = 0; i < left.count; i++) {
        size_t count, first = find_equal(&right, &left.rows[i].fields, key, &count);
        for (size_t j = first; j < first + count; j++)
            append_pair(&output, left.rows[i].fields, &right.rows[j].fields);
        if (count == 0 && (kind == KF_LEFT || kind == KF_FULL))
            append_pair(&output, left.rows[i].fields, &all_null);
    }
    if (kind == KF_RIGHT || kind == KF_FULL)
        append_unmatched_right(&output, &left, &right);
    return output;
}

dataset cartesian_step(dataset input, dataset other)
{
    if (input.count * other.count > MAX_ROWS)
        return input;
    log_step("cartesian");
    dataset output = merge_sides(kf_cartesian(input.rdd, other.rdd), input.key);
    for (size_t i = 0; i < input.count; i++)
        for (size_t j = 0; j < other.count; j++)
            append_pair(&output, input.rows[i].fields, &other.rows[j].fields);
    return output;
}

dataset set_step(dataset input, dataset other)
{
    static const char *const names[] = {"subtract", "intersection", "distinct",
                                        "swap, distinct, swap"};
    other = rekey_dataset(other, input.key);
    size_t kind = random_below(KF_COUNT_OF(names));
    log_step(names[kind]);
    if (kind == 0)
        return filter_by_matches(kf_subtract(input.rdd, other.rdd), input, other, FIELDS, false);
    dataset all = sort_dataset(input, FIELDS), distinct = new_dataset(nullptr, input.key);
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || compare_records(&all.rows[i - 1].fields, &all.rows[i].fields, FIELDS) != 0)
            append_row(&distinct, all.rows[i].fields, 0);
    if (kind == 1)
        return filter_by_matches(kf_intersection(input.rdd, other.rdd), distinct, other, FIELDS,
                                 true);
    distinct.rdd = kind == 2 ? kf_distinct(input.rdd) : kf_swap(kf_distinct(kf_swap(input.rdd)));
    return distinct;
}
