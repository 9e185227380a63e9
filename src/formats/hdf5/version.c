/* The HDF5 version, for profiles. */
#include "io/io.h"

#include <H5public.h>

#define STRINGIFY(number) #number
#define VERSION_STRING(major, minor, release)                                                      \
    STRINGIFY(major) "." STRINGIFY(minor) "." STRINGIFY(release)

const char *kf_get_hdf5_version(void)
{
    return VERSION_STRING(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}
