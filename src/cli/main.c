/* The keyfold command.
 *
 * Every rank parses the same tokens. A usage error still starts MPI and goes through the library,
 * so that it is reported once and all ranks exit with the same status, even if only one rank
 * detected it. */
#include "cli/console.h"
#include "cli/help.h"
#include "cli/launcher_socket.h"
#include "cli/man_page.h"
#include "cli/pipeline.h"
#include "cli/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* If a standard stream were closed, the first file opened would get its descriptor and its
 * output. */
static void reserve_standard_descriptors(void)
{
    int file = 0;
    while (file >= 0 && file <= STDERR_FILENO)
        file = open("/dev/null", O_RDONLY);
    if (file >= 0)
        close(file);
}

/* The profile is written last, so check its directory before the run. */
static void check_profile_directory(const char *path, kf_cli_error *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    if (access(dirname(copy), W_OK) != 0)
        kf_set_cli_error(error, KF_EIO, "cannot write the profile %s: %s", path, strerror(errno));
}

/* Where a command with a usage error records its failure, so that an earlier run's profile is not
 * taken for its own; or nullptr. The parser may have stopped before it reached --profile. */
static const char *find_rejected_profile_path(const kf_command *command,
                                              const kf_token_list *tokens)
{
    static const char prefix[] = "--profile=";
    const char *path = kf_get_option(&command->globals, "--profile")->text;
    for (size_t i = 0; i < tokens->count; i++) {
        const char *token = tokens->items[i].text;
        const kf_step_spec *spec = kf_find_cli_step(token);
        if (strcmp(token, "--explain") == 0 || spec == &kf_help_spec || spec == &kf_report_spec)
            return nullptr;
        if (spec)
            break;
        if (strcmp(token, "--profile") == 0 && i + 1 < tokens->count)
            path = tokens->items[++i].text;
        else if (strncmp(token, prefix, strlen(prefix)) == 0)
            path = token + strlen(prefix);
    }
    path = path ? path : getenv("KEYFOLD_PROFILE");
    return path && *path ? path : nullptr;
}

static int run_on_all_ranks(kf_command *command, const char *rejected_profile_path)
{
    const kf_parsed_step *globals = &command->globals;
    kf_cli_error *error = &command->error;
    kf_options options = {.command = command->text,
                          .option_syntax = KF_COMMAND_SYNTAX,
                          .profile = rejected_profile_path};
    kf_console console;
    kf_console_open(&console, kf_get_option(globals, "--progress")->count > 0,
                    kf_get_option(globals, "--quiet")->count > 0, &options);
    if (error->status == KF_OK) {
        options.memory = kf_get_option(globals, "--memory")->number;
        options.scratch = kf_get_option(globals, "--scratch")->text;
        options.explain = kf_get_option(globals, "--explain")->count > 0 ? console.out : nullptr;
        options.profile = options.explain ? nullptr : kf_get_option(globals, "--profile")->text;
    }

    kf_cli_context cli = {.context = kf_start(&options),
                          .out = console.out,
                          .shows_tables = console.shows_tables,
                          .is_explain = options.explain != nullptr};
    kf_set_launcher_nodelay();
    if (error->status == KF_OK && options.profile && kf_rank(cli.context) == 0)
        check_profile_directory(options.profile, error);
    if (kf_share_status(cli.context, error->status, error->message) == KF_OK)
        kf_run_pipeline(command, &cli);
    fflush(console.out); /* mpirun kills the other ranks as soon as one exits with an error */
    int status = kf_finish(cli.context);
    kf_console_close(&console);
    return status;
}

static void run_local_command(kf_command *command)
{
    bool is_root = kf_get_launcher_rank() <= 0;
    if (!command->is_help_requested && !command->is_version_requested)
        kf_run_report(command->steps, stdout, &command->error);
    else if (is_root && command->is_man_page_requested)
        kf_print_man_page(stdout);
    else if (is_root && command->is_help_requested)
        kf_print_help(command->help_topic, stdout);
    else if (is_root)
        printf("keyfold %s\n", kf_version());
}

static int run_without_mpi(kf_command *command)
{
    kf_cli_error *error = &command->error;
    if (error->status == KF_OK)
        run_local_command(command);
    if (error->status == KF_OK && kf_flush_output(stdout, error))
        return 0;
    fputs("keyfold: ", stderr);
    kf_print_escaped(error->message, true, stderr);
    fputc('\n', stderr);
    return error->status == KF_EUSAGE ? 2 : 1;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    kf_command command = {.globals.spec = &kf_global_spec};
    kf_token_list tokens;
    bool is_valid = kf_tokenize_arguments(&tokens, argv + 1, (size_t)argc - 1, &command.error) &&
                    kf_command_parse(&command, &tokens);
    const char *rejected_profile_path =
        is_valid ? nullptr : find_rejected_profile_path(&command, &tokens);
    bool needs_mpi = is_valid ? !command.is_help_requested && !command.is_version_requested &&
                                    command.steps[0].spec != &kf_report_spec
                              : kf_get_launcher_rank() >= 0 || rejected_profile_path;
    int status =
        needs_mpi ? run_on_all_ranks(&command, rejected_profile_path) : run_without_mpi(&command);
    kf_command_free(&command);
    kf_token_list_free(&tokens);
    return status;
}
