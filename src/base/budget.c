#include "base/budget.h"

#include "base/env.h"

constexpr size_t KIB = 1 << 10;
constexpr size_t MIB = 1 << 20;

/* Fixed costs, and copies of a large record, may exceed the budget by this much. */
constexpr size_t OVERHEAD_ALLOWANCE = 64 * MIB;

static const struct {
    size_t divisor, minimum, maximum;
} quotas[KF_QUOTA_COUNT] = {
    [KF_QUOTA_SPILLABLE] = {2, 0, SIZE_MAX},
    [KF_QUOTA_SPILLABLE_FLOOR] = {8, 0, SIZE_MAX},
    [KF_QUOTA_ARENA_BLOCK] = {64, KIB, KF_MAX_BLOCK_BYTES},
    [KF_QUOTA_SPOOL_BLOCK] = {33, KIB, KF_MAX_BLOCK_BYTES},
    [KF_QUOTA_SPILL_BUFFER] = {64, 4 * KIB, 256 * KIB},
    [KF_QUOTA_SCRATCH_PAGE] = {64, 4 * KIB, MIB},

    [KF_QUOTA_RECORD] = {4, 0, SIZE_MAX},
    [KF_QUOTA_BATCH] = {64, 0, 4 * MIB},
    [KF_QUOTA_USER_BATCH] = {32, 0, 8 * MIB},
    [KF_QUOTA_STORED_BATCH] = {64, 0, MIB},
    [KF_QUOTA_EVALUATION] = {16, 256 * KIB, 64 * MIB},
    [KF_QUOTA_REGEX_STACK] = {8, 32 * KIB, 256 * MIB},

    [KF_QUOTA_ROUND] = {16, 64, 1024 * MIB},
    [KF_QUOTA_BUCKET] = {64, 64, 1536 * KIB},
    [KF_QUOTA_STAGING] = {16, KIB, SIZE_MAX},
    [KF_QUOTA_BUCKET_INDEX] = {16, 2 * MIB, SIZE_MAX},
    [KF_QUOTA_BUCKET_STORES] = {1, KF_BYTES_PER_BUCKET_STORE,
                                16 * (size_t)KF_BYTES_PER_BUCKET_STORE},

    [KF_QUOTA_BUCKET_TABLE] = {16, 0, SIZE_MAX},
    [KF_QUOTA_COMBINER_TABLE] = {12, 0, 20 * MIB}, /* above it, a probe costs more than a shuffle */
    [KF_QUOTA_BROADCAST_TABLE] = {16, 0, SIZE_MAX},
    [KF_QUOTA_STAGE_TABLES] = {8, MIB, SIZE_MAX},
    [KF_QUOTA_SORT_SAMPLE] = {32, 0, SIZE_MAX},
    [KF_QUOTA_TOP_CANDIDATES] = {8, 0, 4096 * MIB},
    [KF_QUOTA_QUANTILE_VALUES] = {16, 0, SIZE_MAX},
    [KF_QUOTA_FOLD_STATES] = {16, 0, MIB},
    [KF_QUOTA_SPLIT_BUFFER] = {64, KIB, SIZE_MAX},
    [KF_QUOTA_EXPLODE_WINDOWS] = {16, 0, SIZE_MAX},

    [KF_QUOTA_TEXT_WINDOW] = {16, 0, 128 * KIB},
    [KF_QUOTA_TEXT_CELLS] = {512, 0, 256 * KIB},
    [KF_QUOTA_DECODER_QUEUE] = {64, 4 * KIB, 128 * KIB},
    [KF_QUOTA_FORMATTER_BUFFER] = {64, 0, 256 * KIB},
    [KF_QUOTA_TEXT_OUTPUT] = {16, 0, 16 * MIB},
    [KF_QUOTA_FOREIGN_READ] = {8, 0, SIZE_MAX},
    [KF_QUOTA_NATIVE_READ] = {32, 0, 4 * MIB},
    [KF_QUOTA_NATIVE_SEGMENTS] = {16, 0, 8 * MIB},
    [KF_QUOTA_NATIVE_PART] = {4, 0, 256 * MIB},
    [KF_QUOTA_STRIPE_BUFFERS] = {16, 64 * KIB, 256 * MIB},
};

size_t kf_get_quota(const kf_env *env, kf_quota quota)
{
    return kf_clamp(env->memory.budget / quotas[quota].divisor, quotas[quota].minimum,
                    quotas[quota].maximum);
}

size_t kf_get_allocation_limit(const kf_env *env)
{
    /* Fixed costs do not shrink with the budget, so smaller budgets have the limit of 64 MiB. */
    size_t budget = kf_clamp(env->memory.budget, OVERHEAD_ALLOWANCE, SIZE_MAX / 2);
    /* The eighth is for capacity that is allocated but never touched, and so is not resident. */
    return budget + budget / 8 + OVERHEAD_ALLOWANCE;
}
