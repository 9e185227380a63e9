/* Spelling suggestions, by edit distance. */
#ifndef KF_BASE_EDIT_DISTANCE_H
#define KF_BASE_EDIT_DISTANCE_H

#include <stddef.h>

/* Searches `count` structs, `stride` bytes apart, that each start with a `const char *` name.
 * Returns the name of which `misspelling` is most likely a typo, or nullptr. */
const char *kf_find_closest_name(const char *misspelling, const void *entries, size_t count,
                                 size_t stride);

#endif
