/* Equality and ordering of values: nulls are equal and sort first, -0.0 equals 0.0, all NaNs are
 * equal and sort last, and strings compare bytewise. */
#ifndef KF_DATA_COMPARE_H
#define KF_DATA_COMPARE_H

#include "data/column.h"

/* Sets differs[i] where a[i] is not equal to b[rows[i]]. Other entries are unchanged, including
 * those where rows[i] is KF_NO_ROW. */
void kf_flag_unequal_values(kf_type type, kf_column a, kf_column b, const uint32_t *rows,
                            size_t count, uint8_t *differs);

/* Returns a negative number, 0 or a positive number. */
int kf_compare_values(kf_type type, kf_column a, size_t a_row, kf_column b, size_t b_row);
int kf_compare_strings(const kf_string *a, const kf_string *b);

/* For numbers and bools: computes normalized keys, 64-bit words whose unsigned order is the values'
 * order. */
void kf_normalize_numbers(kf_kind kind, const void *values, size_t count,
                          uint64_t *normalized_keys);

typedef struct kf_sort_key {
    size_t field;
    bool descending;
} kf_sort_key;

typedef struct kf_sort_order {
    const kf_sort_key *keys;
    size_t count;
} kf_sort_order;

/* Parses a list such as "town:desc, staff". */
kf_status kf_parse_sort_order(kf_arena *arena, const kf_schema *schema, const char *text,
                              kf_sort_order *order);

/* Compares records of two batches with the same fields. */
int kf_compare_rows(kf_sort_order order, const kf_batch *a, size_t a_row, const kf_batch *b,
                    size_t b_row);

#endif
