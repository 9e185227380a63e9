#include "formats/json/catalog.h"

#include "comm/collective.h"

constexpr int MAX_MEMBERS = 10000;

static_assert(KF_JSON_MAX_LIST_DEPTH == KF_MAX_LIST_DEPTH);

static void free_catalog(void *object)
{
    kf_json_catalog *catalog = object;
    kf_buffer_free(catalog->arena->env, &catalog->name_buffer);
}

static void *copy_with_capacity(kf_arena *arena, const void *items, size_t count, size_t capacity,
                                size_t width)
{
    void *copy = kf_arena_array(arena, capacity, width);
    return copy && count > 0 ? memcpy(copy, items, count * width) : copy;
}

static kf_status grow_catalog(kf_json_catalog *catalog)
{
    kf_arena *arena = catalog->arena;
    size_t count = catalog->names.count, capacity = KF_MAX(2 * count, 32);
    kf_field *fields =
        copy_with_capacity(arena, catalog->names.fields, count, capacity, sizeof *fields);
    void *members =
        copy_with_capacity(arena, (void *)catalog->members, count, capacity, sizeof(void *));
    void *shared = copy_with_capacity(arena, (void *)catalog->shared, catalog->shared_count,
                                      capacity, sizeof(void *));
    if (!fields || !members || !shared)
        return KF_ENOMEM;
    KF_TRY(kf_field_map_init(&catalog->map, arena, &catalog->names, capacity));
    catalog->names.fields = fields;
    catalog->members = (kf_json_member **)members;
    catalog->shared = (kf_json_member **)shared;
    catalog->capacity = capacity;
    return KF_OK;
}

kf_status kf_init_json_catalog(kf_json_catalog *catalog, kf_arena *arena, const char *columns)
{
    *catalog = (kf_json_catalog){.arena = arena,
                                 .overflow = {.name = "", .is_ignored = true},
                                 .changed_end = &catalog->changed};
    KF_TRY(kf_arena_defer(arena, free_catalog, catalog));
    if (columns)
        KF_TRY(kf_split_names(arena, columns, 0, &catalog->columns, &catalog->column_count));
    return grow_catalog(catalog);
}

static bool is_ignored(const kf_json_catalog *catalog, const char *name, size_t size)
{
    for (size_t i = 0; i < catalog->column_count; i++) {
        const char *column = catalog->columns[i].name;
        if (strncmp(column, name, size) == 0 && (column[size] == '\0' || column[size] == '.'))
            return false;
    }
    return catalog->column_count > 0;
}

static kf_json_member *find_by_name(kf_json_catalog *catalog, const char *name, size_t size)
{
    size_t index = kf_field_map_get_index(&catalog->map, name);
    if (index != SIZE_MAX)
        return catalog->members[index];
    kf_json_member member = {.is_classified = true, .is_ignored = is_ignored(catalog, name, size)};
    if (catalog->names.count >= MAX_MEMBERS && member.is_ignored)
        return &catalog->overflow;
    if (catalog->names.count >= MAX_MEMBERS && catalog->column_count == 0) {
        kf_record_error(catalog->arena->env, KF_EDATA,
                        "the JSON objects have more than %d distinct members; name the required "
                        "ones with \a--columns\a",
                        MAX_MEMBERS);
        return nullptr;
    }
    if (catalog->names.count == catalog->capacity && grow_catalog(catalog) != KF_OK)
        return nullptr;
    member.name = kf_arena_copy_string(catalog->arena, name, size);
    kf_json_member *copy = kf_arena_copy(catalog->arena, &member, sizeof member);
    if (!member.name || !copy)
        return nullptr;
    catalog->names.fields[catalog->names.count] = (kf_field){.name = member.name};
    return catalog->members[catalog->names.count++] = copy;
}

/* A key that needs escaping differs from its text, so it is never predicted. */
static void set_key(kf_json_member *member, const kf_json_member *parent, size_t size)
{
    member->key = strchr(member->name, '\0') - size;
    member->key_size = size;
    member->parent = strpbrk(member->key, "\\\"") ? nullptr : parent;
    char bytes[sizeof member->key_words] = {};
    memcpy(bytes, member->key, KF_MIN(size, sizeof bytes));
    if (size < sizeof bytes)
        bytes[size] = '"';
    memcpy(member->key_words, bytes, sizeof bytes);
    memset(member->key_masks, 0, sizeof bytes);
    memset(member->key_masks, 0xff, KF_MIN(size + 1, sizeof bytes));
}

