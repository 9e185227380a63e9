/* The API that UDFs call, and the conversion of their results to batches.
 *
 * Emitted structs are buffered and converted to columns one member at a time. Only their varlen
 * data is copied immediately, so a function may reuse its buffers. All records leave as columns
 * through deliver_batch(), which validates them and limits the size of batches. */
#include "ops/udf/udf_context.h"

#include "data/varlen.h"
#include "exec/stream.h"

#include <stdarg.h>
#include <stdio.h>

constexpr int MAX_TEMP_BYTES = 16 << 10; /* that may accumulate before they are freed */

static kf_udf_context *get_udf_context(kf_call *call)
{
    return KF_CONTAINER_OF(call, kf_udf_context, call);
}

static void free_udf_context(void *object)
{
    kf_udf_context *udf_context = object;
    kf_arena_free(&udf_context->temp_arena);
    kf_arena_free(&udf_context->output_arena);
}

kf_status kf_udf_context_init(kf_udf_context *udf_context, kf_arena *arena, void *user,
                              const kf_record_type *output_type, kf_deliver_fn *deliver)
{
    kf_env *env = arena->env;
    *udf_context = (kf_udf_context){
        .call = {.user = user},
        .env = env,
        .temp_arena = {.env = env},
        .output_type = output_type,
        .deliver = deliver,
        .capacity = output_type ? kf_get_batch_capacity(env, &output_type->schema) : KF_BATCH_ROWS,
        .source_row = KF_NO_ROW,
        .output_arena = {.env = env}};
    return kf_arena_defer(arena, free_udf_context, udf_context);
}

bool kf_udf_record_status(kf_udf_context *udf_context, kf_status status)
{
    if (udf_context->status == KF_OK)
        udf_context->status = status;
    udf_context->has_pending |= !kf_udf_should_continue(udf_context);
    return kf_udf_should_continue(udf_context);
}

bool kf_udf_handle_pending(kf_udf_context *udf_context)
{
    kf_arena_reset(&udf_context->temp_arena);
    udf_context->temp_bytes = 0;
    udf_context->has_pending = !kf_udf_should_continue(udf_context);
    return !udf_context->has_pending;
}

