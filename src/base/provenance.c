/* The table behind kf_field.provenance. */
#include "base/provenance.h"

#include <stdlib.h>
#include <string.h>

typedef struct provenance_entry {
    const char *reason;
    uint32_t parts[2];   /* of a merged provenance; 0 for a reader's */
    uint32_t last_merge; /* the latest entry whose second part is this one */
    uint32_t generation; /* in which declared_uses was set */
    uint8_t declared_uses, refused_uses;
    bool is_resolved;
} provenance_entry;

struct kf_provenance_table {
    uint32_t count, capacity, generation;
    provenance_entry entries[]; /* entry 0 is unused */
};

void kf_free_provenance_table(kf_env *env)
{
    for (uint32_t i = 1; env->provenance && i < env->provenance->count; i++)
        free((char *)env->provenance->entries[i].reason);
    free(env->provenance);
    env->provenance = nullptr;
}

kf_status kf_create_provenance(kf_env *env, uint32_t *provenance)
{
    struct kf_provenance_table *table = env->provenance;
    if (!table || table->count == table->capacity) {
        size_t capacity = table ? 2 * (size_t)table->capacity : 16;
        table = capacity <= UINT32_MAX
                    ? realloc(table, sizeof *table + capacity * sizeof(provenance_entry))
                    : nullptr;
        if (!table)
            return kf_fail(env, KF_ENOMEM, "cannot allocate the provenance of %zu fields",
                           capacity);
        if (!env->provenance)
            *table = (struct kf_provenance_table){.count = 1};
        table->capacity = (uint32_t)capacity;
        env->provenance = table;
    }
    *provenance = table->count++;
    table->entries[*provenance] = (provenance_entry){};
    return KF_OK;
}

kf_status kf_merge_provenance(kf_env *env, uint32_t *provenance, uint32_t other)
{
    uint32_t first = *provenance;
    if (first == 0 || other == 0 || first == other) {
        *provenance = first ? first : other;
        return KF_OK;
    }
    /* Every action binds the plan again, and should not add entries. */
    *provenance = env->provenance->entries[other].last_merge;
    if (*provenance && env->provenance->entries[*provenance].parts[0] == first)
        return KF_OK;
    KF_TRY(kf_create_provenance(env, provenance));
    env->provenance->entries[*provenance] = (provenance_entry){.parts = {first, other}};
    env->provenance->entries[other].last_merge = *provenance;
    return KF_OK;
}

static unsigned get_declared_uses(const kf_env *env, uint32_t provenance)
{
    const provenance_entry *entry = &env->provenance->entries[provenance];
    return entry->generation == env->provenance->generation ? entry->declared_uses : 0;
}

static kf_status check_declared_uses(kf_env *env, uint32_t provenance)
{
    const provenance_entry *entry = &env->provenance->entries[provenance];
    unsigned uses = get_declared_uses(env, provenance) & entry->refused_uses;
    if (uses == 0)
        return KF_OK;
    return kf_fail(env, KF_ETYPE, "cannot %s %s",
                   uses & (KF_USE_COMPUTE | KF_USE_PLUS) ? "compute with"
                   : uses & KF_USE_ORDER                 ? "order"
                                                         : "match keys of",
                   entry->reason);
}

kf_status kf_declare_use(kf_env *env, uint32_t provenance, kf_value_use use)
{
    while (provenance && !(get_declared_uses(env, provenance) & use)) {
        provenance_entry *entry = &env->provenance->entries[provenance];
        entry->declared_uses = (uint8_t)(get_declared_uses(env, provenance) | use);
        entry->generation = env->provenance->generation;
        KF_TRY(check_declared_uses(env, provenance));
        KF_TRY(kf_declare_use(env, entry->parts[1], use));
        provenance = entry->parts[0];
    }
    return KF_OK;
}

kf_status kf_declare_field_uses(kf_env *env, const kf_schema *schema, size_t count,
                                kf_value_use use)
{
    for (size_t i = 0; i < count; i++)
        KF_TRY(kf_declare_use(env, schema->fields[i].provenance, use));
    return KF_OK;
}

void kf_reset_declared_uses(kf_env *env)
{
    if (env->provenance)
        env->provenance->generation++;
}

bool kf_is_use_pending(const kf_env *env, uint32_t provenance, unsigned uses)
{
    return provenance && !env->provenance->entries[provenance].is_resolved &&
           get_declared_uses(env, provenance) & uses;
}

kf_status kf_resolve_provenance(kf_env *env, uint32_t provenance, unsigned refused_uses,
                                const char *reason)
{
    provenance_entry *entry = &env->provenance->entries[provenance];
    if (reason && !(entry->reason = strdup(reason)))
        return kf_fail(env, KF_ENOMEM, "cannot allocate the provenance of a field");
    entry->refused_uses = (uint8_t)refused_uses;
    entry->is_resolved = true;
    return check_declared_uses(env, provenance);
}
