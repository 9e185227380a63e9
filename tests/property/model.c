#include "property/model.h"

#include "data/hash.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

size_t scenario_budget;
const record all_null = {.a.is_null = true, .f.is_null = true, .v.is_null = true};

static uint64_t random_state;
static kf_arena arena;
static const char *scenario_log;

const integer_type *scenario_type;

const char *get_record_type(void)
{
    return format_text("a:%s?, f:float64?, t:string?, v:int64?, w:string?",
                       scenario_type->member_type);
}

const char *format_assignment_to_a(const char *expression)
{
    return format_text("a = %s%s%s", scenario_type->prefix, expression, scenario_type->suffix);
}

void begin_scenario(uint64_t seed)
{
    static const integer_type types[] = {
        {"int64", "", "", 1},
        {"timestamp", "timestamp(", ")", 1000000},
        {"int64", "", "", 1},
        {"timestamp_ns", "timestamp_ns(", ")", 1000000000},
        {"timestamp", "date('1970-01-01') + ", "", INT64_C(86400000000), .is_date = true},
    };
    scenario_type = &types[seed % KF_COUNT_OF(types)];
    random_state = seed << 32;
    arena = (kf_arena){.env = test_env};
    scenario_log = format_text("seed %llu", (unsigned long long)seed);
}

void end_scenario(void)
{
    kf_arena_free(&arena);
}

size_t random_below(size_t bound)
{
    return kf_hash_to_range(kf_mix_hash(++random_state), bound);
}

const char *format_text(const char *format, ...)
{
    char line[3000];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return kf_arena_copy_string(&arena, line, strlen(line));
}

void log_step(const char *message)
{
    scenario_log = format_text("%s\n  %s", scenario_log, message);
}

const char *get_scenario_log(void)
{
    return scenario_log;
}

dataset new_dataset(kf_rdd *rdd, const char *key)
{
    return (dataset){rdd, key, kf_arena_array(&arena, 16, sizeof(row)), .capacity = 16};
}

void append_row(dataset *output, record fields, size_t position)
{
    if (output->count == output->capacity) {
        output->capacity *= 2;
        output->rows = memcpy(kf_arena_array(&arena, output->capacity, sizeof(row)), output->rows,
                              output->count * sizeof(row));
    }
    output->rows[output->count++] = (row){fields, position};
}

const char *format_field_list(const char *letters)
{
    const char *list = "";
    for (const char *letter = letters; *letter; letter++)
        list = format_text("%s%s%c%s", list, *list ? "," : "", tolower(*letter),
                           isupper(*letter) ? ":desc" : "");
    return list;
}

static const struct {
    size_t offset, size;
} members[] = {
    ['a'] = {offsetof(record, a), sizeof all_null.a},
    ['f'] = {offsetof(record, f), sizeof all_null.f},
    ['t'] = {offsetof(record, t), sizeof all_null.t},
    ['v'] = {offsetof(record, v), sizeof all_null.v},
    ['w'] = {offsetof(record, w), sizeof all_null.w},
};

void copy_field(record *output, const record *from, char field)
{
    size_t offset = members[(size_t)field].offset;
    memcpy((char *)output + offset, (const char *)from + offset, members[(size_t)field].size);
}

bool is_null(const record *fields, char field)
{
    return field == 'a'   ? fields->a.is_null
           : field == 'f' ? fields->f.is_null
           : field == 't' ? !fields->t
           : field == 'v' ? fields->v.is_null
                          : !fields->w;
}

#define SIGN(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_field(const record *a, const record *b, char field)
{
    if (is_null(a, field) || is_null(b, field))
        return is_null(b, field) - is_null(a, field);
    switch (field) {
    case 'a':
        return SIGN(a->a.value, b->a.value);
    case 'f':
        if (isnan(a->f.value) || isnan(b->f.value))
            return !isnan(b->f.value) - !isnan(a->f.value);
        return SIGN(a->f.value, b->f.value);
    case 't':
        return strcmp(a->t, b->t);
    case 'v':
        return SIGN(a->v.value, b->v.value);
    default:
        return strcmp(a->w, b->w);
    }
}