kf_json_member *kf_find_json_member(kf_json_catalog *catalog, const kf_json_member *parent,
                                    const char *key, size_t size)
{
    size_t prefix_size = parent->name ? strlen(parent->name) + 1 : 0;
    char *name =
        kf_buffer_reuse(catalog->arena->env, &catalog->name_buffer, prefix_size + size + 1);
    if (!name)
        return nullptr;
    if (parent->name)
        *stpcpy(name, parent->name) = '.';
    *(char *)mempcpy(name + prefix_size, key, size) = '\0';
    kf_json_member *member = find_by_name(catalog, name, prefix_size + size);
    if (member && member != &catalog->overflow && member->parent != parent)
        set_key(member, parent, size);
    return member;
}

void kf_add_json_flags(kf_json_catalog *catalog, kf_json_member *member, uint32_t flags)
{
    if (member->flags == member->shared_flags && flags & ~member->flags) {
        member->next_changed = nullptr;
        *catalog->changed_end = member;
        catalog->changed_end = &member->next_changed;
    }
    member->flags |= flags;
}

void kf_discard_json_changes(kf_json_catalog *catalog)
{
    for (kf_json_member *member = catalog->changed; member; member = member->next_changed)
        member->flags = member->shared_flags;
    catalog->changed = nullptr;
    catalog->changed_end = &catalog->changed;
}

/* A message is each member's flags and NUL-terminated name. */
static kf_status exchange_changes(kf_json_catalog *catalog, kf_communicator *comm, kf_buffer *local,
                                  kf_buffer *gathered)
{
    for (const kf_json_member *member = catalog->changed; member; member = member->next_changed) {
        KF_TRY(kf_buffer_append(comm->env, local, &member->flags, sizeof member->flags));
        KF_TRY(kf_buffer_append(comm->env, local, member->name, strlen(member->name) + 1));
    }
    kf_discard_json_changes(catalog);
    KF_TRY(kf_allgather(comm, local->data, local->size, gathered, nullptr));
    for (size_t offset = 0; offset < gathered->size;) {
        uint32_t flags;
        memcpy(&flags, gathered->data + offset, sizeof flags);
        const char *name = gathered->data + offset + sizeof flags;
        offset += sizeof flags + strlen(name) + 1;
        kf_json_member *member = find_by_name(catalog, name, strlen(name));
        if (!member)
            return comm->env->error.status;
        if (!member->shared_flags)
            catalog->shared[catalog->shared_count++] = member;
        member->flags = member->shared_flags |= flags;
    }
    return KF_OK;
}

kf_status kf_share_json_changes(kf_json_catalog *catalog, kf_communicator *comm, bool *has_changed)
{
    kf_buffer local = {}, gathered = {};
    kf_status status = exchange_changes(catalog, comm, &local, &gathered);
    *has_changed = gathered.size > 0;
    kf_buffer_free(comm->env, &local);
    kf_buffer_free(comm->env, &gathered);
    return status;
}

/* Values that share no type are text, which loses nothing. */
static kf_kind infer_kind(uint32_t flags)
{
    bool has_numbers = flags & (KF_JSON_INTEGER | KF_JSON_FLOAT);
    if (flags & KF_JSON_STRING || (flags & KF_JSON_BOOL && has_numbers))
        return KF_STRING;
    if (!has_numbers)
        return flags & KF_JSON_BOOL ? KF_BOOL : KF_NULL;
    if (flags & KF_JSON_FLOAT)
        return KF_FLOAT64;
    if (flags & KF_JSON_BIG_INTEGER || (flags & KF_JSON_ABOVE_INT64 && flags & KF_JSON_NEGATIVE))
        return KF_STRING;
    return flags & KF_JSON_ABOVE_INT64 ? KF_UINT64 : KF_INT64;
}

kf_type kf_infer_json_type(uint32_t flags)
{
    uint32_t scalar_depths = flags >> KF_JSON_SCALAR_DEPTH_SHIFT & ((2U << KF_MAX_LIST_DEPTH) - 1);
    uint32_t array_depth = (uint32_t)__builtin_popcount(flags >> KF_JSON_ARRAY_DEPTH_SHIFT);
    uint32_t depth = scalar_depths ? (uint32_t)__builtin_ctz(scalar_depths) : array_depth;
    return (kf_type){.kind = depth < array_depth ? KF_STRING : infer_kind(flags), .depth = depth};
}

kf_schema *kf_make_json_schema(const kf_json_catalog *catalog)
{
    kf_schema *stored = kf_schema_new(catalog->arena, catalog->shared_count, 1);
    if (!stored)
        return nullptr;
    stored->count = 0;
    for (size_t i = 0; i < catalog->shared_count; i++) {
        kf_json_member *member = catalog->shared[i];
        member->is_field = kf_is_json_field(member->flags);
        if (member->is_field)
            stored->fields[stored->count++] =
                (kf_field){member->name, kf_infer_json_type(member->flags)};
    }
    return stored;
}
