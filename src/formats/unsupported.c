#include "formats/unsupported.h"

#include <string.h>

static const char convert_hint[] = "save it as CSV or HDF5", unpack_hint[] = "unpack it first";

static const struct {
    const char *name, *extensions, *magic;
    size_t magic_size;
    const char *hint;
} unsupported_formats[] = {
    {"an Arrow file", ".arrow.feather", KF_MAGIC("ARROW1\0\0"), convert_hint},
    {"an Avro file", ".avro", KF_MAGIC("Obj\x01"), convert_hint},
    {"an ORC file", ".orc", KF_MAGIC(""), convert_hint},
    {"a spreadsheet (xlsx, xls or ods)", ".xlsx.xlsm.xls.ods", KF_MAGIC("\xD0\xCF\x11\xE0"),
     convert_hint},
    {"a NumPy file", ".npy.npz", KF_MAGIC("\x93NUMPY"), convert_hint},
    {"an SQLite database", ".sqlite", KF_MAGIC("SQLite format 3\0"), convert_hint},
    {"a ROOT file", ".root", KF_MAGIC("root\0"), convert_hint},
    {"an HDF4 file", ".h4", KF_MAGIC("\x0E\x03\x13\x01"), "convert it with h4toh5"},
    {"a classic NetCDF file", "", KF_MAGIC("CDF\x01"), "convert it with `nccopy -k nc4`"},
    {"a classic NetCDF file", "", KF_MAGIC("CDF\x02"), "convert it with `nccopy -k nc4`"},
    {"a classic NetCDF file", "", KF_MAGIC("CDF\x05"), "convert it with `nccopy -k nc4`"},
    {"a zip archive", ".zip", KF_MAGIC("PK\x03\x04"), unpack_hint},
    {"a tar archive", ".tar.tgz", KF_MAGIC(""), unpack_hint},
    {"compressed with bzip2", ".bz2", KF_MAGIC("BZh91AY&SY"), "pipe `bzcat` into `read -`"},
    {"compressed with xz", ".xz", KF_MAGIC("\xFD\x37zXZ\0"), "pipe `xzcat` into `read -`"},
};

kf_status kf_reject_unsupported_format(kf_env *env, const kf_file_probe *file, bool is_format_known)
{
    for (size_t i = 0; i < KF_COUNT_OF(unsupported_formats); i++) {
        auto format = &unsupported_formats[i];
        bool matches_extension = kf_has_extension(file->path, format->extensions);
        if ((matches_extension && !is_format_known) ||
            kf_has_magic(file, format->magic, format->magic_size))
            return kf_fail(env, KF_EDATA, "%s is %s, which keyfold does not read; %s", file->path,
                           format->name, format->hint);
    }
    return KF_OK;
}
