/* Parses string columns and explicitly typed columns, and infers a column's type from its flags. */
#include "io/cells/columns.h"

#include "data/cast.h"
#include "io/cells/kernels.h"

#include <math.h>
#include <strings.h>

static bool is_null_token(const kf_dialect *dialect, kf_string_view cell)
{
    cell = kf_cell_trim(cell);
    for (size_t i = 0; i < dialect->null_token_count; i++) {
        kf_string_view token = dialect->null_tokens[i];
        if (token.size == cell.size && memcmp(token.data, cell.data, cell.size) == 0)
            return true;
    }
    return false;
}

/* Removes a line end's CR, and quotes or padding. An empty line counts as quoted: it is "", not
 * null. */
KF_ALWAYS_INLINE kf_string_view unwrap_cell(const kf_dialect *dialect, kf_string_view cell,
                                            bool ends_line, bool *quoted)
{
    while (ends_line && cell.size > 0 && cell.data[cell.size - 1] == '\r') {
        cell.size--;
        ends_line = !dialect->lines;
    }
    bool has_quotes = kf_is_quoted(dialect, cell);
    cell = (kf_string_view){cell.data + has_quotes, cell.size - 2 * (size_t)has_quotes};
    if (dialect->is_padded && !has_quotes)
        cell = kf_cell_trim(cell);
    *quoted = has_quotes || dialect->lines;
    if (dialect->null_token_count > 0 && (!has_quotes || dialect->quotes_all) &&
        is_null_token(dialect, cell)) {
        cell.size = 0;
        *quoted = false;
    }
    return cell;
}

kf_status kf_get_column_cells(kf_arena *arena, const kf_dialect *dialect,
                              const kf_csv_row_batch *rows, size_t column, kf_cells *cells)
{
    const kf_cells raw = *cells =
        (kf_cells){.dialect = dialect,
                   .text = rows->text,
                   .spans = {rows->spans.before + column, rows->spans.ends + column},
                   .stride = dialect->width,
                   .count = rows->count,
                   .has_doubled_quotes = dialect->quote && rows->features & KF_HAS_DOUBLED_QUOTES};
    bool ends_line = column + 1 == dialect->width && rows->features & KF_HAS_RETURNS;
    if (!ends_line && !(rows->features & KF_HAS_QUOTES) && dialect->null_token_count == 0 &&
        !dialect->is_padded)
        return KF_OK;

    uint32_t *before = kf_arena_array(arena, raw.count, 2 * sizeof(uint32_t) + 1);
    if (!before)
        return KF_ENOMEM;
    uint32_t *ends = before + raw.count;
    uint8_t *quoted = (uint8_t *)(ends + raw.count);
    const kf_dialect dialect_copy = *dialect; /* which the stores below cannot alias */
    bool any_quoted = dialect_copy.lines;
    for (size_t row = 0; row < raw.count; row++) {
        bool is_quoted;
        kf_string_view cell =
            unwrap_cell(&dialect_copy, kf_get_cell(&raw, row), ends_line, &is_quoted);
        before[row] = (uint32_t)(cell.data - raw.text) - 1;
        ends[row] = (uint32_t)(cell.data + cell.size - raw.text);
        quoted[row] = is_quoted;
        any_quoted |= is_quoted;
    }
    cells->spans = (kf_spans){before, ends};
    cells->stride = 1;
    cells->quoted = any_quoted ? quoted : nullptr;
    return KF_OK;
}

/* Returns whether any cell was an unescaped \N, which is null where a backslash would be doubled.
 */
static bool unescape_strings(const kf_cells *cells, kf_string *strings)
{
    const kf_dialect *dialect = cells->dialect;
    bool has_null = false;
    for (size_t row = 0; row < cells->count; row++) {
        kf_string_view cell = kf_get_cell(cells, row);
        char *text = cells->text + (cell.data - cells->text);
        bool is_quoted = cells->quoted && cells->quoted[row];
        bool is_null = !is_quoted && dialect->escape == '\\' && kf_cell_equals(cell, "\\N");
        size_t size = is_null ? 0 : kf_unescape_cell(dialect, is_quoted, text, cell.size);
        strings[row] = kf_string_of_padded(text, size);
        has_null |= is_null;
    }
    return has_null;
}

