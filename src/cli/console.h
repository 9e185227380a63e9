/* What the user sees while a pipeline runs: progress and notices on standard error, data on
 * standard output. */
#ifndef KF_CLI_CONSOLE_H
#define KF_CLI_CONSOLE_H

#include <keyfold/context.h>
#include <keyfold/escape.h>

typedef struct kf_console {
    FILE *out; /* for data */
    bool is_quiet;
    bool shows_tables; /* `out` is an interactive terminal */
    int columns;       /* of the terminal that shows standard error, or 0 if it is a log */
    bool has_bar;      /* on the screen now */
    double next_time;  /* to show progress at */
    double interval;
} kf_console;

/* Call it before MPI starts. It sets the callbacks in `options`, which borrow the console. */
void kf_console_open(kf_console *console, bool starts_immediately, bool is_quiet,
                     kf_options *options);
void kf_console_close(kf_console *console);

/* The rank that a launcher gave this process, or -1 without one. Call it before MPI starts. */
long kf_get_launcher_rank(void);

#endif
