/* Makes a source fail if one of its files changes between opening it and the end of any pass. */
#ifndef KF_IO_INPUT_GUARD_H
#define KF_IO_INPUT_GUARD_H

#include "io/format.h"

typedef struct kf_input_guard kf_input_guard;

/* Collective, before the reader opens. Records the files' metadata. With `checks_sizes`, it fails
 * if a file's size is no longer the listed one. After a failure *guard is nullptr. */
kf_status kf_create_input_guard(kf_communicator *comm, kf_input_files files, bool checks_sizes,
                                kf_input_guard **guard);

/* Local. Wraps source->ops. The source then owns the guard, which also checks `extra_files`. Those
 * must live as long as the source. */
void kf_attach_input_guard(kf_input_guard *guard, kf_fingerprinted_files extra_files,
                           kf_source *source);

/* Local. For a guard that was not attached. */
void kf_free_input_guard(kf_input_guard *guard);

#endif
