/* Finds the hot keys of a join's skewed buckets, and assigns each a range of ranks. The number of
 * collectives depends on neither the rank count nor the bucket count. */
#ifndef KF_OPS_JOIN_HOT_KEYS_H
#define KF_OPS_JOIN_HOT_KEYS_H

#include "ops/join/join_table.h"
#include "shuffle/skew.h"

/* A key's records on `partitioned_side` go round-robin to `rank_count` consecutive ranks (modulo
 * the communicator's size), and those on the other side are replicated to them. If there are
 * several ranks, each receives a record of the partitioned side, so each replica finds a match. */
typedef struct kf_hot_key {
    uint32_t first_rank, rank_count;
    uint32_t next_offset; /* from first_rank, for this rank's next record */
    uint8_t partitioned_side;
    bool is_replicated; /* this rank has replicated a record */
} kf_hot_key;

typedef struct kf_hot_keys {
    kf_group_hash_table table;
    kf_hot_key *keys; /* for each group of `table` */
} kf_hot_keys;

/* Collective. `hot_keys` must be zeroed and must not move. Free it after a failure too. */
kf_status kf_find_hot_keys(kf_communicator *comm, kf_shuffle *shuffle, const kf_join_spec *spec,
                           const kf_skewed_bucket *buckets, size_t bucket_count,
                           kf_hot_keys *hot_keys);
void kf_hot_keys_free(kf_hot_keys *hot_keys, kf_env *env);

#endif