void kf_raise(kf_call *call, const char *format, ...)
{
    char message[KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    kf_udf_context *udf_context = get_udf_context(call);
    kf_udf_record_status(udf_context, kf_fail(udf_context->env, KF_EUSER, "%s", message));
}

static inline void *track_temp_allocation(kf_udf_context *udf_context, void *memory, size_t size)
{
    if (!memory)
        kf_udf_record_status(udf_context, KF_ENOMEM);
    udf_context->temp_bytes += size + 1;
    udf_context->has_pending |= udf_context->temp_bytes > MAX_TEMP_BYTES;
    return memory;
}

void *kf_temporary(kf_call *call, size_t size)
{
    kf_udf_context *udf_context = get_udf_context(call);
    return track_temp_allocation(udf_context, kf_arena_array(&udf_context->temp_arena, size, 1),
                                 size);
}

const char *kf_substring(kf_call *call, const char *text, size_t size)
{
    kf_udf_context *udf_context = get_udf_context(call);
    char *copy = track_temp_allocation(udf_context,
                                       kf_arena_bytes(&udf_context->temp_arena, size + 1), size);
    if (!copy)
        return "";
    copy[size] = '\0';
    return memcpy(copy, text, size);
}

const char *kf_format(kf_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(nullptr, 0, format, arguments);
    va_end(arguments);
    if (size < 0) {
        kf_raise(call, "cannot format \"%s\"", format);
        return "";
    }
    char *text = kf_temporary(call, (size_t)size + 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}

/* The maximum size of one batch in bytes. */
static size_t get_max_batch_bytes(const kf_env *env)
{
    return kf_get_quota(env, KF_QUOTA_USER_BATCH);
}

typedef struct emit_state {
    kf_udf_context *udf_context;
    const uint32_t *source_rows;
} emit_state;

static kf_status deliver_slice(void *state, const kf_batch *slice, size_t)
{
    emit_state *emit = state;
    const uint32_t *source_rows = emit->source_rows;
    if (source_rows)
        emit->source_rows += slice->rows;
    return emit->udf_context->is_finished
               ? KF_OK
               : emit->udf_context->deliver(emit->udf_context, slice, source_rows);
}

/* Delivers at most one batch. May modify `columns`. */
static kf_status deliver_batch(kf_udf_context *udf_context, kf_column *columns,
                               const uint32_t *source_rows, size_t rows)
{
    const kf_record_type *type = udf_context->output_type;
    for (size_t i = 0; i < type->count; i++)
        KF_TRY(kf_validate_udf_column(&udf_context->output_arena, &type->members[i],
                                      type->schema.fields[i].name, &columns[i], rows));
    kf_batch batch = {&type->schema, columns, rows, udf_context->call.partition};
    return kf_for_each_slice(udf_context->env, &batch, get_max_batch_bytes(udf_context->env),
                             deliver_slice, &(emit_state){udf_context, source_rows});
}

/* Resets the buffers after a delivery. */
static bool finish_delivery(kf_udf_context *udf_context, kf_status status)
{
    kf_arena_reset(&udf_context->output_arena);
    udf_context->records = nullptr;
    udf_context->buffered_rows = 0;
    udf_context->buffered_bytes = 0;
    return kf_udf_record_status(udf_context, status);
}

static kf_status import_column(kf_udf_context *udf_context, size_t field, const char *from,
                               size_t stride, size_t rows, kf_column *column)
{
    const kf_member *member = &udf_context->output_type->members[field];
    if (kf_is_trivially_copyable(member) && stride == member->size &&
        from == udf_context->records) {
        *column = (kf_column){udf_context->records, nullptr};
        return KF_OK;
    }
    KF_TRY(kf_column_new(&udf_context->output_arena, member->type, rows, member->nullable, column));
    return kf_import_members(&udf_context->output_arena, member,
                             udf_context->output_type->schema.fields[field].name, from, stride,
                             rows, *column);
}

static kf_status deliver_buffered(kf_udf_context *udf_context)
{
    const kf_record_type *type = udf_context->output_type;
    for (size_t i = 0; i < type->count; i++)
        if (!kf_is_varlen(type->members[i].type))
            KF_TRY(import_column(udf_context, i, udf_context->records + type->members[i].offset,
                                 type->size, udf_context->buffered_rows, &udf_context->columns[i]));
    return deliver_batch(udf_context, udf_context->columns,
                         udf_context->source_row_count ? udf_context->source_rows : nullptr,
                         udf_context->buffered_rows);
}

bool kf_udf_flush(kf_udf_context *udf_context)
{
    if (!kf_udf_should_continue(udf_context) || udf_context->buffered_rows == 0)
        return kf_udf_should_continue(udf_context);
    return finish_delivery(udf_context, deliver_buffered(udf_context));
}

static kf_status allocate_buffers(kf_udf_context *udf_context)
{
    const kf_record_type *type = udf_context->output_type;
    kf_arena *arena = &udf_context->output_arena;
    udf_context->columns = kf_arena_array(arena, type->count, sizeof(kf_column));
    udf_context->source_rows = kf_arena_array(arena, udf_context->capacity, sizeof(uint32_t));
    udf_context->records = kf_arena_array(arena, udf_context->capacity, type->size);
    if (!udf_context->columns || !udf_context->source_rows || !udf_context->records)
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++)
        if (kf_is_varlen(type->members[i].type))
            KF_TRY(kf_column_new(arena, type->members[i].type, udf_context->capacity,
                                 type->members[i].nullable, &udf_context->columns[i]));
    return KF_OK;
}

/* Fast path for short strings: one stpncpy() call measures, copies and pads. */
static inline bool buffer_short_string(const char *text, kf_column column, size_t row)
{
    char *bytes = ((kf_string *)column.values)[row].bytes;
    size_t size = (size_t)(stpncpy(bytes, text, sizeof(kf_string)) - bytes);
    bytes[KF_SHORT_STRING] = (char)size;
    return size <= KF_SHORT_STRING;
}

static kf_status buffer_varlen_member(kf_udf_context *udf_context, size_t field, const char *from)
{
    const kf_member *member = &udf_context->output_type->members[field];
    kf_column slot = kf_column_slice(udf_context->columns[field], kf_type_width(member->type),
                                     udf_context->buffered_rows);
    KF_TRY(kf_import_members(&udf_context->output_arena, member,
                             udf_context->output_type->schema.fields[field].name, from, 0, 1,
                             slot));
    size_t bytes = kf_get_varlen_size(member->type, slot.values, 1);
    KF_TRY(kf_check_record_size(udf_context->env, bytes, "a record"));
    udf_context->buffered_bytes += bytes;
    return kf_varlen_copy_to_arena(&udf_context->output_arena, member->type, slot.values, 1);
}

static inline bool buffer_varlen_members(kf_udf_context *udf_context, const char *record)
{
    const kf_record_type *type = udf_context->output_type;
    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        const char *text = nullptr;
        if (member->type.kind == KF_STRING && !member->item)
            memcpy(&text, record + member->offset, sizeof text);
        if (text && buffer_short_string(text, udf_context->columns[i], udf_context->buffered_rows))
            continue;
        if (kf_is_varlen(member->type) &&
            !kf_udf_record_status(udf_context,
                                  buffer_varlen_member(udf_context, i, record + member->offset)))
            return false;
    }
    return true;
}