kf_status kf_parse_strings(kf_arena *arena, const kf_cells *cells, kf_column *column)
{
    KF_TRY(kf_column_new(arena, kf_make_scalar_type(KF_STRING), cells->count, false, column));
    kf_string *strings = column->values;
    bool has_empty = false;
    size_t parsed_count = 0;
#ifdef KF_AVX2
    if (kf_has_avx2())
        parsed_count = kf_run_string_kernel_avx2(cells, strings, &has_empty);
#endif
    for (size_t row = parsed_count; row < cells->count; row++) {
        kf_string_view cell = kf_get_cell(cells, row);
        strings[row] = kf_string_of_padded(cell.data, cell.size);
        has_empty |= cell.size == 0;
    }
    char quote = cells->dialect->quote;
    if (cells->dialect->escape)
        has_empty |= unescape_strings(cells, strings);
    bool must_undouble = cells->quoted && cells->has_doubled_quotes && !cells->dialect->escape;
    for (size_t row = 0; must_undouble && row < cells->count; row++) {
        kf_string_view cell = kf_get_cell(cells, row);
        char *text = cells->text + (cell.data - cells->text);
        if (cells->quoted[row] && memchr(text, quote, cell.size))
            strings[row] = kf_string_of_padded(text, kf_unescape_quotes(quote, text, cell.size));
    }
    if (!has_empty || (cells->dialect->lines && !cells->quoted))
        return KF_OK;
    if (!(column->nulls = kf_arena_array(arena, cells->count, 1)))
        return KF_ENOMEM;
    for (size_t row = 0; row < cells->count; row++)
        column->nulls[row] = strings[row].words[1] == 0 && !(cells->quoted && cells->quoted[row]);
    return KF_OK;
}

kf_kind kf_infer_kind(unsigned type_flags)
{
    if (type_flags & (KF_CELL_HAS_TEXT | KF_CELL_HAS_LEADING_ZERO) ||
        (type_flags & KF_CELL_HAS_QUOTES && !(type_flags & KF_CELL_HAS_UNQUOTED_NUMBER)))
        return KF_STRING;
    if (type_flags & KF_CELL_HAS_FLOAT)
        return type_flags & KF_CELL_HAS_INEXACT_INTEGER ? KF_STRING : KF_FLOAT64;
    if (type_flags & KF_CELL_HAS_BIG_INTEGER)
        return KF_STRING;
    if (type_flags & KF_CELL_HAS_UINT64)
        return type_flags & KF_CELL_HAS_NEGATIVE ? KF_STRING : KF_UINT64;
    if (type_flags & KF_CELL_HAS_INTEGER)
        return KF_INT64;
    return type_flags & KF_CELL_HAS_PLACEHOLDER ? KF_STRING : KF_NULL;
}

