/* Formats the step specs for a terminal of 80 columns.
 *
 * keyfold.bash parses this output: a step or an option is a line that starts with two spaces, and
 * two spaces or a line end follow its placeholders. */
#include "cli/help.h"

#include <string.h>

constexpr int WIDTH = 80;
constexpr int SECOND_COLUMN = 31;

/* Writes words from `column` on, and starts further lines at `indent`. */
static void print_wrapped(const char *text, int column, int indent, FILE *file)
{
    for (bool is_first = true; *text; is_first = false) {
        int size = (int)strcspn(text, " ");
        if (!is_first && column + 1 + size > WIDTH)
            column = fprintf(file, "\n%*s", indent, "") - 1;
        else if (!is_first)
            column += fprintf(file, " ");
        column += fprintf(file, "%.*s", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', file);
}

static void print_second_column(const char *text, int column, FILE *file)
{
    if (column + 2 > SECOND_COLUMN) {
        fputc('\n', file);
        column = 0;
    }
    fprintf(file, "%*s", SECOND_COLUMN - column, "");
    print_wrapped(text, SECOND_COLUMN, SECOND_COLUMN, file);
}

const char *kf_get_category_title(kf_step_category category)
{
    static const char *const titles[] = {
        [KF_CATEGORY_DATASETS] = "Datasets",
        [KF_CATEGORY_RECORDS] = "Records and fields",
        [KF_CATEGORY_KEYS] = "Keys",
        [KF_CATEGORY_ORDER] = "Order",
        [KF_CATEGORY_BINARY] = "Two datasets, and sets",
        [KF_CATEGORY_PARTITIONS] = "Partitions",
        [KF_CATEGORY_ACTIONS] = "Actions",
        [KF_CATEGORY_COMMANDS] = "Commands that are not steps",
    };
    return titles[category];
}

kf_help_text kf_format_operands(const kf_step_spec *spec)
{
    kf_help_text result = {};
    for (size_t i = 0; i < KF_MAX_OPERANDS && spec->operands[i].name; i++) {
        const kf_parameter *operand = &spec->operands[i];
        size_t size = strlen(result.text);
        snprintf(result.text + size, sizeof result.text - size,
                 operand->is_optional ? " [%s]%s" : " %s%s", kf_format_placeholder(operand).text,
                 operand->repeats ? "..." : "");
    }
    return result;
}

kf_help_text kf_format_option_help(const kf_parameter *option)
{
    kf_help_text result;
    if (option->default_value)
        snprintf(result.text, sizeof result.text, "%s; default: %s", option->help,
                 option->default_value);
    else
        snprintf(result.text, sizeof result.text, "%s", option->help);
    return result;
}

static int print_synopsis(const kf_step_spec *spec, FILE *file)
{
    return fprintf(file, "%s%s", spec->name, kf_format_operands(spec).text);
}

static void print_options(const kf_step_spec *spec, FILE *file)
{
    fputs("\nOptions:\n", file);
    const kf_parameter *option;
    for (size_t i = 0; (option = kf_get_cli_option(spec, i)); i++) {
        int column = fprintf(file, "  --%s", option->name);
        if (option->value_type != KF_VALUE_FLAG)
            column += fprintf(file, " %s", kf_format_placeholder(option).text);
        print_second_column(kf_format_option_help(option).text, column, file);
    }
}

static void print_overview(FILE *file)
{
    fputs("Usage: [mpirun -n N] keyfold [OPTION]... STEP [then STEP]...\n\n"
          "Reads, groups, joins and sorts keyed records on any number of MPI ranks:\n\n"
          "    keyfold read goals.csv then reduce-by-key sum then write totals.h5\n",
          file);
    const kf_step_spec *spec, *previous = nullptr;
    for (size_t i = 0; (spec = kf_get_cli_step(i)); i++, previous = spec) {
        if (!previous || previous->category != spec->category)
            fprintf(file, "\n%s:\n", kf_get_category_title(spec->category));
        fputs("  ", file);
        print_second_column(spec->summary, 2 + print_synopsis(spec, file), file);
    }
    print_options(&kf_global_spec, file);
    fputc('\n', file);
    print_wrapped("The key is the first field until --key or key-by says otherwise. F is a field, "
                  "and FIELDS a list with commas. OTHER is a name given by `as`, or else a path. "
                  "The exit status is 0 when done, 1 after a data or I/O error, 2 after a usage "
                  "error, and 75 when a signal stopped the run.",
                  0, 0, file);
}

void kf_print_help(const kf_step_spec *topic, FILE *file)
{
    if (!topic) {
        print_overview(file);
        return;
    }
    fputs("Usage: ", file);
    print_synopsis(topic, file);
    fprintf(file, "%s\n\n%c%s.\n", kf_get_cli_option(topic, 0) ? " [OPTION]..." : "",
            topic->summary[0] - 'a' + 'A', topic->summary + 1);
    if (topic->details)
        print_wrapped(topic->details, 0, 0, file);
    if (topic->operands[0].value_type == KF_VALUE_DATASET)
        fputs("OTHER is a name given by `as`, or else a path that is read with the defaults.\n",
              file);
    if (kf_get_cli_option(topic, 0))
        print_options(topic, file);
    fprintf(file, "\nExample:\n    keyfold %s\n", topic->example);
}
