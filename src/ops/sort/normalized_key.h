/* Normalized keys: a sort key as a sequence of 64-bit words, whose unsigned order is the records'
 * order.
 *
 * A number is one word, with a second if the first is 0, to distinguish it from a null. A string is
 * one word for every 7 bytes, whose last byte encodes the remaining length. Records that are equal
 * in all words so far have the same *key cursor*, so they can be sorted one word at a time. */
#ifndef KF_OPS_SORT_NORMALIZED_KEY_H
#define KF_OPS_SORT_NORMALIZED_KEY_H

#include "data/compare.h"

typedef struct kf_key_cursor {
    size_t key_index; /* order.count once the key is exhausted */
    size_t offset;    /* bytes into a string; 1 for a number's second word */
} kf_key_cursor;

/* Lists and arrays have no normalized key: from such a field on, records must be compared. */
bool kf_can_normalize_key(const kf_schema *schema, kf_sort_order order, kf_key_cursor cursor);

/* The words at `cursor` of records rows[i], or of records i if `rows` is nullptr. */
void kf_compute_key_words(const kf_batch *records, kf_sort_order order, kf_key_cursor cursor,
                          const uint32_t *rows, size_t count, uint64_t *words);

/* The next cursor for records that all have `word` at `cursor`. */
kf_key_cursor kf_advance_key_cursor(const kf_schema *schema, kf_sort_order order,
                                    kf_key_cursor cursor, uint64_t word);

/* If the sort key at `cursor` is text, advances past the common prefix of these records. */
kf_key_cursor kf_skip_common_prefix(const kf_batch *records, kf_sort_order order,
                                    kf_key_cursor cursor, const uint32_t *rows, size_t count);

#endif
