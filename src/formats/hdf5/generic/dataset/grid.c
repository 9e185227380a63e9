#include "formats/hdf5/generic/dataset/grid.h"

#include "formats/hdf5/generic/dataset/datasets.h"

#include <stdckdint.h>

/* The maximum size of a contiguous dataset's tiles. */
constexpr int TILE_BYTES = 256 << 10;

typedef struct tile_region {
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
    uint64_t first_cell, cell_count;
} tile_region;

typedef struct kf_h5_grid {
    kf_env *env;
    kf_h5_generic_dataset *stored;
    bool is_read_by_rows; /* its data is in other files, which the row reader checks */
    hsize_t tile_shape[H5S_MAX_RANK];
    kf_filter_pipeline pipeline;
    kf_chunk_workspace *workspace;
    kf_buffer bytes;
    kf_h5_row_block block;
} kf_h5_grid;

static void free_grid(void *object)
{
    kf_h5_grid *grid = object;
    kf_buffer_free(grid->env, &grid->bytes);
}

/* Returns a tile's cell count. Unchunked tiles are runs of consecutive cells. */
static uint64_t choose_tile_shape(kf_h5_grid *grid, size_t width)
{
    const kf_h5_generic_dataset *stored = grid->stored;
    uint64_t cell_count = 1, max_count = KF_MAX(TILE_BYTES / width, 1);
    for (int axis = stored->rank; axis-- > 0;) {
        hsize_t length =
            stored->layout == H5D_CHUNKED ? stored->chunk[axis] : max_count / cell_count;
        grid->tile_shape[axis] = KF_MAX(KF_MIN(length, stored->extent[axis]), 1);
        cell_count *= grid->tile_shape[axis];
    }
    return cell_count;
}

kf_status kf_flatten_dataset(kf_arena *arena, kf_h5_generic_dataset *stored,
                             kf_h5_generic_dataset **cells)
{
    size_t width = H5Tget_size(stored->type);
    uint64_t cell_count = 1;
    bool overflow = false;
    for (int axis = 0; axis < stored->rank; axis++)
        overflow |= ckd_mul(&cell_count, cell_count, stored->extent[axis]);
    const char *cause =
        stored->rank == 0              ? "it has no dimensions"
        : overflow || cell_count >> 48 ? "it claims more than 2^48 cells"
        : stored->is_matlab            ? "it is a MATLAB variable"
        : kf_has_variable_length(stored->type) || H5Tget_class(stored->type) == H5T_STRING
            ? "its cells are strings or lists"
            : nullptr;
    if (cause)
        return kf_fail(arena->env, KF_EDATA, "%s: \a--coordinates\a cannot read %s: %s",
                       stored->file_path, stored->path, cause);
    kf_h5_grid *grid = kf_arena_array(arena, 1, sizeof *grid);
    kf_h5_generic_dataset *view = *cells = kf_arena_copy(arena, stored, sizeof *stored);
    if (!grid || !view)
        return KF_ENOMEM;
    *grid = (kf_h5_grid){.env = arena->env,
                         .stored = stored,
                         .is_read_by_rows = stored->layout == H5D_VIRTUAL ||
                                            H5Pget_external_count(stored->creation_properties) > 0};
    view->grid = grid;
    view->rows = cell_count;
    view->items = 1;
    view->row_bytes = width;
    view->chunk_rows = choose_tile_shape(grid, width);
    if (!grid->is_read_by_rows)
        view->unsupported_reason = nullptr; /* the size of a stored row is irrelevant */
    return kf_arena_defer(arena, free_grid, grid);
}

static void locate_tile(const kf_h5_grid *grid, uint64_t total_count, uint64_t cell,
                        tile_region *tile)
{
    const kf_h5_generic_dataset *stored = grid->stored;
    tile->first_cell = 0;
    tile->cell_count = total_count;
    for (int axis = 0; axis < stored->rank; axis++) {
        uint64_t cells_per_index = tile->cell_count / stored->extent[axis];
        uint64_t index = (cell - tile->first_cell) / cells_per_index;
        tile->start[axis] = index - index % grid->tile_shape[axis];
        tile->count[axis] =
            KF_MIN(grid->tile_shape[axis], stored->extent[axis] - tile->start[axis]);
        tile->first_cell += tile->start[axis] * cells_per_index;
        tile->cell_count = tile->count[axis] * cells_per_index;
    }
}

kf_status kf_open_grid_reader(kf_arena *arena, kf_h5_generic_dataset *cells,
                              kf_chunk_workspace *workspace, size_t quota)
{
    kf_h5_grid *grid = cells->grid;
    kf_h5_generic_dataset *stored = grid->stored;
    if (grid->workspace)
        return KF_OK;
    grid->workspace = workspace;
    if (grid->is_read_by_rows)
        return kf_open_row_reader(arena, stored, workspace, quota, false);
    if (stored->layout != H5D_CHUNKED)
        return KF_OK;
    const char *subject =
        kf_arena_printf(arena, "%s: a chunk of %s", stored->file_path, stored->path);
    if (!subject)
        return KF_ENOMEM;
    grid->pipeline = kf_get_chunk_pipeline(stored);
    return kf_check_record_size(arena->env, kf_get_chunk_bytes(stored), subject);
}

