/* Any bytes as profiles, separated by NULs. Those that load must give a summary and a page. */
#include "cli/parse/command.h"
#include "cli/report/report.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

constexpr int MAX_PROFILE_COUNT = 4;

static bool run_report(char **arguments, size_t count, FILE *out)
{
    kf_token_list words;
    kf_command command = {};
    if (!kf_tokenize_arguments(&words, arguments, count, &command.error) ||
        !kf_command_parse(&command, &words))
        abort();
    bool succeeded = kf_run_report(command.steps, out, &command.error);
    if (!succeeded && command.error.status != KF_EDATA)
        abort();
    kf_command_free(&command);
    kf_token_list_free(&words);
    return succeeded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char step[] = "report", paths[MAX_PROFILE_COUNT][32],
         *arguments[MAX_PROFILE_COUNT + 2] = {step};
    int descriptors[MAX_PROFILE_COUNT];
    size_t count = 0;
    for (size_t offset = 0; offset <= size && count < MAX_PROFILE_COUNT; count++) {
        size_t length = strnlen((const char *)data + offset, size - offset);
        descriptors[count] = memfd_create("profile", 0);
        if (write(descriptors[count], data + offset, length) != (ssize_t)length)
            abort();
        snprintf(paths[count], sizeof paths[count], "/proc/self/fd/%d", descriptors[count]);
        arguments[1 + count] = paths[count];
        offset += length + 1;
    }

    char *summary = nullptr;
    size_t summary_size = 0;
    FILE *out = open_memstream(&summary, &summary_size);
    if (run_report(arguments, 1 + count, out)) {
        char output_option[64];
        snprintf(output_option, sizeof output_option, "--output=fuzz_profile.%d.html", getpid());
        arguments[1 + count] = output_option;
        if (!run_report(arguments, 2 + count, out) || remove(strchr(output_option, '=') + 1) != 0)
            abort();
    }
    fclose(out);
    if (memchr(summary, '\x1b', summary_size))
        abort();
    free(summary);
    while (count > 0)
        close(descriptors[--count]);
    return 0;
}
