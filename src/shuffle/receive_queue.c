#include "shuffle/receive_queue.h"

#include "base/spill_file.h"

#include <string.h>

/* The rounds that spilled together. */
typedef struct spill_run {
    kf_spill_segment segment;
    size_t reference_count;
} spill_run;

typedef struct kf_received_round {
    char *data; /* nullptr if spilled */
    spill_run *run;
    uint64_t run_offset;
    size_t size, unread_bytes;
    int offsets[]; /* of each source's slice */
} received_round;

static void release_run(kf_env *env, spill_run *run)
{
    if (--run->reference_count > 0)
        return;
    kf_spill_free(env, &run->segment);
    kf_free(env, run);
}

static void free_round_data(kf_receive_queue *queue, received_round *round)
{
    kf_free(queue->env, round->data);
    round->data = nullptr;
    kf_spillable_set_bytes(queue->env, &queue->spillable,
                           queue->spillable.bytes - kf_get_usable_size(round->size));
}

static void free_round(kf_receive_queue *queue, size_t index)
{
    received_round *round = queue->rounds[index];
    if (!round)
        return;
    if (round->data)
        free_round_data(queue, round);
    if (round->run) {
        kf_spill_release_range(queue->env, &round->run->segment, round->run_offset, round->size);
        release_run(queue->env, round->run);
    }
    kf_free(queue->env, round);
    queue->rounds[index] = nullptr;
}

static kf_status append_rounds_to_run(kf_receive_queue *queue, spill_run *run)
{
    for (size_t index = queue->spill_cursor; index < queue->complete_count; index++) {
        received_round *round = queue->rounds[index];
        if (!round || !round->data || index == queue->pinned_round)
            continue;
        round->run_offset = run->segment.size;
        KF_TRY(kf_spill_append(queue->env, &run->segment, round->data, round->size));
        round->run = run;
        run->reference_count++;
        free_round_data(queue, round);
    }
    queue->spill_cursor = KF_MIN(queue->complete_count, queue->pinned_round);
    return KF_OK;
}

static kf_status spill_rounds(kf_spillable *spillable)
{
    kf_receive_queue *queue = KF_CONTAINER_OF(spillable, kf_receive_queue, spillable);
    spill_run *run = kf_alloc_zeroed(queue->env, 1, sizeof *run);
    if (!run)
        return KF_ENOMEM;
    run->reference_count = 1;
    kf_status status = append_rounds_to_run(queue, run);
    release_run(queue->env, run);
    return status;
}

kf_status kf_receive_queue_init(kf_receive_queue *queue, kf_env *env, size_t source_count,
                                size_t max_round_count)
{
    *queue = (kf_receive_queue){.spillable.spill = spill_rounds,
                                .env = env,
                                .source_count = source_count,
                                .rounds =
                                    kf_alloc_zeroed(env, max_round_count, sizeof(received_round *)),
                                .pinned_round = SIZE_MAX};
    kf_spillable_register(env, &queue->spillable);
    return queue->rounds ? KF_OK : KF_ENOMEM;
}

void kf_receive_queue_free(kf_receive_queue *queue)
{
    if (!queue->env)
        return;
    for (size_t index = 0; index < queue->round_count; index++)
        free_round(queue, index);
    kf_free(queue->env, queue->rounds);
    kf_spillable_unregister(queue->env, &queue->spillable);
    *queue = (kf_receive_queue){};
}

kf_status kf_receive_queue_append(kf_receive_queue *queue, const int *offsets, char **buffer)
{
    size_t size = (size_t)offsets[queue->source_count];
    size_t index = queue->round_count++;
    *buffer = nullptr;
    if (size == 0)
        return KF_OK;
    KF_TRY(kf_spill_until_available(queue->env, size));
    size_t offsets_size = queue->source_count * sizeof *offsets;
    received_round *round = queue->rounds[index] =
        kf_alloc(queue->env, sizeof *round + offsets_size);
    if (!round)
        return KF_ENOMEM;
    *round = (received_round){.size = size, .unread_bytes = size};
    memcpy(round->offsets, offsets, offsets_size);
    *buffer = round->data = kf_alloc(queue->env, size);
    if (!round->data)
        return KF_ENOMEM;
    kf_spillable_set_bytes(queue->env, &queue->spillable,
                           queue->spillable.bytes + kf_get_usable_size(size));
    return KF_OK;
}

void kf_receive_queue_complete(kf_receive_queue *queue)
{
    queue->complete_count = queue->round_count;
}

bool kf_receive_queue_pin(kf_receive_queue *queue, size_t round)
{
    if (!queue->rounds[round]->data)
        return false;
    queue->pinned_round = round;
    return true;
}

void kf_receive_queue_unpin(kf_receive_queue *queue)
{
    size_t round = queue->pinned_round;
    queue->pinned_round = SIZE_MAX;
    if (round < queue->round_count)
        kf_receive_queue_consume(queue, round, 0);
}

char *kf_receive_queue_get_pinned_slice(const kf_receive_queue *queue, size_t source)
{
    const received_round *round = queue->rounds[queue->pinned_round];
    return round->data + round->offsets[source];
}

kf_status kf_receive_queue_copy(const kf_receive_queue *queue, size_t round, size_t source,
                                size_t offset, char *to, size_t size)
{
    const received_round *received = queue->rounds[round];
    offset += (size_t)received->offsets[source];
    if (!received->data)
        return kf_spill_read(queue->env, &received->run->segment, received->run_offset + offset, to,
                             size);
    memcpy(to, received->data + offset, size);
    return KF_OK;
}

void kf_receive_queue_consume(kf_receive_queue *queue, size_t round, size_t size)
{
    queue->rounds[round]->unread_bytes -= size;
    if (queue->rounds[round]->unread_bytes == 0 && round != queue->pinned_round)
        free_round(queue, round);
}

void kf_receive_queue_discard(kf_receive_queue *queue)
{
    queue->pinned_round = SIZE_MAX;
    for (; queue->discarded_count < queue->complete_count; queue->discarded_count++)
        free_round(queue, queue->discarded_count);
}
