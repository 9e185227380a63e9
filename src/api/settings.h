/* A context's settings: its kf_options, then the environment, then the defaults. */
#ifndef KF_API_SETTINGS_H
#define KF_API_SETTINGS_H

#include "plan/context.h"

constexpr int KF_MIN_BUDGET = 64 << 10;

/* Collective. Completes context->options, and configures the env and the communicator from them. */
kf_status kf_apply_settings(kf_context *context);

#endif
