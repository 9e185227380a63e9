/* Reads an N-dimensional dataset as a sequence of cells. All calls are local.
 *
 * The cells are ordered tile by tile, and in row-major order within a tile. A chunked dataset's
 * tiles are its chunks, so that each is decoded once, whatever its shape. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_GRID_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_GRID_H

#include "formats/hdf5/generic/dataset/row_reader.h"

/* Sets *cells to a view of `stored` with a row for each cell. Both live in the arena. */
kf_status kf_flatten_dataset(kf_arena *arena, kf_h5_generic_dataset *stored,
                             kf_h5_generic_dataset **cells);

/* kf_open_row_reader() and kf_fetch_row_block() for such a view. */
kf_status kf_open_grid_reader(kf_arena *arena, kf_h5_generic_dataset *cells,
                              kf_chunk_workspace *workspace, size_t quota);
kf_status kf_fetch_grid_block(kf_h5_generic_dataset *cells, uint64_t cell, uint64_t end,
                              kf_h5_row_block *block);

/* The cell after the last of the tile that contains `cell`. */
uint64_t kf_find_tile_end(const kf_h5_generic_dataset *cells, uint64_t cell);

/* The index on `axis` of the cell first + i is *base + offsets[i]. The `count` cells must be in one
 * tile. */
void kf_get_axis_indices(const kf_h5_generic_dataset *cells, int axis, uint64_t first, size_t count,
                         uint64_t *base, uint32_t *offsets);

#endif
