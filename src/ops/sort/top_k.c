/* Top-k: the first N records of an order, globally or for each key.
 *
 * The output of each rank's top-k prefilter goes through the ordinary sort, which is stable and
 * spills, so the result is correct however few records the prefilter drops. */
#include "base/provenance.h"
#include "data/table.h"
#include "ops/narrow/filter.h"
#include "ops/narrow/limit.h"
#include "ops/narrow/row_number.h"
#include "ops/sort/sort.h"
#include "ops/sort/top_k_filter.h"
#include "plan/step.h"
#include "shuffle/repartition.h"

/* Selects the first `count` records of each run of equal keys. */
typedef struct limit_per_key {
    kf_operator op;
    uint64_t count;
    kf_schema key;
    kf_table last_key;
    uint64_t ordinal; /* of the last record, within its run of equal keys */
} limit_per_key;

static kf_status limit_batch(kf_operator *op, const kf_batch *batch)
{
    limit_per_key *limit = (limit_per_key *)op;
    uint8_t *flags = kf_arena_zeroed(&op->scratch, batch->rows, 1);
    uint32_t *rows = kf_arena_array(&op->scratch, batch->rows, sizeof *rows);
    if (!flags || !rows)
        return KF_ENOMEM;
    for (uint32_t row = 0; row < batch->rows; row++)
        rows[row] = row;
    for (size_t i = 0; i < limit->key.count; i++) {
        kf_type type = limit->key.fields[i].type;
        kf_column column = batch->columns[i];
        if (limit->last_key.batch.rows)
            kf_flag_unequal_values(type, column, limit->last_key.batch.columns[i], rows, 1, flags);
        kf_flag_unequal_values(type, kf_column_slice(column, kf_type_width(type), 1), column, rows,
                               batch->rows - 1, flags + 1);
    }
    uint64_t ordinal = limit->ordinal;
    for (size_t row = 0; row < batch->rows; row++) {
        ordinal = flags[row] ? 1 : ordinal + 1;
        flags[row] = ordinal <= limit->count;
    }
    limit->ordinal = ordinal;
    kf_table_clear(&limit->last_key);
    KF_TRY(kf_table_append_rows(&limit->last_key, batch, &rows[batch->rows - 1], 1));
    return kf_push_selected(op, batch, flags);
}

static void free_last_key(void *table)
{
    kf_table_free(table);
}

static kf_status add_limit_per_key(kf_stream *input, size_t key_count, uint64_t count,
                                   kf_stream **output)
{
    limit_per_key *limit =
        kf_operator_new(sizeof *limit, input, input->schema, "take-ordered", limit_batch);
    if (!limit)
        return KF_ENOMEM;
    limit->count = count;
    limit->key = kf_schema_slice(input->schema, 0, key_count);
    kf_derive_filter_properties(&limit->op.stream, input);
    *output = &limit->op.stream;
    KF_TRY(kf_arena_defer(&input->execution->arena, free_last_key, &limit->last_key));
    return kf_table_init(&limit->last_key, input->execution->env, &limit->key);
}

static kf_status select_top_k_by_key(kf_stream *stream, size_t key_count, uint64_t count,
                                     kf_sort_order order, kf_stream **output)
{
    kf_sort_key *sort_keys =
        kf_arena_zeroed(&stream->execution->arena, key_count + order.count, sizeof *sort_keys);
    if (!sort_keys)
        return KF_ENOMEM;
    for (size_t i = 0; i < key_count; i++)
        sort_keys[i].field = i;
    memcpy(sort_keys + key_count, order.keys, order.count * sizeof *sort_keys);
    if (stream->properties.partitioning != KF_PARTITIONING_HASH)
        KF_TRY(kf_repartition_stream(stream, 0, nullptr, &stream));
    KF_TRY(kf_sort_partitions_stream(stream, (kf_sort_order){sort_keys, key_count + order.count},
                                     &stream));
    return add_limit_per_key(stream, key_count, count, output);
}

