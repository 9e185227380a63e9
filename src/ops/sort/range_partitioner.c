#include "ops/sort/range_partitioner.h"

#include "exec/operator.h"

static kf_status sample_batch(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_sort_sampler_add(&((kf_range_partitioner *)consumer)->sampler, batch);
}

static kf_status sample_and_store(kf_consumer *consumer, const kf_batch *batch)
{
    KF_TRY(sample_batch(consumer, batch));
    return kf_push_batch(&((kf_range_partitioner *)consumer)->store.consumer, batch);
}

kf_status kf_range_partitioner_init(kf_range_partitioner *self, kf_communicator *comm,
                                    const kf_schema *schema, kf_sort_order order)
{
    self->consumer = (kf_consumer){.env = comm->env, .push = sample_and_store};
    kf_batch_store_init(&self->store, comm, schema);
    return kf_sort_sampler_init(&self->sampler, comm, schema, order);
}

void kf_range_partitioner_free(void *state)
{
    kf_range_partitioner *self = state;
    kf_batch_store_free(&self->store);
    kf_sort_sampler_free(&self->sampler);
}

static kf_status partition_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_range_partitioner *self = (kf_range_partitioner *)consumer;
    uint32_t ranges[KF_BATCH_ROWS];
    kf_splitters_classify(&self->splitters, batch, ranges);
    return kf_shuffle_add_by_range(self->shuffle, batch, ranges);
}

kf_status kf_scatter_by_range(kf_range_partitioner *self, kf_stream *sampled_input,
                              kf_shuffle *shuffle, bool is_local)
{
    KF_TRY(kf_splitters_choose(&self->splitters, &self->sampler,
                               kf_shuffle_get_range_count(shuffle), is_local));
    self->shuffle = shuffle;
    self->consumer.push = partition_batch;
    KF_TRY(sampled_input ? kf_run_stage(sampled_input, &self->consumer, "sample and scatter")
                         : kf_batch_store_replay(&self->store, true, &self->consumer));
    kf_range_partitioner_free(self);
    return KF_OK;
}

static kf_status measure_stored_input(kf_stage_spec *stage)
{
    kf_range_partitioner *self = KF_CONTAINER_OF(stage->consumer, kf_range_partitioner, consumer);
    return kf_batch_store_update_properties(&self->store, stage->state);
}

kf_status kf_sample_sort_input(kf_range_partitioner *self, kf_stream *input,
                               kf_stream_properties *properties)
{
    if (!input->sample)
        return kf_submit_stage(&(kf_stage_spec){input, &self->consumer, "sample and scatter",
                                                .complete = measure_stored_input,
                                                .state = properties});
    kf_schema sorted_fields = *self->sampler.schema;
    sorted_fields.count = input->schema->count;
    self->consumer.push = sample_batch;
    KF_TRY(kf_request_sample(input, &sorted_fields, &self->consumer));
    kf_sort_sampler_extrapolate(&self->sampler, properties->local_rows);
    return KF_OK;
}
