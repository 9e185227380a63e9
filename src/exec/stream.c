#include "exec/stream.h"

#include "data/spilled_list.h"
#include "data/varlen.h"

#include <assert.h>

kf_status kf_check_partition_count(kf_env *env, size_t partitions)
{
    if (partitions <= KF_MAX_PARTITIONS)
        return KF_OK;
    return kf_fail(env, KF_EUSAGE, "%zu partitions are more than the limit of %d", partitions,
                   KF_MAX_PARTITIONS);
}

static kf_status reject_spilled_lists(kf_env *env, const kf_batch *batch)
{
    for (size_t i = 0; i < batch->schema->count; i++) {
        const kf_field *field = &batch->schema->fields[i];
        const kf_list *list = batch->columns[i].values;
        if (field->type.depth && kf_list_is_spilled(list))
            return kf_fail(
                env, KF_ENOMEM,
                "a list of %zu values in field \"%s\" does not fit in a quarter of the memory "
                "budget; so large a group can only be exploded, written to a file or streamed to a "
                "function. Use reduce-by-key, or raise \a--memory\a",
                list->count, field->name);
    }
    return KF_OK;
}

kf_status kf_push_batch(kf_consumer *consumer, const kf_batch *batch)
{
    assert(batch->rows <= KF_BATCH_ROWS);
    if (batch->rows == 0)
        return KF_OK;
    if (batch->rows == 1 && !consumer->accepts_spilled_lists)
        KF_TRY(reject_spilled_lists(consumer->env, batch));
    return consumer->push(consumer, batch);
}

kf_status kf_push_in_batches(kf_consumer *consumer, const kf_batch *rows)
{
    size_t slice_rows = kf_get_batch_capacity(consumer->env, rows->schema);
    if (rows->rows <= slice_rows)
        return kf_push_batch(consumer, rows);
    kf_column *columns = kf_alloc(consumer->env, rows->schema->count * sizeof *columns);
    kf_status status = columns ? KF_OK : KF_ENOMEM;
    for (size_t first = 0; first < rows->rows && status == KF_OK; first += slice_rows) {
        kf_batch slice =
            kf_batch_slice(rows, first, KF_MIN(slice_rows, rows->rows - first), columns);
        status = kf_push_batch(consumer, &slice);
    }
    kf_free(consumer->env, columns);
    return status;
}

kf_status kf_for_each_slice(kf_env *env, const kf_batch *batch, size_t max_bytes,
                            kf_slice_visitor *visitor, void *state)
{
    size_t varlen_bytes = kf_get_batch_varlen_size(batch);
    size_t bytes = varlen_bytes + batch->rows * kf_get_row_width(batch->schema);
    if (batch->rows == 1)
        KF_TRY(kf_check_record_size(env, bytes, "a record"));
    if (bytes <= max_bytes || batch->rows <= 1)
        return visitor(state, batch, varlen_bytes);
    kf_column *columns = kf_alloc(env, batch->schema->count * sizeof *columns);
    kf_status status = columns ? KF_OK : KF_ENOMEM;
    size_t slice_rows = (batch->rows + 1) / 2;
    for (size_t first = 0; first < batch->rows && status == KF_OK; first += slice_rows) {
        kf_batch half =
            kf_batch_slice(batch, first, KF_MIN(slice_rows, batch->rows - first), columns);
        status = kf_for_each_slice(env, &half, max_bytes, visitor, state);
    }
    kf_free(env, columns);
    return status;
}
