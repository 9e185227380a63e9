/* What the commands of one study's runs have in common. */
#include "cli/report/model.h"

#include "cli/steps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A weak study changes its sizes, also inside expressions. */
static void put_without_numbers(const char *text, FILE *file)
{
    while (*text) {
        char *end = nullptr;
        if (isdigit((unsigned char)*text))
            (void)strtod(text, &end);
        else if (*text != ' ')
            fputc(*text, file);
        text = end ? end : text + 1;
    }
}

static bool has_path_operand(const kf_step_spec *spec)
{
    kf_value_type value_type = spec->operands[0].value_type;
    return value_type == KF_VALUE_INPUT_PATH || value_type == KF_VALUE_OUTPUT_PATH ||
           value_type == KF_VALUE_DATASET;
}

static void put_signature(const kf_token_list *tokens, FILE *file)
{
    const kf_step_spec *spec = nullptr; /* nullptr among the global options, and after `then` */
    for (const kf_cli_token *token = tokens->items; token < tokens->items + tokens->count;
         token++) {
        if (kf_is_then_token(token))
            spec = nullptr;
        else if (spec && !has_path_operand(spec))
            put_without_numbers(token->text, file);
        else if (!spec && (spec = kf_find_cli_step(token->text)))
            fprintf(file, "\n%s ", spec->name);
    }
    if (tokens->count > 0 && ftell(file) == 0) {
        const char *program = tokens->items[0].text, *slash = strrchr(program, '/');
        fputs(slash ? slash + 1 : program, file);
    }
}

/* The caller frees it. nullptr if the command cannot be split into words. */
static char *make_signature(const char *command)
{
    char *signature = nullptr;
    size_t size = 0;
    kf_token_list tokens;
    FILE *file = kf_tokenize_script(&tokens, command, strlen(command), "", &(kf_cli_error){})
                     ? open_memstream(&signature, &size)
                     : nullptr;
    if (file) {
        put_signature(&tokens, file);
        fclose(file);
    }
    kf_token_list_free(&tokens);
    return signature;
}

bool kf_is_same_pipeline(const char *command, const char *other_command)
{
    char *signature = make_signature(command), *other = make_signature(other_command);
    bool is_same =
        signature && other ? strcmp(signature, other) == 0 : strcmp(command, other_command) == 0;
    free(signature);
    free(other);
    return is_same;
}
