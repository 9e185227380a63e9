/* UTF-8 validation. */
#ifndef KF_BASE_UTF8_H
#define KF_BASE_UTF8_H

#include <stddef.h>

/* The offset of the first invalid sequence in `text`, or `size` if all of it is valid UTF-8. */
size_t kf_find_invalid_utf8(const char *text, size_t size);

/* The same without vector instructions. */
size_t kf_find_invalid_utf8_scalar(const char *text, size_t size);

#endif
