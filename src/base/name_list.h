/* Parsing of comma-separated name lists. */
#ifndef KF_BASE_NAME_LIST_H
#define KF_BASE_NAME_LIST_H

#include "base/arena.h"

typedef struct kf_name_value {
    const char *name;
    const char *value; /* the text after the separator, or nullptr */
} kf_name_value;

/* Splits "a, `b,c`" on commas, and each entry on its last `separator` (':' or '='; 0 for none).
 * Spaces around the parts are trimmed, and backquotes escape their contents. */
kf_status kf_split_names(kf_arena *arena, const char *text, char separator, kf_name_value **names,
                         size_t *count);

#endif
