/* A reference model of datasets, for checking random pipelines.
 *
 * Every dataset has the same five fields, so that any step can follow any other. Each is built
 * twice: as a plan, through the public API, and as an array, by sorting and looping. */
#ifndef KF_TESTS_PROPERTY_MODEL_H
#define KF_TESTS_PROPERTY_MODEL_H

#include "support/support.h"

#define FIELDS "aftvw"

typedef KF_NULLABLE(int64_t) maybe_integer;

typedef struct record {
    maybe_integer a;
    KF_NULLABLE(double) f;
    const char *t;
    maybe_integer v; /* small, and never negative */
    const char *w;
} record;

/* Rows are ordered by `position`. Those with equal positions may come in any order. */
typedef struct row {
    record fields;
    size_t position;
} row;

typedef struct dataset {
    kf_rdd *rdd;
    const char *key; /* a letter for each field; among a, f and t */
    row *rows;
    size_t count, capacity;
} dataset;

/* The state of one pipeline: its random numbers, its memory, and the log that a failure prints. */
void begin_scenario(uint64_t seed);
void end_scenario(void);
size_t random_below(size_t bound);
#define RANDOM_CHOICE(array) ((array)[random_below(KF_COUNT_OF(array))])
[[gnu::format(printf, 1, 2)]]
const char *format_text(const char *format, ...);
void log_step(const char *message);
const char *get_scenario_log(void);

extern size_t scenario_budget;

/* The type of the field a differs between scenarios. Its C member is always an int64_t. */
typedef struct integer_type {
    const char *member_type;
    const char *prefix, *suffix; /* make a value of the type from an integer expression */
    int64_t scale;               /* the member's value for the integer 1 */
    bool is_date;                /* the member is the timestamp of its midnight */
} integer_type;

extern const integer_type *scenario_type;

const char *get_record_type(void);

/* An assignment to a whose member is `expression` times scenario_type->scale. */
const char *format_assignment_to_a(const char *expression);

dataset new_dataset(kf_rdd *rdd, const char *key);
void append_row(dataset *output, record fields, size_t position);

/* "af" becomes "a,f". In an order a capital letter descends: "aF" becomes "a,f:desc". */
const char *format_field_list(const char *letters);

bool is_null(const record *fields, char field);
void copy_field(record *output, const record *from, char field);
extern const record all_null;

int compare_records(const record *a, const record *b, const char *order);

/* A stable sort. Rows that tie and had equal positions still do. */
dataset sort_dataset(dataset input, const char *order);

/* In a dataset sorted by `order`, returns the index of the first row that equals `fields`, and sets
 * *count to the number of such rows. */
size_t find_equal(const dataset *input, const record *fields, const char *order, size_t *count);

/* Whether its order is fully determined. */
bool is_ordered(const dataset *input);

/* Collective. Runs the plan, and asserts that it produces the model's rows. */
void assert_matches_model(const dataset *expected);

/* Collective. Builds and checks the pipeline of this seed. */
void check_pipeline(uint64_t seed);

/* A step may use `other`, or return `input` if its result would be too large. */
typedef dataset step(dataset input, dataset other);

/* With `is_hot`, one key's values exceed the size limit of a list under the smallest budget. */
dataset make_random_source(const char *key, bool is_hot);
dataset rekey_dataset(dataset input, const char *key);
dataset ensure_total_order(dataset input);

/* Puts the fields of `rdd` in their usual order under `key`, dropping any others. */
kf_rdd *normalize_fields(kf_rdd *rdd, const char *key);

step map_step, filter_step, key_by_step, split_step, sample_step, limit_step, index_step, sort_step,
    take_ordered_step, partition_step, cache_step, file_step, union_step;
step reduce_step, user_reduce_step, explode_step, group_step, cogroup_step, take_by_key_step,
    join_step, cartesian_step, set_step, window_step, asof_join_step;

#endif
