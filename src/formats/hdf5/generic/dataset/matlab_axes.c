/* MATLAB stores its axes in reverse order, so an N×1 column is a 1×N dataset. */
#include "formats/hdf5/generic/dataset/matlab_axes.h"
#include "formats/hdf5/generic/dataset/datasets.h"

kf_status kf_read_matlab_class(kf_arena *arena, hid_t id, const char **class)
{
    return kf_read_text_attribute(arena, id, "MATLAB_class", class);
}

bool kf_is_empty_matlab_array(hid_t id)
{
    long double flag = 0;
    kf_read_number_attribute(id, "MATLAB_empty", &flag, 1);
    return flag != 0;
}

kf_status kf_orient_matlab_dataset(kf_arena *arena, kf_h5_generic_dataset *dataset)
{
    const char *class;
    KF_TRY(kf_read_matlab_class(arena, dataset->id, &class));
    dataset->is_matlab = *class != '\0';
    if (!dataset->is_matlab || H5Tdetect_class(dataset->type, H5T_VLEN) > 0 ||
        H5Tis_variable_str(dataset->type) > 0)
        return KF_OK;
    if (kf_is_empty_matlab_array(dataset->id)) { /* its data are its dimensions */
        dataset->unsupported_reason = "it is an empty MATLAB array";
        dataset->is_scalar = true;
    } else if (H5Aexists(dataset->id, "MATLAB_object_decode") > 0) {
        dataset->unsupported_reason =
            "it is a MATLAB object, such as a table, string, categorical or "
            "datetime; save its contents as numbers or with cellstr()";
    } else if (dataset->rank >= 2) {
        bool is_text = strcmp(class, "char") == 0;
        bool is_row = dataset->rank == 2 && dataset->extent[1] == 1;
        dataset->is_scalar = is_row && (is_text || dataset->extent[0] == 1);
        dataset->row_axis = is_row && !is_text ? 0 : dataset->rank - 1;
        dataset->is_matlab_matrix =
            dataset->rank == 2 && !is_text && !is_row && dataset->extent[0] > 1;
    }
    return KF_OK;
}
