/* The union of the fields of many files, for `missing_as_null`. */
#ifndef KF_IO_FIELD_UNION_H
#define KF_IO_FIELD_UNION_H

#include "comm/communicator.h"
#include "data/schema.h"

/* One file's fields. They need only last until the next file is read. */
typedef struct kf_file_fields {
    const kf_schema *schema;  /* nullptr if the file has none */
    const char *const *units; /* for each field, nullptr if it has none; or nullptr */
} kf_file_fields;

/* Local. *fields starts as zeros. */
typedef kf_status kf_file_fields_fn(void *state, size_t file_index, kf_file_fields *fields);

/* A field as the first file that has it stores it. */
typedef struct kf_first_appearance {
    kf_field field;
    const char *units; /* "" if it has none */
    size_t file_index;
} kf_first_appearance;

/* Collective. Appends to `stored` the fields that it lacks, in order of first appearance. This rank
 * reads the files [first, end), which follow the lower ranks'. Unless `appended` is nullptr,
 * *appended gets an entry for each new field. The results live in the arena. */
kf_status kf_unite_file_fields(kf_communicator *comm, kf_arena *arena, size_t first, size_t end,
                               kf_file_fields_fn *read_fields, void *state, kf_schema *stored,
                               const kf_first_appearance **appended);

#endif
