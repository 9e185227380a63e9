/* Random inputs: from empty to several times the smallest budget, and from uniform keys to highly
 * skewed ones. */
#include "property/model.h"

#include <math.h>
#include <stdlib.h>

typedef enum key_distribution {
    UNIFORM,
    HOT_KEY,
    LONG_TAIL,
    ASCENDING,
    DISTRIBUTION_COUNT
} key_distribution;

static size_t draw_key_number(key_distribution distribution, size_t range, size_t index)
{
    switch (distribution) {
    case HOT_KEY:
        return random_below(2) ? range / 2 : random_below(range);
    case LONG_TAIL:
        return range / (1 + random_below(range)) - 1;
    case ASCENDING:
        return index / 3;
    default:
        return random_below(range);
    }
}

static int64_t make_integer(size_t number)
{
    static const int64_t edge_cases[] = {0, -1, INT64_MAX, INT64_MIN, 1};
    if (scenario_type->is_date)
        return (number % 3 ? (int64_t)number : -((int64_t)number << 9)) * scenario_type->scale;
    if (number < KF_COUNT_OF(edge_cases))
        return edge_cases[number];
    return number % 3 ? (int64_t)number : -((int64_t)number << 32);
}

static double make_float(size_t number)
{
    static const double edge_cases[] = {0.0, NAN, INFINITY, 0x1p-1074};
    if (number < KF_COUNT_OF(edge_cases))
        return random_below(2) ? edge_cases[number] : -edge_cases[number];
    return (double)number / (number % 2 ? 4 : -3);
}

/* Lengths on both sides of the inline limit, often with a long common prefix. */
static const char *make_string(size_t number)
{
    static const int lengths[] = {1, 7, 14, 15, 16, 17, 3, 33, 49, 2, 8};
    if (number == 0)
        return "";
    if (number % 5 == 4)
        return format_text("é %zu %zu", number % 7, number);
    return format_text("%0*zu", number % 101 == 7 ? 300 : lengths[number % KF_COUNT_OF(lengths)],
                       number);
}

static void fill_dataset(dataset *output, size_t count, key_distribution distribution)
{
    static const size_t ranges[] = {1, 2, 6, 40, 1000, 1000, 100000, 100000};
    size_t range = RANDOM_CHOICE(ranges),
           null_rarity = random_below(2) ? 2 + random_below(30) : SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t number = draw_key_number(distribution, range, i);
        record fields = {.a.value = make_integer(number)};
        fields.f.value = make_float(random_below(4) ? number : random_below(3));
        fields.t = make_string(random_below(4) ? number : random_below(3));
        fields.v.value = (int64_t)random_below(range < 10 ? 3 : 1000);
        fields.w = make_string(random_below(range < 10 ? 2 : 500));
        for (const char *field = FIELDS; *field; field++)
            if (random_below(null_rarity) == 0)
                copy_field(&fields, &all_null, *field);
        append_row(output, fields, i);
    }
}

/* The first rank gets none, and the last all that is left. */
static kf_rdd *from_uneven_parts(const record *records, size_t count)
{
    size_t first = 0, local_first = 0, local_count = 0;
    for (int rank = 0; rank < test_ranks; rank++) {
        size_t part_size = (count - first) * (size_t)(rank == test_ranks - 1 ? 4 : rank % 3) / 4;
        if (rank == test_rank) {
            local_first = first;
            local_count = part_size;
        }
        first += part_size;
    }
    return kf_from_records(test_context, get_record_type(), records + local_first, local_count);
}

dataset make_random_source(const char *key, bool is_hot)
{
    static const size_t sizes[] = {0, 1, 5, 60, 60, 700, 700, 2500, 2500, 5000, 16000};
    dataset source = new_dataset(nullptr, "a");
    size_t count = is_hot ? 9000 : RANDOM_CHOICE(sizes);
    fill_dataset(&source, count,
                 is_hot ? HOT_KEY : (key_distribution)random_below(DISTRIBUTION_COUNT));
    record *records = calloc(source.count + 1, sizeof *records);
    ck_assert_ptr_nonnull(records);
    for (size_t i = 0; i < source.count; i++)
        records[i] = source.rows[i].fields;
    bool is_even = random_below(3);
    log_step(is_even ? "parallelize" : "from-records");
    source.rdd = is_even ? kf_parallelize(test_context, get_record_type(), records, source.count)
                         : from_uneven_parts(records, source.count);
    free(records);
    if (scenario_type->is_date)
        source.rdd = kf_map(source.rdd, "a = date(a)");
    return rekey_dataset(source, key);
}
