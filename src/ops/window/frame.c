#include "ops/window/frame.h"

void kf_compute_coordinates(const kf_batch *rows, kf_sort_key key, kf_coordinate *coordinates)
{
    uint64_t words[KF_BATCH_ROWS];
    kf_column column = rows->columns[key.field];
    kf_normalize_numbers(rows->schema->fields[key.field].type.kind, column.values, rows->rows,
                         words);
    uint64_t flip = key.descending ? UINT64_MAX : 0;
    for (size_t i = 0; i < rows->rows; i++)
        coordinates[i] =
            (kf_coordinate)(kf_is_null(column, i) == key.descending) << 64 | (words[i] ^ flip);
}

/* Nulls have one coordinate, whose high word no value shares, so shifting it is harmless. */
kf_coordinate kf_get_range_start(kf_coordinate coordinate, kf_sort_key key, kf_distance width)
{
    uint64_t flip = key.descending ? UINT64_MAX : 0;
    return coordinate >> 64 << 64 |
           (kf_shift_key((uint64_t)coordinate ^ flip, width, key.descending) ^ flip);
}

kf_frame_cursor *kf_frame_cursor_new(kf_arena *arena, const kf_schema *schema, kf_frame frame,
                                     kf_sort_order order)
{
    kf_frame_cursor *cursor = kf_arena_array(arena, 1, sizeof *cursor);
    if (!cursor || kf_store_reader_init(&cursor->lookahead, arena, schema) != KF_OK ||
        kf_store_reader_init(&cursor->lookbehind, arena, schema) != KF_OK)
        return nullptr;
    cursor->frame = frame;
    cursor->order = order;
    return cursor;
}

void kf_frame_cursor_open(kf_frame_cursor *cursor, kf_row_store *halo, kf_row_store *rows)
{
    kf_store_reader_open(&cursor->lookahead, halo, rows);
    kf_store_reader_open(&cursor->lookbehind, halo, rows);
    cursor->row_count = halo->row_count + rows->row_count;
    cursor->key_start = cursor->last_start = cursor->last_end = 0;
    cursor->coordinates_start = cursor->coordinate_count = 0;
}

/* Sets last_end to the first row from `row` on that has at least this boundary. */
static kf_status find_next_boundary(kf_frame_cursor *cursor, uint64_t row, uint8_t boundary)
{
    if (cursor->last_end >= row)
        return KF_OK;
    bool has_one_key = cursor->lookahead.parts[1]->batches.schema->key_count == 0;
    if (has_one_key && boundary == KF_BOUNDARY_KEY)
        row = cursor->row_count;
    while (row < cursor->row_count) {
        kf_batch rows;
        KF_TRY(kf_read_page_rows(&cursor->lookahead, row, cursor->row_count, &rows));
        const uint8_t *boundaries = kf_get_boundaries(&rows);
        size_t count = 0;
        while (count < rows.rows && boundaries[count] < boundary)
            count++;
        row += count;
        if (count < rows.rows)
            break;
    }
    cursor->last_end = row;
    return KF_OK;
}

static kf_status extend_to_boundaries(kf_frame_cursor *cursor, const kf_batch *rows, uint64_t first,
                                      uint8_t boundary)
{
    KF_TRY(find_next_boundary(cursor, first + rows->rows, boundary));
    const uint8_t *boundaries = kf_get_boundaries(rows);
    uint64_t end = cursor->last_end;
    for (size_t i = rows->rows; i-- > 0;) {
        cursor->ends[i] = end;
        end = boundaries[i] >= boundary ? first + i : end;
    }
    return KF_OK;
}

static kf_status load_coordinates(kf_frame_cursor *cursor, uint64_t first)
{
    kf_batch rows;
    KF_TRY(kf_read_page_rows(&cursor->lookbehind, first, cursor->row_count, &rows));
    kf_compute_coordinates(&rows, cursor->order.keys[0], cursor->coordinates);
    cursor->coordinates_start = first;
    cursor->coordinate_count = rows.rows;
    return KF_OK;
}

static kf_status limit_to_range(kf_frame_cursor *cursor, const kf_batch *rows)
{
    kf_coordinate coordinates[KF_BATCH_ROWS];
    kf_sort_key key = cursor->order.keys[0];
    kf_compute_coordinates(rows, key, coordinates);
    uint64_t start = cursor->last_start;
    for (size_t i = 0; i < rows->rows; i++) {
        kf_coordinate minimum = kf_get_range_start(coordinates[i], key, cursor->frame.width);
        for (start = KF_MAX(start, cursor->starts[i]);; start++) {
            if (start - cursor->coordinates_start >= cursor->coordinate_count)
                KF_TRY(load_coordinates(cursor, start));
            if (cursor->coordinates[start - cursor->coordinates_start] >= minimum)
                break;
        }
        cursor->starts[i] = start;
    }
    cursor->last_start = start;
    return KF_OK;
}

kf_status kf_compute_frames(kf_frame_cursor *cursor, const kf_batch *rows, uint64_t first)
{
    const uint8_t *boundaries = kf_get_boundaries(rows);
    kf_frame_kind kind = cursor->frame.kind;
    uint64_t max_rows = kind == KF_FRAME_ROWS ? cursor->frame.row_count : UINT64_MAX;
    uint64_t key_start = cursor->key_start;
    for (size_t i = 0, count = rows->rows; i < count; i++) {
        uint64_t end = cursor->ends[i] = first + i + 1;
        key_start = boundaries[i] == KF_BOUNDARY_KEY ? end - 1 : key_start;
        cursor->starts[i] = end - KF_MIN(end - key_start, max_rows);
    }
    cursor->key_start = key_start;
    if (kind == KF_FRAME_ALL)
        return extend_to_boundaries(cursor, rows, first, KF_BOUNDARY_KEY);
    if (kind != KF_FRAME_RANGE)
        return KF_OK;
    KF_TRY(extend_to_boundaries(cursor, rows, first, KF_BOUNDARY_PEERS));
    return limit_to_range(cursor, rows);
}
