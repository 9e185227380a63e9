/* Writes values as JSON, as Python's repr, or for display.
 *
 * The syntaxes differ only in a few keywords and in string escaping, so they share one
 * traversal. */
#include "formats/writer/text_writer.h"

#include "base/number.h"

#include <math.h>
#include <utf8proc.h>

static const char hex_digits[] = "0123456789abcdef";

kf_status kf_text_writer_flush(kf_text_writer *writer)
{
    if (writer->status == KF_OK && writer->next > writer->start) {
        writer->status = writer->flush_callback(writer->state, writer->start,
                                                (size_t)(writer->next - writer->start));
        writer->flush_count++;
    }
    writer->next = writer->start;
    return writer->status;
}

void kf_write_raw_bytes(kf_text_writer *writer, const char *data, size_t size)
{
    while (size > 0) {
        char *to = kf_text_writer_reserve_token(writer);
        size_t chunk_size = KF_MIN(size, (size_t)(writer->end - to));
        memcpy(to, data, chunk_size);
        writer->next += chunk_size;
        data += chunk_size;
        size -= chunk_size;
    }
}

static void write_hex_digits(kf_text_writer *writer, const char *prefix, uint32_t code_point,
                             int digits)
{
    char *to = stpcpy(kf_text_writer_reserve_token(writer), prefix);
    while (digits-- > 0)
        *to++ = hex_digits[code_point >> 4 * digits & 15];
    writer->next = to;
}

void kf_write_hex(kf_text_writer *writer, kf_string_view bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        write_hex_digits(writer, "", (uint8_t)bytes.data[i], 2);
}

static bool is_json(kf_value_syntax syntax)
{
    return syntax == KF_SYNTAX_JSON || syntax == KF_SYNTAX_JSON_IN_CSV;
}

static void write_quote(kf_text_writer *writer, kf_value_syntax syntax, char quote)
{
    if (syntax != KF_SYNTAX_DISPLAY)
        kf_write_char(writer, quote);
    if (syntax == KF_SYNTAX_JSON_IN_CSV)
        kf_write_char(writer, quote);
}

static void write_escape(kf_text_writer *writer, kf_value_syntax syntax, uint32_t code_point)
{
    if (code_point == '\n' || code_point == '\r' || code_point == '\t') {
        kf_write_literal(writer, code_point == '\n' ? "\\n" : code_point == '\r' ? "\\r" : "\\t");
    } else if (code_point == '\\') {
        kf_write_literal(writer, "\\\\");
    } else if (code_point == '"' || code_point == '\'') {
        kf_write_char(writer, '\\');
        write_quote(writer, syntax, (char)code_point);
    } else if (code_point > 0xffff) {
        write_hex_digits(writer, "\\U", code_point, 8);
    } else if (code_point > 0xff || is_json(syntax)) {
        write_hex_digits(writer, "\\u", code_point, 4);
    } else {
        write_hex_digits(writer, "\\x", code_point, 2);
    }
}

/* Python escapes the separator and "other" categories. For display, only control characters are
 * escaped, as a terminal would interpret them. */
static bool is_printable(kf_value_syntax syntax, int32_t code_point)
{
    utf8proc_category_t category = utf8proc_category(code_point);
    if (syntax == KF_SYNTAX_PYTHON)
        return category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS;
    return category != UTF8PROC_CATEGORY_CC;
}

static char choose_quote(kf_value_syntax syntax, kf_string_view string)
{
    if (syntax != KF_SYNTAX_PYTHON)
        return is_json(syntax) ? '"' : '\0';
    bool has_single = memchr(string.data, '\'', string.size) != nullptr;
    return has_single && !memchr(string.data, '"', string.size) ? '"' : '\'';
}

static void write_quoted(kf_text_writer *writer, kf_value_syntax syntax, kf_string_view string,
                         bool is_utf8)
{
    const uint8_t *bytes = (const uint8_t *)string.data;
    char quote = choose_quote(syntax, string);
    uint8_t backslash = quote ? '\\' : 0;
    write_quote(writer, syntax, quote);
    size_t written = 0;
    for (size_t offset = 0, byte_count; offset < string.size; offset += byte_count) {
        int32_t code_point = bytes[offset];
        byte_count = 1;
        if (code_point >= ' ' && code_point != quote && code_point != backslash &&
            (code_point < 0x7f || is_json(syntax)))
            continue;
        if (code_point > 0x7f && is_utf8) {
            utf8proc_ssize_t size = utf8proc_iterate(
                bytes + offset, (utf8proc_ssize_t)(string.size - offset), &code_point);
            byte_count = size > 0 ? (size_t)size : 1;
            if (size > 0 && is_printable(syntax, code_point))
                continue;
            code_point = size > 0 ? code_point : bytes[offset];
        }
        kf_write_raw_bytes(writer, string.data + written, offset - written);
        write_escape(writer, syntax, (uint32_t)code_point);
        written = offset + byte_count;
    }
    kf_write_raw_bytes(writer, string.data + written, string.size - written);
    write_quote(writer, syntax, quote);
}

