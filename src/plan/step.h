/* The declaration of a step, which is written once, beside its operator.
 *
 * Each parameter names a member of the step's argument struct. A node receives only the declared
 * members, each copied and fingerprinted, so no argument can affect a result without also
 * invalidating its checkpoints. */
#ifndef KF_PLAN_STEP_H
#define KF_PLAN_STEP_H

#include "plan/node.h"

#include <keyfold/steps.h>

#include <stddef.h>

typedef enum kf_member_type {
    KF_MEMBER_NONE, /* a KF_VALUE_DATASET, which becomes node->inputs[1] */
    KF_MEMBER_BOOL,
    KF_MEMBER_ENUM,
    KF_MEMBER_INTEGER,
    KF_MEMBER_REAL,
    KF_MEMBER_STRING,
    KF_MEMBER_STRING_LIST /* the next member is its count */
} kf_member_type;

/* The layout of a KF_MEMBER_STRING_LIST and its count. */
typedef struct kf_string_list {
    const char *const *items;
    size_t count;
} kf_string_list;

/* In a kf_parameter's initializer: the member that stores its argument. */
#define KF_MEMBER(type, member)                                                                    \
    .member_offset = offsetof(type, member), .member_type = _Generic(((type *)nullptr)->member,    \
                                                 bool: KF_MEMBER_BOOL,                             \
                                                 int: KF_MEMBER_ENUM,                              \
                                                 unsigned: KF_MEMBER_ENUM,                         \
                                                 uint64_t: KF_MEMBER_INTEGER,                      \
                                                 double: KF_MEMBER_REAL,                           \
                                                 const char *: KF_MEMBER_STRING,                   \
                                                 const char *const *: KF_MEMBER_STRING_LIST)

/* The operand of a step with two inputs. */
#define KF_OTHER_OPERAND {"other", "OTHER", KF_VALUE_DATASET}

typedef struct kf_step_definition {
    kf_step_spec spec;
    size_t arguments_size;

    /* For a source or a transformation. */
    const kf_node_ops *ops;
    /* Optional. Validates and parses node->arguments once they are copied, and sets the members
     * that are constant for this step. */
    kf_status (*prepare)(kf_rdd *node);
    /* Optional, for a step of several nodes: replaces kf_create_step_node(), and usually calls it.
     */
    kf_rdd *(*expand)(const struct kf_step_definition *step, kf_context *context, kf_rdd *left,
                      kf_rdd *right, const void *arguments);

    /* For an action or a command. Collective. */
    kf_status (*run)(kf_context *context, kf_rdd *input, const void *arguments,
                     kf_action_output *output);
} kf_step_definition;

/* Builds a step from its argument struct, which may be nullptr if it has no parameters. The public
 * functions and kf_apply_step() all call this. */
kf_rdd *kf_build_step(const kf_step_definition *step, kf_context *context, kf_rdd *left,
                      kf_rdd *right, const void *arguments);

/* kf_build_step() for one input. */
kf_rdd *kf_build_unary_step(const kf_step_definition *step, kf_rdd *input, const void *arguments);

/* The one node of `step->ops`, regardless of `step->expand`. */
kf_rdd *kf_create_step_node(const kf_step_definition *step, kf_context *context, kf_rdd *left,
                            kf_rdd *right, const void *arguments);

/* Whether `parameter` is an operand that must have an argument. */
bool kf_is_required_parameter(const kf_step_spec *spec, const kf_parameter *parameter);

#endif
