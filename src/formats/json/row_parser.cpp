/* Walks objects with simdjson's On Demand interface, which parses only the values that are asked
 * for. Each key is first compared with the one that followed in the last row.
 *
 * Many lines are indexed at once, as a stream of documents. A stream ignores line ends and cannot
 * continue after an error, so from its first anomaly on the lines are parsed one by one. */
#include "formats/json/value_reader.h"

#include <new>

using namespace kf_json;

struct kf_json_parser {
    ondemand::parser parser;
};

namespace
{

struct line_walker {
    kf_json_rows &rows;
    const char *end;
    bool has_escapes;
    kf_json_member **pending_end = nullptr;

    [[gnu::always_inline]]
    bool has_key(const kf_json_member &member, const kf_json_member &parent, const char *key) const
    {
        uint64_t words[2];
        memcpy(words, key, sizeof words);
        if (((words[0] & member.key_masks[0]) ^ member.key_words[0]) |
                ((words[1] & member.key_masks[1]) ^ member.key_words[1]) ||
            member.parent != &parent)
            return false;
        return member.key_size < sizeof words ||
               (member.key_size < static_cast<size_t>(end - key) && key[member.key_size] == '"' &&
                memcmp(key, member.key, member.key_size) == 0);
    }

    [[gnu::noinline]]
    kf_json_result look_up_member(ondemand::field &field, const kf_json_member &parent,
                                  kf_json_member *&member)
    {
        std::string_view key;
        KF_JSON_CHECK(rows, field.unescaped_key().get(key));
        if (key.contains('\0'))
            return reject(rows, "a member's name has a NUL character");
        member = rows.callbacks->find_member(&rows, &parent, key.data(), key.size());
        return member ? KF_JSON_OK : KF_JSON_FAILED;
    }

    void add_flags(kf_json_member &member, uint32_t flags)
    {
        if (!(flags & ~member.flags)) [[likely]]
            return;
        member.row_flags = flags;
        member.next_pending = nullptr;
        *pending_end = &member;
        pending_end = &member.next_pending;
    }

    [[gnu::noinline]]
    kf_json_result read_nested_object(ondemand::value &value, kf_json_member &member,
                                      unsigned depth)
    {
        if (depth >= MAX_NESTING)
            return reject_syntax(rows, simdjson::DEPTH_ERROR);
        ondemand::object object;
        bool has_members = false;
        KF_JSON_CHECK(rows, value.get_object().get(object));
        KF_JSON_TRY(read_members(object, member, depth + 1, has_members));
        add_flags(member, KF_JSON_PRESENT | (has_members ? KF_JSON_PARENT : 0));
        return KF_JSON_OK;
    }

    [[gnu::always_inline]]
    kf_json_result read_member(ondemand::value &value, kf_json_member &member, unsigned depth)
    {
        std::string_view token = value.raw_json_token();
        if (token.empty() || token[0] == ',' || token[0] == ':' || (token[0] | ' ') == '}' ||
            is_space(token[0])) [[unlikely]]
            return reject_syntax(rows, simdjson::TAPE_ERROR);
        if (member.is_ignored)
            return KF_JSON_OK;
        if (member.last_attempt == rows.attempt) [[unlikely]]
            return reject(rows, "the object has this member twice");
        member.last_attempt = rows.attempt;
        if (token[0] == '{')
            return read_nested_object(value, member, depth);
        if (!member.is_classified) {
            add_flags(member, KF_JSON_PRESENT | (token[0] == 'n' ? 0 : KF_JSON_LEAF));
            return KF_JSON_OK;
        }
        destination to = {};
        if (member.column.values)
            to = {static_cast<char *>(member.column.values) +
                      rows.row_count * (member.type.depth ? sizeof(kf_list) : member.item_width),
                  member.column.nulls + rows.row_count};
        value_reader reader{rows, member, has_escapes};
        KF_JSON_TRY(reader.read_value(value, token, 0, to));
        add_flags(member, KF_JSON_PRESENT | reader.flags);
        return KF_JSON_OK;
    }

