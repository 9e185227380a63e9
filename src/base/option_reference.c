#include "base/option_reference.h"

#include "base/env.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

typedef struct option_reference {
    char name[32];
    char value[512]; /* empty if there is none */
} option_reference;

typedef struct text_output {
    char *next, *end;
} text_output;

/* Options that C does not spell as a struct member of the same name. */
static const struct {
    const char *name, *value, *spelling;
} c_spellings[] = {
    {"bad-rows", "skip", ".skip_bad_rows = true"},
    {"bad-rows", "", ".skip_bad_rows"},
    {"missing", "null", ".missing_as_null = true"},
    {"by", "name", "KF_BY_NAME to the step's kf_*_by function"},
    {"by", "position", "KF_BY_POSITION"},
    {"memory", "", "kf_options.memory (KEYFOLD_MEMORY)"},
    {"scratch", "", "kf_options.scratch (KEYFOLD_SCRATCH)"},
};

static void put_char(text_output *output, char c)
{
    if (output->next < output->end)
        *output->next++ = c;
}

static void put_text(text_output *output, const char *text)
{
    while (*text)
        put_char(output, *text++);
}

static void put_shell_word(text_output *output, const char *value)
{
    static const char unquoted[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=,./:@%+";
    bool needs_quotes = value[strspn(value, unquoted)] != '\0' || ispunct((unsigned char)*value);
    put_text(output, needs_quotes ? "'" : "");
    for (; *value; value++)
        if (*value == '\'')
            put_text(output, "'\\''");
        else
            put_char(output, *value);
    put_text(output, needs_quotes ? "'" : "");
}

static void put_string_literal(text_output *output, const char *value)
{
    put_char(output, '"');
    for (; *value; value++) {
        put_text(output, *value == '"' || *value == '\\' ? "\\" : "");
        put_char(output, *value);
    }
    put_char(output, '"');
}

static void put_identifier(text_output *output, const char *name)
{
    for (; *name; name++)
        put_char(output, *name == '-' ? '_' : *name);
}

static void spell_for_command(text_output *output, const option_reference *option)
{
    put_text(output, "--");
    put_text(output, option->name);
    put_text(output, *option->value ? " " : "");
    put_shell_word(output, option->value);
}

static void spell_for_python(text_output *output, const option_reference *option)
{
    bool is_keyword = strcmp(option->name, "as") == 0 || strcmp(option->name, "global") == 0;
    put_identifier(output, option->name);
    put_text(output, is_keyword ? "_=" : "=");
    if (*option->value)
        put_string_literal(output, option->value);
}

static void spell_for_c(text_output *output, const option_reference *option)
{
    for (size_t i = 0; i < KF_COUNT_OF(c_spellings); i++)
        if (strcmp(c_spellings[i].name, option->name) == 0 &&
            strcmp(c_spellings[i].value, option->value) == 0) {
            put_text(output, c_spellings[i].spelling);
            return;
        }
    bool is_array = strcmp(option->name, "null") == 0;
    put_char(output, '.');
    put_identifier(output, is_array ? "nulls" : option->name);
    if (*option->value) {
        put_text(output, is_array ? " = {" : " = ");
        put_string_literal(output, option->value);
        put_text(output, is_array ? "}" : "");
    }
}

/* Returns the length of the reference at `text`, or 0 if there is none. */
static size_t parse_reference(const char *text, option_reference *option)
{
    if (strncmp(text, "\a--", 3) != 0)
        return 0;
    const char *name = text + 3;
    size_t name_length = strspn(name, "abcdefghijklmnopqrstuvwxyz-");
    bool has_value = name[name_length] == ' ';
    const char *value = name + name_length + has_value;
    const char *end = has_value ? strchrnul(value, '\a') : value;
    if (name_length == 0 || *end != '\a')
        return 0;
    (void)snprintf(option->name, sizeof option->name, "%.*s", (int)name_length, name);
    (void)snprintf(option->value, sizeof option->value, "%.*s", (int)(end - value), value);
    return (size_t)(end + 1 - text);
}

void kf_spell_options(char *buffer, size_t capacity, const char *message, kf_option_syntax syntax)
{
    text_output output = {buffer, buffer + capacity - 1};
    while (*message) {
        option_reference option;
        size_t length = parse_reference(message, &option);
        if (length == 0)
            put_char(&output, *message++);
        else if (syntax == KF_COMMAND_SYNTAX)
            spell_for_command(&output, &option);
        else if (syntax == KF_PYTHON_SYNTAX)
            spell_for_python(&output, &option);
        else
            spell_for_c(&output, &option);
        message += length;
    }
    *output.next = '\0';
}
