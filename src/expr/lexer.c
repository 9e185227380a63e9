/* The lexer. Tokens are spelled as in Python.
 *
 * One difference is deliberate: \b and \1 are left unchanged, like all unknown escapes, since in an
 * expression they nearly always belong to a regular expression. */
#include "base/number.h"
#include "base/string_view.h"
#include "expr/ast.h"
#include "expr/utf8.h"

/* Longest match first. */
static const char *const symbols[] = {"**", "//", "==", "!=", "<=", ">=", "<", ">", "=", "+",
                                      "-",  "*",  "/",  "%",  "(",  ")",  "[", "]", ","};

static const struct {
    const char *spelling, *hint;
} invalid_operators[] = {
    {"&", "write \"and\""},
    {"|", "write \"or\", or to join strings, +"},
    {"!", "write \"not\""},
    {"<>", "write !="},
    {"^", "for a power, write **"},
    {":", "for a part of a string, use substr"},
    {"\u2018", "use straight quotes"},
    {"\u2019", "use straight quotes"},
    {"\u201c", "use straight quotes"},
    {"\u201d", "use straight quotes"},
};

static const struct {
    const char *keyword;
    kf_literal literal;
} constants[] = {
    {"true", {KF_BOOL, {.boolean = 1}}},
    {"false", {KF_BOOL, {.boolean = 0}}},
    {"null", {KF_NULL, {.boolean = 0}}},
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static int parse_hex_digit(char byte)
{
    int letter = byte | 0x20;
    if (letter >= 'a' && letter <= 'f')
        return letter - 'a' + 10;
    return is_digit(byte) ? byte - '0' : -1;
}

static int32_t read_code_point(const char **cursor)
{
    return kf_decode_code_point(cursor, *cursor + strnlen(*cursor, 4));
}

/* Unicode letters, combining characters and digits, and the underscore. */
static bool is_name_character(int32_t code_point)
{
    utf8proc_category_t category = utf8proc_category(code_point);
    return code_point == '_' ||
           (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
}

static bool is_identifier_character(int32_t code_point)
{
    return code_point == '.' || is_name_character(code_point);
}

static const char *skip_while(const char *cursor, bool (*predicate)(int32_t code_point))
{
    for (const char *next = cursor; *next && predicate(read_code_point(&next));)
        cursor = next;
    return cursor;
}

static kf_status fail_syntax(kf_arena *arena, const kf_token *token, const char *error_message)
{
    return kf_fail_at(arena->env, token->location, KF_EUSAGE, "%s", error_message);
}

static bool read_hex(const char *digits, size_t count, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (parse_hex_digit(digits[i]) < 0 || *value >> 60)
            return false;
        *value = *value << 4 | (uint64_t)parse_hex_digit(digits[i]);
    }
    return count > 0;
}

static kf_status read_number(kf_arena *arena, kf_token *token)
{
    const char *start = token->location.position;
    bool is_hex = kf_starts_with(start, "0x") || kf_starts_with(start, "0X");
    const char *end = skip_while(start, is_identifier_character);
    if (!is_hex && (end[-1] | 0x20) == 'e' && (*end == '+' || *end == '-'))
        end = skip_while(end + 1, is_identifier_character);
    token->end = end;
    char *digits = kf_arena_copy_string(arena, start, (size_t)(end - start));
    if (!digits)
        return KF_ENOMEM;
    size_t size = 0;
    for (const char *cursor = start; cursor < end; cursor++)
        if (*cursor != '_' || parse_hex_digit(cursor[-1]) < 0 || parse_hex_digit(cursor[1]) < 0)
            digits[size++] = *cursor;
    digits[size] = '\0';

    kf_literal *literal = &token->literal;
    if (is_hex ? read_hex(digits + 2, size - 2, &literal->value.bits)
               : kf_parse_uint64(digits, size, &literal->value.bits))
        literal->kind = literal->value.bits > INT64_MAX ? KF_UINT64 : KF_INT64;
    else if (strspn(digits, "0123456789") == size)
        return fail_syntax(arena, token, "the integer does not fit 64 bits; for a float, add .0");
    else if (kf_parse_float64(digits, size, &literal->value.float64))
        literal->kind = KF_FLOAT64;
    else
        return fail_syntax(arena, token,
                           "bad number; a name that starts with a digit goes in `backquotes`");
    return KF_OK;
}

/* Decodes the escape sequence at *from into *to. Returns false if it is malformed. */
static bool read_escape(const char **from, char **to, bool is_bytes)
{
    static const char escape_letters[] = "nrtfv0\\'\"";
    static const char escape_values[] = "\n\r\t\f\v\0\\'\"";
    char letter = (*from)[1];
    const char *simple_escape = strchr(escape_letters, letter);
    size_t digits = letter == 'x' ? 2 : 0;
    if (!is_bytes && (letter | 0x20) == 'u')
        digits = letter == 'u' ? 4 : 8;
    *from += 2;
    if (simple_escape) {
        *(*to)++ = escape_values[simple_escape - escape_letters];
    } else if (digits == 0 || **from == '{') { /* \x{e9} is regular expression syntax */
        *to = mempcpy(*to, *from - 2, 2);
    } else {
        uint64_t code_point = 0;
        if (!read_hex(*from, digits, &code_point) || code_point > 0x10ffff)
            return false;
        *from += digits;
        if (is_bytes)
            *(*to)++ = (char)code_point;
        else
            *to = kf_encode_code_point(*to, (int32_t)code_point);
    }
    return true;
}

/* `quote` follows the prefix, if there is one: r for raw, b for bytes. */
static kf_status read_string(kf_arena *arena, kf_token *token, const char *quote)
{
    size_t prefix = (size_t)(quote - token->location.position);
    bool is_raw = memchr(token->location.position, 'r', prefix);
    bool is_bytes = memchr(token->location.position, 'b', prefix);
    const char *end = quote + 1;
    while (*end && *end != *quote)
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return fail_syntax(arena, token, "the quote is not closed");
    token->end = end + 1;

    char *data = kf_arena_bytes(arena, (size_t)(end - quote));
    if (!data)
        return KF_ENOMEM;
    char *to = data;
    for (const char *from = quote + 1; from < end;)
        if (is_raw || *from != '\\')
            *to++ = *from++;
        else if (!read_escape(&from, &to, is_bytes))
            return fail_syntax(arena, token, "bad escape; to keep backslashes, write r'...'");
    kf_string_view text = {data, (size_t)(to - data)};
    if (!is_bytes && !kf_text_is_utf8(text))
        return fail_syntax(arena, token, "the string is not UTF-8; for bytes, write b'...'");
    token->literal.kind = is_bytes ? KF_BYTES : KF_STRING;
    token->literal.value.string = kf_string_of(text.data, text.size);
    return KF_OK;
}

static kf_status read_quoted_name(kf_arena *arena, kf_token *token)
{
    const char *start = token->location.position + 1;
    const char *end = strchr(start, '`');
    if (!end)
        return fail_syntax(arena, token, "the backquote is not closed");
    if (end == start)
        return fail_syntax(arena, token, "the name is empty");
    token->kind = KF_TOKEN_QUOTED_NAME;
    token->end = end + 1;
    token->name = kf_arena_copy_string(arena, start, (size_t)(end - start));
    return token->name ? KF_OK : KF_ENOMEM;
}

static kf_status read_identifier(kf_arena *arena, kf_token *token)
{
    token->end = skip_while(token->location.position, is_identifier_character);
    token->name = kf_arena_copy_string(arena, token->location.position,
                                       (size_t)(token->end - token->location.position));
    if (!token->name)
        return KF_ENOMEM;
    token->kind = KF_TOKEN_IDENTIFIER;
    for (size_t i = 0; i < KF_COUNT_OF(constants); i++)
        if (strcmp(token->name, constants[i].keyword) == 0) {
            token->kind = KF_TOKEN_LITERAL;
            token->literal = constants[i].literal;
        }
    return KF_OK;
}

static kf_status read_symbol(kf_arena *arena, kf_token *token)
{
    const char *cursor = token->location.position;
    for (size_t i = 0; i < KF_COUNT_OF(invalid_operators); i++)
        if (kf_starts_with(cursor, invalid_operators[i].spelling) && !kf_starts_with(cursor, "!="))
            return kf_fail_at(arena->env, token->location, KF_EUSAGE, "unexpected %s; %s",
                              invalid_operators[i].spelling, invalid_operators[i].hint);
    for (size_t i = 0; i < KF_COUNT_OF(symbols); i++)
        if (kf_starts_with(cursor, symbols[i])) {
            token->kind = KF_TOKEN_SYMBOL;
            token->name = symbols[i];
            token->end = cursor + strlen(symbols[i]);
            return KF_OK;
        }
    return fail_syntax(arena, token,
                       "unexpected character; a name that has it goes in `backquotes`");
}

kf_status kf_read_next_token(kf_arena *arena, kf_token *token)
{
    const char *cursor = skip_while(token->end, kf_is_white_space);
    *token = (kf_token){.location = {token->location.text, cursor}, .end = cursor};
    if (*cursor == '\0')
        return KF_OK;
    token->kind = KF_TOKEN_LITERAL;
    size_t prefix = strspn(cursor, "rb");
    if (prefix <= 2 && (cursor[prefix] == '\'' || cursor[prefix] == '"'))
        return read_string(arena, token, cursor + prefix);
    if (is_digit(*cursor) || (*cursor == '.' && is_digit(cursor[1])))
        return read_number(arena, token);
    if (*cursor == '`')
        return read_quoted_name(arena, token);
    return is_name_character(read_code_point(&cursor)) ? read_identifier(arena, token)
                                                       : read_symbol(arena, token);
}
