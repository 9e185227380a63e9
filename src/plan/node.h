/* A kf_rdd is a node of the logical plan. An action traverses the plan three times: `bind` resolves
 * each node's schema, starting at the sources; `mark_required` pushes projections down, starting at
 * the action; `open` creates the streams. Binding is repeated in each action, and again if a CSV
 * column needs a wider type than was inferred from its sample. */
#ifndef KF_PLAN_NODE_H
#define KF_PLAN_NODE_H

#include "comm/communicator.h"
#include "exec/source.h"

#include <keyfold/keyfold.h> /* a public function is exported only if it is declared here */

typedef struct kf_node_ops {
    const char *name; /* the step's, as the command spells it */
    /* Sets node->schema, in execution->arena, from the inputs' schemas. Called on all ranks, so it
     * may be collective. nullptr: the first input's schema. */
    kf_status (*bind)(kf_rdd *node, kf_execution *execution);
    /* Projection pushdown: from node->needed and node->ordered, sets (and never clears) those of
     * its inputs. nullptr: all fields, in order. */
    void (*mark_required)(kf_rdd *node);
    /* Collective. In the input and output streams, a field that is not needed may be KF_UNUSED. */
    kf_status (*open)(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                      kf_stream **output);
    /* It runs a user's code or contains a user's data, which the fingerprint cannot cover. */
    bool is_udf;
    /* It must not see an inferred type, as it may stop early or cannot be run twice. */
    bool needs_final_types;
    /* Opening it twice is cheaper than materializing it. */
    bool is_replayable;
} kf_node_ops;

/* The first `field_count` fields are as a `swap` left them: `value_count` former value fields, then
 * the former key. All zeros if there was none. */
typedef struct kf_field_swap {
    size_t field_count, value_count;
} kf_field_swap;

struct kf_rdd {
    kf_context *context;
    const kf_node_ops *ops;
    kf_rdd *inputs[2];
    void *arguments;      /* the argument struct of this kind of node */
    kf_arena arena;       /* has the node's lifetime */
    uint64_t fingerprint; /* of this step, its arguments and the steps before it */
    kf_source *source;    /* if it reads files; set by bind, closed with the node */

    /* During an action. */
    const kf_schema *schema;
    kf_field_swap swap;
    bool *needed;  /* for each field */
    bool ordered;  /* something depends on the records' order or partitions */
    bool detached; /* set by bind: its inputs need not be run */

    /* A node that speculates on which of two types can represent its values sets has_cast_failed
     * when a value does not fit. The action then restarts with uses_fallback_type set. */
    bool has_cast_failed, uses_fallback_type;

    /* Private to the executor. */
    kf_status status; /* why building it failed */
    const char *message;
    size_t references, uses;
    bool has_handle, is_cached, has_udf_ancestor;
    uint64_t traversal_id;
    uint64_t data_fingerprint; /* `fingerprint` and the input files'; 0 if those may change */
    kf_stream *stream;
    struct kf_materialized *materialized;
    kf_rdd *previous, *next;
};

/* To build a node, a public function calls kf_node_new(), fills in node->arguments with
 * kf_node_add_string_argument() and the like, and returns kf_node_finish(node).
 *
 * node->arguments is `arguments_size` zeroed bytes, or nullptr if an input or the allocation has
 * failed. kf_node_finish() moves any error recorded in between onto the node. */
kf_rdd *kf_node_new(kf_context *context, const kf_node_ops *ops, kf_rdd *left, kf_rdd *right,
                    size_t arguments_size);
kf_rdd *kf_node_finish(kf_rdd *node);

/* Each adds an argument to the fingerprint and returns it; a string as a copy, or nullptr for
 * nullptr. */
const char *kf_node_add_string_argument(kf_rdd *node, const char *text);
uint64_t kf_node_add_integer_argument(kf_rdd *node, uint64_t number);

/* kf_node_add_string_argument() for a mandatory argument: nullptr is KF_EUSAGE. */
const char *kf_node_add_required_string(kf_rdd *node, const char *text);

/* Releases the intermediate handle `inner`, and returns `result`. */
kf_rdd *kf_release_and_return(kf_rdd *inner, kf_rdd *result);

/* Truncates the lineage of a node whose records are materialized. */
void kf_node_release_inputs(kf_rdd *node);

/* For `mark_required`: the first `count` fields of `input` are needed. */
void kf_require_leading_columns(kf_rdd *input, size_t count);

/* For `mark_required`: copies the node's requirements to its first input, which has the same
 * fields. */
void kf_forward_requirements(kf_rdd *node);

/* For `open`: node->schema with KF_UNUSED for the fields that are not needed, or nullptr. */
const kf_schema *kf_make_required_schema(kf_rdd *node, kf_execution *execution);

/* What an action does with the plan's last stream. */
typedef struct kf_action {
    const char *name;
    /* Optional; collective. Called once the schema is known and before any execution. */
    kf_status (*check)(struct kf_action *action, kf_execution *execution, const kf_schema *schema);
    /* Collective; if nullptr, the plan is only bound. Usually calls kf_run_stage(). Unless
     * `needs_final_types`, it is called again if that stage fails on an inferred type. */
    kf_status (*consume)(struct kf_action *action, kf_stream *stream);
    bool ignores_fields, ignores_order, needs_final_types;
} kf_action;

/* Collective. Runs the plan; all ranks get the same status. */
kf_status kf_execute(kf_rdd *rdd, kf_action *action);

#endif
