/* The steps that do not bring keys together, each as a call and in the model. */
#include "property/model.h"

#include <ctype.h>
#include <stdlib.h>

kf_rdd *normalize_fields(kf_rdd *rdd, const char *key)
{
    const char *fields = key;
    for (const char *field = FIELDS; *field; field++)
        if (!strchr(key, *field))
            fields = format_text("%s%c", fields, *field);
    return kf_select(kf_key_by(rdd, format_field_list(key)), format_field_list(fields));
}

dataset rekey_dataset(dataset input, const char *key)
{
    if (strcmp(input.key, key) == 0)
        return input;
    log_step(format_text("key-by %s", key));
    input.rdd = normalize_fields(input.rdd, key);
    input.key = key;
    return input;
}

static dataset sort_by(dataset input, const char *order)
{
    log_step(format_text("sort-by %s", format_field_list(order)));
    input.rdd = kf_sort_by(input.rdd, format_field_list(order));
    return sort_dataset(input, order);
}

dataset ensure_total_order(dataset input)
{
    if (is_ordered(&input))
        return input;
    dataset output = sort_by(input, "wVfat");
    for (size_t i = 0; i < output.count; i++)
        output.rows[i].position = i; /* only equal records tie */
    return output;
}

dataset key_by_step(dataset input, dataset other)
{
    static const char *const keys[] = {"a", "f", "t", "at", "tf", "fat"};
    return rekey_dataset(input, random_below(2) ? other.key : RANDOM_CHOICE(keys));
}

/* Overwriting a field also leaves it unread in the steps before. */
dataset map_step(dataset input, dataset)
{
    const char *const maps[] = {format_assignment_to_a("v // 3"), "t = w", "w = 'constant'",
                                "f = v / 2"};
    const char *map = RANDOM_CHOICE(maps);
    log_step(format_text("map %s", map));
    dataset output = new_dataset(kf_map(input.rdd, map), input.key);
    for (size_t i = 0; i < input.count; i++) {
        record fields = input.rows[i].fields;
        if (*map == 'a') {
            fields.a = (maybe_integer){fields.v.value / 3 * scenario_type->scale, fields.v.is_null};
        } else if (*map == 'f') {
            fields.f.value = (double)fields.v.value / 2;
            fields.f.is_null = fields.v.is_null;
        } else if (*map == 't') {
            fields.t = fields.w;
        } else {
            fields.w = "constant";
        }
        append_row(&output, fields, input.rows[i].position);
    }
    return output;
}

dataset filter_step(dataset input, dataset)
{
    int64_t bound = (int64_t)random_below(10);
    const char *condition = format_text("v %% 10 < %d", (int)bound);
    log_step(format_text("filter %s", condition));
    dataset output = new_dataset(kf_filter(input.rdd, condition), input.key);
    for (size_t i = 0; i < input.count; i++)
        if (!input.rows[i].fields.v.is_null && input.rows[i].fields.v.value % 10 < bound)
            append_row(&output, input.rows[i].fields, input.rows[i].position);
    return output;
}

dataset split_step(dataset input, dataset)
{
    log_step("split t");
    bool ordered = is_ordered(&input);
    dataset output = new_dataset(kf_split(input.rdd, "t", nullptr, nullptr), input.key);
    for (size_t i = 0; i < input.count; i++) {
        record fields = input.rows[i].fields;
        for (const char *rest = fields.t; rest && *rest; rest += strspn(rest, " ")) {
            fields.t = format_text("%.*s", (int)strcspn(rest, " "), rest);
            rest += strlen(fields.t);
            append_row(&output, fields, ordered ? output.count : input.rows[i].position);
        }
    }
    return output;
}

/* Sampling depends only on position, so a sample of a range gives the selected positions. */
dataset sample_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    log_step("sample");
    uint64_t seed = random_below(100);
    int64_t *selected;
    size_t count;
    kf_rdd *positions = kf_sample(kf_range(test_context, input.count), 0.6, seed);
    assert_ok(kf_collect_all(positions, "int64", &selected, &count));
    dataset output = new_dataset(kf_sample(input.rdd, 0.6, seed), input.key);
    for (size_t i = 0; i < count; i++)
        append_row(&output, input.rows[selected[i]].fields, i);
    free(selected);
    return output;
}

static dataset truncate_dataset(dataset input, kf_rdd *rdd, size_t count)
{
    input.rdd = rdd;
    input.count = KF_MIN(input.count, count);
    return input;
}

dataset limit_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    size_t count = random_below(input.count + 3);
    log_step(format_text("limit %zu", count));
    return truncate_dataset(input, kf_limit(input.rdd, count), count);
}

