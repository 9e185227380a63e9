/* The attributes by which NetCDF and the CF conventions change the meaning of stored numbers.
 * Ignoring them would produce plausible but wrong values. */
#include "formats/hdf5/generic/cf_conventions.h"
#include "base/string_view.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/units.h"
#include "formats/hdf5/null_sentinel.h"

#include <math.h>
#include <strings.h>

constexpr int MAX_SENTINELS = 64;

static kf_status add_sentinels(kf_arena *arena, kf_stored_column *column, const char *attribute)
{
    hid_t id = column->dataset->id;
    if (kf_is_text(column->kind)) {
        const char *text;
        KF_TRY(kf_read_text_attribute(arena, id, attribute, &text));
        return *text ? kf_add_sentinel(arena, column, (kf_null_sentinel){.text = text}) : KF_OK;
    }
    long double numbers[MAX_SENTINELS];
    size_t count = kf_read_number_attribute(id, attribute, numbers, MAX_SENTINELS);
    for (size_t i = 0; i < count; i++)
        KF_TRY(kf_add_sentinel(arena, column, (kf_null_sentinel){.number = numbers[i]}));
    return KF_OK;
}

/* NetCDF-3 had no unsigned types, so unsigned values and their fill values are stored as signed. */
static kf_status apply_unsigned(kf_arena *arena, kf_stored_column *column)
{
    const char *text;
    KF_TRY(kf_read_text_attribute(arena, column->dataset->id, "_Unsigned", &text));
    if (strcasecmp(text, "true") != 0 || !kf_is_signed(column->kind))
        return KF_OK;
    static const kf_kind unsigned_kinds[KF_KIND_COUNT] = {[KF_INT8] = KF_UINT8,
                                                          [KF_INT16] = KF_UINT16,
                                                          [KF_INT32] = KF_UINT32,
                                                          [KF_INT64] = KF_UINT64};
    column->kind = unsigned_kinds[column->kind];
    column->item_type = kf_hdf5_defer_close(arena, H5Tcopy(column->item_type));
    if (column->item_type < 0 || H5Tset_sign(column->item_type, H5T_SGN_NONE) < 0)
        return kf_fail_dataset(arena->env, column->dataset);
    for (kf_null_sentinel *sentinel = column->sentinels; sentinel; sentinel = sentinel->next)
        if (sentinel->number < 0)
            sentinel->number += ldexpl(1, 8 * (int)column->item_size);
    return KF_OK;
}

