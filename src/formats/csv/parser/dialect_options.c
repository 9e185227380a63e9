/* Validates and copies the CSV dialect options. */
#include "formats/csv/parser/dialect_options.h"

#include "base/name_list.h"

static kf_status read_character(kf_env *env, const char *option, const char *alternatives,
                                const char *text, char *character)
{
    if (!text)
        return KF_OK;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0)
        text = "\t";
    if (strlen(text) != 1 || (unsigned char)text[0] > 127 || text[0] == '\n' || text[0] == '\r')
        return kf_fail(env, KF_EUSAGE, "%s takes one ASCII character%s, not \"%s\"", option,
                       alternatives, text);
    *character = text[0];
    return KF_OK;
}

static kf_status read_characters(kf_env *env, const kf_read_options *options, kf_dialect *dialect)
{
    dialect->whitespace = options->delimiter && strcmp(options->delimiter, "whitespace") == 0;
    KF_TRY(read_character(env, "\a--delimiter\a", " or \"whitespace\"",
                          dialect->whitespace ? " " : options->delimiter, &dialect->delimiter));
    if (options->quote && strcmp(options->quote, "none") == 0)
        dialect->quote = '\0';
    else
        KF_TRY(read_character(env, "\a--quote\a", " or \"none\"", options->quote, &dialect->quote));
    KF_TRY(read_character(env, "\a--comment\a", "", options->comment, &dialect->comment));
    KF_TRY(read_character(env, "\a--decimal\a", "", options->decimal, &dialect->decimal_separator));
    KF_TRY(read_character(env, "\a--thousands\a", "", options->thousands, &dialect->thousands));
    KF_TRY(read_character(env, "\a--escape\a", "", options->escape, &dialect->escape));

    char quote = dialect->quote, separator = dialect->decimal_separator;
    if (quote && (quote == dialect->delimiter || kf_is_blank(quote) ||
                  (!dialect->delimiter && strchr(KF_CSV_DELIMITERS, quote))))
        return kf_fail(env, KF_EUSAGE, "\a--quote\a cannot be a delimiter or white space");
    if (dialect->comment && (dialect->comment == dialect->delimiter || dialect->comment == quote))
        return kf_fail(env, KF_EUSAGE, "\a--comment\a cannot be the delimiter or the quote");
    if (dialect->escape == quote) /* doubling, which is always understood */
        dialect->escape = '\0';
    if (dialect->escape && (dialect->escape == dialect->delimiter || kf_is_blank(dialect->escape) ||
                            dialect->escape == dialect->comment))
        return kf_fail(
            env, KF_EUSAGE,
            "\a--escape\a cannot be the delimiter, the comment character or white space");
    if (separator && strchr("0123456789+-eE \t", separator))
        return kf_fail(env, KF_EUSAGE, "\a--decimal\a takes a separator such as ',', not '%c'",
                       separator);
    return KF_OK;
}

static kf_status read_names(kf_arena *arena, const char *text, kf_dialect *dialect)
{
    kf_name_value *names;
    size_t count;
    KF_TRY(kf_split_names(arena, text, 0, &names, &count));
    kf_schema *schema = kf_schema_new(arena, count, 1);
    if (!schema)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        schema->fields[i].name = names[i].name;
    dialect->explicit_names = schema;
    return kf_check_distinct_names(arena->env, schema);
}

static kf_status read_null_tokens(kf_arena *arena, const kf_read_options *options,
                                  kf_dialect *dialect)
{
    kf_string_view *tokens = kf_arena_array(arena, options->null_count, sizeof *tokens);
    if (!tokens)
        return KF_ENOMEM;
    for (size_t i = 0; i < options->null_count; i++) {
        size_t size = strlen(options->nulls[i]);
        const char *copy = kf_arena_copy_string(arena, options->nulls[i], size);
        if (!copy)
            return KF_ENOMEM;
        tokens[i] = kf_cell_trim((kf_string_view){copy, size});
    }
    dialect->null_tokens = tokens;
    dialect->null_token_count = options->null_count;
    return KF_OK;
}

kf_status kf_parse_dialect_options(kf_arena *arena, char default_delimiter,
                                   const kf_read_options *options, kf_dialect *dialect)
{
    bool lines = default_delimiter == '\n';
    bool implies_table = options->format || options->delimiter || options->quote ||
                         options->decimal || options->thousands || options->escape ||
                         options->names || options->no_header || options->columns ||
                         options->types || options->key;
    *dialect = (kf_dialect){.lines = lines,
                            .delimiter = lines ? '\0' : default_delimiter,
                            .quote = lines ? '\0' : '"',
                            .has_header = !lines && !options->no_header && !options->names,
                            .missing_as_null = options->missing_as_null,
                            .skips_bad_rows = options->skip_bad_rows,
                            .is_format_inferred = !default_delimiter && !implies_table,
                            .is_quoting_unproven = !lines && !options->quote && !options->escape,
                            .skipped_lines = options->skip};
    KF_TRY(read_characters(arena->env, options, dialect));
    KF_TRY(read_null_tokens(arena, options, dialect));
    if (lines) {
        dialect->delimiter = '\n';
        dialect->quote = dialect->escape = '\0';
        dialect->whitespace = false;
    }
    return lines || options->names ? read_names(arena, lines ? "line" : options->names, dialect)
                                   : KF_OK;
}
