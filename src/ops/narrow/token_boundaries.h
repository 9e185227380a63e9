/* Finds the token boundaries in a text, 64 bytes at a time. */
#ifndef KF_OPS_NARROW_TOKEN_BOUNDARIES_H
#define KF_OPS_NARROW_TOKEN_BOUNDARIES_H

#include <keyfold/status.h>

constexpr int KF_BOUNDARY_BLOCK_BYTES = 64;
constexpr int KF_MAX_BOUNDARY_TEXT_BYTES = (1 << 16) - KF_BOUNDARY_BLOCK_BYTES;
constexpr int KF_ANY_WHITE_SPACE = -1;

static inline bool kf_is_ascii_space(char byte)
{
    return byte == ' ' || (uint8_t)(byte - '\t') <= '\r' - '\t';
}

/* Lists the offsets of the separator byte; or for KF_ANY_WHITE_SPACE, the alternating start and end
 * offsets of tokens. Returns their number. `size` is at most KF_MAX_BOUNDARY_TEXT_BYTES, and both
 * `text` and `boundaries` have capacity for `size` + KF_BOUNDARY_BLOCK_BYTES entries. */
typedef size_t kf_boundary_finder(const char *text, size_t size, int separator,
                                  uint16_t *boundaries);

kf_boundary_finder kf_find_token_boundaries, kf_find_token_boundaries_scalar;

#endif
