/* Classifies one member's value and stores it in a column. C++, for row_parser.cpp alone. */
#ifndef KF_FORMATS_JSON_VALUE_READER_H
#define KF_FORMATS_JSON_VALUE_READER_H

#include "formats/json/row_parser.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <simdjson.h>

#define KF_JSON_TRY(call)                                                                          \
    do {                                                                                           \
        if (kf_json_result try_result_ = (call); try_result_ != KF_JSON_OK) [[unlikely]]           \
            return try_result_;                                                                    \
    } while (0)

/* Rejects the row if the simdjson call fails. */
#define KF_JSON_CHECK(rows, call)                                                                  \
    do {                                                                                           \
        if (simdjson::error_code check_error_ = (call)) [[unlikely]]                               \
            return kf_json::reject_syntax(rows, check_error_);                                     \
    } while (0)

namespace kf_json
{

namespace ondemand = simdjson::ondemand;

constexpr unsigned MAX_NESTING = 64;

[[gnu::cold]]
inline kf_json_result reject(kf_json_rows &rows, const char *cause)
{
    rows.cause = cause;
    return KF_JSON_BAD_ROW;
}

[[gnu::cold]]
inline kf_json_result reject_syntax(kf_json_rows &rows, simdjson::error_code error)
{
    switch (error) {
    case simdjson::MEMALLOC:
        return KF_JSON_FAILED;
    case simdjson::UTF8_ERROR:
        return reject(rows, "the text is not UTF-8");
    case simdjson::UNCLOSED_STRING:
        return reject(rows, "a string has no closing quote");
    case simdjson::UNESCAPED_CHARS:
        return reject(rows, "a string has an unescaped control character");
    case simdjson::STRING_ERROR:
        return reject(rows, "a string has an invalid escape sequence");
    case simdjson::DEPTH_ERROR:
        return reject(rows, "objects and arrays are nested more than 64 deep");
    case simdjson::NUMBER_ERROR:
        return reject(rows, "a number is malformed, or outside the range of float64");
    default:
        return reject(rows, "the line is not valid JSON");
    }
}

inline bool is_space(char c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

inline std::string_view trim_end(std::string_view text)
{
    while (is_space(text.back()))
        text.remove_suffix(1);
    return text;
}

/* kf_string_of() without a variable-length copy. 16 bytes must be readable at `text`. */
inline kf_string make_string(std::string_view text)
{
    if (text.size() > KF_SHORT_STRING)
        return kf_string_of(text.data(), text.size());
    unsigned __int128 bytes;
    memcpy(&bytes, text.data(), sizeof bytes);
    bytes &= (static_cast<unsigned __int128>(1) << 8 * text.size()) - 1;
    return {{static_cast<uint64_t>(bytes), static_cast<uint64_t>(bytes >> 64) | text.size() << 56}};
}

/* Where a value goes: zeroed bytes and a null flag that is set. `value` may be nullptr. */
struct destination {
    void *value;
    uint8_t *is_null;
};

/* A value that does not fit an inferred type is not stored: its flags then widen the type. */
struct value_reader {
    kf_json_rows &rows;
    const kf_json_member &member;
    bool has_escapes; /* false if the text has no backslash */
    uint32_t flags = 0;

    [[gnu::always_inline]]
    kf_json_result read_value(ondemand::value &value, std::string_view token, unsigned depth,
                              destination to)
    {
        if (token[0] == '[' || token[0] == '{')
            return read_container(value, &token.front(), depth, to);
        token = trim_end(token);
        if (token[0] == 'n' && token == "null")
            return KF_JSON_OK;
        flags |= KF_JSON_LEAF |
                 1U << (KF_JSON_SCALAR_DEPTH_SHIFT + std::min(depth, KF_JSON_MAX_LIST_DEPTH));
        uint64_t word = 0;
        bool is_string = token[0] == '"';
        KF_JSON_TRY(is_string ? read_string(value, token, to.value)
                              : read_scalar(value, token, word));
        if (!to.value)
            return KF_JSON_OK;
        if (depth < member.type.depth || (member.type.length && depth == member.type.depth))
            return reject_shape();
        *to.is_null = false;
        if (member.type.kind == KF_STRING) {
            *static_cast<kf_string *>(to.value) = make_string(token);
        } else if (member.has_explicit_type) {
            return rows.callbacks->convert(&rows, &member, token.data(), token.size(), to.value);
        } else if (member.item_width == sizeof word) {
            memcpy(to.value, &word, sizeof word);
        } else {
            *static_cast<uint8_t *>(to.value) = static_cast<uint8_t>(word);
        }
        return KF_JSON_OK;
    }

  private:
    kf_json_result reject_shape()
    {
        return member.has_explicit_type
                   ? reject(rows, "the value does not have the shape that \a--types\a gives")
                   : KF_JSON_OK;
    }

    /* Replaces `token` by the string's content. */
    [[gnu::always_inline]]
    kf_json_result read_string(ondemand::value &value, std::string_view &token, bool is_stored)
    {
        flags |= KF_JSON_STRING;
        if (!has_escapes || !token.contains('\\')) {
            token = {token.data() + 1, token.size() - 2};
            KF_JSON_CHECK(rows, value.get_raw_json_string().error());
            return KF_JSON_OK;
        }
        KF_JSON_CHECK(rows, value.get_string().get(token));
        if (!is_stored)
            return KF_JSON_OK;
        auto *copy = static_cast<char *>(rows.callbacks->allocate(&rows, token.size()));
        if (!copy)
            return KF_JSON_FAILED;
        token = {copy, token.copy(copy, token.size())};
        return KF_JSON_OK;
    }

    /* Sets `word` to a bool, an integer, or if the member has floats a double. */
    [[gnu::always_inline]]
    kf_json_result read_scalar(ondemand::value &value, std::string_view token, uint64_t &word)
    {
        int64_t integer;
        double number;
        if (token[0] > '9')
            return read_rare_scalar(value, token, word);
        if (member.flags & KF_JSON_FLOAT) {
            if (value.get_double().get(number))
                return read_rare_scalar(value, token, word);
            word = std::bit_cast<uint64_t>(number);
            return KF_JSON_OK;
        }
        if (value.get_int64().get(integer))
            return read_rare_scalar(value, token, word);
        word = static_cast<uint64_t>(integer);
        flags |= KF_JSON_INTEGER | (integer < 0 ? KF_JSON_NEGATIVE : 0);
        return KF_JSON_OK;
    }

    /* NaN and Infinity are not JSON, but keyfold and Python write them. */
    kf_json_result read_rare_scalar(ondemand::value &value, std::string_view token, uint64_t &word)
    {
        if (token == "true" || token == "false") {
            flags |= KF_JSON_BOOL;
            word = token[0] == 't';
            return KF_JSON_OK;
        }
        double number = std::numeric_limits<double>::infinity();
        bool is_integer = token.find_first_not_of("-0123456789") == token.npos;
        if (token == "NaN") {
            number = std::numeric_limits<double>::quiet_NaN();
        } else if (token == "-Infinity") {
            number = -number;
        } else if (token != "Infinity") {
            if (token[0] != '-' && (token[0] < '0' || token[0] > '9'))
                return reject_syntax(rows, simdjson::TAPE_ERROR);
            if (is_integer && !value.get_uint64().get(word)) {
                flags |= KF_JSON_INTEGER | KF_JSON_ABOVE_INT64;
                return KF_JSON_OK;
            }
            if (value.get_double().get(number))
                return reject_syntax(rows, simdjson::NUMBER_ERROR);
        }
        flags |= is_integer ? KF_JSON_INTEGER | KF_JSON_BIG_INTEGER : KF_JSON_FLOAT;
        word = std::bit_cast<uint64_t>(number);
        return KF_JSON_OK;
    }

    /* Checks the syntax of an object's members, which add no flags. */
    kf_json_result check_object(ondemand::value &value, unsigned depth)
    {
        ondemand::object object;
        KF_JSON_CHECK(rows, value.get_object().get(object));
        value_reader checker{rows, member, has_escapes};
        for (auto result : object) {
            ondemand::value child;
            KF_JSON_CHECK(rows, result.value().get(child));
            KF_JSON_TRY(checker.read_value(child, child.raw_json_token(), depth + 1, {}));
        }
        return KF_JSON_OK;
    }

    bool grow_list(kf_list &list, size_t &capacity, size_t width)
    {
        capacity = std::max<size_t>(2 * capacity, 4);
        auto *values =
            static_cast<uint8_t *>(rows.callbacks->allocate(&rows, capacity * (width + 1)));
        if (!values)
            return false;
        kf_column items = {values, values + capacity * width};
        memset(items.values, 0, capacity * width);
        memset(items.nulls, true, capacity);
        if (list.count > 0) {
            memcpy(items.values, list.items.values, list.count * width);
            memcpy(items.nulls, list.items.nulls, list.count);
        }
        list.items = items;
        return true;
    }

    /* Stores the items in *list, unless `width` is 0. */
    kf_json_result read_items(ondemand::value &value, unsigned depth, size_t width, kf_list &list)
    {
        ondemand::array array;
        KF_JSON_CHECK(rows, value.get_array().get(array));
        size_t capacity = 0;
        for (auto result : array) {
            ondemand::value item;
            KF_JSON_CHECK(rows, std::move(result).get(item));
            destination to = {};
            if (width > 0) {
                if (list.count == capacity && !grow_list(list, capacity, width))
                    return KF_JSON_FAILED;
                to = {static_cast<char *>(list.items.values) + list.count * width,
                      list.items.nulls + list.count};
                list.count++;
            }
            KF_JSON_TRY(read_value(item, item.raw_json_token(), depth + 1, to));
        }
        if (list.count > 0 && !memchr(list.items.nulls, true, list.count))
            list.items.nulls = nullptr;
        return KF_JSON_OK;
    }

    [[gnu::noinline]]
    kf_json_result read_container(ondemand::value &value, const char *start, unsigned depth,
                                  destination to)
    {
        if (depth >= MAX_NESTING)
            return reject_syntax(rows, simdjson::DEPTH_ERROR);
        bool is_array = *start == '[';
        flags |= KF_JSON_LEAF;
        if (is_array && depth < KF_JSON_MAX_LIST_DEPTH)
            flags |= 1U << (KF_JSON_ARRAY_DEPTH_SHIFT + depth);
        else
            flags |= KF_JSON_STRING |
                     1U << (KF_JSON_SCALAR_DEPTH_SHIFT + std::min(depth, KF_JSON_MAX_LIST_DEPTH));

        kf_type type = member.type;
        size_t width = !to.value || !is_array               ? 0
                       : depth + 1 < type.depth             ? sizeof(kf_list)
                       : depth < type.depth                 ? member.item_width
                       : depth == type.depth && type.length ? member.item_width / type.length
                                                            : 0;
        kf_list list = {};
        KF_JSON_TRY(is_array ? read_items(value, depth, width, list) : check_object(value, depth));
        if (!to.value)
            return KF_JSON_OK;
        if (width > 0 && depth < type.depth) {
            *static_cast<kf_list *>(to.value) = list;
        } else if (width > 0 && list.count == type.length && !list.items.nulls) {
            memcpy(to.value, list.items.values, member.item_width);
        } else if (type.kind == KF_STRING && depth == type.depth) {
            const char *end;
            KF_JSON_CHECK(rows, value.current_location().get(end));
            *static_cast<kf_string *>(to.value) = make_string(trim_end({start, end}));
        } else {
            return reject_shape();
        }
        *to.is_null = false;
        return KF_JSON_OK;
    }
};

} // namespace kf_json

#endif
