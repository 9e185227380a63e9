/* lower() and upper(), with Unicode's full case mappings and independent of the locale, as in
 * Python.
 *
 * ASCII is converted eight bytes at a time. For other text, utf8proc provides the one-to-one
 * mappings, and its case folding identifies letters that expand in upper case, as ß becomes SS. */
#include "expr/kernel.h"

constexpr int DOTTED_CAPITAL_I = 0x130;
constexpr int DOT_ABOVE = 0x307;
constexpr int CAPITAL_SIGMA = 0x3a3;
constexpr int FINAL_SIGMA = 0x3c2;
constexpr int MAX_EXPANSION = 3; /* output per input, in both code points and bytes */

/* Flips the case of the bytes from `first` to `first` + 25. All must be below 0x80. */
static inline uint64_t flip_ascii_case(uint64_t word, char first)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t from_first = word + ones * (uint64_t)(0x80 - first);
    uint64_t past_last = word + ones * (uint64_t)(0x80 - first - 26);
    return word ^ (from_first & ~past_last & ones * 0x80) >> 2;
}

static kf_status map_ascii_case(const kf_kernel_args *args, size_t row, const kf_string *string,
                                char first)
{
    if (kf_string_is_short(string)) {
        ((kf_string *)args->values)[row] = (kf_string){
            {flip_ascii_case(string->words[0], first), flip_ascii_case(string->words[1], first)}};
        return KF_OK;
    }
    size_t size = kf_string_size(string);
    char *to = kf_allocate_string_result(args, row, size);
    if (!to)
        return KF_ENOMEM;
    for (size_t next = 0; next < size; next += sizeof(uint64_t)) {
        uint64_t word;
        size_t offset = KF_MIN(next, size - sizeof word);
        memcpy(&word, string->borrowed + offset, sizeof word);
        word = flip_ascii_case(word, first);
        memcpy(to + offset, &word, sizeof word);
    }
    return KF_OK;
}

static char *encode_upper_case(char *to, int32_t code_point)
{
    int32_t folded[MAX_EXPANSION];
    ptrdiff_t count = utf8proc_category(code_point) == UTF8PROC_CATEGORY_LU
                          ? 1
                          : utf8proc_decompose_char(code_point, folded, MAX_EXPANSION,
                                                    UTF8PROC_CASEFOLD, nullptr);
    if (count < 2 || count > MAX_EXPANSION)
        return kf_encode_code_point(to, utf8proc_toupper(code_point));
    for (ptrdiff_t i = 0; i < count; i++)
        to = kf_encode_code_point(to, utf8proc_toupper(folded[i]));
    return to;
}

static bool has_case(int32_t code_point)
{
    utf8proc_category_t category = utf8proc_category(code_point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/* Accents, apostrophes and the like, which do not end a word. */
static bool is_case_ignorable(int32_t code_point)
{
    utf8proc_category_t category = utf8proc_category(code_point);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || code_point == '\'' || code_point == '.' ||
           code_point == ':' || code_point == 0xb7 || code_point == 0x387 || code_point == 0x2018 ||
           code_point == 0x2019;
}

static bool is_followed_by_letter(const char *cursor, const char *end)
{
    while (cursor < end) {
        int32_t code_point = kf_decode_code_point(&cursor, end);
        if (!is_case_ignorable(code_point))
            return has_case(code_point);
    }
    return false;
}

static char *map_unicode_case(char *to, kf_string_view text, bool to_upper)
{
    bool is_after_letter = false;
    for (const char *cursor = text.data, *end = cursor + text.size; cursor < end;) {
        int32_t code_point = kf_decode_code_point(&cursor, end);
        if (code_point < 0)
            *to++ = cursor[-1];
        else if (to_upper)
            to = encode_upper_case(to, code_point);
        else if (code_point == DOTTED_CAPITAL_I)
            to = kf_encode_code_point(kf_encode_code_point(to, 'i'), DOT_ABOVE);
        else if (code_point == CAPITAL_SIGMA && is_after_letter &&
                 !is_followed_by_letter(cursor, end))
            to = kf_encode_code_point(to, FINAL_SIGMA);
        else
            to = kf_encode_code_point(to, utf8proc_tolower(code_point));
        if (!to_upper && !is_case_ignorable(code_point))
            is_after_letter = has_case(code_point);
    }
    return to;
}

static kf_status map_case(const kf_kernel_args *args)
{
    bool to_upper = args->node->variant;
    char *buffer = nullptr;
    size_t capacity = 0;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        if (kf_string_is_ascii(string)) {
            KF_TRY(map_ascii_case(args, row, string, to_upper ? 'a' : 'A'));
            continue;
        }
        kf_string_view text = kf_get_string_view(string);
        if (!buffer || MAX_EXPANSION * text.size > capacity) {
            capacity = KF_MAX(MAX_EXPANSION * text.size, 2 * capacity);
            buffer = kf_arena_bytes(args->scratch, capacity);
            if (!buffer)
                return KF_ENOMEM;
        }
        char *end = map_unicode_case(buffer, text, to_upper);
        KF_TRY(kf_copy_string_result(args, row, (kf_string_view){buffer, (size_t)(end - buffer)}));
    }
    return KF_OK;
}

kf_status kf_bind_case_mapping(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_string(binder, node, 0));
    return kf_set_kernel(node, KF_STRING, map_case);
}
