/* One pass over JSON Lines files. */
#ifndef KF_FORMATS_JSON_SCAN_H
#define KF_FORMATS_JSON_SCAN_H

#include "formats/json/batch_builder.h"
#include "formats/text/input_splits.h"

typedef struct kf_json_pass {
    /* Set by the caller, as are the first members of `builder`. */
    kf_communicator *comm;
    const kf_input_splits *splits;
    size_t first_partition, end_partition; /* this rank's */
    kf_split_boundary limit;               /* nothing is read from here on */
    kf_json_batch_builder builder;

    /* The results, over all ranks. */
    uint64_t row_count, byte_count, skipped_count;
    bool is_complete; /* no consumer finished early */
} kf_json_pass;

/* Collective. The bad row that it reports is the input's first, on any number of ranks. */
kf_status kf_run_json_pass(kf_json_pass *pass);

#endif
