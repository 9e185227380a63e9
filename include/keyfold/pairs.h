/* Transformations by key. All are local and lazy; see keyfold.h.
 *
 * The key is the first field until kf_key_by() says otherwise, and the other fields are the
 * value. A null is a key like any other. */
#ifndef KEYFOLD_PAIRS_H
#define KEYFOLD_PAIRS_H

#include <keyfold/status.h>

KF_BEGIN_API

typedef enum kf_direction {
    KF_ASCENDING,
    KF_DESCENDING
} kf_direction;

typedef enum kf_join_kind {
    KF_INNER,
    KF_LEFT,
    KF_RIGHT,
    KF_FULL,
    KF_SEMI, /* the left records that have a match */
    KF_ANTI  /* the left records that have none */
} kf_join_kind;

typedef enum kf_asof_direction {
    KF_ASOF_BACKWARD,
    KF_ASOF_FORWARD,
    KF_ASOF_NEAREST
} kf_asof_direction;

/* Zero is the default of every member. */
typedef struct kf_join_options {
    kf_join_kind how;
    const char *on;   /* "F[=G],...": kf_key_by() on both sides first */
    const char *asof; /* "F[=G]": match each left record with at most one right one, by G near F */
    kf_asof_direction direction;
    const char *tolerance; /* a number: the greatest distance, in seconds for timestamps */
    bool is_global;        /* an as-of join ignores the keys */
} kf_join_options;

/* Zero is the default of every member. */
typedef struct kf_window_options {
    const char *order; /* "F[:desc],..."; ties keep the input's order */
    /* "all", "running", "rows:N" or "range:W". NULL: running if there is an order, else all. */
    const char *frame;
    bool is_global; /* one window over all records, not one for each key */
} kf_window_options;

/* Makes these comma-separated fields the key, and moves them to the front. */
kf_rdd *kf_key_by(kf_rdd *rdd, const char *fields);

kf_rdd *kf_keys(kf_rdd *rdd);
kf_rdd *kf_values(kf_rdd *rdd);

/* The value becomes the key, and the key the value. */
kf_rdd *kf_swap(kf_rdd *rdd);

/* The key, then a field for each of "total = sum(price * qty), n = count()". A bare "sum", "min",
 * "max" or "mean" applies to every value field; a bare "count" is "count = count()". */
kf_rdd *kf_reduce_by_key(kf_rdd *rdd, const char *aggregates);

/* The key, then each value field as a list, in the input's order. */
kf_rdd *kf_group_by_key(kf_rdd *rdd);

/* Undoes kf_group_by_key(). A dataset without lists has its fixed-length arrays exploded. */
kf_rdd *kf_explode(kf_rdd *rdd);

/* The same, and appends each item's index, from 0, as the field `index_name`. */
kf_rdd *kf_explode_with_index(kf_rdd *rdd, const char *index_name);

/* A stable, total order across all partitions. Nulls are smallest and NaN is greatest. */
kf_rdd *kf_sort_by_key(kf_rdd *rdd, kf_direction direction);

/* For each key, its first `count` records in an order such as "score:desc". */
kf_rdd *kf_take_ordered_by_key(kf_rdd *rdd, uint64_t count, const char *order);

/* Keeps every record, and appends a field for each of "n = row_number(), total = sum(price)",
 * computed over the records with its key. `options` may be NULL. */
kf_rdd *kf_window(kf_rdd *rdd, const char *functions, const kf_window_options *options);

/* kf_sample() with a probability for each key, as an expression: "if(country == 'US', 0.01,
 * 0.5)". */
kf_rdd *kf_sample_by_key(kf_rdd *rdd, const char *fraction, uint64_t seed);

/* The key under the left's names, the left's value, the right's value. Key fields are matched by
 * position. A right field whose name is already used gets "_right" appended. */
kf_rdd *kf_join(kf_rdd *left, kf_rdd *right, kf_join_kind kind);

/* kf_join() on other fields than the key, or an as-of join. `options` may be NULL. */
kf_rdd *kf_join_with_options(kf_rdd *left, kf_rdd *right, const kf_join_options *options);

kf_rdd *kf_subtract_by_key(kf_rdd *left, kf_rdd *right);

/* The key, then each side's value fields as lists, empty where a side lacks the key. */
kf_rdd *kf_cogroup(kf_rdd *left, kf_rdd *right);

/* Hash-partitions by key into `partitions` partitions. Later steps by the same key need no
 * shuffle. */
kf_rdd *kf_partition_by(kf_rdd *rdd, size_t partitions);

/* A stable sort by key within each partition. */
kf_rdd *kf_sort_within_partitions(kf_rdd *rdd, kf_direction direction);

/* kf_partition_by(), with each partition sorted by key. */
kf_rdd *kf_repartition_and_sort_within_partitions(kf_rdd *rdd, size_t partitions,
                                                  kf_direction direction);

KF_END_API

#endif
