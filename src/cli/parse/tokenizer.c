/* Splits a script into the tokens that a shell would pass.
 *
 * Quotes, backslashes and comments follow the shell's rules, but nothing is expanded. wordexp(3)
 * would expand `$` and globs, run commands in backquotes, and reject the `<` of an expression. */
#include "cli/parse/tokenizer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct scanner {
    const char *cursor, *end;
    size_t line;
    char *out;
} scanner;

bool kf_set_cli_error(kf_cli_error *error, kf_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return false;
}

bool kf_is_then_token(const kf_cli_token *token)
{
    return strcmp(token->text, "then") == 0;
}

bool kf_tokenize_arguments(kf_token_list *tokens, char *const *arguments, size_t count,
                           kf_cli_error *error)
{
    *tokens = (kf_token_list){.items = calloc(count + 1, sizeof *tokens->items)};
    if (!tokens->items)
        return kf_set_cli_error(error, KF_ENOMEM, "out of memory");
    for (; tokens->count < count; tokens->count++)
        tokens->items[tokens->count].text = arguments[tokens->count];
    return true;
}

static bool skip_literal(scanner *scan, const char *text)
{
    size_t size = strlen(text);
    if ((size_t)(scan->end - scan->cursor) < size || memcmp(scan->cursor, text, size) != 0)
        return false;
    scan->cursor += size;
    scan->line += text[size - 1] == '\n';
    return true;
}

static bool skip_continuation(scanner *scan)
{
    return skip_literal(scan, "\\\n") || skip_literal(scan, "\\\r\n");
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Advances to the next token, past comments. Returns whether it passed a line end. */
static bool skip_to_token(scanner *scan)
{
    bool line_ended = false;
    while (scan->cursor < scan->end) {
        if (skip_literal(scan, "\n")) {
            line_ended = true;
        } else if (*scan->cursor == '#') {
            const char *line_end = memchr(scan->cursor, '\n', (size_t)(scan->end - scan->cursor));
            scan->cursor = line_end ? line_end : scan->end;
        } else if (is_blank(*scan->cursor)) {
            scan->cursor++;
        } else if (!skip_continuation(scan)) {
            break;
        }
    }
    return line_ended;
}

/* Copies one token without its quotes. Returns the unclosed quote character, or 0. */
static char copy_token(scanner *scan)
{
    char quote = 0;
    while (scan->cursor < scan->end && (quote || !is_blank(*scan->cursor))) {
        if (quote != '\'' && skip_continuation(scan))
            continue;
        char byte = *scan->cursor++;
        bool escapes = byte == '\\' && quote != '\'' && scan->cursor < scan->end &&
                       (!quote || strchr("\"\\$`", *scan->cursor));
        scan->line += byte == '\n';
        if (escapes)
            *scan->out++ = *scan->cursor++;
        else if (byte == quote)
            quote = 0;
        else if (!quote && (byte == '\'' || byte == '"'))
            quote = byte;
        else
            *scan->out++ = byte;
    }
    *scan->out++ = '\0';
    return quote;
}

bool kf_tokenize_script(kf_token_list *tokens, const char *script, size_t size, const char *path,
                        kf_cli_error *error)
{
    /* Every token uses at least one byte, as does each line end that adds a `then`. */
    *tokens = (kf_token_list){.items = calloc(size + 1, sizeof *tokens->items),
                              .storage = malloc(size + 1)};
    if (!tokens->items || !tokens->storage)
        return kf_set_cli_error(error, KF_ENOMEM, "out of memory reading the script %s", path);
    if (memchr(script, '\0', size))
        return kf_set_cli_error(error, KF_EUSAGE,
                                "the script %s has NUL bytes; save it as UTF-8 text", path);

    scanner scan = {.cursor = script, .end = script + size, .line = 1, .out = tokens->storage};
    skip_literal(&scan, "\xEF\xBB\xBF");
    for (;;) {
        bool line_ended = skip_to_token(&scan);
        if (scan.cursor == scan.end)
            return true;
        kf_cli_token token = {scan.out, scan.line};
        char quote = copy_token(&scan);
        if (quote)
            return kf_set_cli_error(error, KF_EUSAGE, "%s, line %zu: a %c is never closed", path,
                                    token.line, quote);
        const kf_cli_token *last = tokens->count > 0 ? &tokens->items[tokens->count - 1] : nullptr;
        if (line_ended && last && !kf_is_then_token(last) && !kf_is_then_token(&token))
            tokens->items[tokens->count++] = (kf_cli_token){"then", last->line};
        tokens->items[tokens->count++] = token;
    }
}

bool kf_tokenize_file(kf_token_list *tokens, const char *path, kf_cli_error *error)
{
    *tokens = (kf_token_list){};
    FILE *file = fopen(path, "rb");
    char *script = file ? malloc(KF_MAX_SCRIPT_BYTES + 1) : nullptr;
    size_t size = script ? fread(script, 1, KF_MAX_SCRIPT_BYTES + 1, file) : 0;
    bool ok = false;
    if (!script || ferror(file))
        kf_set_cli_error(error, KF_EIO, "cannot read the script %s: %s", path, strerror(errno));
    else if (size > KF_MAX_SCRIPT_BYTES)
        kf_set_cli_error(error, KF_EUSAGE, "the script %s is past the limit of %d MiB", path,
                         KF_MAX_SCRIPT_BYTES >> 20);
    else
        ok = kf_tokenize_script(tokens, script, size, path, error);
    free(script);
    if (file)
        fclose(file);
    return ok;
}

void kf_token_list_free(kf_token_list *tokens)
{
    free(tokens->items);
    free(tokens->storage);
}

void kf_print_quoted_token(const char *text, FILE *file)
{
    static const char safe_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                          "0123456789_-+=.,:/@%";
    if (*text && text[strspn(text, safe_characters)] == '\0') {
        fputs(text, file);
        return;
    }
    fputc('\'', file);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", file);
        else
            fputc(*text, file);
    }
    fputc('\'', file);
}
