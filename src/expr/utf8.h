/* UTF-8 helpers. They are also applied to values of type bytes, so none assumes valid input. */
#ifndef KF_EXPR_UTF8_H
#define KF_EXPR_UTF8_H

#include "base/string_view.h"
#include "base/utf8.h"
#include "data/column.h"

#include <utf8proc.h>

/* Returns `size` bytes of `string` from offset `start`. An inline string is sliced in registers. */
KF_ALWAYS_INLINE kf_string kf_slice_string(const kf_string *string, size_t start, size_t size)
{
    if (kf_string_is_short(string)) {
        unsigned __int128 bytes = (unsigned __int128)string->words[1] << 64 | string->words[0];
        const uint64_t *mask = kf_short_string_masks[size];
        bytes >>= 8 * start;
        return (kf_string){{(uint64_t)bytes & mask[0],
                            ((uint64_t)(bytes >> 64) & mask[1]) | (uint64_t)size << 56}};
    }
    if (start + sizeof(kf_string) <= kf_string_size(string))
        return kf_string_of_padded(string->borrowed + start, size);
    return kf_string_of(string->borrowed + start, size);
}

static inline bool kf_is_utf8_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Steps over one code point and returns it, or over one invalid byte and returns -1. */
static inline int32_t kf_decode_code_point(const char **cursor, const char *end)
{
    int32_t code_point = (unsigned char)**cursor;
    ptrdiff_t size = code_point < 0x80
                         ? 1
                         : utf8proc_iterate((const uint8_t *)*cursor, end - *cursor, &code_point);
    *cursor += KF_MAX(size, 1);
    return size > 0 ? code_point : -1;
}

static inline char *kf_encode_code_point(char *to, int32_t code_point)
{
    return to + utf8proc_encode_char(code_point, (uint8_t *)to);
}

static inline bool kf_string_is_ascii(const kf_string *string)
{
    uint64_t bits = string->words[0] | string->words[1];
    if (!kf_string_is_short(string)) {
        size_t size = kf_string_size(string);
        memcpy(&bits, string->borrowed + size - sizeof bits, sizeof bits);
        for (size_t offset = 0; offset + sizeof bits < size; offset += sizeof bits) {
            uint64_t word;
            memcpy(&word, string->borrowed + offset, sizeof word);
            bits |= word;
        }
    }
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}

static inline bool kf_text_is_utf8(kf_string_view text)
{
    return kf_find_invalid_utf8(text.data, text.size) == text.size;
}

/* White space as defined by Python's str.isspace(). */
static inline bool kf_is_white_space(int32_t code_point)
{
    if (code_point < 0x80)
        return (code_point >= '\t' && code_point <= '\r') ||
               (code_point >= 0x1c && code_point <= ' ');
    utf8proc_category_t category = utf8proc_category(code_point);
    return code_point == 0x85 ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/* The text without the white space at its ends. */
kf_string_view kf_strip_text(kf_string_view text);

#endif