    kf_json_result read_members(ondemand::object &object, kf_json_member &parent, unsigned depth,
                                bool &has_members)
    {
        kf_json_member **prediction = &parent.first_child;
        for (auto result : object) {
            KF_JSON_CHECK(rows, result.error());
            ondemand::field &field = result.value_unsafe(); /* copying it stalls the loop */
            if (!*prediction || !has_key(**prediction, parent, field.key().raw())) [[unlikely]]
                KF_JSON_TRY(look_up_member(field, parent, *prediction));
            kf_json_member &member = **prediction;
            if (kf_json_result status = read_member(field.value(), member, depth)) [[unlikely]] {
                rows.bad_member = rows.bad_member ? rows.bad_member : &member;
                return status;
            }
            prediction = &member.next_sibling;
            has_members = true;
        }
        return KF_JSON_OK;
    }

    template <typename Document> kf_json_result read_row(Document &document)
    {
        rows.attempt++;
        rows.pending = nullptr;
        pending_end = &rows.pending;
        ondemand::object object;
        bool has_members = false;
        KF_JSON_CHECK(rows, document.get_object().get(object));
        return read_members(object, *rows.root, 0, has_members);
    }

    bool commit_row()
    {
        if (rows.pending || rows.row_count + 1 == rows.row_capacity) [[unlikely]]
            return rows.callbacks->commit_row(&rows);
        rows.row_count++;
        return true;
    }

    const char *skip_spaces(const char *text) const
    {
        while (text < end && is_space(*text))
            text++;
        return text;
    }

    const char *find_line_end(const char *text) const
    {
        return static_cast<const char *>(memchr(text, '\n', static_cast<size_t>(end - text)));
    }

    /* Advances `line` past the rows that it accepts. */
    bool read_stream(ondemand::parser &parser, const char *&line)
    {
        auto size = static_cast<size_t>(end - line);
        ondemand::document_stream stream;
        if (parser.iterate_many(line, size, size).get(stream))
            return true;
        for (auto iterator = stream.begin(); iterator != stream.end(); ++iterator) {
            ondemand::document_reference document;
            const char *next_line = skip_spaces(find_line_end(line)), *next_token;
            if (*line != '{' || next_line == end || (*iterator).get(document))
                break;
            kf_json_result result = read_row(document);
            if (result == KF_JSON_FAILED)
                return false;
            if (result != KF_JSON_OK || document.current_location().get(next_token) ||
                next_token != next_line) {
                rows.callbacks->clear_row(&rows);
                break;
            }
            line = next_line;
            if (!commit_row())
                return false;
        }
        return true;
    }

    kf_json_result read_line(ondemand::parser &parser, std::string_view line)
    {
        rows.bad_member = nullptr;
        if (line[0] == '[')
            return reject(rows, "the line begins a JSON array, but JSON Lines has one object a "
                                "line; convert an array of objects with `jq -c '.[]'`");
        if (line[0] != '{')
            return reject(rows, "the line is not a JSON object");
        if (line.back() != '}')
            return reject(rows, "the line does not end with the object's closing brace; it is "
                                "truncated, or is indented JSON, which `jq -c` converts");
        ondemand::document document;
        KF_JSON_CHECK(
            rows, parser.iterate(line.data(), line.size(), line.size() + simdjson::SIMDJSON_PADDING)
                      .get(document));
        KF_JSON_TRY(read_row(document));
        const char *next_token;
        return document.current_location().get(next_token)
                   ? KF_JSON_OK
                   : reject(rows, "text follows the object on its line");
    }
};

} // namespace

kf_json_parser *kf_json_parser_new(void)
{
    return new (std::nothrow) kf_json_parser;
}

void kf_json_parser_free(kf_json_parser *parser)
{
    delete parser;
}

bool kf_parse_json_lines(kf_json_parser *parser, kf_json_rows *rows, const char *text, size_t size)
{
    line_walker walker{*rows, text + size, memchr(text, '\\', size) != nullptr};
    const char *line = walker.skip_spaces(text);
    if (line < walker.end && *line == '{' && !walker.read_stream(parser->parser, line))
        return false;
    while (line < walker.end) {
        const char *line_end = walker.find_line_end(line);
        kf_json_result result = walker.read_line(parser->parser, trim_end({line, line_end}));
        if (result == KF_JSON_FAILED)
            return false;
        if (result == KF_JSON_BAD_ROW)
            rows->callbacks->clear_row(rows);
        if (!(result == KF_JSON_OK ? walker.commit_row() : rows->callbacks->reject_row(rows, line)))
            return false;
        line = walker.skip_spaces(line_end);
    }
    return true;
}
