/* Quotes the source location of an error.
 *
 * An expression may be a megabyte long, so only the text around the location is quoted. The caret
 * is positioned by display width, so that it aligns under accents and wide characters. */
#include "expr/ast.h"
#include "expr/utf8.h"

#include <stdio.h>

constexpr int BYTES_BEFORE = 60;
constexpr int BYTES_AFTER = 30;

/* Copies text, replacing unprintable characters by spaces, and returns its display width. */
static int copy_printable(const char *from, const char *end, char **to)
{
    int width = 0;
    while (from < end) {
        const char *start = from;
        int32_t code_point = kf_decode_code_point(&from, end);
        if (code_point < 0 || utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC) {
            *(*to)++ = ' ';
            width++;
        } else {
            *to = mempcpy(*to, start, (size_t)(from - start));
            width += utf8proc_charwidth(code_point);
        }
    }
    return width;
}

kf_status kf_append_error_location(kf_env *env, kf_source_location location)
{
    const char *start = location.position - KF_MIN(location.position - location.text, BYTES_BEFORE);
    const char *end = location.position + strnlen(location.position, BYTES_AFTER);
    while (start < location.position && kf_is_utf8_continuation(*start))
        start++;
    while (end > location.position && kf_is_utf8_continuation(*end))
        end--;

    char excerpt[BYTES_BEFORE + BYTES_AFTER + sizeof "..."];
    char *next = start > location.text ? stpcpy(excerpt, "...") : excerpt;
    int indent = (int)(next - excerpt);
    indent += copy_printable(start, location.position, &next);
    copy_printable(location.position, end, &next);
    *next = '\0';

    char *message = env->error.message;
    size_t used = strlen(message);
    (void)snprintf(message + used, KF_MESSAGE_BYTES - used, "\n    %s%s\n    %*s^", excerpt,
                   *end ? "..." : "", indent, "");
    return env->error.status;
}