static kf_status create_top_k_stream(kf_stream *input, size_t key_count, uint64_t count,
                                     kf_sort_order order, kf_stream **output)
{
    if (count == 0)
        return kf_limit_stream(input, 0, output);
    kf_stream *stream = kf_top_k_filter_stream(input, key_count, count, order);
    if (!stream)
        return KF_ENOMEM;
    if (key_count)
        return select_top_k_by_key(stream, key_count, count, order, output);
    KF_TRY(kf_sort_stream(stream, order, &stream));
    return kf_limit_stream(stream, count, output);
}

typedef struct top_k_arguments {
    uint64_t count;
    const char *text;
    bool is_by_key;

    /* During an action. */
    kf_sort_order order;
    size_t key_count;
} top_k_arguments;

static kf_status bind_top_k(kf_rdd *node, kf_execution *execution)
{
    top_k_arguments *args = node->arguments;
    node->schema = node->inputs[0]->schema;
    args->key_count = args->is_by_key ? node->schema->key_count : 0;
    KF_TRY(kf_declare_field_uses(execution->env, node->schema, args->key_count, KF_USE_KEY));
    return kf_parse_sort_order(&execution->arena, node->schema, args->text, &args->order);
}

static void mark_required_top_k(kf_rdd *node)
{
    const top_k_arguments *args = node->arguments;
    kf_mark_required_in_order(node);
    kf_require_leading_columns(node->inputs[0], args->key_count);
    for (size_t i = 0; i < args->order.count; i++)
        node->inputs[0]->needed[args->order.keys[i].field] = true;
}

static kf_status open_top_k(kf_rdd *node, kf_execution *, kf_stream **inputs, kf_stream **output)
{
    const top_k_arguments *args = node->arguments;
    return create_top_k_stream(inputs[0], args->key_count, args->count, args->order, output);
}

static const kf_node_ops top_k_ops = {"take-ordered", .bind = bind_top_k,
                                      .mark_required = mark_required_top_k, .open = open_top_k};

static const kf_node_ops top_k_ops_for_zero_count = {
    "take-ordered", .bind = bind_top_k, .mark_required = mark_required_top_k, .open = open_top_k,
    .needs_final_types = true}; /* it reads nothing */

static kf_status prepare_top_k(kf_rdd *node)
{
    const top_k_arguments *args = node->arguments;
    if (args->count == 0)
        node->ops = &top_k_ops_for_zero_count;
    return KF_OK;
}

static const kf_parameter top_k_options[] = {
    {"per-key", nullptr, KF_VALUE_FLAG, "N records for each key, not N in total",
     KF_MEMBER(top_k_arguments, is_by_key)},
    {},
};

const kf_step_definition kf_take_ordered_step = {
    .spec = {.name = "take-ordered",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_ORDER,
             .operands = {{"count", "N", KF_VALUE_COUNT, KF_MEMBER(top_k_arguments, count)},
                          {"order", "F[:desc],...", KF_VALUE_FIELDS,
                           KF_MEMBER(top_k_arguments, text)}},
             .options = top_k_options,
             .summary = "the first N of an order, without a full sort",
             .example = "read goals.csv then take-ordered 1 goals:desc --per-key"},
    .arguments_size = sizeof(top_k_arguments),
    .ops = &top_k_ops,
    .prepare = prepare_top_k,
};

kf_rdd *kf_take_ordered(kf_rdd *rdd, uint64_t count, const char *order)
{
    return kf_build_unary_step(&kf_take_ordered_step, rdd,
                               &(top_k_arguments){.count = count, .text = order});
}

kf_rdd *kf_take_ordered_by_key(kf_rdd *rdd, uint64_t count, const char *order)
{
    return kf_build_unary_step(
        &kf_take_ordered_step, rdd,
        &(top_k_arguments){.count = count, .text = order, .is_by_key = true});
}
