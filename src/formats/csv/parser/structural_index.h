/* The structural index: finds the separators of strict CSV, 64 bytes at a time. */
#ifndef KF_FORMATS_CSV_PARSER_STRUCTURAL_INDEX_H
#define KF_FORMATS_CSV_PARSER_STRUCTURAL_INDEX_H

#include "io/cells/dialect.h"

constexpr int KF_INDEX_SLACK = 80; /* entries that may be written past the requested ones */

typedef struct kf_structural_index {
    uint32_t *ends;    /* receives the positions of delimiters and LFs outside quotes */
    size_t count;      /* of those */
    size_t newlines;   /* among them */
    unsigned features; /* on entry, those of the preceding text, which select the kernel */
} kf_structural_index;

/* Indexes text[position, size), which starts a record and is followed by KF_PADDING zeros, until it
 * has found `min_separators` separators or more. */
void kf_index_text(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                   size_t min_separators, kf_structural_index *index);

/* The same without vector instructions. */
void kf_index_text_scalar(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                          size_t min_separators, kf_structural_index *index);

#endif
