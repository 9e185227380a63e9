/* Byte counts with a unit, such as "1.5G". The function is public. */
#include <keyfold/context.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool kf_parse_size(const char *text, size_t *bytes)
{
    static const char units[] = "KMGT";
    if (!isdigit((unsigned char)*text))
        return false;
    char *rest;
    double size = (double)strtoull(text, &rest, 10);
    if (*rest == '.') {
        double digit_weight = 1;
        while (isdigit((unsigned char)*++rest))
            size += (*rest - '0') * (digit_weight /= 10);
    }
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : nullptr;
    if (unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    rest += *rest == 'B' || *rest == 'b';
    if (*rest || size >= 0x1p62)
        return false;
    *bytes = (size_t)size;
    return true;
}
