#include "formats/text/standard_input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

constexpr int POLL_TIMEOUT_MS = 50;

/* A wrongly inferred type makes the reader restart, which a pipe does not allow, so its data is
 * copied. */
static kf_status copy_standard_input(kf_spill_segment *copy, kf_communicator *comm)
{
    char data[64 << 10];
    for (;;) {
        KF_TRY(kf_poll_error(comm));
        /* A blocked read would ignore stop requests and other ranks' failures. */
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        int ready_count = poll(&input, 1, POLL_TIMEOUT_MS);
        if (ready_count == 0)
            continue;
        ssize_t bytes_read = ready_count > 0 ? read(STDIN_FILENO, data, sizeof data) : -1;
        if (bytes_read == 0)
            return KF_OK;
        if (bytes_read > 0)
            KF_TRY(kf_spill_append(comm->env, copy, data, (size_t)bytes_read));
        else if (errno != EINTR)
            return kf_fail(comm->env, KF_EIO, "cannot read standard input: %s", strerror(errno));
    }
}

kf_status kf_buffer_standard_input(kf_communicator *comm, kf_arena *arena, kf_input_splits *splits,
                                   bool *is_piped)
{
    *is_piped = false;
    for (size_t i = 0; i < splits->file_count; i++) {
        kf_text_file *file = &splits->files[i];
        if (strcmp(file->path, "-") != 0)
            continue;
        if (!(file->stdin_copy = kf_arena_zeroed(arena, 1, sizeof(kf_spill_segment))))
            return KF_ENOMEM;
        KF_TRY(copy_standard_input(file->stdin_copy, comm));
        file->size = file->stdin_copy->size;
        *is_piped = true;
    }
    return KF_OK;
}
