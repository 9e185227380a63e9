/* Derives a stream's partitioning, order and exact local row count. An operator declares what it
 * does to records, and these rules decide what follows from that. A false property would skip a
 * shuffle that is required, so tests verify them all: see plan/verify.h. */
#ifndef KF_EXEC_PROPERTIES_H
#define KF_EXEC_PROPERTIES_H

#include "data/compare.h"
#include "exec/stream.h"

/* By default, a narrow operator emits any number of records for each input record, in the same
 * partition and order. */
typedef struct kf_narrow_traits {
    /* How many leading fields of an output record equal those of its input record. */
    size_t unchanged_field_count;
    bool is_one_to_one;      /* it emits exactly one record for each input record */
    bool changes_order;      /* within a partition */
    bool changes_partitions; /* within a rank */
} kf_narrow_traits;

/* `output` must have its schema. */
void kf_derive_narrow_properties(kf_stream *output, const kf_stream *input,
                                 kf_narrow_traits traits);

/* For an operator that emits a subsequence of its input's records. */
void kf_derive_filter_properties(kf_stream *output, const kf_stream *input);

/* For an operator that emits this rank's first `max_local_rows` records. */
void kf_derive_limit_properties(kf_stream *output, const kf_stream *input, uint64_t max_local_rows);

typedef enum kf_distribution_kind {
    /* Round robin, a user's partitioner, or hashing with hot keys spread over the ranks. */
    KF_DISTRIBUTION_ARBITRARY,
    KF_DISTRIBUTION_HASHED,   /* by the first `key_count` fields of the output */
    KF_DISTRIBUTION_SORTED,   /* by `order`, within and across partitions */
    KF_DISTRIBUTION_COALESCED /* consecutive partitions of `input` are concatenated */
} kf_distribution_kind;

/* How an exchange has assigned records to partitions, including any choice made at run time. */
typedef struct kf_distribution {
    kf_distribution_kind kind;
    size_t key_count;
    kf_sort_order order;
    const kf_stream *input;
} kf_distribution;

/* `output` must have its schema. */
void kf_derive_exchange_properties(kf_stream *output, kf_distribution distribution);

/* Whether a stable sort by `order` is known to leave `stream` unchanged. */
bool kf_is_sorted_by(const kf_stream *stream, kf_sort_order order);

#endif
