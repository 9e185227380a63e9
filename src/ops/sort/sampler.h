/* A uniform sample of a sort's input, from which its splitters are chosen.
 *
 * A record's *position* in the input is appended to its key as a tiebreaker. So no two records are
 * equal, duplicate keys are balanced over buckets like any others, and the sort remains stable. */
#ifndef KF_OPS_SORT_SAMPLER_H
#define KF_OPS_SORT_SAMPLER_H

#include "comm/communicator.h"
#include "data/table.h"
#include "ops/sort/normalized_key.h"

typedef struct kf_sort_sampler {
    kf_communicator *comm;
    kf_arena arena;
    kf_sort_order order;
    kf_schema *schema; /* the records' fields, unused except for the sort keys, then the position */
    kf_table samples;  /* one record from every `stride` */
    uint64_t stride, position, next_sample_position;
} kf_sort_sampler;

/* The position of this rank's first record. */
static inline uint64_t kf_get_rank_tiebreak_base(const kf_communicator *comm)
{
    return (uint64_t)comm->rank << 44;
}

/* Freeing is idempotent, and safe after a failure or on a zeroed sampler. */
kf_status kf_sort_sampler_init(kf_sort_sampler *sampler, kf_communicator *comm,
                               const kf_schema *schema, kf_sort_order order);
void kf_sort_sampler_free(kf_sort_sampler *sampler);

/* Batches must be added in input order. */
kf_status kf_sort_sampler_add(kf_sort_sampler *sampler, const kf_batch *batch);

/* Declares that the added records are themselves a uniform sample of `rows` records. */
void kf_sort_sampler_extrapolate(kf_sort_sampler *sampler, uint64_t rows);

/* Collective unless `is_local`. Computes the records that divide the order into buckets of about
 * equal size: `buckets` - 1 of them, or none if the sample is empty. They live as long as the
 * sampler. */
kf_status kf_sort_sampler_compute_quantiles(kf_sort_sampler *sampler, size_t buckets, bool is_local,
                                            kf_batch *quantiles);

#endif
