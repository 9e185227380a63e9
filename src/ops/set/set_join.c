/* Intersection and subtract: a semi join and an anti join on all fields. */
#include "ops/join/join_node.h"
#include "plan/step.h"

static const kf_node_ops subtract_ops = {.name = "subtract",
                                         .bind = kf_bind_join,
                                         .mark_required = kf_mark_required_join,
                                         .open = kf_open_join};

static const kf_node_ops intersection_ops = {.name = "intersection",
                                             .bind = kf_bind_join,
                                             .mark_required = kf_mark_required_join,
                                             .open = kf_open_join};

static kf_status prepare_intersection(kf_rdd *node)
{
    kf_join_arguments *args = node->arguments;
    args->kind = KF_SEMI;
    args->matches_all_fields = true;
    return KF_OK;
}

static kf_status prepare_subtract(kf_rdd *node)
{
    kf_join_arguments *args = node->arguments;
    args->kind = KF_ANTI;
    args->matches_all_fields = true;
    return KF_OK;
}

static kf_rdd *expand_intersection(const kf_step_definition *step, kf_context *context,
                                   kf_rdd *left, kf_rdd *right, const void *arguments)
{
    kf_rdd *distinct = kf_distinct(left);
    return kf_release_and_return(distinct,
                                 kf_create_step_node(step, context, distinct, right, arguments));
}

static const kf_parameter set_join_options[] = {
    KF_PAIR_BY_OPTION(kf_join_arguments, pairing.by),
    {},
};

const kf_step_definition kf_intersection_step = {
    .spec = {.name = "intersection",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .options = set_join_options,
             .summary = "the distinct records that are in both",
             .example = "read goals.csv then limit 2 then intersection goals.csv"},
    .arguments_size = sizeof(kf_join_arguments),
    .ops = &intersection_ops,
    .prepare = prepare_intersection,
    .expand = expand_intersection,
};

const kf_step_definition kf_subtract_step = {
    .spec = {.name = "subtract",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .options = set_join_options,
             .summary = "keep the records that OTHER lacks",
             .example = "range 3 then as few then range 5 then subtract few"},
    .arguments_size = sizeof(kf_join_arguments),
    .ops = &subtract_ops,
    .prepare = prepare_subtract,
};

kf_rdd *kf_intersection_by(kf_rdd *left, kf_rdd *right, kf_pair_by by)
{
    return kf_build_step(&kf_intersection_step, left->context, left, right,
                         &(kf_join_arguments){.pairing.by = by});
}

kf_rdd *kf_subtract_by(kf_rdd *left, kf_rdd *right, kf_pair_by by)
{
    return kf_build_step(&kf_subtract_step, left->context, left, right,
                         &(kf_join_arguments){.pairing.by = by});
}

kf_rdd *kf_subtract(kf_rdd *left, kf_rdd *right)
{
    return kf_subtract_by(left, right, KF_BY_DEFAULT);
}

kf_rdd *kf_intersection(kf_rdd *left, kf_rdd *right)
{
    return kf_intersection_by(left, right, KF_BY_DEFAULT);
}
