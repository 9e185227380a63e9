#include "exec/properties.h"

static kf_partitioning derive_narrow_partitioning(const kf_stream *output, const kf_stream *input,
                                                  kf_narrow_traits traits)
{
    size_t key_count = input->schema->key_count;
    kf_partitioning partitioning = input->properties.partitioning;
    if (traits.changes_partitions || output->schema->key_count != key_count ||
        traits.unchanged_field_count < key_count)
        return KF_PARTITIONING_NONE;
    if (traits.changes_order && partitioning != KF_PARTITIONING_HASH)
        return KF_PARTITIONING_NONE;
    return partitioning;
}

void kf_derive_narrow_properties(kf_stream *output, const kf_stream *input, kf_narrow_traits traits)
{
    output->properties.partitioning = derive_narrow_partitioning(output, input, traits);
    output->properties.local_rows =
        traits.is_one_to_one ? input->properties.local_rows : KF_UNKNOWN_ROWS;
}

void kf_derive_filter_properties(kf_stream *output, const kf_stream *input)
{
    kf_derive_narrow_properties(output, input,
                                (kf_narrow_traits){.unchanged_field_count = input->schema->count});
}

void kf_derive_limit_properties(kf_stream *output, const kf_stream *input, uint64_t max_local_rows)
{
    kf_derive_filter_properties(output, input);
    if (input->properties.local_rows != KF_UNKNOWN_ROWS)
        output->properties.local_rows = KF_MIN(input->properties.local_rows, max_local_rows);
}

/* The partitioning, by the first `key_count` fields, of records sorted in `order`. */
static kf_partitioning derive_range_partitioning(kf_sort_order order, size_t key_count)
{
    if (key_count == 0 || order.count < key_count)
        return KF_PARTITIONING_NONE;
    for (size_t i = 0; i < key_count; i++)
        if (order.keys[i].field != i || order.keys[i].descending != order.keys[0].descending)
            return KF_PARTITIONING_NONE;
    return order.keys[0].descending ? KF_PARTITIONING_RANGE_DESCENDING
                                    : KF_PARTITIONING_RANGE_ASCENDING;
}

static kf_partitioning derive_exchange_partitioning(kf_distribution distribution, size_t key_count)
{
    switch (distribution.kind) {
    case KF_DISTRIBUTION_HASHED:
        return distribution.key_count == key_count ? KF_PARTITIONING_HASH : KF_PARTITIONING_NONE;
    case KF_DISTRIBUTION_SORTED:
        return derive_range_partitioning(distribution.order, key_count);
    case KF_DISTRIBUTION_COALESCED:
        return distribution.input->properties.partitioning == KF_PARTITIONING_HASH
                   ? KF_PARTITIONING_NONE
                   : distribution.input->properties.partitioning;
    case KF_DISTRIBUTION_ARBITRARY:
        break;
    }
    return KF_PARTITIONING_NONE;
}

void kf_derive_exchange_properties(kf_stream *output, kf_distribution distribution)
{
    output->properties.partitioning =
        derive_exchange_partitioning(distribution, output->schema->key_count);
}

bool kf_is_sorted_by(const kf_stream *stream, kf_sort_order order)
{
    size_t key_count = stream->schema->key_count;
    return stream->properties.partitioning != KF_PARTITIONING_NONE && order.count == key_count &&
           stream->properties.partitioning == derive_range_partitioning(order, key_count);
}
