/* Any bytes as a script. One that parses must be recorded as a command that parses the same. */
#include "cli/parse/command.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool has_script_option(const kf_token_list *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (strncmp(tokens->items[i].text, "--script", strlen("--script")) == 0)
            return true;
    return false;
}

/* The recorded command, which the caller frees, or nullptr. It opens no file. */
static char *get_recorded_command(const char *script, size_t size)
{
    kf_token_list tokens;
    kf_command command = {};
    bool is_valid = kf_tokenize_script(&tokens, script, size, "fuzz.kf", &command.error) &&
                    !has_script_option(&tokens) && kf_command_parse(&command, &tokens);
    bool runs = is_valid && !command.is_help_requested && !command.is_version_requested;
    char *text = runs ? strdup(command.text + strlen("keyfold")) : nullptr;
    kf_command_free(&command);
    kf_token_list_free(&tokens);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = get_recorded_command((const char *)data, size);
    char *second = first ? get_recorded_command(first, strlen(first)) : nullptr;
    if (first && (!second || strcmp(first, second) != 0))
        abort();
    free(first);
    free(second);
    return 0;
}
