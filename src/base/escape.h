/* The escaping of kf_print_escaped(), into memory. */
#ifndef KF_BASE_ESCAPE_H
#define KF_BASE_ESCAPE_H

#include <keyfold/escape.h>

/* Fills `buffer` with as many whole escaped characters as fit, and a NUL. Returns the remainder
 * of `text`. Escaping the result again does not change it. */
const char *kf_escape_controls(char *buffer, size_t capacity, const char *text,
                               bool keeps_newlines);

#endif
