#include "cli/man_page.h"

#include "cli/help.h"

#include <ctype.h>
#include <string.h>

static const char page_template[] = {
#embed "keyfold.1.in"
    , '\0'};

static void print_roff_text(const char *text, FILE *file)
{
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? "\\(ga"
                                             : nullptr;
        if (escape)
            fputs(escape, file);
        else
            fputc(*text, file);
    }
}

/* Prints the text as a line; \& keeps a leading period from being a request. */
static void print_roff_line(const char *text, const char *suffix, FILE *file)
{
    fputs("\\&", file);
    print_roff_text(text, file);
    fprintf(file, "%s\n", suffix);
}

static void print_options(const kf_step_spec *spec, FILE *file)
{
    const kf_parameter *option;
    for (size_t i = 0; (option = kf_get_cli_option(spec, i)); i++) {
        fputs(".TP\n\\fB\\-\\-", file);
        print_roff_text(option->name, file);
        fputs("\\fR \\fI", file);
        print_roff_text(kf_format_placeholder(option).text, file);
        fputs("\\fR\n", file);
        print_roff_line(kf_format_option_help(option).text, "", file);
    }
}

static void print_step(const kf_step_spec *spec, FILE *file)
{
    fputs(".TP\n\\fB", file);
    print_roff_text(spec->name, file);
    fputs("\\fI", file);
    print_roff_text(kf_format_operands(spec).text, file);
    fprintf(file, "\\fR\n%c", toupper((unsigned char)spec->summary[0]));
    print_roff_line(spec->summary + 1, ".", file);
    if (spec->details)
        print_roff_line(spec->details, "", file);
    if (kf_get_cli_option(spec, 0)) {
        fputs(".RS\n", file);
        print_options(spec, file);
        fputs(".RE\n", file);
    }
}

void kf_print_man_page(FILE *file)
{
    static const char marker[] = "@REFERENCE@\n";
    const char *reference = strstr(page_template, marker);
    fwrite(page_template, 1, (size_t)(reference - page_template), file);
    fputs(".SH OPTIONS\nThese come before the first step.\n", file);
    print_options(&kf_global_spec, file);
    fputs(".SH STEPS\n", file);
    const kf_step_spec *spec, *previous = nullptr;
    for (size_t i = 0; (spec = kf_get_cli_step(i)); i++, previous = spec) {
        if (!previous || previous->category != spec->category)
            fprintf(file, ".SS %s\n", kf_get_category_title(spec->category));
        print_step(spec, file);
    }
    fputs(reference + strlen(marker), file);
}
