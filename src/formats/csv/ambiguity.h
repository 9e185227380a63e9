/* Checks, after a complete pass, for inferred types that would give a wrong answer. */
#ifndef KF_FORMATS_CSV_AMBIGUITY_H
#define KF_FORMATS_CSV_AMBIGUITY_H

#include "formats/csv/source.h"

/* Collective. Combines the ranks' column_statistics, and resolves the provenance of their fields.
 * Call it once the type flags are merged and before they are applied. It reuses the pass's read
 * buffer. */
kf_status kf_resolve_column_statistics(const kf_text_source *self, kf_split_reader *split_reader);

/* Local. Whether all points in numbers could separate digit groups, by the type flags so far.
 * Returns the first field that has one, or nullptr. */
const char *kf_find_ambiguous_points(const kf_text_source *self);

/* Local. KF_EDATA if the type flags leave open which mark is the decimal one. */
kf_status kf_check_ambiguous_points(const kf_text_source *self);

#endif
