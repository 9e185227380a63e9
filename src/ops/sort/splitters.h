/* Range partitioning for the sort: a record's bucket is the number of splitters that are not above
 * it. */
#ifndef KF_OPS_SORT_SPLITTERS_H
#define KF_OPS_SORT_SPLITTERS_H

#include "ops/sort/sampler.h"

/* The normalized key words precomputed for each splitter; beyond them, records are compared. */
constexpr int KF_MAX_SPLITTER_WORDS = 6;

typedef struct kf_splitters {
    kf_sort_order order;
    kf_batch records;  /* records of the sample, in order */
    uint64_t position; /* of the next record */

    /* The splitters' words, level by level from `start`. */
    kf_key_cursor start;
    uint64_t *words[KF_MAX_SPLITTER_WORDS];
    /* For the first of the splitters that tie up to a level: the end of the tie, and their next key
     * cursor. */
    uint32_t *tie_ends[KF_MAX_SPLITTER_WORDS];
    kf_key_cursor *next_key_cursors[KF_MAX_SPLITTER_WORDS];
    /* For the first of the splitters with equal keys: the first whose position the records have not
     * passed. */
    uint32_t *tie_cursors;

    uint32_t
        *cells; /* a lookup table: the first splitter in each equal-width range of first words */
    uint64_t min_word;
    unsigned shift;
} kf_splitters;

/* Collective unless `is_local`. The splitters are allocated in the sampler's arena. */
kf_status kf_splitters_choose(kf_splitters *splitters, kf_sort_sampler *sampler, size_t buckets,
                              bool is_local);

/* Must be called for every record, in input order. */
void kf_splitters_classify(kf_splitters *splitters, const kf_batch *batch, uint32_t *buckets);

#endif
