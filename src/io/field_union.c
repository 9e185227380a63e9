/* Each rank reads the fields of its share of the files, and sends only those that are new to it. */
#include "io/field_union.h"

#include "comm/collective.h"

typedef struct field_union {
    kf_arena *arena;
    const kf_schema *stored;
    kf_buffer appended;          /* of kf_first_appearance */
    kf_buffer message, gathered; /* for each new field its entry, name and units, with NULs */
} field_union;

static size_t get_appended_count(const field_union *self)
{
    return self->appended.size / sizeof(kf_first_appearance);
}

static const kf_field *get_field(const field_union *self, size_t index)
{
    const kf_first_appearance *appended = (const kf_first_appearance *)self->appended.data;
    return index < self->stored->count ? &self->stored->fields[index]
                                       : &appended[index - self->stored->count].field;
}

/* Files mostly list their fields alike, so the search starts at *cursor, after the last match. */
static kf_status add_if_absent(field_union *self, kf_first_appearance entry, size_t *cursor)
{
    size_t count = self->stored->count + get_appended_count(self);
    for (size_t i = 0; i < count; i++) {
        size_t index = (*cursor + i) % count;
        if (strcmp(get_field(self, index)->name, entry.field.name) == 0) {
            *cursor = index + 1;
            return KF_OK;
        }
    }
    entry.field.name =
        kf_arena_copy_string(self->arena, entry.field.name, strlen(entry.field.name));
    entry.units = kf_arena_copy_string(self->arena, entry.units, strlen(entry.units));
    if (!entry.field.name || !entry.units)
        return KF_ENOMEM;
    return kf_buffer_append(self->arena->env, &self->appended, &entry, sizeof entry);
}

static kf_status read_file_share(field_union *self, kf_communicator *comm, size_t first, size_t end,
                                 kf_file_fields_fn *read_fields, void *state)
{
    for (size_t file_index = first; file_index < end; file_index++) {
        kf_file_fields fields = {};
        KF_TRY(kf_poll_error(comm));
        KF_TRY(read_fields(state, file_index, &fields));
        for (size_t i = 0, cursor = 0; fields.schema && i < fields.schema->count; i++) {
            const char *units = fields.units && fields.units[i] ? fields.units[i] : "";
            kf_first_appearance entry = {fields.schema->fields[i], units, file_index};
            KF_TRY(add_if_absent(self, entry, &cursor));
        }
    }
    return KF_OK;
}

static kf_status exchange_new_fields(field_union *self, kf_communicator *comm)
{
    kf_env *env = comm->env;
    for (size_t i = 0; i < get_appended_count(self); i++) {
        const kf_first_appearance *entry = (const kf_first_appearance *)self->appended.data + i;
        const char *name = entry->field.name;
        KF_TRY(kf_buffer_append(env, &self->message, entry, sizeof *entry));
        KF_TRY(kf_buffer_append(env, &self->message, name, strlen(name) + 1));
        KF_TRY(kf_buffer_append(env, &self->message, entry->units, strlen(entry->units) + 1));
    }
    KF_TRY(kf_allgather(comm, self->message.data, self->message.size, &self->gathered, nullptr));
    self->appended.size = 0;
    for (size_t offset = 0, cursor = 0; offset < self->gathered.size;) {
        kf_first_appearance entry;
        memcpy(&entry, self->gathered.data + offset, sizeof entry);
        entry.field.name = self->gathered.data + offset + sizeof entry;
        entry.units = entry.field.name + strlen(entry.field.name) + 1;
        offset = (size_t)(entry.units - self->gathered.data) + strlen(entry.units) + 1;
        KF_TRY(add_if_absent(self, entry, &cursor));
    }
    return KF_OK;
}

static kf_status copy_results(const field_union *self, kf_schema *stored,
                              const kf_first_appearance **appended)
{
    size_t count = stored->count + get_appended_count(self);
    if (count == stored->count)
        return KF_OK;
    kf_field *fields = kf_arena_array(self->arena, count, sizeof *fields);
    if (appended)
        *appended = kf_arena_copy(self->arena, self->appended.data, self->appended.size);
    if (!fields || (appended && !*appended))
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        fields[i] = *get_field(self, i);
    stored->fields = fields;
    stored->count = count;
    return KF_OK;
}

kf_status kf_unite_file_fields(kf_communicator *comm, kf_arena *arena, size_t first, size_t end,
                               kf_file_fields_fn *read_fields, void *state, kf_schema *stored,
                               const kf_first_appearance **appended)
{
    field_union self = {.arena = arena, .stored = stored};
    kf_status status = read_file_share(&self, comm, first, end, read_fields, state);
    if (status == KF_OK)
        status = exchange_new_fields(&self, comm);
    if (status == KF_OK)
        status = copy_results(&self, stored, appended);
    kf_buffer_free(comm->env, &self.appended);
    kf_buffer_free(comm->env, &self.message);
    kf_buffer_free(comm->env, &self.gathered);
    return status;
}
