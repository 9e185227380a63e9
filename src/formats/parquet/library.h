/* Loads the module that wraps libparquet, and provides its memory and error callbacks. All calls
 * are local. */
#ifndef KF_FORMATS_PARQUET_LIBRARY_H
#define KF_FORMATS_PARQUET_LIBRARY_H

#include "base/env.h"
#include "formats/parquet/module/interface.h"

/* The module's state for one file. */
typedef struct kf_parquet_library {
    kf_parquet_host host; /* the owner sets `read` or `append` */
    const kf_parquet_module *module;
    kf_env *env;
    const char *path;
    bool is_output;
    const char *column_name; /* for error messages; or nullptr */
} kf_parquet_library;

/* Borrows `path`, the file to read or write. The module is never unloaded. */
kf_status kf_load_parquet_library(kf_env *env, const char *path, bool is_output,
                                  kf_parquet_library *library);

/* Converts the result of one of the module's functions. */
static inline kf_status kf_get_parquet_status(const kf_parquet_library *library, bool succeeded)
{
    return succeeded ? KF_OK : library->env->error.status;
}

#endif
