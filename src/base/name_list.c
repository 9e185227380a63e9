#include "base/name_list.h"

#include <string.h>

/* The first or last `character` in [text, end) outside backquotes; `end` if there is none. */
static const char *find_unquoted(const char *text, const char *end, char character,
                                 bool stop_at_first)
{
    const char *found = end;
    for (bool quoted = false; text < end; text++) {
        quoted ^= *text == '`';
        if (!quoted && *text == character) {
            found = text;
            if (stop_at_first)
                break;
        }
    }
    return found;
}

static kf_status copy_name(kf_arena *arena, const char *list, const char *start, const char *end,
                           const char **name)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    if (start == end)
        return kf_fail(arena->env, KF_EUSAGE, "a name is missing in \"%s\"", list);
    if (end - start >= 2 && *start == '`' && end[-1] == '`') {
        start++;
        end--;
    }
    *name = kf_arena_copy_string(arena, start, (size_t)(end - start));
    return *name ? KF_OK : KF_ENOMEM;
}

kf_status kf_split_names(kf_arena *arena, const char *text, char separator, kf_name_value **names,
                         size_t *count)
{
    const char *end = text + strlen(text);
    *count = 1;
    for (const char *at = text; (at = find_unquoted(at, end, ',', true)) < end; at++)
        ++*count;
    *names = kf_arena_zeroed(arena, *count, sizeof **names);
    if (!*names)
        return KF_ENOMEM;
    const char *start = text;
    for (size_t i = 0; i < *count; i++) {
        const char *comma = find_unquoted(start, end, ',', true);
        const char *split = find_unquoted(start, comma, separator, false);
        KF_TRY(copy_name(arena, text, start, split, &(*names)[i].name));
        if (split < comma)
            KF_TRY(copy_name(arena, text, split + 1, comma, &(*names)[i].value));
        start = comma + 1;
    }
    return KF_OK;
}
