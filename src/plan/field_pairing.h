/* Which fields of two inputs pair up in `union`, `intersection` and `subtract`. */
#ifndef KF_PLAN_FIELD_PAIRING_H
#define KF_PLAN_FIELD_PAIRING_H

#include "plan/step.h"

typedef struct kf_record_pairing {
    kf_pair_by by;
    /* During an action. */
    const kf_schema *right_schema; /* the right input's fields, in the order of their partners */
    const size_t *right_indexes;   /* the index of each in the right input; nullptr if unchanged */
} kf_record_pairing;

extern const kf_choice kf_pair_by_choices[];

/* The option that sets the kf_pair_by `member` of `type`. */
#define KF_PAIR_BY_OPTION(type, member)                                                            \
    {"by",                                                                                         \
     nullptr,                                                                                      \
     KF_VALUE_CHOICE,                                                                              \
     "how fields are matched; default: position",                                                  \
     .choices = kf_pair_by_choices,                                                                \
     KF_MEMBER(type, member)}

/* For `bind`: sets `right_schema` and `right_indexes`. */
kf_status kf_bind_record_pairing(kf_rdd *node, kf_execution *execution, kf_record_pairing *pairing);

/* For `open`: puts the fields of the right input's stream in the order of `right_schema`. */
kf_status kf_reorder_right_fields(const kf_record_pairing *pairing, kf_stream **right);

#endif
