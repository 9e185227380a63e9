#include "ops/sort/grouped_sort.h"

kf_status kf_grouped_sorter_init(kf_grouped_sorter *self, kf_env *env, const kf_schema *schema,
                                 size_t key_count)
{
    *self = (kf_grouped_sorter){.key_count = key_count, .sorter.env = env};
    return key_count ? kf_group_table_init(&self->keys, env, schema, key_count) : KF_OK;
}

void kf_grouped_sorter_free(kf_grouped_sorter *self)
{
    if (!self->sorter.env)
        return;
    kf_group_table_free(&self->keys);
    kf_sorter_free(&self->sorter);
    kf_buffer_free(self->sorter.env, &self->memory);
}

static kf_status assign_groups(kf_grouped_sorter *self, const kf_batch *records, kf_arena *scratch,
                               uint32_t *groups)
{
    if (self->key_count == 0) {
        memset(groups, 0, records->rows * sizeof *groups);
        self->group_count = 1;
        return KF_OK;
    }
    kf_column *columns = kf_arena_array(scratch, records->schema->count, sizeof *columns);
    if (!columns)
        return KF_ENOMEM;
    KF_TRY(kf_group_table_clear(&self->keys, KF_MIN(self->group_count, records->rows)));
    for (size_t first = 0; first < records->rows; first += KF_BATCH_ROWS) {
        size_t count = KF_MIN(records->rows - first, (size_t)KF_BATCH_ROWS);
        kf_batch slice = kf_batch_slice(records, first, count, columns);
        KF_TRY(kf_group_table_add(&self->keys, &slice, nullptr, groups + first));
    }
    self->group_count = kf_get_group_count(&self->keys);
    return KF_OK;
}

kf_status kf_sort_groups(kf_grouped_sorter *self, const kf_batch *records, kf_sort_order order,
                         kf_arena *scratch)
{
    size_t count = records->rows;
    const uint32_t *sorted;
    KF_TRY(kf_sort_rows(&self->sorter, records, order, &sorted));
    uint32_t *groups =
        kf_buffer_reuse(self->sorter.env, &self->memory, (4 * count + 3) * sizeof *groups);
    if (!groups)
        return KF_ENOMEM;
    uint32_t *permutation = groups + count;
    self->rows = permutation + count;
    self->starts = self->rows + count;
    KF_TRY(assign_groups(self, records, scratch, groups));
    kf_gather_values(self->rows, groups, sorted, count, sizeof *groups);
    kf_order_by_group(self->rows, count, self->group_count, self->starts, permutation);
    kf_gather_values(self->rows, sorted, permutation, count, sizeof *sorted);
    return KF_OK;
}
