/* Context: a kf_context as a Python object. Every call holds the GIL. */
#ifndef KFPY_CONTEXT_H
#define KFPY_CONTEXT_H

#include "reference.h"

#include <keyfold/context.h>

typedef struct context_object {
    PyObject ob_base;
    kf_context *handle; /* nullptr once finished, so that datasets can outlive it */
    volatile sig_atomic_t stop_requested;
    unsigned long long failed_action_count;
} context_object;

extern PyTypeObject context_type;

/* Raises ValueError and returns false if the context has finished. */
bool require_open_context(const context_object *context);

/* Call it with the status of every action. Raises and returns false if the action failed. */
bool check_action(context_object *context, kf_status status);

#endif
