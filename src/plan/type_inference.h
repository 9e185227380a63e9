/* A plan is bound with the types that its sources inferred from samples, and with the types that
 * joins and unions speculate on. These calls replace them when they prove wrong. */
#ifndef KF_PLAN_TYPE_INFERENCE_H
#define KF_PLAN_TYPE_INFERENCE_H

#include "plan/plan.h"

/* Collective. If the action or a node needs final types, validates the inferred ones against the
 * entire input. Sets *changed if the plan must be bound again. */
kf_status kf_finalize_required_types(const kf_plan *plan, bool *changed);

/* Collective, after a failed attempt. If an inferred or speculative type may have caused the error,
 * replaces that type, clears the error and returns true, so that the action is retried. */
bool kf_revise_types_after_error(const kf_plan *plan);

#endif
