/* How the memory budget is divided. Code that sizes a buffer or a table asks for a named quota
 * here, and never computes a fraction of the budget itself. kf_alloc() enforces the total. */
#ifndef KF_BASE_BUDGET_H
#define KF_BASE_BUDGET_H

#include <stddef.h>

typedef struct kf_env kf_env;

typedef enum kf_quota {
    /* Allocation and spilling. */
    KF_QUOTA_SPILLABLE,       /* all spillable data */
    KF_QUOTA_SPILLABLE_FLOOR, /* the same, when working memory has exceeded its half */
    KF_QUOTA_ARENA_BLOCK,
    KF_QUOTA_SPOOL_BLOCK,
    KF_QUOTA_SPILL_BUFFER,
    KF_QUOTA_SCRATCH_PAGE,

    /* Records and batches. */
    KF_QUOTA_RECORD,     /* one record, or one chunk of a foreign file */
    KF_QUOTA_BATCH,      /* a batch's columns; separately, the shared values that its rows repeat */
    KF_QUOTA_USER_BATCH, /* a batch that a user's function emits */
    KF_QUOTA_STORED_BATCH,
    KF_QUOTA_EVALUATION, /* intermediate values of one step's expressions */
    KF_QUOTA_REGEX_STACK,

    /* Shuffles. */
    KF_QUOTA_ROUND,
    KF_QUOTA_BUCKET,
    KF_QUOTA_STAGING,
    KF_QUOTA_BUCKET_INDEX,  /* per-bucket counters and page headers */
    KF_QUOTA_BUCKET_STORES, /* one store for each KF_BYTES_PER_BUCKET_STORE of this */

    /* Operators. */
    KF_QUOTA_BUCKET_TABLE,
    KF_QUOTA_COMBINER_TABLE,
    KF_QUOTA_BROADCAST_TABLE,
    KF_QUOTA_STAGE_TABLES, /* all broadcast tables of one stage */
    KF_QUOTA_SORT_SAMPLE,
    KF_QUOTA_TOP_CANDIDATES,
    KF_QUOTA_QUANTILE_VALUES,
    KF_QUOTA_FOLD_STATES,
    KF_QUOTA_SPLIT_BUFFER,
    KF_QUOTA_EXPLODE_WINDOWS,

    /* Sources and sinks. */
    KF_QUOTA_TEXT_WINDOW,
    KF_QUOTA_TEXT_CELLS, /* in cells, not bytes */
    KF_QUOTA_DECODER_QUEUE,
    KF_QUOTA_FORMATTER_BUFFER,
    KF_QUOTA_TEXT_OUTPUT,
    KF_QUOTA_FOREIGN_READ,
    KF_QUOTA_NATIVE_READ,
    KF_QUOTA_NATIVE_SEGMENTS, /* one segment of every array, which a reader holds at once */
    KF_QUOTA_NATIVE_PART,
    KF_QUOTA_STRIPE_BUFFERS, /* the incomplete stripes of a shared file */

    KF_QUOTA_COUNT
} kf_quota;

constexpr int KF_BYTES_PER_BUCKET_STORE = 32 << 20;

/* In bytes: a fraction of the budget, clamped to the quota's own range. */
size_t kf_get_quota(const kf_env *env, kf_quota quota);

/* The total above which kf_alloc() fails: the budget and its overhead allowance. */
size_t kf_get_allocation_limit(const kf_env *env);

#endif
