/* Why a field has the type that a reader inferred for it, and which uses of its values would give
 * a wrong answer: ordering a column that is text because of one stray word, for example.
 *
 * kf_field.provenance is an identifier in a table of the kf_env, or 0 for a field with a reliable
 * type. Steps declare their uses as they bind. The reader gathers statistics for the declared uses
 * alone while it scans, and fails at the end of the scan. All calls are local. */
#ifndef KF_BASE_PROVENANCE_H
#define KF_BASE_PROVENANCE_H

#include "base/env.h"

#include <keyfold/types.h>

typedef enum kf_value_use {
    KF_USE_ORDER = 1 << 0,
    KF_USE_COMPUTE = 1 << 1, /* as a number or a bool, which is a type error in any case */
    KF_USE_KEY = 1 << 2,     /* to find equal keys */
    KF_USE_PLUS = 1 << 3,    /* of two fields, which concatenates text */
    KF_USE_CACHE = 1 << 4    /* later actions will not scan the input again */
} kf_value_use;

void kf_free_provenance_table(kf_env *env);

/* Allocates an unresolved provenance, which lasts as long as env. */
kf_status kf_create_provenance(kf_env *env, uint32_t *provenance);

/* Sets *provenance to that of values that come from it or from `other`. */
kf_status kf_merge_provenance(kf_env *env, uint32_t *provenance, uint32_t other);

/* Records a use by the current action. KF_ETYPE if the use is already known to be refused. */
kf_status kf_declare_use(kf_env *env, uint32_t provenance, kf_value_use use);

/* kf_declare_use() for the first `count` fields of `schema`. */
kf_status kf_declare_field_uses(kf_env *env, const kf_schema *schema, size_t count,
                                kf_value_use use);

/* Forgets the declared uses, before a plan is bound. */
void kf_reset_declared_uses(kf_env *env);

/* Whether the provenance is unresolved and one of `uses` has been declared. */
bool kf_is_use_pending(const kf_env *env, uint32_t provenance, unsigned uses);

/* Records which uses are refused, and copies `reason`, which is nullptr if none is. KF_ETYPE if
 * one of them has been declared. */
kf_status kf_resolve_provenance(kf_env *env, uint32_t provenance, unsigned refused_uses,
                                const char *reason);

/* The uses that can be refused for a field of this kind. */
static inline unsigned kf_get_refusable_uses(kf_kind kind)
{
    return kind == KF_STRING    ? KF_USE_ORDER | KF_USE_COMPUTE | KF_USE_PLUS | KF_USE_CACHE
           : kind == KF_FLOAT64 ? KF_USE_KEY | KF_USE_CACHE
                                : 0;
}

#endif
