/* Broadcast variables and accumulators. */
#include "comm/collective.h"
#include "ops/udf/udf_node.h"
#include "plan/context.h"

#include <stdlib.h>

static kf_status broadcast_value(kf_communicator *comm, int root, const void *value, size_t size,
                                 kf_buffer *buffer, void **copy)
{
    kf_env *env = comm->env;
    if (root < 0 || root >= comm->size)
        return kf_fail(env, KF_EUSAGE, "cannot broadcast from rank %d: the ranks are 0 to %d", root,
                       comm->size - 1);
    if (comm->rank == root)
        KF_TRY(kf_buffer_append(env, buffer, value, size));
    KF_TRY(kf_broadcast_buffer(comm, root, buffer));
    if (buffer->size == 0)
        return KF_OK;
    if (!(*copy = malloc(buffer->size)))
        return kf_fail(env, KF_ENOMEM, "out of memory broadcasting %zu bytes", buffer->size);
    memcpy(*copy, buffer->data, buffer->size);
    return KF_OK;
}

kf_status kf_broadcast(kf_context *context, int root, const void *value, size_t size, void *copy,
                       size_t *copy_size)
{
    kf_buffer buffer = {};
    void *block = nullptr;
    if (kf_action_begin(context, "broadcast", (uint64_t)root) == KF_OK)
        (void)broadcast_value(&context->comm, root, value, size, &buffer, &block);
    size_t received = buffer.size;
    kf_buffer_free(&context->env, &buffer);

    kf_status status = kf_action_end(context);
    if (status != KF_OK) {
        free(block);
        block = nullptr;
    }
    memcpy(copy, &block, sizeof block);
    if (copy_size)
        *copy_size = block ? received : 0;
    return status;
}

kf_status kf_accumulate(kf_context *context, const char *fields, const void *local, void *total)
{
    kf_rdd *local_values = kf_from_records(context, fields, local, 1);
    kf_rdd *sums = kf_release_and_return(local_values, kf_reduce(local_values, "sum"));
    return kf_release_and_return_status(sums, kf_collect_first_record(sums, sums, fields, total));
}
