#include "storage/table_reservation.h"

#include "storage/batch_store.h"

kf_status kf_operator_reserve_table(kf_operator *op, const char *name, uint64_t table_bytes)
{
    kf_execution *execution = op->stream.execution;
    const kf_schema *schema = op->stream.schema;
    size_t local_bytes =
        table_bytes + kf_get_batch_capacity(execution->env, schema) * kf_get_row_width(schema);
    bool is_first_table = op->stage_table_bytes == 0;
    op->stage_table_bytes += local_bytes;
    if (is_first_table ||
        op->stage_table_bytes <= kf_get_quota(execution->env, KF_QUOTA_STAGE_TABLES))
        return KF_OK;
    kf_batch_store *store = kf_batch_store_new(execution, op->input->schema);
    if (!store)
        return KF_ENOMEM;
    KF_TRY(kf_run_stage(op->input, &store->consumer, "keep to free its tables"));
    op->input = kf_batch_store_open_stream(execution, store, op->input->properties,
                                           "materialized records", true);
    op->stream.name = op->input ? kf_extend_stage_name(op->input, name) : nullptr;
    op->stage_table_bytes = local_bytes;
    return op->stream.name ? KF_OK : KF_ENOMEM;
}
