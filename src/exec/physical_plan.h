/* The physical plan that --explain prints: the stages in execution order, and notes on the
 * decisions that were made while planning them. */
#ifndef KF_EXEC_PHYSICAL_PLAN_H
#define KF_EXEC_PHYSICAL_PLAN_H

#include "data/column.h"

#include <stdio.h>

typedef struct kf_plan_entry {
    const char *text;      /* a stage's source and operators, or a note */
    const char *sink_name; /* nullptr for a note */
    struct kf_plan_entry *next;
} kf_plan_entry;

/* Initialize it with only `arena.env` set. */
typedef struct kf_physical_plan {
    kf_arena arena;
    kf_plan_entry *first, *last;
} kf_physical_plan;

/* Appends an entry with copies of the strings. */
kf_status kf_physical_plan_append(kf_physical_plan *plan, const char *text, const char *sink_name);

/* Frees the entries, and leaves the plan empty and usable. */
void kf_physical_plan_clear(kf_physical_plan *plan);

/* Prints a numbered line for each stage, and an indented line for each note. */
kf_status kf_physical_plan_print(const kf_physical_plan *plan, FILE *file);

#endif
