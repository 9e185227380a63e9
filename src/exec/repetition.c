#include "exec/repetition.h"

#include "data/varlen.h"

/* Above every batch quota, and small enough that sums over fields and rows do not overflow. */
constexpr size_t UNBOUNDED_BYTES = 1 << 30;

size_t kf_bound_value_bytes(kf_type type, kf_column column, size_t first, size_t count)
{
    size_t bound = 0;
    if (type.depth) {
        kf_type item = kf_get_item_type(type);
        for (size_t row = first; row < first + count; row++)
            bound |= ((const kf_list *)column.values)[row].count;
        bound *= kf_is_varlen(item) && bound < UNBOUNDED_BYTES ? UNBOUNDED_BYTES
                                                               : kf_type_width(item) + 1;
    } else if (kf_is_text(type.kind)) {
        /* The bitwise or is below twice the maximum, and vectorizes on every CPU. */
        for (size_t row = first; row < first + count; row++)
            bound |= kf_get_string_varlen_size((const kf_string *)column.values + row);
    }
    return KF_MIN(bound, UNBOUNDED_BYTES);
}

size_t kf_bound_row_bytes(const kf_batch *batch, size_t first, size_t count)
{
    size_t bound = 0;
    for (size_t i = 0; i < batch->schema->count; i++)
        bound +=
            kf_bound_value_bytes(batch->schema->fields[i].type, batch->columns[i], first, count);
    return bound;
}

/* The bytes that a row borrows. A list that exceeds `limit` is not traversed. */
static size_t measure_row(const kf_batch *batch, size_t row, size_t limit)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        kf_type type = batch->schema->fields[i].type;
        if (!kf_is_varlen(type))
            continue;
        const void *value = kf_get_value_pointer(batch->columns[i], kf_type_width(type), row);
        if (type.depth &&
            ((const kf_list *)value)->count * kf_type_width(kf_get_item_type(type)) > limit)
            return UNBOUNDED_BYTES;
        bytes += kf_get_varlen_size(type, value, 1);
    }
    return bytes;
}

static kf_status push_slices(kf_consumer *consumer, const kf_batch *batch, size_t limit,
                             kf_column *columns)
{
    size_t first = 0;
    size_t slice_bytes = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t row_bytes = measure_row(batch, row, limit);
        slice_bytes += row_bytes;
        if (slice_bytes <= limit)
            continue;
        kf_batch slice = kf_batch_slice(batch, first, row - first, columns);
        KF_TRY(kf_push_batch(consumer, &slice));
        first = row;
        slice_bytes = row_bytes;
    }
    kf_batch rest = kf_batch_slice(batch, first, batch->rows - first, columns);
    return kf_push_batch(consumer, &rest);
}

kf_status kf_push_repeated(kf_consumer *consumer, const kf_batch *batch, size_t row_bytes)
{
    kf_env *env = consumer->env;
    if (row_bytes == 0 || batch->rows <= 1)
        return kf_push_batch(consumer, batch);
    size_t limit = kf_get_quota(env, KF_QUOTA_BATCH);
    if (row_bytes <= limit / batch->rows)
        return kf_push_batch(consumer, batch);
    kf_column *columns = kf_alloc(env, batch->schema->count * sizeof *columns);
    kf_status status = columns ? push_slices(consumer, batch, limit, columns) : KF_ENOMEM;
    kf_free(env, columns);
    return status;
}