void kf_write_quoted_string(kf_text_writer *writer, kf_value_syntax syntax, kf_string_view string)
{
    write_quoted(writer, syntax, string, true);
}

static void write_binary(kf_text_writer *writer, kf_value_syntax syntax, kf_string_view bytes)
{
    if (syntax == KF_SYNTAX_PYTHON) {
        kf_write_char(writer, 'b');
        write_quoted(writer, syntax, bytes, false);
        return;
    }
    write_quote(writer, syntax, '"');
    kf_write_hex(writer, bytes);
    write_quote(writer, syntax, '"');
}

static char *print_float(char *to, kf_value_syntax syntax, double value, bool is_float32)
{
    if (is_json(syntax) && !isfinite(value))
        return stpcpy(to, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
    return is_float32 ? kf_print_float32(to, (float)value) : kf_print_float64(to, value);
}

static char *print_number(char *to, kf_value_syntax syntax, kf_kind kind, const void *values,
                          size_t index)
{
    static const char *const boolean_names[2][2] = {{"false", "true"}, {"False", "True"}};
    switch (kind) {
    case KF_FLOAT32:
        return print_float(to, syntax, ((const float *)values)[index], true);
    case KF_FLOAT64:
        return print_float(to, syntax, ((const double *)values)[index], false);
    case KF_BOOL:
        return stpcpy(
            to, boolean_names[syntax == KF_SYNTAX_PYTHON][((const uint8_t *)values)[index] != 0]);
    default:
        return kf_print_scalar(to, kind, (const char *)values + index * kf_type_infos[kind].width);
    }
}

void kf_write_number(kf_text_writer *writer, kf_value_syntax syntax, kf_kind kind,
                     const void *values, size_t index)
{
    writer->next = print_number(kf_text_writer_reserve_token(writer), syntax, kind, values, index);
}

typedef struct list_writer {
    kf_text_writer *writer;
    kf_value_syntax syntax;
    kf_type item;
    bool has_items;
} list_writer;

static kf_status write_items(void *state, kf_column items, size_t count)
{
    list_writer *list = state;
    for (size_t i = 0; i < count; i++) {
        if (list->has_items)
            kf_write_literal(list->writer, is_json(list->syntax) ? "," : ", ");
        list->has_items = true;
        kf_write_value(list->writer, list->syntax, list->item, items, i);
    }
    return list->writer->status;
}

static void write_list(kf_text_writer *writer, kf_value_syntax syntax, kf_type item,
                       const kf_list *list)
{
    list_writer list_state = {writer, syntax, item, false};
    kf_write_char(writer, '[');
    kf_status status = kf_list_visit(list, write_items, &list_state);
    if (writer->status == KF_OK)
        writer->status = status;
    kf_write_char(writer, ']');
}

void kf_write_value(kf_text_writer *writer, kf_value_syntax syntax, kf_type type, kf_column column,
                    size_t row)
{
    if (kf_is_null(column, row) || (!kf_has_values(type.kind) && type.depth == 0)) {
        kf_write_literal(writer, syntax == KF_SYNTAX_PYTHON ? "None" : "null");
    } else if (type.depth > 0) {
        write_list(writer, syntax, kf_get_item_type(type), (const kf_list *)column.values + row);
    } else if (type.length > 0) {
        kf_list array = {{kf_get_value_pointer(column, kf_type_width(type), row), nullptr},
                         type.length};
        write_list(writer, syntax, kf_make_scalar_type(type.kind), &array);
    } else if (type.kind == KF_STRING) {
        kf_write_quoted_string(writer, syntax,
                               kf_get_string_view((const kf_string *)column.values + row));
    } else if (type.kind == KF_BYTES) {
        write_binary(writer, syntax, kf_get_string_view((const kf_string *)column.values + row));
    } else if (kf_is_time(type.kind)) {
        char text[KF_NUMBER_BYTES];
        char *end = kf_print_scalar(text, type.kind,
                                    kf_get_value_pointer(column, kf_type_width(type), row));
        kf_write_quoted_string(writer, syntax, (kf_string_view){text, (size_t)(end - text)});
    } else {
        kf_write_number(writer, syntax, type.kind, column.values, row);
    }
}
