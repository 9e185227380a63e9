/* The step registry: every built-in step's name, parameters and help, and calls by name. Front
 * ends, such as the keyfold command, are generated from it. Specs are static and never freed. */
#ifndef KEYFOLD_STEPS_H
#define KEYFOLD_STEPS_H

#include <keyfold/status.h>

#include <stdio.h>

KF_BEGIN_API

/* The comments give the kf_argument_type that a parameter takes, where it is not text. */
typedef enum kf_value_type {
    KF_VALUE_FLAG,        /* KF_ARGUMENT_BOOL */
    KF_VALUE_TEXT,        /* may be empty */
    KF_VALUE_NAME,        /* not empty */
    KF_VALUE_FIELDS,      /* a comma-separated list */
    KF_VALUE_EXPRESSION,  /* repeated arguments are joined by commas */
    KF_VALUE_CHOICE,      /* the name of one of the parameter's `choices` */
    KF_VALUE_COUNT,       /* KF_ARGUMENT_INTEGER */
    KF_VALUE_POSITIVE,    /* KF_ARGUMENT_INTEGER, from 1 */
    KF_VALUE_FRACTION,    /* KF_ARGUMENT_REAL, from 0 to 1 */
    KF_VALUE_SIZE,        /* KF_ARGUMENT_INTEGER: bytes, from 1 */
    KF_VALUE_INPUT_PATH,  /* a path that is read */
    KF_VALUE_OUTPUT_PATH, /* a path that is written */
    KF_VALUE_DATASET      /* KF_ARGUMENT_DATASET: the step's second input */
} kf_value_type;

typedef struct kf_choice {
    const char *name;
    int value; /* in the corresponding C enum */
} kf_choice;

/* An operand or an option. */
typedef struct kf_parameter {
    const char *name;        /* "source-as", which the command spells --source-as */
    const char *placeholder; /* "FIELDS"; NULL for a flag or a choice */
    kf_value_type value_type;
    const char *help;         /* NULL for an operand, which the step's help describes */
    const kf_choice *choices; /* terminated by a NULL name */
    /* The value of an omitted option, as text. NULL: false, or as `help` describes. */
    const char *default_value;
    bool repeats;
    bool is_optional;     /* of an operand; every option is optional */
    bool is_library_only; /* the command does not offer it */

    /* Private to the library: the member of the step's argument struct. */
    size_t member_offset;
    int member_type;
} kf_parameter;

typedef enum kf_step_kind {
    KF_STEP_SOURCE,    /* kf_apply_step(), without an input */
    KF_STEP_TRANSFORM, /* kf_apply_step() */
    KF_STEP_ACTION,    /* kf_run_action() */
    KF_STEP_COMMAND    /* kf_run_action(), without an input */
} kf_step_kind;

/* The sections of a reference manual. */
typedef enum kf_step_category {
    KF_CATEGORY_DATASETS,
    KF_CATEGORY_RECORDS,
    KF_CATEGORY_KEYS,
    KF_CATEGORY_ORDER,
    KF_CATEGORY_BINARY,
    KF_CATEGORY_PARTITIONS,
    KF_CATEGORY_ACTIONS,
    KF_CATEGORY_COMMANDS
} kf_step_category;

#define KF_MAX_OPERANDS 2

typedef struct kf_step_spec {
    const char *name; /* "reduce-by-key" */
    kf_step_kind kind;
    kf_step_category category;
    kf_parameter operands[KF_MAX_OPERANDS]; /* unused ones have a NULL name */
    const kf_parameter *options;            /* terminated by a NULL name; or NULL */
    const char *summary;
    const char *details;    /* or NULL */
    const char *example;    /* the command's arguments; NULL if is_library_only */
    bool is_cheap;          /* recomputing it costs less than caching it */
    bool returns_row_count; /* in kf_action_output */
    bool is_library_only;   /* the command does not offer it */
} kf_step_spec;

/* These need no context. Each returns NULL past the last index, or for an unknown name. */
const kf_step_spec *kf_get_step_spec(size_t index);
const kf_step_spec *kf_find_step_spec(const char *name);
const kf_parameter *kf_get_step_parameter(const kf_step_spec *spec,
                                          size_t index); /* operands first */
const kf_choice *kf_find_choice(const kf_parameter *parameter, const char *name);

typedef enum kf_argument_type {
    KF_ARGUMENT_TEXT,
    KF_ARGUMENT_BOOL,
    KF_ARGUMENT_INTEGER,
    KF_ARGUMENT_REAL,
    KF_ARGUMENT_DATASET
} kf_argument_type;

kf_argument_type kf_get_argument_type(kf_value_type value_type);

/* A named argument. A parameter that `repeats` takes one for each value. */
typedef struct kf_argument {
    const char *name;
    kf_argument_type type;
    union {
        const char *text;
        bool boolean;
        uint64_t integer;
        double real;
        kf_rdd *dataset;
    } value;
} kf_argument;

/* Local and lazy. Applies the source or transformation `name`; `input` is NULL for a source. Copies
 * the arguments. An unknown name, or a missing or mistyped argument, is stored in the handle as
 * KF_EUSAGE. */
kf_rdd *kf_apply_step(kf_context *context, const char *name, kf_rdd *input,
                      const kf_argument *arguments, size_t argument_count);

typedef struct kf_action_output {
    /* Set by the caller: where rank 0 prints the result. Only a step that returns_row_count or
     * prints nothing accepts NULL. */
    FILE *file;
    uint64_t row_count; /* set on every rank, if the step returns_row_count */
} kf_action_output;

/* Collective. Runs the action or command `name`; `input` is NULL for a command. */
kf_status kf_run_action(kf_context *context, const char *name, kf_rdd *input,
                        const kf_argument *arguments, size_t argument_count,
                        kf_action_output *output);

KF_END_API

#endif
