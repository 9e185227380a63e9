/* The in-memory hash join: one side *builds* a table, and the other *probes* it. */
#ifndef KF_OPS_JOIN_JOIN_TABLE_H
#define KF_OPS_JOIN_JOIN_TABLE_H

#include "comm/communicator.h"
#include "exec/stream.h"
#include "hash_table/group_hash_table.h"

#include <keyfold/pairs.h>

enum {
    KF_LEFT_SIDE,
    KF_RIGHT_SIDE
};

typedef struct kf_join_spec {
    kf_join_kind kind;
    size_t key_count;
    const kf_schema *sides[2];
    const kf_schema *output;
} kf_join_spec;

/* Whether the output is a subset of the left records. */
static inline bool kf_is_semi_or_anti(kf_join_kind kind)
{
    return kind == KF_SEMI || kind == KF_ANTI;
}

/* Whether a side's unmatched records are in the output. */
static inline bool kf_join_preserves_side(kf_join_kind kind, size_t side)
{
    return kind == KF_FULL ||
           (side == KF_LEFT_SIDE ? kind == KF_LEFT || kind == KF_ANTI : kind == KF_RIGHT);
}

typedef struct kf_join_table {
    kf_consumer builder; /* push the build side here, then seal */
    kf_consumer prober;  /* then the probe side here, then finish */
    kf_consumer *output;
    size_t partition; /* of the output */

    kf_communicator *comm;
    kf_join_spec spec;
    size_t build_side;
    size_t batch_rows;
    bool tracks_matches;
    kf_group_hash_table keys;
    kf_schema payload_schema; /* the build side's values, and its key if the output needs it */
    size_t first_payload_field;
    kf_table payload;
    size_t built_row_bytes, probed_row_bytes; /* bounds for kf_push_repeated() */
    bool keys_are_unique;                     /* then a group's index equals its record's */
    kf_buffer groups, starts, order, matched;
    kf_arena scratch;
} kf_join_table;

/* The table must not move. Freeing is idempotent, and safe after a failure or on a zeroed table. */
kf_status kf_join_table_init(kf_join_table *table, kf_communicator *comm, kf_join_spec spec,
                             size_t build_side, kf_consumer *output);
void kf_join_table_free(kf_join_table *table);

kf_status kf_join_table_clear(kf_join_table *table, size_t expected_rows);
kf_status kf_join_table_seal(kf_join_table *table);

/* Pushes the build records that are output without a probe record (outer, semi and anti joins). */
kf_status kf_join_table_finish(kf_join_table *table);

size_t kf_join_table_get_size(const kf_join_table *table);

#endif
