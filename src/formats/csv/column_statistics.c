/* Classify the cells of a column whose values an action orders or matches. */
#include "formats/csv/column_statistics.h"

#include <strings.h>

constexpr int MAX_UNIT_BYTES = 4;

typedef struct statistics_batch {
    kf_column_statistics *statistics;
    const kf_cells *cells;
    size_t file;
    uint64_t base;
} statistics_batch;

kf_cell_excerpt kf_get_cell_excerpt(kf_string_view cell)
{
    size_t size = 0;
    while (size < cell.size && (unsigned char)cell.data[size] >= ' ' &&
           (size < KF_SHOWN_CELL_BYTES ||
            (size < KF_SHOWN_CELL_BYTES + 3 && (cell.data[size] & 0xc0) == 0x80)))
        size++;
    kf_cell_excerpt excerpt = {.is_complete = size == cell.size};
    memcpy(mempcpy(excerpt.text, cell.data, size), "...", excerpt.is_complete ? 0 : 3);
    return excerpt;
}

static void raise_maximum(kf_column_statistics *statistics, kf_statistics_maximum maximum,
                          uint64_t value)
{
    statistics->maxima[maximum] = KF_MAX(statistics->maxima[maximum], value);
}

static bool is_quoted_on_purpose(const kf_cells *cells, size_t row)
{
    return cells->quoted && cells->quoted[row] && !cells->dialect->quotes_all;
}

static kf_cell_example make_example(const statistics_batch *batch, size_t row, kf_string_view cell)
{
    return (kf_cell_example){.is_set = true,
                             .is_quoted = is_quoted_on_purpose(batch->cells, row),
                             .file = batch->file,
                             .offset = batch->base + (uint64_t)(cell.data - batch->cells->text),
                             .excerpt = kf_get_cell_excerpt(cell)};
}

static bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

/* A shortcut for most names, dates, times and hashes. */
static bool is_ordinary_word(kf_string_view cell)
{
    char first = (char)(cell.data[0] | ' ');
    if (is_letter(first))
        return cell.size > strlen("infinity") ||
               (first != 'n' && first != 'i' && first != 'm' && first != 't' && first != 'f');
    if ((unsigned char)cell.data[0] > 127) /* but for the lead bytes of currency signs and dashes */
        return cell.data[0] != '\xc2' && cell.data[0] != '\xe2';
    size_t end = 0;
    while (end < cell.size && kf_is_digit(cell.data[end]))
        end++;
    if (end == 0 || end == cell.size)
        return false;
    char next = cell.data[end];
    return next == '-' || next == ':' || next == '/' ||
           (is_letter(next) && (next | ' ') != 'e' && (next | ' ') != 'd');
}

static bool is_bool_word(kf_string_view cell)
{
    return (cell.size == 4 && strncasecmp(cell.data, "true", 4) == 0) ||
           (cell.size == 5 && strncasecmp(cell.data, "false", 5) == 0);
}

/* Removes a currency sign, a percent sign, an accountant's parentheses, a typographic minus, a
 * bound such as <, a spreadsheet's apostrophe, or a short unit after a space. */
static kf_string_view strip_decorations(kf_string_view cell)
{
    static const char *const signs[] = {"$", "\u20ac", "\u00a3", "\u00a5", "\u20b9",
                                        "%", "(",      ")",      "-",      "\u2212",
                                        "<", ">",      "'",      " ",      "\u00a0"};
    for (size_t previous_size = 0; previous_size != cell.size;) {
        previous_size = cell.size;
        for (size_t i = 0; i < KF_COUNT_OF(signs); i++) {
            size_t size = strlen(signs[i]);
            if (size < cell.size && memcmp(cell.data, signs[i], size) == 0)
                cell = (kf_string_view){cell.data + size, cell.size - size};
            if (size < cell.size && memcmp(cell.data + cell.size - size, signs[i], size) == 0)
                cell.size -= size;
        }
    }
    size_t end = cell.size;
    while (end > 0 && cell.data[end - 1] != ' ' && !kf_is_digit(cell.data[end - 1]))
        end--;
    if (end > 1 && cell.data[end - 1] == ' ' && cell.size - end <= MAX_UNIT_BYTES)
        cell.size = end - 1;
    return cell;
}

static bool is_decorated_number(kf_string_view cell)
{
    kf_parsed_number number;
    bool has_digit = false;
    for (size_t i = 0; i < cell.size && !has_digit; i++)
        has_digit = kf_is_digit(cell.data[i]);
    bool is_digit_delimited = kf_is_digit(cell.data[0]) && kf_is_digit(cell.data[cell.size - 1]);
    return has_digit && !is_digit_delimited && !is_letter(cell.data[0]) &&
           kf_parse_cell(strip_decorations(cell), KF_ANY_DECIMAL_SEPARATOR, false, &number) &
               (KF_CELL_HAS_NUMBER | KF_CELL_HAS_DIGIT_GROUPS);
}

