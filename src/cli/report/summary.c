/* Prints the report as text. Names from the profile are sanitized for the terminal. */
#include "cli/report/model.h"

#include "cli/console.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_COLUMNS = 16;

static const char *get_string_at(const json_t *array, size_t index)
{
    return json_string_value(json_array_get(array, index));
}

static void print_line(const json_t *text, FILE *file)
{
    kf_print_escaped(json_string_value(text), false, file);
    fputc('\n', file);
}

/* An error's message may have several lines, as when a caret points into an expression. */
static void put_note(const json_t *note, FILE *file)
{
    size_t size = json_string_length(note) + 1;
    char *copy = memcpy(kf_allocate_or_exit(size), json_string_value(note), size);
    for (char *rest = copy; rest;) {
        kf_print_escaped(strsep(&rest, "\n"), false, file);
        fputc('\n', file);
    }
    free(copy);
}

static size_t get_display_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

/* Columns are right-aligned, except the last if `ends_in_names`. */
static void print_table(const json_t *rows, bool ends_in_names, FILE *file)
{
    size_t columns = json_array_size(json_array_get(rows, 0));
    size_t widths[MAX_COLUMNS] = {};
    for (size_t row = 0; row < json_array_size(rows); row++)
        for (size_t i = 0; i + ends_in_names < columns; i++) {
            size_t width = get_display_width(get_string_at(json_array_get(rows, row), i));
            widths[i] = width > widths[i] ? width : widths[i];
        }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        for (size_t i = 0; i < columns; i++) {
            const char *cell = get_string_at(json_array_get(rows, row), i);
            size_t padding = widths[i] > 0 ? widths[i] - get_display_width(cell) : 0;
            fprintf(file, "%*s", (int)padding + (i > 0 ? 2 : 0), "");
            kf_print_escaped(cell, false, file);
        }
        fputc('\n', file);
    }
}

static void print_section(const json_t *section, bool is_run, FILE *file)
{
    const json_t *findings = json_object_get(section, "notes");
    const json_t *labeled_values = json_object_get(section, "metrics");
    const json_t *table = json_object_get(section, "table");
    print_line(json_object_get(section, "headline"), file);
    for (size_t i = 0; i < json_array_size(findings); i++)
        put_note(json_array_get(findings, i), file);
    for (size_t i = 0; i < json_array_size(labeled_values); i++)
        fprintf(file, "%s%-16s%s\n", i == 0 ? "\n" : "",
                get_string_at(json_array_get(labeled_values, i), 0),
                get_string_at(json_array_get(labeled_values, i), 1));
    if (json_array_size(table) > 1) {
        fputc('\n', file);
        print_table(table, is_run, file);
    }
}

void kf_print_summary(const json_t *model, FILE *file)
{
    const json_t *study = json_object_get(model, "study");
    if (!json_is_null(study)) {
        print_section(study, false, file);
        return;
    }
    const json_t *run = json_array_get(json_object_get(model, "runs"), 0);
    print_section(run, true, file);
    fputc('\n', file);
    if (json_string_length(json_object_get(run, "command")) > 0)
        print_line(json_object_get(run, "command"), file);
    print_line(json_object_get(run, "environment"), file);
}
