/* Read-only views of bytes. The writable counterpart is kf_span. */
#ifndef KF_BASE_STRING_VIEW_H
#define KF_BASE_STRING_VIEW_H

#include <keyfold/types.h>

#include <string.h>

/* A non-owning view of bytes. */
typedef struct kf_string_view {
    const char *data;
    size_t size;
} kf_string_view;

static inline kf_string_view kf_get_string_view(const kf_string *string)
{
    return (kf_string_view){kf_string_data(string), kf_string_size(string)};
}

static inline bool kf_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
