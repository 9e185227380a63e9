/* The operators that run a user-defined function (UDF). */
#ifndef KF_OPS_UDF_UDF_MAP_H
#define KF_OPS_UDF_UDF_MAP_H

#include "ops/aggregate/aggregate.h"
#include "ops/udf/udf_context.h"
#include "shuffle/repartition.h"

#include <keyfold/folds.h>

/* A UDF and its declared types. Either one function pointer or the visitor is set. */
typedef struct kf_udf {
    const char *operator_name;
    void *user;
    kf_input_binding input_binding;
    const kf_record_type *output_type; /* nullptr if it has no output */
    kf_map_fn *map;
    kf_map_batch_fn *map_batch;
    kf_test_fn *predicate;
    kf_test_batch_fn *batch_predicate;
    kf_partitioner_fn *partitioner;
    kf_visitor visitor;

    /* The number of leading input fields that pass through to the output, beside the UDF's
     * results. */
    size_t passthrough_count;
    bool is_output_first;

    /* If it visits groups: `key_binding` is bound to the key, and `input_binding` to the lists'
     * items. */
    bool visits_groups;
    kf_input_binding key_binding;
} kf_udf;

/* These borrow the function. */

/* For a map or a visitor. `schema` is the output's; its passthrough fields get the input's
 * types. */
kf_status kf_udf_map_stream(kf_stream *input, const kf_udf *function, const kf_schema *schema,
                            kf_stream **output);

kf_status kf_udf_filter_stream(kf_stream *input, const kf_udf *function, kf_stream **output);

kf_status kf_udf_partitioner_new(kf_stream *input, const kf_udf *function, size_t partitions,
                                 kf_partitioner **output);

/* Calls visitor.begin for each partition. */
kf_status kf_generate_stream(kf_execution *execution, const kf_udf *function,
                             kf_stream_properties properties, kf_stream **output);

/* The item types of a grouped schema's value fields, or nullptr. */
const kf_schema *kf_make_items_schema(kf_arena *arena, const kf_schema *grouped);

/* A user-defined fold. A state is initialized by `create` from the first value; without `create`,
 * to `zero` with the value added; without either, to the value. */
typedef struct kf_udf_fold {
    void *user;
    kf_input_binding input_binding;
    const kf_record_type *state;
    const void *zero;
    kf_map_fn *create;
    kf_fold_fn *add, *merge;
    kf_fold_batch_fn *fold_batch; /* replaces all three */
} kf_udf_fold;

/* Borrows everything. `result` names the state's fields. */
kf_status kf_udf_aggregate_new(kf_arena *arena, const kf_udf_fold *functions,
                               const kf_schema *input, kf_schema result, kf_aggregate **aggregate);

#endif
