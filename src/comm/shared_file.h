/* A shared file to which the ranks write disjoint byte ranges. */
#ifndef KF_COMM_SHARED_FILE_H
#define KF_COMM_SHARED_FILE_H

#include "base/arena.h"
#include "comm/stripe_writer.h"

/* A zero-initialized struct is a closed file. */
typedef struct kf_shared_file {
    kf_env *env;
    const char *name; /* for error messages */
    uint64_t size_limit;
    enum {
        KF_FILE_CLOSED,
        KF_FILE_POSIX,
        KF_FILE_MPI
    } state;
    int descriptor; /* of the file, or with MPI-IO of its directory */
    bool has_descriptor;
    MPI_File handle;
    bool supports_huge_pages;
    uint64_t reserved_size;
    kf_stripe_writer stripes; /* only with MPI-IO */
} kf_shared_file;

/* Local. Fails unless `hints` is nullptr or has the syntax "name=value,...". */
kf_status kf_check_hints(kf_env *env, const char *hints);

/* Collective. Creates `path`, which must not exist. Borrows `cluster` and `name`. `file` must not
 * move until it is closed. */
kf_status kf_shared_file_create(kf_communicator *comm, const char *path, const char *name,
                                const char *hints, kf_shared_file *file);

/* Local; a performance hint that the file will have at least `size` bytes. */
void kf_shared_file_reserve(kf_shared_file *file, uint64_t size);

/* Local. */
kf_status kf_shared_file_write(kf_shared_file *file, uint64_t offset, const void *data,
                               size_t size);

/* Collective. Syncs what this rank wrote, and closes the file. */
kf_status kf_shared_file_finish(kf_shared_file *file);

/* Local. Idempotent, and safe after a failure. */
void kf_shared_file_close(kf_shared_file *file);

#endif
