#include "base/edit_distance.h"

#include "base/env.h"

#include <keyfold/context.h>

#include <ctype.h>
#include <string.h>

constexpr int MAX_COMPARED_LENGTH = 64;

static bool equals_ignoring_case(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Case-insensitive Damerau-Levenshtein distance: insertions, deletions, substitutions and adjacent
 * transpositions. */
static size_t compute_edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t cost[MAX_COMPARED_LENGTH + 1][MAX_COMPARED_LENGTH + 1];
    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = KF_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = KF_MIN(best, cost[i - 1][j - 1] + !equals_ignoring_case(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = KF_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a_size][b_size];
}

const char *kf_find_closest_name(const char *misspelling, const void *entries, size_t count,
                                 size_t stride)
{
    size_t size = strlen(misspelling);
    const char *closest = nullptr;
    size_t min_distance = (size + 1) / 3 + 1;
    for (size_t i = 0; i < count && size <= MAX_COMPARED_LENGTH; i++) {
        const char *name = *(const char *const *)((const char *)entries + i * stride);
        if (!name || strlen(name) > MAX_COMPARED_LENGTH)
            continue;
        size_t distance = compute_edit_distance(misspelling, size, name, strlen(name));
        if (distance < min_distance) {
            min_distance = distance;
            closest = name;
        }
    }
    return closest;
}

const char *kf_nearest_name(const char *misspelling, const char *const *names, size_t count)
{
    return kf_find_closest_name(misspelling, names, count, sizeof *names);
}
