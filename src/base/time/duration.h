/* Durations as Slurm and ISO 8601 write them. */
#ifndef KF_BASE_TIME_DURATION_H
#define KF_BASE_TIME_DURATION_H

#include <stddef.h>

/* Parses all `size` bytes as [D-]HH:MM:SS[.f], MM:SS[.f] or P[nW][nD][T[nH][nM][nS]], with an
 * optional minus sign. Returns the cause of a failure, or nullptr. */
const char *kf_parse_duration(const char *text, size_t size, double *seconds);

#endif
