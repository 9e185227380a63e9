/* Folding values with a user-defined C function; functions.h has the rules common to all such
 * functions.
 *
 * Values are folded on the rank that has them, and the partial states are then merged. Both happen
 * in input order, so the functions must be associative but need not be commutative. A `zero` must
 * be an identity element, as each partial state starts from it; it is copied, and NULL means all
 * zeros.
 *
 * A state may contain strings and lists. To change one, point its member at the new value, which is
 * copied on return. To gather all of a key's values, kf_group_by_key() is much faster. */
#ifndef KEYFOLD_FOLDS_H
#define KEYFOLD_FOLDS_H

#include <keyfold/functions.h>

KF_BEGIN_API

/* Folds `next` into `state`. */
typedef void kf_fold_fn(kf_call *call, void *state, const void *next);

/* By key: local and lazy. The result is the key, then the state. Positions in `input_type` count
 * from the first value field. */

/* The state has the type of a value, and is initialized to the key's first value. */
kf_rdd *kf_reduce_by_key_with(kf_rdd *rdd, const char *input_type, kf_fold_fn *function,
                              void *user);

kf_rdd *kf_fold_by_key(kf_rdd *rdd, const char *input_type, const void *zero, kf_fold_fn *function,
                       void *user);

/* The state is the struct that `output_type` describes. `add` folds a value into it, `merge` a
 * state. */
kf_rdd *kf_aggregate_by_key(kf_rdd *rdd, const char *input_type, const char *output_type,
                            const void *zero, kf_fold_fn *add, kf_fold_fn *merge, void *user);

/* The same, where `create` initializes a state from its first value. */
kf_rdd *kf_combine_by_key(kf_rdd *rdd, const char *input_type, const char *output_type,
                          kf_map_fn *create, kf_fold_fn *add, kf_fold_fn *merge, void *user);

/* Global folds, which are actions. Every rank receives the state in `result`, as from kf_first().
 * For an empty dataset, kf_reduce_with() is KF_EDATA and the others return `zero`. */
kf_status kf_reduce_with(kf_rdd *rdd, const char *input_type, kf_fold_fn *function, void *user,
                         void *result);
kf_status kf_fold_with(kf_rdd *rdd, const char *input_type, const void *zero, kf_fold_fn *function,
                       void *user, void *result);
kf_status kf_aggregate_with(kf_rdd *rdd, const char *input_type, const char *output_type,
                            const void *zero, kf_fold_fn *add, kf_fold_fn *merge, void *user,
                            void *result);

KF_END_API

#endif
