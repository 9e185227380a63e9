/* Helpers for the text that `inspect` prints. */
#ifndef KF_IO_DESCRIPTION_H
#define KF_IO_DESCRIPTION_H

#include "base/env.h"
#include <string.h>

constexpr int KF_MAX_NAME_WIDTH = 40;

static inline const char *kf_get_count_suffix(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* The width of a column of names, after adding `name` to it. */
static inline int kf_update_name_width(int width, const char *name)
{
    return KF_MAX(width, (int)strnlen(name, KF_MAX_NAME_WIDTH));
}

#endif