bool kf_udf_buffer_record(kf_udf_context *udf_context, const void *record)
{
    if (!kf_udf_should_continue(udf_context))
        return false;
    if (!udf_context->records && !kf_udf_record_status(udf_context, allocate_buffers(udf_context)))
        return false;
    if (udf_context->output_type->has_pointers && !buffer_varlen_members(udf_context, record))
        return false;

    size_t size = udf_context->output_type->size;
    char *slot = udf_context->records + udf_context->buffered_rows * size;
    if (size >= 8 && size <= 16) { /* common sizes, without calling memcpy */
        memcpy(slot, record, 8);
        memcpy(slot + size - 8, (const char *)record + size - 8, 8);
    } else {
        memcpy(slot, record, size);
    }
    udf_context->source_rows[udf_context->buffered_rows++] = udf_context->source_row;
    bool is_full = udf_context->buffered_rows == udf_context->capacity ||
                   udf_context->buffered_bytes > get_max_batch_bytes(udf_context->env);
    return !is_full || kf_udf_flush(udf_context);
}

static kf_status deliver_column_slice(kf_udf_context *udf_context, const kf_column *columns,
                                      const uint32_t *source_rows, size_t first, size_t rows)
{
    const kf_record_type *type = udf_context->output_type;
    kf_column *slice = kf_arena_zeroed(&udf_context->output_arena, type->count, sizeof *slice);
    if (!slice)
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++)
        if (columns[i].values)
            slice[i] = kf_column_slice(columns[i], kf_type_width(type->members[i].type), first);
    if (source_rows || udf_context->source_row == KF_NO_ROW)
        return deliver_batch(udf_context, slice, source_rows ? source_rows + first : nullptr, rows);

    uint32_t *repeated_source_rows =
        kf_arena_array(&udf_context->output_arena, rows, sizeof *repeated_source_rows);
    if (!repeated_source_rows)
        return KF_ENOMEM;
    for (size_t row = 0; row < rows; row++)
        repeated_source_rows[row] = udf_context->source_row;
    return deliver_batch(udf_context, slice, repeated_source_rows, rows);
}

