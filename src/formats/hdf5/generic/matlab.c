/* The classes of a MAT-file of version 7.3, which stores booleans and text as integers with the
 * attribute MATLAB_class. */
#include "formats/hdf5/generic/matlab.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/matlab_axes.h"

#include <errno.h>
#include <iconv.h>

/* Opens the element of a cell array in the arena. *id is negative unless it is one row of text. */
static kf_status open_cell_text(kf_arena *arena, const kf_h5_generic_dataset *cells,
                                const void *reference, hid_t *id, size_t *length)
{
    const char *class = "";
    hsize_t extent[H5S_MAX_RANK] = {};
    *id = kf_hdf5_defer_close(arena,
                              H5Rdereference2(cells->file, H5P_DEFAULT, H5R_OBJECT, reference));
    if (*id < 0)
        return kf_fail_dataset(arena->env, cells);
    KF_TRY(kf_read_matlab_class(arena, *id, &class));
    *length = 0;
    if (kf_is_empty_matlab_array(*id))
        return KF_OK;
    if (strcmp(class, "char") != 0 ||
        H5Sget_simple_extent_dims(kf_hdf5_defer_close(arena, H5Dget_space(*id)), extent, nullptr) !=
            2 ||
        extent[1] != 1)
        *id = H5I_INVALID_HID;
    *length = extent[0];
    return KF_OK;
}

/* The first element stands for all; kf_read_matlab_cell() rejects a later one that is not text. */
static kf_status describe_cells(kf_arena *arena, kf_stored_column *column)
{
    const kf_h5_generic_dataset *cells = column->dataset;
    hsize_t origin[H5S_MAX_RANK] = {};
    hobj_ref_t reference;
    hid_t stored = kf_hdf5_defer_close(arena, H5Dget_space(cells->id));
    hid_t memory = kf_hdf5_defer_close(arena, H5Screate(H5S_SCALAR)), id;
    if (H5Sselect_elements(stored, H5S_SELECT_SET, 1, origin) < 0 ||
        H5Dread(cells->id, H5T_STD_REF_OBJ, memory, stored, H5P_DEFAULT, &reference) < 0)
        return kf_fail_dataset(arena->env, cells);
    size_t length;
    KF_TRY(open_cell_text(arena, cells, &reference, &id, &length));
    column->unsupported_reason =
        id < 0 ? "it is a MATLAB cell array of something other than text" : nullptr;
    column->kind = KF_STRING;
    column->encoding = KF_MATLAB_CELL;
    return KF_OK;
}

kf_status kf_apply_matlab_class(kf_arena *arena, kf_stored_column *column)
{
    const char *class;
    KF_TRY(kf_read_matlab_class(arena, column->dataset->id, &class));
    if (strcmp(class, "cell") == 0 && H5Tequal(column->item_type, H5T_STD_REF_OBJ) > 0)
        return describe_cells(arena, column);
    if (strcmp(class, "logical") == 0 && column->item_size == 1)
        column->kind = KF_BOOL;
    if (strcmp(class, "char") != 0 || column->unsupported_reason)
        return KF_OK;
    if (column->dataset->rank != 2 || column->encoding != KF_NATIVE_NUMBER ||
        (column->kind != KF_UINT16 && column->kind != KF_UINT32)) {
        column->unsupported_reason =
            "it is a MATLAB char array, but not a matrix of little-endian code units";
        return KF_OK;
    }
    column->encoding = column->kind == KF_UINT16 ? KF_UTF16_TEXT : KF_UTF32_TEXT;
    column->kind = KF_STRING;
    column->item_size = column->stride = column->dataset->row_bytes;
    column->count = 1;
    return KF_OK;
}

static void close_converter(void *converter)
{
    iconv_close(converter);
}

kf_status kf_open_matlab_converter(kf_arena *arena, kf_h5_encoding encoding, void **converter)
{
    *converter = iconv_open("UTF-8", encoding == KF_UTF32_TEXT ? "UTF-32LE" : "UTF-16LE");
    if ((intptr_t)*converter == -1)
        return kf_fail(arena->env, KF_EIO, "cannot convert MATLAB's text: %s", strerror(errno));
    return kf_arena_defer(arena, close_converter, *converter);
}

kf_status kf_convert_matlab_text(kf_arena *arena, void *converter, const char *units, size_t size,
                                 kf_string *text, const char **cause)
{
    size_t capacity = 2 * size + 1;
    char *start = kf_arena_bytes(arena, capacity), *end = start, *input = (char *)units;
    if (!start)
        return KF_ENOMEM;
    if (iconv(converter, &input, &size, &end, &capacity) == (size_t)-1)
        *cause = "the MATLAB text is not valid Unicode";
    *text = kf_string_of(start, (size_t)(end - start));
    return KF_OK;
}

static kf_status read_cell(kf_arena *arena, kf_arena *scratch, const kf_h5_generic_dataset *cells,
                           void *converter, const void *reference, kf_string *text,
                           const char **cause)
{
    hid_t id;
    size_t length;
    KF_TRY(open_cell_text(scratch, cells, reference, &id, &length));
    if (id < 0) {
        *cause = "the element of the MATLAB cell array is not one row of text";
        return KF_OK;
    }
    KF_TRY(kf_check_record_size(arena->env, length * sizeof(uint16_t), "a MATLAB text"));
    char *units = kf_arena_zeroed(scratch, length + 1, sizeof(uint16_t));
    if (!units)
        return KF_ENOMEM;
    if (length > 0 && H5Dread(id, H5T_STD_U16LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, units) < 0)
        return kf_fail_dataset(arena->env, cells);
    return kf_convert_matlab_text(arena, converter, units, length * sizeof(uint16_t), text, cause);
}

kf_status kf_read_matlab_cell(kf_arena *arena, const kf_h5_generic_dataset *cells, void *converter,
                              const void *reference, kf_string *text, const char **cause)
{
    kf_arena scratch = {.env = arena->env};
    hobj_ref_t aligned;
    memcpy(&aligned, reference, sizeof aligned);
    kf_status status = read_cell(arena, &scratch, cells, converter, &aligned, text, cause);
    kf_arena_free(&scratch);
    return status;
}
