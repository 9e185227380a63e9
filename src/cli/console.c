/* The progress display, which must not interleave with notices and data.
 *
 * A terminal gets a bar that is redrawn. A log gets lines at growing intervals, so that those of a
 * long job do not hide its messages. Short runs show no progress without --progress. */
#include "cli/console.h"

#include "cli/units.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

constexpr int SECONDS_BEFORE_BAR = 2;
constexpr int SECONDS_BEFORE_LOG = 10;
constexpr int MAX_SECONDS_BETWEEN_LINES = 300;
constexpr int BAR_WIDTH = 20;

static double get_monotonic_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

long kf_get_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *rank = getenv(names[i]);
        if (rank)
            return strtol(rank, nullptr, 10);
    }
    return -1;
}

static int get_terminal_width(int file)
{
    struct winsize size;
    if (ioctl(file, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : 80;
}

/* mpirun gives a rank a pipe for standard error, and forwards it to its own. */
static int get_stderr_width(void)
{
    const char *terminal = getenv("TERM");
    if (terminal && strcmp(terminal, "dumb") == 0)
        return 0;
    struct stat local_stat, launcher_stat;
    if (kf_get_launcher_rank() != 0 || fstat(STDERR_FILENO, &local_stat) != 0 ||
        !S_ISFIFO(local_stat.st_mode))
        return get_terminal_width(STDERR_FILENO);

    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/2", (long)getppid());
    if (stat(path, &launcher_stat) != 0 || !S_ISCHR(launcher_stat.st_mode))
        return 0;
    int file = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK);
    if (file < 0)
        return 0;
    int columns = get_terminal_width(file);
    close(file);
    return columns;
}

/* Open MPI 5's mpirun forwards only complete lines, so this appends a cursor-up and a newline. */
static void write_through_launcher(const char *text)
{
    fputs(text, stderr);
    if (getenv("PRTE_LAUNCHED"))
        fputs("\033[A\n", stderr);
}

static void erase_bar(kf_console *console)
{
    if (console->has_bar)
        write_through_launcher("\r\033[K");
    console->has_bar = false;
    fflush(stderr);
}

static void print_progress_metrics(const kf_progress *progress, double fraction)
{
    fprintf(stderr, "%.0f%%", floor(fraction * 100));
    if (progress->seconds > 0)
        fprintf(stderr, ", %s rows/s",
                kf_format_rows((double)progress->rows / progress->seconds).text);
    bool can_estimate =
        fraction >= 0.01 || (fraction > 0 && progress->seconds >= SECONDS_BEFORE_LOG);
    if (can_estimate && fraction < 1)
        fprintf(stderr, ", %s left",
                kf_format_seconds(ceil(progress->seconds * (1 - fraction) / fraction)).text);
}

static void draw_bar(kf_console *console, const kf_progress *progress, double fraction)
{
    /* Line wrapping is disabled, so that the terminal truncates a long name. */
    fprintf(stderr, "\r\033[K\033[?7lstage %zu ", progress->stage_number);
    int width = console->columns < 80 ? BAR_WIDTH / 2 : BAR_WIDTH;
    fputc('[', stderr);
    for (int i = 0; i < width; i++)
        fputc(i < (int)(fraction * width) ? '#' : '.', stderr);
    fputs("] ", stderr);
    print_progress_metrics(progress, fraction);
    fputs(": ", stderr);
    kf_print_escaped(progress->stage, false, stderr);
    write_through_launcher("\033[?7h");
    console->has_bar = true;
}

static void log_progress(kf_console *console, const kf_progress *progress, double fraction)
{
    fprintf(stderr, "keyfold: stage %zu (", progress->stage_number);
    kf_print_escaped(progress->stage, false, stderr);
    fputs("): ", stderr);
    print_progress_metrics(progress, fraction);
    fputc('\n', stderr);
    console->next_time = get_monotonic_time() + console->interval;
    console->interval = fmin(console->interval * 1.2, MAX_SECONDS_BETWEEN_LINES);
}

static void show_progress(const kf_progress *progress, void *user)
{
    kf_console *console = user;
    if (!progress)
        erase_bar(console);
    else if (get_monotonic_time() >= console->next_time &&
             (progress->rows > 0 || progress->seconds >= 1))
        (console->columns ? draw_bar : log_progress)(console, progress,
                                                     fmin(fmax(progress->share, 0), 1));
    fflush(stderr);
}

static void show_notice(const char *message, void *user)
{
    kf_console *console = user;
    erase_bar(console);
    if (!console->is_quiet)
        fprintf(stderr, "keyfold: %s\n", message);
}

static ssize_t write_below_bar(void *user, const char *data, size_t size)
{
    kf_console *console = user;
    erase_bar(console);
    console->next_time =
        get_monotonic_time() + SECONDS_BEFORE_BAR; /* the data may end in mid-line */
    return fwrite(data, 1, size, stdout) == size && fflush(stdout) == 0 ? (ssize_t)size : 0;
}

void kf_console_open(kf_console *console, bool starts_immediately, bool is_quiet,
                     kf_options *options)
{
    /* Under mpirun standard output is a pseudo-terminal, and would be line-buffered. */
    static char out_buffer[1 << 16], error_buffer[1 << 12];
    setvbuf(stdout, out_buffer, _IOFBF, sizeof out_buffer);
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);

    *console = (kf_console){
        .is_quiet = is_quiet,
        .shows_tables = kf_get_launcher_rank() < 0 && isatty(STDOUT_FILENO),
        .columns = is_quiet ? 0 : get_stderr_width(),
        .interval = starts_immediately ? 1 : SECONDS_BEFORE_LOG,
    };
    if (!starts_immediately)
        console->next_time =
            get_monotonic_time() + (console->columns ? SECONDS_BEFORE_BAR : SECONDS_BEFORE_LOG);
    if (console->columns)
        console->out = fopencookie(console, "w", (cookie_io_functions_t){.write = write_below_bar});
    if (!console->out)
        console->out = stdout;
    options->notice = show_notice;
    options->progress = is_quiet ? nullptr : show_progress;
    options->user = console;
}

void kf_console_close(kf_console *console)
{
    erase_bar(console);
    if (console->out != stdout)
        fclose(console->out);
}