static bool read_bool(kf_string_view cell, uint8_t *value)
{
    static const char *const boolean_names[] = {"false", "true", "0", "1", "f", "t", "no", "yes"};
    cell = kf_cell_trim(cell);
    for (size_t i = 0; i < KF_COUNT_OF(boolean_names); i++) {
        if (cell.size == strlen(boolean_names[i]) &&
            strncasecmp(cell.data, boolean_names[i], cell.size) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

static bool narrow_integer(unsigned cell_flags, kf_parsed_number number, kf_kind kind, void *value)
{
    if (cell_flags & KF_CELL_HAS_FLOAT) {
        if (!(fabs(number.float64) < 0x1p53) || number.float64 != floor(number.float64))
            return false;
        number.integer = (uint64_t)(int64_t)number.float64;
    }
    size_t width = kf_type_width(kf_make_scalar_type(kind));
    uint64_t max_value = UINT64_MAX >> (64 - 8 * width + kf_is_signed(kind));
    memcpy(value, &number.integer, width);
    if (cell_flags & KF_CELL_HAS_BIG_INTEGER)
        return false;
    return number.float64 < 0 ? kf_is_signed(kind) && ~number.integer <= max_value
                              : number.integer <= max_value;
}

static bool is_null_cell(unsigned cell_flags)
{
    return (cell_flags & ~(unsigned)(KF_CELL_HAS_NULL_TOKEN | KF_CELL_HAS_PLACEHOLDER)) == 0;
}

/* Tries the time first, so that a valid cell is never parsed as a number. */
static inline bool convert_time_cell(const kf_dialect *dialect, kf_string_view cell, kf_kind kind,
                                     void *value, uint8_t *is_null)
{
    kf_scalar_parser *parse = kf_type_infos[kind].parse;
    *is_null = false;
    if (parse(cell.data, cell.size, value))
        return true;
    cell = kf_cell_trim(cell);
    kf_parsed_number number;
    *is_null = (cell.size == 3 && memcmp(cell.data, "NaT", 3) == 0) ||
               is_null_cell(kf_read_dialect_cell(dialect, cell, false, &number));
    return *is_null || parse(cell.data, cell.size, value);
}

/* `value` starts as zeros. */
static bool convert_cell(const kf_dialect *dialect, kf_string_view cell, kf_kind kind,
                         unsigned *cell_flags, void *value, uint8_t *is_null)
{
    *cell_flags = 0;
    if (kf_is_time(kind))
        return convert_time_cell(dialect, cell, kind, value, is_null);
    kf_parsed_number number;
    *cell_flags = kf_read_dialect_cell(dialect, cell, kind == KF_FLOAT32, &number);
    *is_null = is_null_cell(*cell_flags);
    if (*is_null)
        return true;
    if (kind == KF_BOOL)
        return read_bool(cell, value);
    if (*cell_flags & KF_CELL_HAS_TEXT || kind == KF_NULL)
        return false;
    if (!kf_is_float(kind))
        return narrow_integer(*cell_flags, number, kind, value);
    if (kind == KF_FLOAT64)
        memcpy(value, &number.float64, sizeof number.float64);
    else
        memcpy(value, &number.float32, sizeof number.float32);
    return kind == KF_FLOAT64 || !isinf(number.float32) || isinf(number.float64);
}

bool kf_cell_matches_type(const kf_dialect *dialect, const kf_csv_row_batch *row, size_t column,
                          kf_kind kind)
{
    bool quoted;
    kf_string_view cell =
        unwrap_cell(dialect, kf_get_span_cell(row->text, row->spans, column), false, &quoted);
    unsigned cell_flags;
    uint64_t value = 0;
    uint8_t is_null;
    return convert_cell(dialect, cell, kind, &cell_flags, &value, &is_null);
}

/* Sets *is_done if the column parsers handled every cell. */
static kf_status parse_fast_path(kf_arena *arena, const kf_cells *cells, kf_kind kind,
                                 kf_type_flags *type_flags, kf_column *column, bool *is_done)
{
    bool as_floats = kind == KF_FLOAT64;
    unsigned unsupported_flags =
        KF_CELL_HAS_TEXT |
        (as_floats ? 0 : KF_CELL_HAS_FLOAT | KF_CELL_HAS_BIG_INTEGER | KF_CELL_HAS_UINT64);
    *type_flags &= (kf_type_flags)~unsupported_flags;
    KF_TRY(kf_parse_numbers(arena, cells, as_floats, type_flags, column));
    *is_done = !(*type_flags & unsupported_flags);
    if (!*is_done || as_floats || kind == KF_INT64)
        return KF_OK;
    uint8_t *inexact = kf_arena_zeroed(arena, cells->count, 1);
    if (!inexact)
        return KF_ENOMEM;
    kf_field int64_field = {"", kf_make_scalar_type(KF_INT64)};
    KF_TRY(kf_cast_column(arena, &int64_field, *column, cells->count, kf_make_scalar_type(kind),
                          column, inexact));
    *is_done = !memchr(inexact, 1, cells->count);
    return KF_OK;
}

kf_status kf_parse_typed_column(kf_arena *arena, const kf_cells *cells, kf_kind kind,
                                kf_type_flags *type_flags, kf_column *column, size_t *invalid_row)
{
    bool is_done = false;
    *invalid_row = cells->count;
    if (kf_is_number(kind) && kind != KF_FLOAT32)
        KF_TRY(parse_fast_path(arena, cells, kind, type_flags, column, &is_done));
    if (is_done)
        return KF_OK;
    KF_TRY(kf_column_new_all_null(arena, kf_make_scalar_type(kind), cells->count, column));
    size_t width = kf_type_width(kf_make_scalar_type(kind));
    for (*invalid_row = 0; *invalid_row < cells->count; ++*invalid_row) {
        unsigned cell_flags;
        if (!convert_cell(cells->dialect, kf_get_cell(cells, *invalid_row), kind, &cell_flags,
                          kf_get_value_pointer(*column, width, *invalid_row),
                          &column->nulls[*invalid_row]))
            break;
        *type_flags |= (kf_type_flags)kf_filter_separator_flags(cells->dialect, cell_flags);
    }
    return KF_OK;
}
