/* The partition-by, repartition and coalesce nodes, which move records without changing them. */
#include "exec/properties.h"
#include "plan/step.h"
#include "shuffle/repartition.h"

#include <keyfold/transform.h>

typedef struct partition_arguments {
    size_t partitions;
} partition_arguments;

static size_t get_partition_argument(const kf_rdd *node)
{
    return ((const partition_arguments *)node->arguments)->partitions;
}

static void mark_required_with_key(kf_rdd *node)
{
    kf_forward_requirements(node);
    kf_require_leading_columns(node->inputs[0], node->schema->key_count);
}

static kf_status open_partition_by(kf_rdd *node, kf_execution *, kf_stream **inputs,
                                   kf_stream **output)
{
    return kf_repartition_stream(inputs[0], get_partition_argument(node), nullptr, output);
}

typedef struct round_robin_partitioner {
    kf_partitioner partitioner;
    size_t next, partitions;
} round_robin_partitioner;

static kf_status assign_round_robin(kf_partitioner *partitioner, const kf_batch *batch,
                                    uint32_t *partitions)
{
    round_robin_partitioner *round_robin = (round_robin_partitioner *)partitioner;
    for (size_t i = 0; i < batch->rows; i++) {
        partitions[i] = (uint32_t)round_robin->next++;
        round_robin->next = round_robin->next < round_robin->partitions ? round_robin->next : 0;
    }
    return KF_OK;
}

static size_t resolve_partition_count(const kf_rdd *node, const kf_stream *input)
{
    return get_partition_argument(node)
               ? get_partition_argument(node)
               : kf_get_default_partition_count(input->execution->comm, input->properties.bytes);
}

static kf_status open_repartition(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                  kf_stream **output)
{
    size_t partitions = resolve_partition_count(node, inputs[0]);
    size_t first =
        kf_mul_div(partitions, (uint64_t)execution->comm->rank, (uint64_t)execution->comm->size);
    round_robin_partitioner round_robin = {{assign_round_robin}, first, partitions};
    return kf_repartition_stream(inputs[0], partitions, &round_robin.partitioner, output);
}

static kf_status open_coalesce(kf_rdd *node, kf_execution *, kf_stream **inputs, kf_stream **output)
{
    size_t partitions = resolve_partition_count(node, inputs[0]);
    *output = inputs[0];
    if (partitions >= inputs[0]->properties.partitions)
        return KF_OK;
    KF_TRY(kf_coalesce_stream(inputs[0], partitions, output));
    kf_derive_exchange_properties(*output,
                                  (kf_distribution){KF_DISTRIBUTION_COALESCED, .input = inputs[0]});
    return KF_OK;
}

static const kf_node_ops partition_by_ops = {
    .name = "partition-by", .mark_required = mark_required_with_key, .open = open_partition_by};

const kf_step_definition kf_partition_by_step = {
    .spec = {.name = "partition-by",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_PARTITIONS,
             .operands = {{"partitions", "N", KF_VALUE_POSITIVE,
                           KF_MEMBER(partition_arguments, partitions)}},
             .summary = "hash-partition by key into N partitions",
             .details = "Later steps by the same key need no shuffle.",
             .example = "read goals.csv then partition-by 4"},
    .arguments_size = sizeof(partition_arguments),
    .ops = &partition_by_ops,
};

kf_rdd *kf_partition_by(kf_rdd *rdd, size_t partitions)
{
    return kf_build_unary_step(&kf_partition_by_step, rdd, &(partition_arguments){partitions});
}

static const kf_node_ops repartition_ops = {
    .name = "repartition", .mark_required = kf_forward_requirements, .open = open_repartition};

const kf_step_definition kf_repartition_step = {
    .spec = {.name = "repartition",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_PARTITIONS,
             .operands = {{"partitions", "N", KF_VALUE_POSITIVE,
                           KF_MEMBER(partition_arguments, partitions)}},
             .summary = "distribute round-robin over N partitions",
             .example = "range 10 then repartition 3"},
    .arguments_size = sizeof(partition_arguments),
    .ops = &repartition_ops,
};

kf_rdd *kf_repartition(kf_rdd *rdd, size_t partitions)
{
    return kf_build_unary_step(&kf_repartition_step, rdd, &(partition_arguments){partitions});
}

static const kf_node_ops coalesce_ops = {
    .name = "coalesce", .mark_required = kf_forward_requirements, .open = open_coalesce};

const kf_step_definition kf_coalesce_step = {
    .spec = {.name = "coalesce",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_PARTITIONS,
             .operands = {{"partitions", "N", KF_VALUE_POSITIVE,
                           KF_MEMBER(partition_arguments, partitions)}},
             .summary = "merge adjacent partitions until N remain",
             .details = "The order is preserved.",
             .example = "range 10 then coalesce 1"},
    .arguments_size = sizeof(partition_arguments),
    .ops = &coalesce_ops,
};

kf_rdd *kf_coalesce(kf_rdd *rdd, size_t partitions)
{
    return kf_build_unary_step(&kf_coalesce_step, rdd, &(partition_arguments){partitions});
}