int compare_records(const record *a, const record *b, const char *order)
{
    for (; *order; order++) {
        int sign = compare_field(a, b, (char)tolower(*order));
        if (sign != 0)
            return isupper(*order) ? -sign : sign;
    }
    return 0;
}

static int compare_by_order_then_position(const void *left, const void *right, void *order)
{
    const row *a = left, *b = right;
    int sign = compare_records(&a->fields, &b->fields, order);
    return sign ? sign : SIGN(a->position, b->position);
}

static int compare_by_position_then_fields(const void *left, const void *right)
{
    const row *a = left, *b = right;
    return a->position == b->position ? compare_records(&a->fields, &b->fields, FIELDS)
                                      : SIGN(a->position, b->position);
}

static row *copy_rows(const dataset *input)
{
    return kf_arena_copy(&arena, input->rows, input->count * sizeof(row));
}

dataset sort_dataset(dataset input, const char *order)
{
    row *rows = copy_rows(&input);
    qsort_r(rows, input.count, sizeof *rows, compare_by_order_then_position, (void *)order);
    dataset output = new_dataset(input.rdd, input.key);
    for (size_t i = 0; i < input.count; i++) {
        bool ties =
            i > 0 && compare_by_order_then_position(&rows[i - 1], &rows[i], (void *)order) == 0;
        append_row(&output, rows[i].fields, ties ? output.rows[i - 1].position : i);
    }
    return output;
}

static size_t count_before(const dataset *input, const record *fields, const char *order,
                           bool or_equal)
{
    size_t low = 0, high = input->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_records(&input->rows[middle].fields, fields, order) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t find_equal(const dataset *input, const record *fields, const char *order, size_t *count)
{
    size_t first = count_before(input, fields, order, false);
    *count = count_before(input, fields, order, true) - first;
    return first;
}

bool is_ordered(const dataset *input)
{
    for (size_t i = 1; i < input->count; i++)
        if (input->rows[i].position == input->rows[i - 1].position)
            return false;
    return true;
}

static const char *format_record(const record *fields)
{
    return format_text("(%s, %s, %.40s, %s, %.40s)",
                       fields->a.is_null ? "null" : format_text("%lld", (long long)fields->a.value),
                       fields->f.is_null ? "null" : format_text("%g", fields->f.value),
                       fields->t ? fields->t : "null",
                       fields->v.is_null ? "null" : format_text("%lld", (long long)fields->v.value),
                       fields->w ? fields->w : "null");
}

static void assert_same_rows(const dataset *expected, const record *records, size_t count)
{
    ck_assert_msg(count == expected->count, "%s\n%zu records, not %zu", get_scenario_log(), count,
                  expected->count);
    row *expected_rows = copy_rows(expected), *actual_rows = copy_rows(expected);
    for (size_t i = 0; i < count; i++)
        actual_rows[i].fields = records[i];
    qsort(expected_rows, count, sizeof *expected_rows, compare_by_position_then_fields);
    qsort(actual_rows, count, sizeof *actual_rows, compare_by_position_then_fields);
    for (size_t i = 0; i < count; i++)
        if (compare_records(&actual_rows[i].fields, &expected_rows[i].fields, FIELDS) != 0)
            ck_abort_msg("%s\nrecord %zu of %zu is %s, not %s", get_scenario_log(), i, count,
                         format_record(&actual_rows[i].fields),
                         format_record(&expected_rows[i].fields));
}

void assert_matches_model(const dataset *expected)
{
    record *records;
    size_t count;
    kf_status status = kf_collect(expected->rdd, get_record_type(), &records, &count);
    ck_assert_msg(status == KF_OK, "%s\n%s", get_scenario_log(), kf_error(test_context));
    if (test_rank == 0)
        assert_same_rows(expected, records, count);
    free(records);
}
