/* Spilled lists: lists too long for memory.
 *
 * A spilled list has a count but no items: they are read from the spill file in chunks. It is
 * always in a batch of one record, which is pushed only to a consumer with `accepts_spilled_lists`.
 * That consumer reads lists with kf_list_visit(), which handles both kinds. */
#ifndef KF_DATA_SPILLED_LIST_H
#define KF_DATA_SPILLED_LIST_H

#include "data/column.h"

typedef kf_status kf_items_visitor(void *state, kf_column items, size_t count);

typedef struct kf_spilled_list {
    /* May be called many times, also from inside a visitor. */
    kf_status (*visit)(struct kf_spilled_list *spilled_list, kf_items_visitor *visitor,
                       void *state);
    /* Lists with the same store come from one set of records. Column `field` of its batches
     * contains this list's items, so several lists can be read in lockstep. The store is opaque
     * in this layer. */
    void *store;
    size_t field;
} kf_spilled_list;

static inline bool kf_list_is_spilled(const kf_list *list)
{
    return list->count > 0 && !list->items.values;
}

static inline kf_list kf_wrap_spilled_list(kf_spilled_list *spilled_list, size_t count)
{
    return (kf_list){{nullptr, (uint8_t *)spilled_list}, count};
}

static inline kf_spilled_list *kf_get_spilled_list(const kf_list *list)
{
    return (kf_spilled_list *)list->items.nulls;
}

/* Passes the items to `visitor` in order: in one call if they are in memory. */
static inline kf_status kf_list_visit(const kf_list *list, kf_items_visitor *visitor, void *state)
{
    if (kf_list_is_spilled(list))
        return kf_get_spilled_list(list)->visit(kf_get_spilled_list(list), visitor, state);
    return list->count ? visitor(state, list->items, list->count) : KF_OK;
}

#endif