/* The --thousands that makes a number of the cell, or 0. */
static char find_group_separator(kf_string_view cell)
{
    kf_parsed_number number;
    for (const char *c = ",. '"; *c; c++) {
        char separator = (char)(*c == ',' ? '.' : *c == '.' ? ',' : KF_ANY_DECIMAL_SEPARATOR);
        if (kf_read_grouped_cell(cell, separator, *c, false, &number) & KF_CELL_HAS_NUMBER &&
            !(kf_parse_cell(cell, separator, false, &number) & KF_CELL_HAS_NUMBER))
            return *c;
    }
    return '\0';
}

static void record_odd_cell(const statistics_batch *batch, size_t row, kf_string_view cell,
                            bool is_decorated)
{
    kf_cell_example *example = &batch->statistics->odd_cell;
    kf_parsed_number number;
    *example = make_example(batch, row, cell);
    example->thousands = find_group_separator(cell);
    example->has_decimal_comma = kf_parse_cell(cell, ',', false, &number) & KF_CELL_HAS_NUMBER;
    example->is_decorated = is_decorated && !example->thousands && !example->has_decimal_comma;
    raise_maximum(batch->statistics, KF_ANY_ODD_CELL, true);
}

static void count_number(const statistics_batch *batch, size_t row, kf_string_view cell,
                         unsigned cell_flags)
{
    kf_column_statistics *statistics = batch->statistics;
    bool is_text = is_quoted_on_purpose(batch->cells, row) &&
                   !memchr(cell.data, batch->cells->dialect->delimiter, cell.size);
    statistics->counts[is_text ? KF_COUNT_WORDS : KF_COUNT_NUMBERS]++;
    raise_maximum(statistics, KF_MAX_NUMBER_SIZE, cell.size);
    raise_maximum(statistics, KF_MIN_NUMBER_SIZE, ~(uint64_t)cell.size);
    raise_maximum(
        statistics, KF_ANY_FLOAT,
        (cell_flags & (KF_CELL_HAS_FLOAT | KF_CELL_HAS_BIG_INTEGER | KF_CELL_HAS_UINT64)) != 0);
    unsigned inexact = KF_CELL_HAS_LEADING_ZERO | KF_CELL_HAS_BIG_INTEGER |
                       KF_CELL_HAS_INEXACT_INTEGER | KF_CELL_HAS_UINT64;
    if (cell_flags & inexact && !statistics->identifier.is_set) {
        statistics->identifier = make_example(batch, row, cell);
        raise_maximum(statistics, KF_ANY_IDENTIFIER, true);
    }
}

static void count_text_cell(const statistics_batch *batch, size_t row)
{
    const kf_cells *cells = batch->cells;
    kf_column_statistics *statistics = batch->statistics;
    kf_string_view cell = kf_cell_trim(kf_get_cell(cells, row));
    bool is_numeric = false;
    if (cell.size == 0) {
        if (!is_quoted_on_purpose(cells, row) || cells->dialect->has_optional_quotes)
            return;
    } else if (!is_ordinary_word(cell)) {
        kf_parsed_number number;
        unsigned cell_flags = kf_read_dialect_cell(cells->dialect, cell, false, &number);
        if (cell_flags & KF_CELL_HAS_NUMBER)
            count_number(batch, row, cell, cell_flags);
        if (!(cell_flags & KF_CELL_HAS_TEXT))
            return;
        is_numeric = cell_flags & KF_CELL_HAS_DIGIT_GROUPS || is_decorated_number(cell);
        statistics->counts[KF_COUNT_BOOLS] += is_bool_word(cell);
    }
    statistics->counts[is_numeric ? KF_COUNT_NUMBERS : KF_COUNT_WORDS]++;
    if (!statistics->odd_cell.is_set)
        record_odd_cell(batch, row, cell, is_numeric);
}

static void count_float_cell(const statistics_batch *batch, size_t row)
{
    kf_column_statistics *statistics = batch->statistics;
    kf_string_view cell = kf_cell_trim(kf_get_cell(batch->cells, row));
    size_t start = cell.size;
    while (start > 0 && kf_is_digit(cell.data[start - 1]))
        start--;
    size_t digits = cell.size - start;
    char separator = kf_get_decimal_mark(batch->cells->dialect);
    if (digits == 0 || start == 0 ||
        (separator == KF_ANY_DECIMAL_SEPARATOR
             ? cell.data[start - 1] != '.' && cell.data[start - 1] != ','
             : cell.data[start - 1] != separator))
        return;
    raise_maximum(statistics, KF_MIN_FRACTION, ~(uint64_t)digits);
    if (cell.data[cell.size - 1] == '0' && digits > statistics->maxima[KF_MAX_PADDED_FRACTION]) {
        statistics->maxima[KF_MAX_PADDED_FRACTION] = digits;
        statistics->padded_fraction = make_example(batch, row, cell);
    }
}

void kf_update_column_statistics(kf_column_statistics *statistics, const kf_cells *cells,
                                 kf_kind kind, size_t file, uint64_t base)
{
    statistics_batch batch = {statistics, cells, file, base};
    for (size_t row = 0; row < cells->count; row++) {
        if (kind == KF_STRING)
            count_text_cell(&batch, row);
        else
            count_float_cell(&batch, row);
    }
}
