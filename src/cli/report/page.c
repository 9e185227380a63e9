/* Writes the report as one HTML file: the model as JSON, and the style and scripts that render it.
 *
 * User-supplied text appears only inside that JSON, where `<` is escaped so that it cannot end the
 * script element, and the scripts insert it only as text nodes. The content security policy forbids
 * all requests. */
#include "cli/report/model.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const unsigned char style[] = {
#embed "page.css" suffix(, 0)
};

static const unsigned char scripts[] = {
#embed "plots.js" suffix(, '\n', )
#embed "page.js" suffix(, 0)
};

static const char page_signature[] = "<!DOCTYPE html><!-- keyfold report -->\n";

static int write_escaped(const char *json, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", file);
        else
            fputc(json[i], file);
    }
    return 0;
}

static bool write_html(const json_t *model, FILE *file)
{
    fprintf(file,
            "%s<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>keyfold report</title>\n"
            "<style>\n%s</style>\n<main></main>\n"
            "<noscript>This page draws with JavaScript. Without --output, keyfold report prints "
            "a summary.</noscript>\n<script id=\"model\" type=\"application/json\">",
            page_signature, style);
    int failed =
        json_dump_callback(model, write_escaped, file, JSON_COMPACT | JSON_REAL_PRECISION(6));
    fprintf(file, "</script>\n<script>\n%s</script>\n</html>\n", scripts);
    return !failed && fflush(file) == 0 && !ferror(file);
}

/* `--output *.json` must not overwrite a profile. */
static bool is_replaceable(const char *path)
{
    struct stat file_stat;
    if (stat(path, &file_stat) != 0)
        return true;
    char start[sizeof page_signature] = "";
    FILE *file = S_ISREG(file_stat.st_mode) ? fopen(path, "rb") : nullptr;
    if (!file)
        return false;
    bool is_empty = !fgets(start, sizeof start, file);
    fclose(file);
    return is_empty || strcmp(start, page_signature) == 0;
}

bool kf_write_page(const json_t *model, const char *path, kf_cli_error *error)
{
    if (!is_replaceable(path))
        return kf_set_cli_error(
            error, KF_EIO, "cannot write the report to %s: another kind of file is there", path);
    char temp_path[PATH_MAX + 32];
    snprintf(temp_path, sizeof temp_path, "%s.%ld.tmp", path, (long)getpid());
    FILE *file = fopen(temp_path, "wx");
    bool is_written = file && write_html(model, file);
    if (file && fclose(file) == 0 && is_written && rename(temp_path, path) == 0)
        return true;
    kf_set_cli_error(error, KF_EIO, "cannot write the report %s: %s", path, strerror(errno));
    if (file)
        remove(temp_path);
    return false;
}