/* Removes the part of an edge chunk that lies outside the dataset, in place. */
static void compact_chunk(const kf_h5_generic_dataset *stored, const tile_region *tile,
                          size_t width, char *data)
{
    int last = stored->rank - 1;
    size_t run_bytes = tile->count[last] * width;
    for (uint64_t run = 0; run < tile->cell_count / tile->count[last]; run++) {
        uint64_t offset = 0, stride = stored->chunk[last] * width, remainder = run;
        for (int axis = last; axis-- > 0; stride *= stored->chunk[axis]) {
            offset += remainder % tile->count[axis] * stride;
            remainder /= tile->count[axis];
        }
        memmove(data + run * run_bytes, data + offset, run_bytes);
    }
}

static kf_status read_tile(kf_h5_grid *grid, const tile_region *tile, size_t width)
{
    const kf_h5_generic_dataset *stored = grid->stored;
    size_t tile_bytes = tile->cell_count * width;
    size_t size = grid->pipeline.is_supported ? kf_get_chunk_bytes(stored) : tile_bytes;
    char *data = kf_buffer_reuse(grid->env, &grid->bytes, size);
    if (!data)
        return KF_ENOMEM;
    grid->block = (kf_h5_row_block){data, tile->first_cell, tile->first_cell + tile->cell_count};
    bool is_done = false;
    if (grid->pipeline.is_supported)
        KF_TRY(kf_read_chunk(grid->env, stored, grid->pipeline, grid->workspace, tile->start, &data,
                             &is_done));
    if (is_done && size > tile_bytes)
        compact_chunk(stored, tile, width, data);
    if (is_done)
        return KF_OK;
    /* With the fill time "never", H5Dread() leaves the memory of unwritten data as it was. */
    memset(data, 0, tile_bytes);
    hid_t file_space = H5Dget_space(stored->id),
          memory_space = H5Screate_simple(stored->rank, tile->count, nullptr);
    kf_status status = KF_OK;
    if (H5Sselect_hyperslab(file_space, H5S_SELECT_SET, tile->start, nullptr, tile->count,
                            nullptr) < 0 ||
        H5Dread(stored->id, stored->type, memory_space, file_space, H5P_DEFAULT, data) < 0)
        status = kf_fail_dataset_read(grid->env, stored);
    H5Sclose(memory_space);
    H5Sclose(file_space);
    return status;
}

static kf_status load_tile(kf_h5_generic_dataset *cells, uint64_t cell, uint64_t end)
{
    kf_h5_grid *grid = cells->grid;
    if (!grid->is_read_by_rows) {
        tile_region tile;
        locate_tile(grid, cells->rows, cell, &tile);
        return read_tile(grid, &tile, cells->row_bytes);
    }
    kf_h5_generic_dataset *stored = grid->stored;
    kf_h5_row_block rows;
    KF_TRY(kf_fetch_row_block(stored, cell / stored->items,
                              (end + stored->items - 1) / stored->items, &rows));
    grid->block =
        (kf_h5_row_block){rows.data, rows.first * stored->items, rows.end * stored->items};
    return KF_OK;
}

kf_status kf_fetch_grid_block(kf_h5_generic_dataset *cells, uint64_t cell, uint64_t end,
                              kf_h5_row_block *block)
{
    kf_h5_grid *grid = cells->grid;
    kf_status status = KF_OK;
    if (cell >= grid->block.end) {
        kf_activity previous_activity = kf_switch_activity(grid->env, KF_READING);
        status = load_tile(cells, cell, end);
        kf_switch_activity(grid->env, previous_activity);
    }
    *block = grid->block;
    return status;
}

uint64_t kf_find_tile_end(const kf_h5_generic_dataset *cells, uint64_t cell)
{
    tile_region tile;
    locate_tile(cells->grid, cells->rows, cell, &tile);
    return tile.first_cell + tile.cell_count;
}

void kf_get_axis_indices(const kf_h5_generic_dataset *cells, int axis, uint64_t first, size_t count,
                         uint64_t *base, uint32_t *offsets)
{
    tile_region tile;
    locate_tile(cells->grid, cells->rows, first, &tile);
    uint64_t run_length = 1, cell = first - tile.first_cell;
    for (int inner = axis + 1; inner < cells->rank; inner++)
        run_length *= tile.count[inner];
    *base = tile.start[axis];
    uint32_t length = (uint32_t)tile.count[axis], index = (uint32_t)(cell / run_length % length);
    if (run_length == 1) {
        for (size_t i = 0; i < count; index = 0)
            for (size_t end = KF_MIN(count, i + length - index); i < end; i++)
                offsets[i] = index++;
        return;
    }
    for (size_t i = 0, remaining = run_length - cell % run_length; i < count;
         remaining = run_length) {
        for (size_t end = KF_MIN(count, i + remaining); i < end; i++)
            offsets[i] = index;
        index = index + 1 == length ? 0 : index + 1;
    }
}
