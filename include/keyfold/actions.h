/* Actions that return no records as C data. All are collective; see keyfold.h. */
#ifndef KEYFOLD_ACTIONS_H
#define KEYFOLD_ACTIONS_H

#include <keyfold/types.h>

#include <stdio.h>

KF_BEGIN_API

/* Every rank gets the number of records. */
kf_status kf_count(kf_rdd *rdd, uint64_t *count);

typedef enum kf_print_format {
    KF_TABLE,
    KF_CSV,
    KF_JSONL,
    KF_PYTHON /* as PySpark prints collect() */
} kf_print_format;

/* Rank 0 writes the records to `file`, in order, once all of them have been computed without
 * error. */
kf_status kf_print(kf_rdd *rdd, kf_print_format format, FILE *file);

/* The fields and the key. The context owns *schema until this is called again. */
kf_status kf_get_schema(kf_rdd *rdd, const kf_schema **schema);

/* Runs the stages before the last, since their output sizes determine the partition count. */
kf_status kf_get_num_partitions(kf_rdd *rdd, size_t *partitions);

/* Reports unknown fields and type mismatches without executing anything. */
kf_status kf_check(kf_rdd *rdd);

KF_END_API

#endif
