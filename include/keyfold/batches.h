/* Vectorized versions of the steps in functions.h and folds.h: the function receives a batch of
 * columns, and so runs as fast as the built-in steps. types.h describes the column layout.
 *
 * The batch has the fields of `input_type`, in those types, and only a column declared with `?` can
 * have a null mask. If `input_type` is NULL, it has all fields unconverted: see batch->schema. */
#ifndef KEYFOLD_BATCHES_H
#define KEYFOLD_BATCHES_H

#include <keyfold/functions.h>

KF_BEGIN_API

/* kf_emit() for any number of records: a column for each field of `output_type`. */
bool kf_emit_columns(kf_call *call, const kf_column *columns, size_t rows);

/* The same in kf_flat_map_values_batches(): value i gets the key of row source_rows[i] of the
 * batch. */
bool kf_emit_values(kf_call *call, const kf_column *columns, const uint32_t *source_rows,
                    size_t rows);

/* `results` has a zeroed column of batch->rows values for each field of `output_type`, with a null
 * mask if it is declared with `?`. The function fills each in, or replaces it, for example by one
 * of the batch's. Long strings and lists must outlive the call: borrow them from the batch or
 * kf_temporary(). */
typedef void kf_map_batch_fn(kf_call *call, const kf_batch *batch, kf_column *results);

/* Sets selection[row], which is initially false, for the rows that pass. */
typedef void kf_test_batch_fn(kf_call *call, const kf_batch *batch, bool *selection);

/* Folds each row, sequentially, into row groups[row] of `states`, which has the batch's fields. */
typedef void kf_fold_batch_fn(kf_call *call, const kf_column *states, const uint32_t *groups,
                              const kf_batch *batch);

kf_rdd *kf_map_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                       kf_map_batch_fn *function, void *user);
kf_rdd *kf_filter_batches(kf_rdd *rdd, const char *input_type, kf_test_batch_fn *function,
                          void *user);
kf_rdd *kf_flat_map_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                            kf_batch_fn *function, void *user);
kf_rdd *kf_map_values_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                              kf_map_batch_fn *function, void *user);
kf_rdd *kf_flat_map_values_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                                   kf_batch_fn *function, void *user);
kf_rdd *kf_key_by_batches(kf_rdd *rdd, const char *input_type, const char *output_type,
                          kf_map_batch_fn *function, void *user);

/* Here `input_type` must not be NULL. */
kf_rdd *kf_reduce_by_key_batches(kf_rdd *rdd, const char *input_type, kf_fold_batch_fn *function,
                                 void *user);

/* An action. */
kf_status kf_foreach_batch(kf_rdd *rdd, const char *input_type, kf_batch_fn *function, void *user);

/* Local, and allowed inside a function. Reads this rank's records of a dataset that kf_cache() has
 * stored. *batch receives at least one record, starting at the local `record_index`, or NULL past
 * the end. The batch is one allocation outside the memory budget, which the caller passes to
 * free(); its schema is valid until kf_unpersist(). An error also fails the running action. */
kf_status kf_read_cached(kf_rdd *rdd, uint64_t record_index, kf_batch **batch);

KF_END_API

#endif
