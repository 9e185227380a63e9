/* Transformations of any dataset. All are local and lazy; see keyfold.h.
 *
 * `fields` is a comma-separated list of names; a name with a comma goes in `backquotes`. */
#ifndef KEYFOLD_TRANSFORM_H
#define KEYFOLD_TRANSFORM_H

#include <keyfold/status.h>

KF_BEGIN_API

/* One int64 field, `id`, from 0 to count - 1. */
kf_rdd *kf_range(kf_context *context, uint64_t count);

/* "total = price * qty, big = total > 100": replaces or appends each field, sequentially. */
kf_rdd *kf_map(kf_rdd *rdd, const char *assignments);

/* Selects the records for which the expression is true. */
kf_rdd *kf_filter(kf_rdd *rdd, const char *condition);

/* The key fields that remain stay the key, in front; if none does, the first field is the key. */
kf_rdd *kf_select(kf_rdd *rdd, const char *fields);
kf_rdd *kf_drop(kf_rdd *rdd, const char *fields);

/* "old=new, other=newer", applied simultaneously. */
kf_rdd *kf_rename(kf_rdd *rdd, const char *renamings);

/* One record for each token of a string field. The token replaces the field, under `name` unless
 * that is NULL. A NULL separator splits on runs of ASCII white space and drops empty tokens. */
kf_rdd *kf_split(kf_rdd *rdd, const char *field, const char *separator, const char *name);

/* On whole records, paired as with KF_BY_DEFAULT. A union is in left-then-right order. */
kf_rdd *kf_union(kf_rdd *left, kf_rdd *right);
kf_rdd *kf_distinct(kf_rdd *rdd);
kf_rdd *kf_intersection(kf_rdd *left, kf_rdd *right);
kf_rdd *kf_subtract(kf_rdd *left, kf_rdd *right);

typedef enum kf_pair_by {
    /* By position. The same names in a different order are KF_EUSAGE, unless a kf_swap() put them
     * in that order. */
    KF_BY_DEFAULT,
    KF_BY_NAME, /* both sides must have the same names */
    KF_BY_POSITION
} kf_pair_by;

/* The same, with a choice of pairing. The result has the left's names, in the left's order. */
kf_rdd *kf_union_by(kf_rdd *left, kf_rdd *right, kf_pair_by by);
kf_rdd *kf_intersection_by(kf_rdd *left, kf_rdd *right, kf_pair_by by);
kf_rdd *kf_subtract_by(kf_rdd *left, kf_rdd *right, kf_pair_by by);

/* Every left record with every right one, under the left's key. */
kf_rdd *kf_cartesian(kf_rdd *left, kf_rdd *right);

/* Selects each record with probability `fraction`, depending only on `seed` and the record's
 * position. */
kf_rdd *kf_sample(kf_rdd *rdd, double fraction, uint64_t seed);

kf_rdd *kf_limit(kf_rdd *rdd, uint64_t count);

/* Appends each record's position, from 0, as `name`, or as "index" if that is NULL. */
kf_rdd *kf_zip_with_index(kf_rdd *rdd, const char *name);

/* A stable sort by "town:desc, staff". The key stays as it is. */
kf_rdd *kf_sort_by(kf_rdd *rdd, const char *order);

/* The first `count` records of that order, without a full sort. */
kf_rdd *kf_take_ordered(kf_rdd *rdd, uint64_t count, const char *order);

/* A global aggregate: one record for the dataset. `aggregates` are as in kf_reduce_by_key(). */
kf_rdd *kf_reduce(kf_rdd *rdd, const char *aggregates);

/* Distributes the records round-robin over `partitions` partitions. */
kf_rdd *kf_repartition(kf_rdd *rdd, size_t partitions);

/* Merges adjacent partitions until at most `partitions` remain, preserving the order. */
kf_rdd *kf_coalesce(kf_rdd *rdd, size_t partitions);

/* The next action that computes rdd materializes its records, in memory or in the spill file.
 * Returns rdd. */
kf_rdd *kf_cache(kf_rdd *rdd);

/* Frees the records that kf_cache() materialized; a later action recomputes them. Returns rdd. */
kf_rdd *kf_unpersist(kf_rdd *rdd);

KF_END_API

#endif
