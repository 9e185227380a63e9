#include "data/field_map.h"

#include <xxhash.h>

kf_status kf_field_map_init(kf_field_map *map, kf_arena *arena, const kf_schema *schema,
                            size_t max_field_count)
{
    size_t slot_count = (size_t)2 << (63 - __builtin_clzll(2 * max_field_count + 1));
    *map = (kf_field_map){.schema = schema,
                          .slots = kf_arena_zeroed(arena, slot_count, sizeof *map->slots),
                          .slot_mask = slot_count - 1};
    return map->slots ? KF_OK : KF_ENOMEM;
}

/* The slot that holds `name`, or the empty slot where it belongs. */
static size_t *find_slot(const kf_field_map *map, const char *name)
{
    for (size_t probe = XXH3_64bits(name, strlen(name));; probe++) {
        size_t *slot = &map->slots[probe & map->slot_mask];
        if (*slot == 0 || strcmp(map->schema->fields[*slot - 1].name, name) == 0)
            return slot;
    }
}

size_t kf_field_map_get_index(kf_field_map *map, const char *name)
{
    while (map->indexed_count < map->schema->count) {
        size_t *slot = find_slot(map, map->schema->fields[map->indexed_count++].name);
        if (*slot == 0)
            *slot = map->indexed_count;
    }
    return *find_slot(map, name) - 1;
}

kf_status kf_field_map_find(kf_env *env, kf_field_map *map, const char *name, size_t *index)
{
    *index = kf_field_map_get_index(map, name);
    return *index != SIZE_MAX ? KF_OK : kf_find_field(env, map->schema, name, index);
}
