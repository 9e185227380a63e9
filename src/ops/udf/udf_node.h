/* Helpers shared by the nodes for users' C data and UDFs. */
#ifndef KF_OPS_UDF_UDF_NODE_H
#define KF_OPS_UDF_UDF_NODE_H

#include "ops/udf/validate.h"
#include "plan/node.h"

#include <keyfold/keyfold.h>

/* While building a node: kf_node_add_required_string() for the description of a struct, which is
 * also parsed. nullptr on failure. An output type must have at least one member. */
const kf_record_type *kf_node_add_input_type(kf_rdd *node, const char *text);
const kf_record_type *kf_node_add_output_type(kf_rdd *node, const char *text);

/* Fails the node that is being built unless `is_present`. */
void kf_node_require_function(kf_rdd *node, bool is_present);

/* kf_node_add_integer_argument() for a partition count, which is validated. 0 is the default. */
size_t kf_node_add_partition_count(kf_rdd *node, size_t partitions);

/* Renames the members of a type that the node owns to `prefix` and a number. Returns a list of
 * those names, each with `suffix`, or nullptr. */
const char *kf_node_rename_members(kf_rdd *node, const kf_record_type *type, const char *prefix,
                                   const char *suffix);

/* For `bind`. Sets node->schema to the first `passthrough_count` fields of the first input,
 * followed by the members of `output_type`, or preceded by them if `is_output_first`. Unnamed
 * members get unique names. */
kf_status kf_bind_udf_output(kf_rdd *node, kf_execution *execution, size_t passthrough_count,
                             const kf_record_type *output_type, bool is_output_first,
                             kf_schema **schema);

/* The records with all their fields as the key. */
kf_rdd *kf_key_by_all_fields(kf_rdd *rdd);

/* kf_first() for a dataset derived from `owner`, whose arena receives the record's strings and
 * lists. */
kf_status kf_collect_first_record(kf_rdd *owner, kf_rdd *rdd, const char *record_type,
                                  void *record);

/* Releases the intermediate handle `inner`, and returns `status`. */
static inline kf_status kf_release_and_return_status(kf_rdd *inner, kf_status status)
{
    kf_release(inner);
    return status;
}

#endif
