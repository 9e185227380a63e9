/* The fast paths that parse cells in common formats. Each starts at `row` and returns the first row
 * that it did not parse, for a slower and more general parser. */
#ifndef KF_IO_CELLS_KERNELS_H
#define KF_IO_CELLS_KERNELS_H

#include "base/cpu.h"
#include "io/cells/columns.h"

#define KF_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

constexpr int KF_MAX_NUMBER_WORDS = 3; /* 64-bit words of text in a number */

/* The fast path accepts an optional '-' and up to 19 significant digits with no leading zero. A
 * float may also have one decimal separator. An empty cell is null. */
typedef struct kf_number_parse_state {
    uint64_t *values;
    uint8_t *nulls;
    bool as_floats;
    char decimal_separator;
    int word_count; /* 64-bit words that a cell may occupy */
    unsigned type_flags;
    bool has_nulls;
} kf_number_parse_state;

/* Calls kernel(cells, row, state, as_floats, word_count) with the last two as constants. */
#define KF_SPECIALIZE_WORD_COUNT(kernel, cells, row, run, as_floats)                               \
    ((run)->word_count == 1   ? kernel(cells, row, run, as_floats, 1)                              \
     : (run)->word_count == 2 ? kernel(cells, row, run, as_floats, 2)                              \
                              : kernel(cells, row, run, as_floats, 3))
#define KF_SPECIALIZE(kernel, cells, row, run)                                                     \
    ((run)->as_floats ? KF_SPECIALIZE_WORD_COUNT(kernel, cells, row, run, true)                    \
                      : KF_SPECIALIZE_WORD_COUNT(kernel, cells, row, run, false))

size_t kf_run_number_kernel(const kf_cells *cells, size_t row, kf_number_parse_state *state);

#ifdef KF_AVX2
/* These process four cells at a time. */
KF_AVX2 size_t kf_run_number_kernel_avx2(const kf_cells *cells, size_t row,
                                         kf_number_parse_state *state);
KF_AVX2 size_t kf_run_string_kernel_avx2(const kf_cells *cells, kf_string *strings,
                                         bool *has_empty);
#endif

#endif
