/* A hash index of a schema's field names, for code that looks up many of them. */
#ifndef KF_DATA_FIELD_MAP_H
#define KF_DATA_FIELD_MAP_H

#include "data/schema.h"

typedef struct kf_field_map {
    const kf_schema *schema;
    size_t *slots; /* a field's index plus 1, or 0 if empty */
    size_t slot_mask;
    size_t indexed_count;
} kf_field_map;

/* Borrows `schema`, which may gain fields up to `max_field_count` but must not rename any. */
kf_status kf_field_map_init(kf_field_map *map, kf_arena *arena, const kf_schema *schema,
                            size_t max_field_count);

/* As kf_get_field_index() and kf_find_field(), in constant time. */
size_t kf_field_map_get_index(kf_field_map *map, const char *name);
kf_status kf_field_map_find(kf_env *env, kf_field_map *map, const char *name, size_t *index);

#endif
