/* The members that a JSON Lines input has, and their inferred types. */
#ifndef KF_FORMATS_JSON_CATALOG_H
#define KF_FORMATS_JSON_CATALOG_H

#include "base/name_list.h"
#include "comm/communicator.h"
#include "data/field_map.h"
#include "formats/json/row_parser.h"

typedef struct kf_json_catalog {
    kf_arena *arena;
    kf_json_member root;
    kf_json_member overflow; /* stands for the ignored members beyond the limit */
    kf_schema names;         /* of `members` */
    kf_field_map map;
    kf_json_member **members;
    size_t capacity;
    kf_json_member **shared; /* those that all ranks know, in order of first appearance */
    size_t shared_count;
    kf_json_member *changed, **changed_end; /* those whose flags are not yet shared */
    kf_name_value *columns;                 /* the option, or nullptr */
    size_t column_count;
    kf_buffer name_buffer;
    uint64_t attempt; /* the last of any pass */
} kf_json_catalog;

/* Local. The catalog lives in the arena, and must not move. `columns` may be nullptr. */
kf_status kf_init_json_catalog(kf_json_catalog *catalog, kf_arena *arena, const char *columns);

/* Local. Finds or adds the member `key` of `parent`; nullptr on failure. */
kf_json_member *kf_find_json_member(kf_json_catalog *catalog, const kf_json_member *parent,
                                    const char *key, size_t size);

/* Local. */
void kf_add_json_flags(kf_json_catalog *catalog, kf_json_member *member, uint32_t flags);
void kf_discard_json_changes(kf_json_catalog *catalog);

/* Collective. Merges all ranks' changes, in rank order. */
kf_status kf_share_json_changes(kf_json_catalog *catalog, kf_communicator *comm, bool *has_changed);

/* Whether a member with these flags is a field, rather than only the parent of others. */
static inline bool kf_is_json_field(uint32_t flags)
{
    return flags & KF_JSON_LEAF || (flags & KF_JSON_PRESENT && !(flags & KF_JSON_PARENT));
}

kf_type kf_infer_json_type(uint32_t flags);

/* Local. The shared members that are fields, which it marks as such; nullptr on failure. */
kf_schema *kf_make_json_schema(const kf_json_catalog *catalog);

#endif
