/* Reduces the sort samples of all ranks to the order statistics that become splitters. No rank
 * receives the whole sample, and the number of collectives does not depend on the rank count. */
#ifndef KF_OPS_SORT_SAMPLE_SELECTION_H
#define KF_OPS_SORT_SAMPLE_SELECTION_H

#include "ops/sort/sampler.h"

/* Local. The `buckets` - 1 records that divide `samples` evenly, or none if it is empty. They share
 * its varlen data. */
kf_status kf_select_quantiles(kf_arena *arena, const kf_batch *samples, kf_sort_order order,
                              size_t buckets, kf_batch *quantiles);

/* The number of ranks that sort the sample, if one rank has memory for `capacity` samples. */
size_t kf_get_sample_sorter_count(const kf_communicator *comm, uint64_t capacity);

/* Collective. Replaces sampler->samples by the same records on all ranks: at least
 * `selected_count` evenly spaced order statistics of all ranks' samples, or all of the samples.
 * Equal keys remain in order of position. */
kf_status kf_select_global_samples(kf_sort_sampler *sampler, size_t sorter_count,
                                   size_t selected_count);

#endif
