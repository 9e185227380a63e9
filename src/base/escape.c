#include "base/escape.h"

#include <string.h>
#include <utf8proc.h>

const char *kf_escape_controls(char *buffer, size_t capacity, const char *text, bool keeps_newlines)
{
    static const char named_controls[] = "\t\n\r", control_names[] = "tnr";
    size_t used = 0;
    while (*text) {
        int32_t code;
        utf8proc_ssize_t decoded =
            utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &code);
        size_t size = decoded > 0 ? (size_t)decoded : 1;
        const char *named = strchr(named_controls, *text);
        char escaped[8] = "";
        if ((decoded > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) ||
            (keeps_newlines && *text == '\n'))
            memcpy(escaped, text, size);
        else if (named)
            (void)snprintf(escaped, sizeof escaped, "\\%c", control_names[named - named_controls]);
        else /* the last byte of a C1 character equals its code point */
            (void)snprintf(escaped, sizeof escaped, "\\x%02x", (uint8_t)text[size - 1]);
        size_t length = strlen(escaped);
        if (used + length >= capacity)
            break;
        memcpy(buffer + used, escaped, length);
        used += length;
        text += size;
    }
    buffer[used] = '\0';
    return text;
}

bool kf_print_escaped(const char *text, bool keeps_newlines, FILE *file)
{
    for (char buffer[256]; *text;) {
        text = kf_escape_controls(buffer, sizeof buffer, text, keeps_newlines);
        if (fputs(buffer, file) == EOF)
            return false;
    }
    return true;
}
