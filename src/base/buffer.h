/* A growable byte array. A zero-initialized struct is an empty buffer. */
#ifndef KF_BASE_BUFFER_H
#define KF_BASE_BUFFER_H

#include "base/env.h"

typedef struct kf_buffer {
    char *data;
    size_t size;
    size_t capacity;
} kf_buffer;

/* Ensures capacity for `extra_bytes` past `size`. Afterwards `data` is not nullptr. */
kf_status kf_buffer_reserve(kf_env *env, kf_buffer *buffer, size_t extra_bytes);

kf_status kf_buffer_append(kf_env *env, kf_buffer *buffer, const void *data, size_t size);

/* Appends text. A NUL follows it, outside `size`. */
[[gnu::format(printf, 3, 4)]]
kf_status kf_buffer_printf(kf_env *env, kf_buffer *buffer, const char *format, ...);

/* Discards the contents and returns `size` bytes of workspace, or nullptr. */
void *kf_buffer_reuse(kf_env *env, kf_buffer *buffer, size_t size);

void kf_buffer_free(kf_env *env, kf_buffer *buffer);

#endif