/* Returns the size of the attribute's type, or 0 if there is no such attribute. */
static size_t read_factor(kf_stored_column *column, const char *name, double *factor)
{
    hid_t id = column->dataset->id;
    long double number;
    if (kf_read_number_attribute(id, name, &number, 1) == 0) {
        if (H5Aexists(id, name) > 0)
            column->unsupported_reason = "its scale_factor or add_offset is not one number";
        return 0;
    }
    *factor = (double)number;
    hid_t attribute = H5Aopen(id, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    size_t size = H5Tget_class(type) == H5T_FLOAT ? H5Tget_size(type) : sizeof(double);
    H5Tclose(type);
    H5Aclose(attribute);
    return size;
}

static void apply_packing(kf_stored_column *column)
{
    column->scale_factor = 1;
    size_t scale_size = read_factor(column, "scale_factor", &column->scale_factor);
    size_t offset_size = read_factor(column, "add_offset", &column->add_offset);
    column->is_packed = column->scale_factor != 1 || column->add_offset != 0;
    /* The unpacked values have the attributes' type, unless it cannot represent the stored
     * values. */
    bool is_float32 = KF_MAX(scale_size, offset_size) == sizeof(float) &&
                      (column->item_size <= 2 || column->kind == KF_FLOAT32);
    column->field.type = kf_make_scalar_type(is_float32 ? KF_FLOAT32 : KF_FLOAT64);
}

bool kf_is_netcdf_file(const kf_stored_table *table)
{
    const char *extension = strrchr(table->file_path, '.');
    return (extension &&
            (strcasecmp(extension, ".nc") == 0 || strcasecmp(extension, ".nc4") == 0)) ||
           H5Aexists(table->file, "_NCProperties") > 0 || H5Aexists(table->file, "_nc3_strict") > 0;
}

/* What NetCDF leaves in the cells that were never written, unless _FillValue says otherwise. */
static kf_status add_default_fill(const kf_stored_table *table, kf_stored_column *column)
{
    static const long double defaults[] = {[KF_INT8] = -127,         [KF_INT16] = -32767,
                                           [KF_INT32] = -2147483647, [KF_INT64] = INT64_MIN + 2,
                                           [KF_UINT8] = UINT8_MAX,   [KF_UINT16] = UINT16_MAX,
                                           [KF_UINT32] = UINT32_MAX, [KF_UINT64] = UINT64_MAX - 1,
                                           [KF_FLOAT32] = 0x1.ep122, [KF_FLOAT64] = 0x1.ep122};
    const kf_h5_generic_dataset *dataset = column->dataset;
    if (H5Aexists(dataset->id, "_FillValue") > 0)
        return KF_OK;
    long double expected = defaults[column->kind], fill = 0;
    bool is_filled =
        H5Pget_fill_value(dataset->creation_properties, H5T_NATIVE_LDOUBLE, &fill) >= 0 &&
        fill == expected;
    /* Before version 4.4.1, NetCDF did not mark its files. */
    bool is_netcdf = table->is_netcdf || H5Aexists(dataset->id, "_Netcdf4Dimid") > 0 ||
                     (is_filled && H5Aexists(dataset->id, "DIMENSION_LIST") > 0);
    if (!is_netcdf || (column->item_size == 1 && !is_filled))
        return KF_OK;
    return kf_add_sentinel(table->arena, column, (kf_null_sentinel){.number = expected});
}

static bool fits_kind(long double number, kf_kind kind)
{
    uint64_t value;
    if (!kf_is_float(kind))
        return kf_convert_sentinel(number, kind, &value);
    return isnan(number) || number == (kind == KF_FLOAT32 ? (float)number : (double)number);
}

/* Sets `limits` only if the attribute has `count` numbers that `stored` holds exactly: other limits
 * are usually meant for the unpacked values. */
static bool read_limits(const kf_stored_column *column, kf_kind stored, const char *name,
                        long double *limits, size_t count)
{
    long double numbers[2];
    if (kf_read_number_attribute(column->dataset->id, name, numbers, count) != count ||
        !fits_kind(numbers[0], stored) || !fits_kind(numbers[count - 1], stored))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool wraps = stored != column->kind && numbers[i] < 0;
        limits[i] = numbers[i] + (wraps ? ldexpl(1, 8 * (int)column->item_size) : 0);
    }
    return true;
}

static void apply_valid_range(kf_stored_column *column, kf_kind stored)
{
    long double limits[2] = {-INFINITY, INFINITY};
    column->has_valid_range = read_limits(column, stored, "valid_range", limits, 2);
    if (!column->has_valid_range) {
        column->has_valid_range |= read_limits(column, stored, "valid_min", &limits[0], 1);
        column->has_valid_range |= read_limits(column, stored, "valid_max", &limits[1], 1);
    }
    column->valid_min = limits[0];
    column->valid_max = limits[1];
}

kf_status kf_apply_cf_conventions(const kf_stored_table *table, kf_stored_column *column)
{
    kf_arena *arena = table->arena;
    KF_TRY(add_sentinels(arena, column, "_FillValue"));
    KF_TRY(add_sentinels(arena, column, "missing_value"));
    if (!kf_is_number(column->kind) || column->dictionary)
        return KF_OK;
    kf_kind stored = column->kind;
    KF_TRY(apply_unsigned(arena, column));
    if (column->kind == stored)
        KF_TRY(add_default_fill(table, column));
    apply_valid_range(column, stored);
    apply_packing(column);
    return kf_read_cf_units(arena, column);
}

kf_status kf_is_dimension_only(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                               bool *is_dimension_only)
{
    static const char prefix[] = "This is a netCDF dimension but not a netCDF variable";
    const char *name = "";
    if (dataset->has_attributes)
        KF_TRY(kf_read_text_attribute(arena, dataset->id, "NAME", &name));
    *is_dimension_only = kf_starts_with(name, prefix);
    return KF_OK;
}
