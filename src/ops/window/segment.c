#include "ops/window/segment.h"

void kf_flag_changes(const kf_batch *records, kf_sort_order order, uint8_t *flags)
{
    if (order.count == 0)
        return;
    uint32_t previous_rows[KF_BATCH_ROWS];
    for (size_t first = 1; first < records->rows; first += KF_BATCH_ROWS) {
        size_t count = KF_MIN(records->rows - first, (size_t)KF_BATCH_ROWS);
        for (size_t i = 0; i < count; i++)
            previous_rows[i] = (uint32_t)(first + i - 1);
        for (size_t i = 0; i < order.count; i++) {
            kf_type type = records->schema->fields[order.keys[i].field].type;
            kf_column column = records->columns[order.keys[i].field];
            kf_flag_unequal_values(type, kf_column_slice(column, kf_type_width(type), first),
                                   column, previous_rows, count, flags + first);
        }
    }
}

static void flag_appended_changes(const kf_window_segment *segment, const kf_batch *batch,
                                  kf_sort_order order, uint8_t *flags)
{
    const kf_batch *last = &segment->last_record.batch;
    memset(flags, 0, batch->rows);
    flags[0] = last->rows ? kf_compare_rows(order, last, 0, batch, 0) != 0 : order.count > 0;
    kf_flag_changes(batch, order, flags);
}

static kf_status append_records(kf_consumer *consumer, const kf_batch *batch)
{
    kf_window_segment *segment = (kf_window_segment *)consumer;
    uint8_t boundaries[KF_BATCH_ROWS], is_new_key[KF_BATCH_ROWS];
    flag_appended_changes(segment, batch, segment->peer_order, boundaries);
    flag_appended_changes(segment, batch, segment->key, is_new_key);
    for (size_t i = 0; i < batch->rows; i++)
        boundaries[i] = is_new_key[i] ? KF_BOUNDARY_KEY : boundaries[i];
    kf_table_clear(&segment->last_record);
    KF_TRY(kf_table_append_rows(&segment->last_record, batch,
                                &(uint32_t){(uint32_t)batch->rows - 1}, 1));
    size_t field_count = segment->schema->count - 1;
    for (size_t i = 0; i < field_count; i++)
        segment->columns[i] = batch->columns[i];
    segment->columns[field_count] = (kf_column){boundaries};
    return kf_push_batch(&segment->rows.consumer, &(kf_batch){segment->schema, segment->columns,
                                                              batch->rows, segment->partition});
}

static bool depends_on_peers(const kf_window_spec *spec)
{
    for (size_t i = 0; i < spec->function_count; i++)
        if (spec->functions[i].kind == KF_WINDOW_RANK ||
            spec->functions[i].kind == KF_WINDOW_DENSE_RANK)
            return true;
    return spec->frame.kind == KF_FRAME_RANGE;
}

static void free_segment(void *state)
{
    kf_window_segment *segment = state;
    kf_row_store_free(&segment->rows);
    kf_table_free(&segment->last_record);
}

kf_status kf_window_segment_init(kf_window_segment *segment, const kf_stream *input,
                                 const kf_window_spec *spec)
{
    kf_arena *arena = &input->execution->arena;
    size_t count = input->schema->count, key_count = input->schema->key_count;
    kf_sort_key *keys = kf_arena_zeroed(arena, key_count, sizeof *keys);
    *segment =
        (kf_window_segment){.consumer = {.env = arena->env, .push = append_records},
                            .schema = kf_schema_new(arena, count + 1, key_count),
                            .key = {keys, key_count},
                            .peer_order = depends_on_peers(spec) ? spec->order : (kf_sort_order){},
                            .columns = kf_arena_array(arena, count + 1, sizeof(kf_column))};
    if (!keys || !segment->schema || !segment->columns)
        return KF_ENOMEM;
    for (size_t i = 0; i < key_count; i++)
        keys[i].field = i;
    for (size_t i = 0; i < count; i++)
        segment->schema->fields[i] = input->schema->fields[i];
    segment->schema->fields[count] = (kf_field){"boundary", kf_make_scalar_type(KF_UINT8)};
    kf_row_store_init(&segment->rows, input->execution->comm, segment->schema);
    KF_TRY(kf_arena_defer(arena, free_segment, segment));
    return kf_table_init(&segment->last_record, arena->env, input->schema);
}

void kf_window_segment_clear(kf_window_segment *segment)
{
    kf_row_store_free(&segment->rows);
    kf_table_clear(&segment->last_record);
}
