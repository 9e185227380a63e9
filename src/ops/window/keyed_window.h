/* A window for each key: hash partitioning, and then each bucket is a segment. */
#ifndef KF_OPS_WINDOW_KEYED_WINDOW_H
#define KF_OPS_WINDOW_KEYED_WINDOW_H

#include "ops/window/window.h"

/* Collective. `spec` must live as long as the execution. */
kf_status kf_keyed_window_stream(kf_stream *input, const kf_window_spec *spec, kf_stream **output);

#endif
