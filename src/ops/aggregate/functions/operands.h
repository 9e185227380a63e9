/* Normalization of operands for the aggregates' inner loops.
 *
 * Those loops see only non-null 64-bit scalars. An array of n numbers has n adjacent states, so its
 * elements are treated as rows of n times as many groups. */
#ifndef KF_OPS_AGGREGATE_FUNCTIONS_OPERANDS_H
#define KF_OPS_AGGREGATE_FUNCTIONS_OPERANDS_H

#include "ops/aggregate/functions/builtin.h"

#define KF_SIGN_BIT (UINT64_C(1) << 63)

/* States are aligned to only 8 bytes. */
typedef __int128 kf_int128 __attribute__((aligned(8)));

typedef struct kf_elements {
    const uint32_t *groups;
    const void *values[KF_MAX_AGGREGATE_ARGUMENTS];
    size_t count;
} kf_elements;

static inline size_t kf_get_element_count(kf_type type)
{
    return type.length ? type.length : 1;
}

/* `kind` with the array length of the first operand. */
static inline kf_type kf_make_elementwise_type(const kf_builtin_aggregate *builtin, kf_kind kind)
{
    return (kf_type){.kind = kind, .length = builtin->operands[0].type.length};
}

/* A state of `bytes` bytes for each element of the first operand. */
static inline kf_type kf_make_elementwise_state_type(const kf_builtin_aggregate *builtin,
                                                     size_t bytes)
{
    return kf_make_opaque_type(bytes * kf_get_element_count(builtin->operands[0].type));
}

/* A word whose unsigned order is the order of the floats. Unlike kf_normalize_numbers() it is
 * invertible, since it orders -0.0 below 0.0. All NaNs map to one value, the greatest. */
static inline uint64_t kf_encode_ordered_float(uint64_t bits)
{
    const uint64_t infinity = UINT64_C(0x7ff0000000000000), nan = UINT64_C(0x7ff8000000000000);
    bits = (bits & ~KF_SIGN_BIT) > infinity ? nan : bits;
    return bits ^ (-(bits >> 63) | KF_SIGN_BIT);
}

static inline uint64_t kf_decode_ordered_float(uint64_t word)
{
    return word ^ (((word >> 63) - 1) | KF_SIGN_BIT);
}

static inline uint64_t kf_load_bits(const void *values, size_t index)
{
    uint64_t bits;
    memcpy(&bits, (const char *)values + index * sizeof bits, sizeof bits);
    return bits;
}

/* The elements of the rows in which no operand is null, as `kind`: their widened kind, or
 * KF_FLOAT64, which may round. */
kf_status kf_get_operand_elements(const kf_builtin_aggregate *builtin,
                                  const kf_aggregate_args *args, const kf_column *columns,
                                  kf_kind kind, kf_elements *elements);

/* The elements of the states to merge. */
kf_status kf_get_state_elements(const kf_builtin_aggregate *builtin, const kf_aggregate_args *args,
                                const kf_column *partial_states, kf_elements *elements);

/* Selects the rows in which no operand is null. `*rows` is nullptr if that is all of them. */
kf_status kf_select_non_null_rows(const kf_builtin_aggregate *builtin,
                                  const kf_aggregate_args *args, const kf_column *columns,
                                  uint32_t **rows, size_t *count);

/* Drops the null mask of a column that has no nulls. */
void kf_drop_empty_null_mask(kf_column *column, size_t rows);

#endif
