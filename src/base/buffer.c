#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

kf_status kf_buffer_reserve(kf_env *env, kf_buffer *buffer, size_t extra_bytes)
{
    if (buffer->data && extra_bytes <= buffer->capacity - buffer->size)
        return KF_OK;
    size_t needed = extra_bytes > SIZE_MAX / 4 ? SIZE_MAX / 2 + 1 : buffer->size + extra_bytes;
    size_t capacity = kf_get_usable_size(KF_MAX(needed, buffer->capacity + buffer->capacity / 2));
    char *data = kf_alloc(env, capacity);
    if (!data)
        return KF_ENOMEM;
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size);
    kf_free(env, buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return KF_OK;
}

kf_status kf_buffer_append(kf_env *env, kf_buffer *buffer, const void *data, size_t size)
{
    KF_TRY(kf_buffer_reserve(env, buffer, size));
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return KF_OK;
}

kf_status kf_buffer_printf(kf_env *env, kf_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments);
    va_end(arguments);
    KF_TRY(kf_buffer_reserve(env, buffer, size + 1));
    va_start(arguments, format);
    (void)vsnprintf(buffer->data + buffer->size, size + 1, format, arguments);
    va_end(arguments);
    buffer->size += size;
    return KF_OK;
}

void *kf_buffer_reuse(kf_env *env, kf_buffer *buffer, size_t size)
{
    buffer->size = 0;
    return kf_buffer_reserve(env, buffer, size) == KF_OK ? buffer->data : nullptr;
}

void kf_buffer_free(kf_env *env, kf_buffer *buffer)
{
    kf_free(env, buffer->data);
    *buffer = (kf_buffer){};
}
