/* Converts a bucket's serialized batches back into batches, and coalesces small ones. */
#ifndef KF_SHUFFLE_DESERIALIZER_H
#define KF_SHUFFLE_DESERIALIZER_H

#include "base/buffer.h"
#include "data/table.h"
#include "exec/stream.h"
#include "storage/serialized_batch.h"

typedef struct kf_deserializer {
    kf_env *env;
    size_t partition; /* of the output; may change after a flush */
    kf_batch batches[2];
    kf_buffer unpack_buffer;
    kf_table coalesced[2]; /* small batches, of one schema at a time */
    size_t coalesced_bytes;
} kf_deserializer;

/* schemas[1] may be nullptr. If `is_shallow`, the serialized batches must stay valid until the next
 * flush. Freeing is required after a failure too. */
kf_status kf_deserializer_init(kf_deserializer *deserializer, kf_env *env,
                               const kf_schema *const schemas[2], bool is_shallow);
void kf_deserializer_free(kf_deserializer *deserializer);

kf_status kf_deserializer_push(kf_deserializer *deserializer, kf_serialized_batch *serialized,
                               kf_consumer *consumer);

/* Pushes the records that were held back for coalescing. */
kf_status kf_deserializer_flush(kf_deserializer *deserializer, kf_consumer *consumer);

#endif
