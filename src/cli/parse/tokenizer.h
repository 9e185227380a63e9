/* The tokenizer for command lines and scripts. */
#ifndef KF_CLI_PARSE_TOKENIZER_H
#define KF_CLI_PARSE_TOKENIZER_H

#include <keyfold/status.h>

#include <stdio.h>

constexpr int KF_MAX_SCRIPT_BYTES = 4 << 20;

/* An error that ends the command. */
typedef struct kf_cli_error {
    kf_status status;
    char message[2048];
} kf_cli_error;

/* Sets `error`, and returns false. */
[[gnu::format(printf, 3, 4)]]
bool kf_set_cli_error(kf_cli_error *error, kf_status status, const char *format, ...);

typedef struct kf_cli_token {
    const char *text;
    size_t line; /* in the script, from 1; 0 on the command line */
} kf_cli_token;

typedef struct kf_token_list {
    kf_cli_token *items;
    size_t count;
    char *storage; /* the text of a script's tokens */
} kf_token_list;

/* Borrows the strings. Call kf_token_list_free() after any of these three, even if it fails. */
bool kf_tokenize_arguments(kf_token_list *tokens, char *const *arguments, size_t count,
                           kf_cli_error *error);

/* Splits a script as a shell would, with a `then` between its lines. `path` is for messages. */
bool kf_tokenize_script(kf_token_list *tokens, const char *script, size_t size, const char *path,
                        kf_cli_error *error);
bool kf_tokenize_file(kf_token_list *tokens, const char *path, kf_cli_error *error);

void kf_token_list_free(kf_token_list *tokens);

bool kf_is_then_token(const kf_cli_token *token);

/* Writes `text` quoted so that a shell, or a script, reads it as one token. */
void kf_print_quoted_token(const char *text, FILE *file);

#endif