bool kf_udf_emit_columns(kf_udf_context *udf_context, const kf_column *columns,
                         const uint32_t *source_rows, size_t rows)
{
    bool should_continue = kf_udf_flush(udf_context);
    for (size_t first = 0; should_continue && first < rows; first += udf_context->capacity) {
        size_t count = KF_MIN(rows - first, udf_context->capacity);
        should_continue = finish_delivery(
            udf_context, deliver_column_slice(udf_context, columns, source_rows, first, count));
    }
    return should_continue;
}

/* From `structs` if that is set, else from `arrays`. */
static kf_status deliver_members(kf_udf_context *udf_context, const char *structs,
                                 const void *const *arrays, size_t first, size_t rows)
{
    const kf_record_type *type = udf_context->output_type;
    kf_column *columns = kf_arena_array(&udf_context->output_arena, type->count, sizeof *columns);
    if (!columns)
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++) {
        const char *start = structs  ? structs + type->members[i].offset
                            : arrays ? arrays[i]
                                     : nullptr;
        size_t stride = structs ? type->size : type->members[i].size;
        if (!start)
            return kf_fail(udf_context->env, KF_EUSAGE, "the data for field \"%s\" is NULL",
                           type->schema.fields[i].name);
        KF_TRY(import_column(udf_context, i, start + first * stride, stride, rows, &columns[i]));
    }
    return deliver_batch(udf_context, columns, nullptr, rows);
}

static bool deliver_all_members(kf_udf_context *udf_context, const char *structs,
                                const void *const *arrays, size_t first, size_t end)
{
    bool should_continue = kf_udf_flush(udf_context);
    for (; should_continue && first < end; first += udf_context->capacity) {
        size_t count = KF_MIN(end - first, udf_context->capacity);
        should_continue = finish_delivery(
            udf_context, deliver_members(udf_context, structs, arrays, first, count));
    }
    return should_continue;
}

bool kf_udf_emit_structs(kf_udf_context *udf_context, const void *records, size_t first,
                         size_t count)
{
    return deliver_all_members(udf_context, records, nullptr, first, first + count);
}

bool kf_udf_emit_arrays(kf_udf_context *udf_context, const void *const *arrays, size_t count)
{
    return deliver_all_members(udf_context, nullptr, arrays, 0, count);
}

static bool reject_emit(kf_udf_context *udf_context, const char *message)
{
    return kf_udf_record_status(udf_context, kf_fail(udf_context->env, KF_EUSAGE, "%s", message));
}

static inline bool check_emit(kf_udf_context *udf_context, bool has_source_rows)
{
    if (!udf_context->may_emit)
        return reject_emit(udf_context, "a function emitted a record in a step that takes none");
    if (has_source_rows !=
        (udf_context->source_row_count > 0 && udf_context->source_row == KF_NO_ROW))
        return reject_emit(udf_context,
                           "kf_emit_values() is for kf_flat_map_values_batches(), whose "
                           "function must emit in no other way");
    return true;
}

bool kf_emit(kf_call *call, const void *record)
{
    return check_emit(get_udf_context(call), false) &&
           kf_udf_buffer_record(get_udf_context(call), record);
}

bool kf_emit_columns(kf_call *call, const kf_column *columns, size_t rows)
{
    return check_emit(get_udf_context(call), false) &&
           kf_udf_emit_columns(get_udf_context(call), columns, nullptr, rows);
}

bool kf_emit_values(kf_call *call, const kf_column *columns, const uint32_t *source_rows,
                    size_t rows)
{
    kf_udf_context *udf_context = get_udf_context(call);
    if (!check_emit(udf_context, true))
        return false;
    for (size_t row = 0; row < rows; row++)
        if (source_rows[row] >= udf_context->source_row_count)
            return reject_emit(udf_context,
                               "kf_emit_values() was passed a source row outside the batch");
    return kf_udf_emit_columns(udf_context, columns, source_rows, rows);
}