dataset index_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    log_step("zip-with-index");
    kf_rdd *indexed = kf_zip_with_index(kf_drop(input.rdd, "v"), "v");
    dataset output = new_dataset(normalize_fields(indexed, input.key), input.key);
    for (size_t i = 0; i < input.count; i++) {
        append_row(&output, input.rows[i].fields, i);
        output.rows[i].fields.v = (maybe_integer){.value = (int64_t)i};
    }
    return output;
}

static const char *const orders[] = {"a", "A", "f", "F", "t", "T", "v", "Wa", "vT", "tFv"};

dataset sort_step(dataset input, dataset)
{
    if (random_below(2))
        return sort_by(input, RANDOM_CHOICE(orders));
    bool descending = random_below(2);
    char order[8] = "";
    for (size_t i = 0; input.key[i]; i++)
        order[i] = (char)(descending ? toupper(input.key[i]) : input.key[i]);
    log_step(format_text("sort-by-key %s", format_field_list(order)));
    input.rdd = kf_sort_by_key(input.rdd, descending ? KF_DESCENDING : KF_ASCENDING);
    return sort_dataset(input, order);
}

dataset take_ordered_step(dataset input, dataset)
{
    input = ensure_total_order(input);
    const char *order = RANDOM_CHOICE(orders);
    size_t count = random_below(random_below(2) ? 20 : input.count + 3);
    log_step(format_text("take-ordered %zu %s", count, format_field_list(order)));
    return truncate_dataset(sort_dataset(input, order),
                            kf_take_ordered(input.rdd, count, format_field_list(order)), count);
}

dataset partition_step(dataset input, dataset)
{
    static const char *const names[] = {"coalesce", "repartition", "partition-by", "partition-by",
                                        "repartition-and-sort"};
    static const size_t counts[] = {1, 2, 3, 4, 4, 6, 7, 13, 129};
    size_t kind = random_below(KF_COUNT_OF(names)), count = RANDOM_CHOICE(counts);
    log_step(format_text("%s %zu", names[kind], count));
    kf_rdd *rdd = kind == 0   ? kf_coalesce(input.rdd, count)
                  : kind == 1 ? kf_repartition(input.rdd, count)
                  : kind < 4
                      ? kf_partition_by(input.rdd, count)
                      : kf_repartition_and_sort_within_partitions(input.rdd, count, KF_ASCENDING);
    dataset output = new_dataset(rdd, input.key);
    for (size_t i = 0; i < input.count; i++)
        append_row(&output, input.rows[i].fields, kind == 0 ? input.rows[i].position : 0);
    return kind == 4 && count == 1 ? sort_dataset(output, input.key) : output;
}

/* A count reads no field and needs no order, but the cache must preserve both for later actions. */
dataset cache_step(dataset input, dataset)
{
    log_step("cache");
    uint64_t count = input.count;
    kf_cache(input.rdd);
    kf_status status = random_below(2) ? kf_count(input.rdd, &count) : KF_OK;
    ck_assert_msg(status == KF_OK && count == input.count, "%s\ncounted %llu. %s",
                  get_scenario_log(), (unsigned long long)count,
                  status ? kf_error(test_context) : "");
    if (random_below(4) == 0)
        kf_unpersist(input.rdd);
    return input;
}

/* HDF5 also stores the key and the partitioning, which the next steps then rely on. */
dataset file_step(dataset input, dataset)
{
    static const char *const suffixes[] = {".h5", "/", ".checkpoint.h5"};
    static size_t files;
    size_t kind = random_below(KF_COUNT_OF(suffixes));
    const char *path = make_test_path(format_text("%zu%s", files++, suffixes[kind]));
    log_step(format_text("through a file *%s", suffixes[kind]));
    if (kind == 2) {
        input.rdd = kf_checkpoint(input.rdd, path, "1");
        return input;
    }
    kf_status status =
        kf_write(input.rdd, path, &(kf_write_options){.compress = random_below(4) == 0});
    ck_assert_msg(status == KF_OK, "%s\n%s", get_scenario_log(), kf_error(test_context));
    input.rdd = kf_read(test_context, path, nullptr);
    return input;
}

dataset union_step(dataset input, dataset other)
{
    other = rekey_dataset(other, input.key);
    log_step("union");
    dataset output = new_dataset(kf_union(input.rdd, other.rdd), input.key);
    for (size_t i = 0; i < input.count; i++)
        append_row(&output, input.rows[i].fields, input.rows[i].position);
    size_t offset = input.count ? input.rows[input.count - 1].position + 1 : 0;
    for (size_t i = 0; i < other.count; i++)
        append_row(&output, other.rows[i].fields, offset + other.rows[i].position);
    return output;
}
