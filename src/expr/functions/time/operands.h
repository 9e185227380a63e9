/* The operands that the time functions share: times, zones and formats. A zone or a format may
 * differ from row to row; the last one is cached. */
#ifndef KF_EXPR_FUNCTIONS_TIME_OPERANDS_H
#define KF_EXPR_FUNCTIONS_TIME_OPERANDS_H

#include "base/time/format.h"
#include "data/time_types.h"
#include "expr/kernel.h"

/* The state of a node. An operand index of 0 means that the call has no such operand. */
typedef struct kf_time_state {
    size_t zone_operand, format_operand;
    kf_zone_cache *zones;
    kf_time_zone *zone;
    kf_time_format format; /* without items for ISO 8601 */
    size_t format_size;    /* SIZE_MAX if none is compiled */
    char format_text[KF_MAX_TIME_FORMAT_BYTES];
} kf_time_state;

/* Sets node->state. Operands past the node's last count as absent. A literal zone is checked. */
kf_status kf_bind_time_state(kf_binder *binder, kf_bound_node *node, size_t format_operand,
                             size_t zone_operand);

/* Fails if the format is a literal that does not compile, or for printing has ignored flags. */
kf_status kf_check_literal_format(kf_binder *binder, const kf_bound_node *node,
                                  bool is_for_printing);

/* Fails unless the operand is a date or a timestamp. The null type becomes timestamp. */
kf_status kf_coerce_to_time(kf_binder *binder, kf_bound_node *node, size_t operand);

/* Sets the state's zone and format to those of `row`. */
kf_status kf_load_time_state(const kf_kernel_args *args, size_t row, bool is_for_printing);

/* Loops over the active rows with the state loaded. Constant operands are loaded only once. */
#define KF_FOR_TIME_ROWS(args, row, is_for_printing, statement)                                    \
    do {                                                                                           \
        bool is_stale = true, is_varying = kf_has_varying_time_state(args);                        \
        KF_FOR_ACTIVE_ROWS (args, row) {                                                           \
            if (is_stale)                                                                          \
                KF_TRY(kf_load_time_state(args, row, is_for_printing));                            \
            is_stale = is_varying;                                                                 \
            KF_TRY(statement);                                                                     \
        }                                                                                          \
    } while (0)

bool kf_has_varying_time_state(const kf_kernel_args *args);

static inline int64_t kf_get_ticks_operand(const kf_kernel_args *args, size_t operand, size_t row)
{
    const kf_vector *vector = &args->operands[operand];
    return kf_load_ticks(args->node->operands[operand]->type.kind, vector->values,
                         row * vector->stride);
}

/* The first operand as an instant. A date is its midnight in the state's zone. */
static inline kf_instant kf_get_instant_operand(const kf_kernel_args *args, size_t row)
{
    const kf_time_state *state = args->node->state;
    kf_kind kind = args->node->operands[0]->type.kind;
    kf_instant instant = kf_ticks_to_instant(kind, kf_get_ticks_operand(args, 0, row));
    if (kind == KF_DATE)
        instant.seconds = kf_local_to_utc(state->zone, instant.seconds);
    return instant;
}

/* The first operand in seconds of local time. A date is already local. */
static inline int64_t kf_get_local_seconds(const kf_kernel_args *args, size_t row)
{
    const kf_time_state *state = args->node->state;
    kf_kind kind = args->node->operands[0]->type.kind;
    int64_t seconds = kf_ticks_to_instant(kind, kf_get_ticks_operand(args, 0, row)).seconds;
    return kind == KF_DATE ? seconds : seconds + kf_get_zone_interval(state->zone, seconds)->offset;
}

/* Makes an instant, rounded down to the node's type, the result of `row`. */
static inline kf_status kf_set_instant_result(const kf_kernel_args *args, size_t row,
                                              kf_instant instant)
{
    int64_t ticks;
    if (!kf_instant_to_ticks(args->node->type.kind, instant, &ticks))
        return kf_fail_arithmetic(args, row, KF_OVERFLOW);
    kf_store_ticks(args->node->type.kind, ticks, args->values, row);
    return KF_OK;
}

/* Converts an int64 or float64 number of seconds to the nearest number of ticks of a timestamp
 * kind. Returns false if that overflows. */
bool kf_seconds_to_ticks(kf_kind number_kind, uint64_t word, kf_kind time_kind, int64_t *ticks);

/* Casts a scalar number to int64 or float64. `expected` is for the error message. */
kf_status kf_coerce_to_seconds(kf_binder *binder, kf_bound_node *node, size_t operand,
                               const char *expected);

#endif
