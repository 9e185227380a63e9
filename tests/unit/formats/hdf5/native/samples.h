/* Tables whose values are a function of field and row, for round-trip tests. */
#ifndef KF_TESTS_UNIT_FORMATS_HDF5_SAMPLES_H
#define KF_TESTS_UNIT_FORMATS_HDF5_SAMPLES_H

#include "formats/hdf5/native/reader/source.h"
#include "io/io.h"
#include "support/support.h"

typedef struct sample {
    const char *fields; /* "k:int64, words:list<string>" */
    uint64_t rows;
    uint64_t nulls_from;    /* if above 0, a fifth of the values are null from this row on */
    size_t max_string_size; /* default 20 */
    bool last_rank_only;
    bool unknown_rows;
    bool compress;
    kf_partitioning partitioning; /* declared, not actual */
    const char *hints;
} sample;

const kf_schema *make_sample_schema(const sample *table);

/* All of these are collective, and end with kf_sync_error(). */

/* Each rank writes two partitions. */
kf_status write_sample(const sample *table, kf_output_spec output);
kf_status open_stored(const char *path, const kf_read_options *options, kf_source **source);

/* Asserts that the records read equal the sample's. */
kf_status read_sample(const sample *table, const char *path, const kf_read_options *options);

/* Asserts that the last error's message contains `substring`, and clears the error. */
void assert_failed_with(kf_status actual, kf_status expected, const char *substring);

/* Makes the calls above run on the first `count` ranks. Returns false on the others. */
bool use_ranks(int count);
void use_all_ranks(void);

/* Rank 0 makes a system call while the others wait. */
#define run_on_root(call)                                                                          \
    do {                                                                                           \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
        if (test_rank == 0)                                                                        \
            ck_assert_int_eq(call, 0);                                                             \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
    } while (0)

#endif
