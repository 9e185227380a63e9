#include "io/cells/dialect.h"

size_t kf_unescape_quotes(char quote, char *text, size_t size)
{
    size_t new_size = 0;
    for (size_t i = 0; i < size; i += 1 + (text[i] == quote))
        text[new_size++] = text[i];
    return new_size;
}

size_t kf_unescape_cell(const kf_dialect *dialect, bool is_quoted, char *text, size_t size)
{
    size_t new_size = 0;
    for (size_t i = 0; i < size; i++) {
        i += i + 1 < size &&
             (text[i] == dialect->escape || (is_quoted && text[i] == dialect->quote));
        text[new_size++] = text[i];
    }
    return new_size;
}
