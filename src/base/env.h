/* Per-rank state shared by all modules: the first error, the memory budget, the spill file and the
 * metrics. */
#ifndef KF_BASE_ENV_H
#define KF_BASE_ENV_H

#include "base/memory.h"
#include "base/metrics.h"

#include <keyfold/status.h>

/* A function that is specialised for its constant arguments at each call site. */
#define KF_ALWAYS_INLINE static inline __attribute__((always_inline))

#define KF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KF_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KF_CONTAINER_OF(pointer, type, member)                                                     \
    ((type *)((char *)(pointer) - offsetof(type, member)))

/* Propagates an error status to the caller. Safe between collectives too: see kf_sync_error(). */
#define KF_TRY(call)                                                                               \
    do {                                                                                           \
        kf_status try_status_ = (call);                                                            \
        if (try_status_ != KF_OK)                                                                  \
            return try_status_;                                                                    \
    } while (0)

constexpr int KF_MESSAGE_BYTES = 4096;

typedef struct kf_error_state {
    kf_status status;
    char message[KF_MESSAGE_BYTES];
} kf_error_state;

struct kf_env {
    kf_error_state error;
    kf_memory memory;
    const char *scratch_directory;
    struct kf_spill_file *spill_file;       /* nullptr while nothing is spilled */
    struct kf_provenance_table *provenance; /* nullptr until a field has one */
    kf_metrics metrics;
    size_t round_bytes;
    size_t bucket_bytes;
    size_t partitions; /* the partition count that the user requested, or 0 */
    const char *command;
    kf_option_syntax option_syntax;
    void (*notice)(const char *message, void *user); /* set on rank 0 only */
    void *user;
};

/* Borrows `scratch_directory`. */
void kf_env_init(kf_env *env, size_t budget, const char *scratch_directory);
void kf_env_destroy(kf_env *env);

/* Also derives round_bytes and bucket_bytes from `budget`. */
void kf_env_set_budget(kf_env *env, size_t budget, size_t ranks);

/* Records `status` and a message, unless an error is already recorded. */
[[gnu::format(printf, 3, 4)]]
void kf_record_error(kf_env *env, kf_status status, const char *format, ...);

/* kf_record_error() as an expression whose value is `status`. */
#define kf_fail(env, status, ...) (kf_record_error(env, status, __VA_ARGS__), (kf_status)(status))

/* Passes a message to the notice callback, if this is rank 0. */
[[gnu::format(printf, 2, 3)]]
void kf_emit_notice(kf_env *env, const char *format, ...);

/* The maximum size in bytes of one record, or of one chunk of a generic HDF5 file. */
static inline size_t kf_get_max_record_size(const kf_env *env)
{
    return kf_get_quota(env, KF_QUOTA_RECORD);
}

/* Fails if `bytes` exceeds that limit. `subject` starts the message: "a record". */
kf_status kf_check_record_size(kf_env *env, uint64_t bytes, const char *subject);

static inline size_t kf_clamp(size_t value, size_t min_value, size_t max_value)
{
    return value < min_value ? min_value : KF_MIN(value, max_value);
}

/* floor(value * numerator / denominator), without overflow on the way. */
static inline uint64_t kf_mul_div(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

#endif
