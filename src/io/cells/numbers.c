/* Parses a column of numbers, each cell with the fastest parser that accepts it.
 *
 * The kernels start with one 64-bit word per cell, and are widened by the first cell that needs
 * more. Cells that no kernel accepts go to kf_classify_cell(), which defines the rules. */
#include "base/number.h"
#include "io/cells/kernels.h"

#include <math.h>

/* The decimal separator that kernels may accept, or 0 while each separator must still be recorded
 * in the type flags. */
static char get_known_separator(const kf_dialect *dialect, unsigned type_flags)
{
    char separator = kf_get_decimal_mark(dialect);
    if (separator != KF_ANY_DECIMAL_SEPARATOR)
        return separator;
    return (char)(type_flags & KF_CELL_HAS_COMMA           ? ','
                  : type_flags & KF_CELL_HAS_DECIMAL_POINT ? '.'
                                                           : '\0');
}

/* Whether the cell ends as 1e-05 or 1E+100 does. */
static bool has_exponent(kf_string_view cell)
{
    return cell.size >= 5 &&
           ((cell.data[cell.size - 4] | ' ') == 'e' || (cell.data[cell.size - 5] | ' ') == 'e');
}

static size_t parse_scientific(const kf_cells *cells, size_t row, kf_number_parse_state *state)
{
    for (; row < cells->count; row++) {
        kf_string_view cell = kf_get_cell(cells, row);
        const char *digits = cell.data + (cell.data[0] == '-');
        double value;
        if (!has_exponent(cell) || !kf_is_digit(digits[0]) || kf_is_digit(digits[1]) ||
            !kf_parse_float64(cell.data, cell.size, &value) || isinf(value))
            break;
        memcpy(&state->values[row], &value, sizeof value);
        state->type_flags |= KF_CELL_HAS_FLOAT;
    }
    return row;
}

static size_t parse_fast_path(const kf_cells *cells, size_t row, kf_number_parse_state *state)
{
    state->decimal_separator = get_known_separator(cells->dialect, state->type_flags);
    if (state->as_floats && !state->decimal_separator)
        return row;
    for (;;) {
#ifdef KF_AVX2
        if (kf_has_avx2())
            row = kf_run_number_kernel_avx2(cells, row, state);
#endif
        size_t stop = kf_run_number_kernel(cells, row, state);
        row = state->as_floats && state->decimal_separator == '.'
                  ? parse_scientific(cells, stop, state)
                  : stop;
        if (row == stop)
            return row;
    }
}

static void parse_general_cell(const kf_cells *cells, size_t row, kf_number_parse_state *state)
{
    kf_string_view cell = kf_get_cell(cells, row);
    kf_parsed_number number;
    unsigned cell_flags = kf_read_dialect_cell(cells->dialect, cell, false, &number);
    state->type_flags |= kf_filter_separator_flags(cells->dialect, cell_flags);
    state->values[row] = 0;
    if (!(cell_flags & KF_CELL_HAS_NUMBER)) {
        state->nulls[row] = state->has_nulls = true;
        return;
    }
    if (state->as_floats)
        memcpy(&state->values[row], &number.float64, sizeof number.float64);
    else if (!(cell_flags & (KF_CELL_HAS_FLOAT | KF_CELL_HAS_BIG_INTEGER)))
        state->values[row] = number.integer;
    state->word_count =
        (int)kf_clamp((cell.size + 7) / 8, (size_t)state->word_count, KF_MAX_NUMBER_WORDS);
}

/* Quotes make text of a number, unless it holds the delimiter or the file has them everywhere. ""
 * is a string, unless the file's writer is one that quotes freely, and so writes a missing number
 * that way. */
static unsigned get_quote_flags(const kf_cells *cells, const uint8_t *nulls, unsigned cell_flags)
{
    if (!cells->quoted || cells->dialect->quotes_all || cells->dialect->lines)
        return cell_flags & KF_CELL_HAS_NUMBER ? KF_CELL_HAS_UNQUOTED_NUMBER : 0;
    char delimiter = cells->dialect->delimiter;
    bool may_contain_delimiter =
        delimiter == cells->dialect->thousands || delimiter == kf_get_decimal_mark(cells->dialect);
    unsigned type_flags = 0;
    for (size_t row = 0; row < cells->count; row++) {
        kf_string_view cell = kf_get_cell(cells, row);
        if (!cells->quoted[row] ||
            (may_contain_delimiter && !nulls[row] && memchr(cell.data, delimiter, cell.size)))
            type_flags |= nulls[row] ? 0 : KF_CELL_HAS_UNQUOTED_NUMBER;
        else if (cell.size == 0 && !cells->dialect->has_optional_quotes)
            type_flags |= KF_CELL_HAS_TEXT;
        else
            type_flags |= KF_CELL_HAS_QUOTES;
    }
    return type_flags;
}

kf_status kf_parse_numbers(kf_arena *arena, const kf_cells *cells, bool as_floats,
                           kf_type_flags *type_flags, kf_column *column)
{
    KF_TRY(kf_column_new(arena, kf_make_scalar_type(KF_INT64), cells->count, true, column));
    kf_number_parse_state state = {.values = column->values,
                                   .nulls = column->nulls,
                                   .as_floats = as_floats,
                                   .word_count = 1,
                                   .type_flags = *type_flags &
                                                 (KF_CELL_HAS_COMMA | KF_CELL_HAS_DECIMAL_POINT)};
    for (size_t row = 0; !(state.type_flags & KF_CELL_HAS_TEXT); row++) {
        if ((row = parse_fast_path(cells, row, &state)) == cells->count)
            break;
        parse_general_cell(cells, row, &state);
    }
    *type_flags |=
        (kf_type_flags)(state.type_flags | get_quote_flags(cells, state.nulls, state.type_flags));
    column->nulls = state.has_nulls ? state.nulls : nullptr;
    return KF_OK;
}
