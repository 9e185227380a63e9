/* libparquet and its dependencies take about 50 ms to load, which jobs without Parquet must not
 * pay. The dynamic linker finds the module through the run path that .cmake/parquet.cmake sets. */
#include "formats/parquet/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define MODULE_FILE_NAME "libkeyfold_parquet-" KF_VERSION ".so"

static const kf_parquet_module *module;
static char load_error[1024];

static void load_module(void)
{
    void *handle = dlopen(MODULE_FILE_NAME, RTLD_LAZY | RTLD_LOCAL);
    module = handle ? dlsym(handle, KF_PARQUET_MODULE_SYMBOL) : nullptr;
    if (!module)
        (void)snprintf(load_error, sizeof load_error, "%s", dlerror());
}

static kf_parquet_library *get_library(kf_parquet_host *host)
{
    return KF_CONTAINER_OF(host, kf_parquet_library, host);
}

static void *allocate_block(kf_parquet_host *host, size_t size)
{
    return kf_alloc(get_library(host)->env, size);
}

static void release_block(kf_parquet_host *host, void *block)
{
    kf_free(get_library(host)->env, block);
}

static void report_error(kf_parquet_host *host, const char *message)
{
    const kf_parquet_library *library = get_library(host);
    int size = (int)strcspn(message, "\n");
    if (library->is_output)
        kf_record_error(library->env, KF_EIO, "cannot write %s: %.*s", library->path, size,
                        message);
    else if (library->column_name)
        kf_record_error(library->env, KF_EDATA, "%s: cannot read the Parquet column \"%s\": %.*s",
                        library->path, library->column_name, size, message);
    else
        kf_record_error(library->env, KF_EDATA, "cannot read %s as Parquet: %.*s", library->path,
                        size, message);
}

kf_status kf_load_parquet_library(kf_env *env, const char *path, bool is_output,
                                  kf_parquet_library *library)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_module);
    *library = (kf_parquet_library){.host = {.allocate = allocate_block,
                                             .release = release_block,
                                             .report_error = report_error},
                                    .module = module,
                                    .env = env,
                                    .path = path,
                                    .is_output = is_output};
    if (!module && env->option_syntax == KF_PYTHON_SYNTAX && strstr(load_error, "OPENSSL_"))
        return kf_fail(
            env, KF_EUSAGE,
            "cannot %s %s: libparquet needs a newer OpenSSL than Python has loaded (%s); "
            "restart Python, and import keyfold before other modules",
            is_output ? "write" : "read", path, load_error);
    if (!module)
        return kf_fail(env, KF_EUSAGE,
                       "cannot %s %s: this keyfold has no Parquet support (%s); install Apache "
                       "Arrow's libparquet and rebuild, as `./run build` does (docs/install.md)",
                       is_output ? "write" : "read", path, load_error);
    return KF_OK;
}
