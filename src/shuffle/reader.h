/* The shuffle reader: it returns the serialized batches of this rank's buckets by segment (see
 * shuffle/transfer.h), and within a segment by source rank.
 *
 * Batches are read in place from a received round. Those that are local, have spilled or span
 * rounds are copied to a buffer first, so a record may be larger than a round. */
#ifndef KF_SHUFFLE_READER_H
#define KF_SHUFFLE_READER_H

#include "shuffle/shuffle_state.h"
#include "storage/serialized_batch.h"

typedef struct kf_shuffle_reader kf_shuffle_reader;

/* Collective. Sets shuffle->reader, which kf_shuffle_reader_free() must free after a failure
 * too. */
kf_status kf_shuffle_reader_open(kf_shuffle *shuffle);
void kf_shuffle_reader_free(kf_shuffle *shuffle);

/* Returns the segment's next serialized batch. If it returns nullptr, either `has_ended` is set or
 * kf_shuffle_reader_fetch() must be called. Unread data of earlier segments is skipped. Segments
 * are numbered from this rank's first, with the inputs in reading order. */
kf_serialized_batch *kf_shuffle_reader_next(kf_shuffle_reader *reader, size_t segment,
                                            bool *has_ended);

/* Makes the next batch available, taking part in as many rounds as needed. Invalidates all
 * serialized batches returned so far. */
kf_status kf_shuffle_reader_fetch(kf_shuffle_reader *reader);

/* kf_transfer_pace(). The batches returned so far remain valid. */
kf_status kf_shuffle_reader_pace(kf_shuffle_reader *reader, double fraction);

/* Stops reading, and sends to the other ranks until all have finished. */
kf_status kf_shuffle_reader_finish(kf_shuffle_reader *reader);

#endif
