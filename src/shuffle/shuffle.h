/* The shuffle. First each rank partitions its records into buckets, locally. Then each rank reads
 * the buckets of its partitions sequentially, which fetches them in bounded all-to-all rounds.
 *
 * A bucket's records arrive in input order: by rank, then by insertion. All sizes are known before
 * any record is sent, so records that are already on their destination rank cause no
 * communication.
 *
 * Operators use this through shuffle/keyed_operator.h. The interface exposes sizes only as totals
 * and for the bucket being visited, so it does not require any rank to know all buckets. */
#ifndef KF_SHUFFLE_SHUFFLE_H
#define KF_SHUFFLE_SHUFFLE_H

#include "comm/communicator.h"
#include "data/table.h"
#include "exec/stream.h"

/* Records have one of two schemas, such as a join's two sides. If input_count is 2, each schema is
 * a separate *input*, and a bucket's inputs are read one after the other. If it is 1, records of
 * both schemas are interleaved in insertion order, and a batch's schema identifies which it has. */
typedef struct kf_shuffle_config {
    const kf_schema *schemas[2];
    size_t input_count;
    size_t partitions;
    size_t buckets_per_partition;
    bool is_streamed; /* visitors forward buckets of any size, and never split them */
    /* Nothing is collective: this rank keeps all buckets, and its partitions count from
     * `partition`. */
    bool is_local;
    size_t partition;
} kf_shuffle_config;

typedef struct kf_shuffle kf_shuffle;

/* The size of each input. Bytes are deserialized sizes. */
typedef struct kf_shuffle_totals {
    uint64_t rows[2], bytes[2];
} kf_shuffle_totals;

/* The bucket being visited. */
typedef struct kf_bucket {
    kf_shuffle *shuffle;
    size_t index;
    size_t partition;
    uint64_t rows[2], bytes[2]; /* of each input */
    /* The size of a table above which the bucket should be split: kf_get_max_bucket_bytes(), or
     * about the cache size if the senders could not make buckets that small. */
    size_t max_table_bytes;
    kf_shuffle *sub_buckets; /* set by kf_bucket_split() */
} kf_bucket;

/* The maximum size of one bucket's table; a larger bucket is split. */
size_t kf_get_max_bucket_bytes(const kf_env *env);

/* The number of buckets per partition at which each bucket fits in the cache, for about `bytes` in
 * total. */
size_t kf_choose_buckets_per_partition(const kf_communicator *comm, size_t partitions,
                                       uint64_t bytes);

/* A shuffle that is freed with `execution`, or nullptr. */
kf_shuffle *kf_shuffle_new(kf_execution *execution, kf_shuffle_config config);

/* A local shuffle that divides about `bytes` of one partition into buckets, or nullptr. Only the
 * schemas and input_count of `config` are used. The caller deletes it. */
kf_shuffle *kf_local_shuffle_new(kf_communicator *comm, kf_shuffle_config config, size_t partition,
                                 uint64_t bytes);
void kf_local_shuffle_delete(kf_shuffle *shuffle); /* accepts nullptr */

/* Local. Adds record i to buckets[i]. */
kf_status kf_shuffle_add(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                         const uint32_t *buckets);

/* The number of key ranges that a range partitioner should distinguish. */
size_t kf_shuffle_get_range_count(const kf_shuffle *shuffle);

/* Local. Adds record i of input 0 to the bucket of range ranges[i]. Overwrites `ranges`. */
kf_status kf_shuffle_add_by_range(kf_shuffle *shuffle, const kf_batch *batch, uint32_t *ranges);

/* Collective unless the shuffle is local. Ends the write phase. */
kf_status kf_shuffle_count(kf_shuffle *shuffle);

/* After kf_shuffle_count(): the sizes over all ranks. */
kf_shuffle_totals kf_shuffle_get_totals(const kf_shuffle *shuffle);

/* After kf_shuffle_count(): the number of records of an input that this rank will read. */
uint64_t kf_shuffle_get_local_rows(const kf_shuffle *shuffle, size_t input_index);

/* Selects the input that visitors read first, which is 0 by default. All ranks must choose the
 * same one, before kf_shuffle_visit(). */
void kf_shuffle_set_first_input(kf_shuffle *shuffle, size_t input_index);

typedef kf_status kf_bucket_visitor(void *state, kf_bucket *bucket);

/* Collective unless the shuffle is local; after kf_shuffle_count(). Visits this rank's non-empty
 * buckets in order, until `output` is finished, and then releases the shuffle's records. */
kf_status kf_shuffle_visit(kf_shuffle *shuffle, const kf_consumer *output,
                           kf_bucket_visitor *visitor, void *state);

/* Pushes the records of one input. A visitor reads each input at most once, starting with the first
 * input. */
kf_status kf_bucket_read(const kf_bucket *bucket, size_t input_index, kf_consumer *consumer);

/* Splits an oversized bucket: sets bucket->sub_buckets to an empty local shuffle for about `bytes`,
 * with the same schemas and first input. The visitor adds the records that it defers. When it
 * returns, it is called for each sub-bucket, which it may split in turn. */
kf_status kf_bucket_split(kf_bucket *bucket, uint64_t bytes);

#endif
