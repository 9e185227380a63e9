/* A window over all records: a distributed sort, after which each rank's records are a segment. */
#ifndef KF_OPS_WINDOW_GLOBAL_WINDOW_H
#define KF_OPS_WINDOW_GLOBAL_WINDOW_H

#include "ops/window/window.h"

/* Collective. The input has no key fields. `spec` must live as long as the execution. */
kf_status kf_global_window_stream(kf_stream *input, const kf_window_spec *spec, kf_stream **output);

#endif
