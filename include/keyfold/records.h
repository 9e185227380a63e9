/* Records as C data: into a dataset, and back out.
 *
 * Text such as "player:string, goals:int64" describes a plain struct with those members, in that
 * order, laid out as the compiler does by default:
 *
 *     bool, int8 ... uint64   bool, int8_t ... uint64_t
 *     float32, float64        float, double
 *     date                    int32_t, days since 1970-01-01
 *     timestamp, timestamp_ns int64_t, microseconds or nanoseconds since then, in UTC
 *     float64[3]              double member[3]
 *     string                  const char *, UTF-8, ending in NUL
 *     bytes                   kf_bytes
 *     list<T>                 KF_LIST(T)
 *     string?                 const char *, which is NULL for a null
 *     T?                      KF_NULLABLE(T)
 *
 * In an *input* type, which is read from a dataset, "goals:int64" is the field of that name,
 * and a bare "int64" is the field in that position. Other fields are not read. Numbers convert to
 * the type asked for. A value that this would change, a null without `?`, and a string that holds
 * a NUL are errors.
 *
 * In an *output* type, the first field is the key, and bare types are named _1, _2... */
#ifndef KEYFOLD_RECORDS_H
#define KEYFOLD_RECORDS_H

#include <keyfold/status.h>

KF_BEGIN_API

typedef struct kf_bytes {
    const void *data;
    size_t size;
} kf_bytes;

#define KF_LIST(type)                                                                              \
    struct {                                                                                       \
        type const *items;                                                                         \
        size_t count;                                                                              \
    }

#define KF_NULLABLE(type)                                                                          \
    struct {                                                                                       \
        type value;                                                                                \
        bool is_null;                                                                              \
    }

/* Into a dataset. These are local, and copy the data immediately. */

/* All ranks pass the same array of structs, and each stores its part. */
kf_rdd *kf_parallelize(kf_context *context, const char *record_type, const void *records,
                       size_t count);

/* Each rank passes its local structs, possibly none. They become the partition with the rank's
 * number. */
kf_rdd *kf_from_records(kf_context *context, const char *record_type, const void *records,
                        size_t count);

/* The same from an array for each field, whose elements are what the struct's member would be. */
kf_rdd *kf_from_arrays(kf_context *context, const char *record_type, const void *const *arrays,
                       size_t count);

/* Out of a dataset. These are actions, and preserve the dataset's order.
 *
 * `records` is the address of a pointer to the struct. That receives one block, which also contains
 * the strings and lists, and which the caller passes to free(). After a failure, or if there are no
 * records, it is NULL and *count is 0. */

/* All records, on rank 0. The other ranks get none. */
kf_status kf_collect(kf_rdd *rdd, const char *record_type, void *records, size_t *count);

/* All records, on every rank. */
kf_status kf_collect_all(kf_rdd *rdd, const char *record_type, void *records, size_t *count);

/* This rank's records, without communication. */
kf_status kf_to_records(kf_rdd *rdd, const char *record_type, void *records, size_t *count);

/* The same as an array for each field. If it succeeds, the caller frees each of them. */
kf_status kf_to_arrays(kf_rdd *rdd, const char *record_type, void **arrays, size_t *count);

/* The remaining actions return the same result on every rank, so all can branch on it. */

/* The first `max_count` records. */
kf_status kf_take(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                  size_t *count);

/* Fills in one struct, whose strings and lists are valid as long as the handle. An empty dataset is
 * KF_EDATA. */
kf_status kf_first(kf_rdd *rdd, const char *record_type, void *record);

/* The `max_count` greatest records, in descending order, comparing the fields in the order of
 * `record_type`. */
kf_status kf_top(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                 size_t *count);

/* The `max_count` smallest records, in ascending order: PySpark's takeOrdered. */
kf_status kf_bottom(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                    size_t *count);

/* The values of one key, which is the struct that `key_fields` describes. Positions in
 * `record_type` count from the first value field. */
kf_status kf_lookup(kf_rdd *rdd, const char *key_fields, const void *key, const char *record_type,
                    void *records, size_t *count);

/* Each key, or each distinct record, in ascending order and with its count. `record_type` ends in a
 * member for the count: "player:string, n:int64". */
kf_status kf_count_by_key(kf_rdd *rdd, const char *record_type, void *records, size_t *count);
kf_status kf_count_by_value(kf_rdd *rdd, const char *record_type, void *records, size_t *count);

/* Shared variables. Every rank runs the entire program, so what all of them compute needs no
 * broadcast, and an accumulator is a per-rank variable that functions access through their `user`
 * pointer. Both calls are collective. */

/* Sends every rank a copy of the bytes that rank `root` has at `value`. `copy` is the address of a
 * pointer, as `records` is above; `copy_size` may be NULL. */
kf_status kf_broadcast(kf_context *context, int root, const void *value, size_t size, void *copy,
                       size_t *copy_size);

/* Sums each rank's struct of 64-bit numbers, member by member, into `total` on all ranks. */
kf_status kf_accumulate(kf_context *context, const char *fields, const void *local, void *total);

KF_END_API

#endif
