#include "plan/unify_inputs.h"

#include "base/provenance.h"
#include "data/cast.h"
#include "data/field_map.h"
#include "exec/operator.h"

kf_status kf_append_fields(kf_arena *arena, kf_schema *schema, size_t at, const kf_field *fields,
                           size_t count)
{
    kf_schema earlier = kf_schema_slice(schema, 0, at);
    kf_field_map names;
    KF_TRY(kf_field_map_init(&names, arena, &earlier, at + count));
    for (size_t i = 0; i < count; i++, earlier.count++) {
        kf_field field = fields[i];
        while (field.name && kf_field_map_get_index(&names, field.name) != SIZE_MAX)
            field.name = kf_arena_printf(arena, "%s_right", field.name);
        if (!field.name)
            return KF_ENOMEM;
        schema->fields[at + i] = field;
    }
    return KF_OK;
}

static kf_type unify_types(kf_type left, kf_type right, kf_coercion_target coercion,
                           bool uses_fallback_type)
{
    if (coercion != KF_COERCE_TO_COMMON && left.kind != KF_NULL && right.kind != KF_NULL)
        return coercion == KF_COERCE_TO_LEFT ? left : right;
    kf_type common = kf_get_common_type(left, right);
    if (!uses_fallback_type || kf_is_time(common.kind) ||
        (kf_can_represent(common, left) && kf_can_represent(common, right)))
        return common;
    /* The speculative type was float64 or uint64, and a 64-bit or negative integer did not fit. */
    bool is_unsigned =
        kf_is_float(common.kind) && (left.kind == KF_UINT64 || right.kind == KF_UINT64);
    common.kind = is_unsigned ? KF_UINT64 : KF_INT64;
    return common;
}

kf_status kf_unify_input_types(kf_rdd *node, const kf_schema *right, bool all_fields,
                               kf_coercion_target coercion, kf_field *fields)
{
    kf_env *env = node->arena.env;
    const kf_schema *left = node->inputs[0]->schema;
    size_t count = all_fields ? left->count : left->key_count;
    size_t right_count = all_fields ? right->count : right->key_count;
    if (count != right_count)
        return kf_fail(env, KF_ETYPE,
                       "%s pairs %s by position, but the left side has %zu and the right side %zu",
                       node->ops->name, all_fields ? "fields" : "key fields", count, right_count);
    for (size_t i = 0; i < count; i++) {
        kf_field a = left->fields[i];
        kf_field b = right->fields[i];
        if (!kf_are_types_compatible(a.type, b.type)) {
            KF_TRY(kf_declare_use(env, a.provenance, KF_USE_COMPUTE));
            KF_TRY(kf_declare_use(env, b.provenance, KF_USE_COMPUTE));
            return kf_fail(env, KF_ETYPE, "%s cannot pair field \"%s\" (%s) with field \"%s\" (%s)",
                           node->ops->name, a.name, kf_type_name(a.type).text, b.name,
                           kf_type_name(b.type).text);
        }
        KF_TRY(kf_merge_provenance(env, &a.provenance, b.provenance));
        if (!all_fields)
            KF_TRY(kf_declare_use(env, a.provenance, KF_USE_KEY));
        fields[i] = (kf_field){
            a.name, unify_types(a.type, b.type, coercion, node->uses_fallback_type), a.provenance};
    }
    return KF_OK;
}

typedef struct cast_operator {
    kf_operator op;
    kf_rdd *node;
    bool drops_inexact;
} cast_operator;

static kf_status cast_batch(kf_operator *op, const kf_batch *batch)
{
    cast_operator *cast = (cast_operator *)op;
    const kf_schema *schema = op->stream.schema;
    uint8_t inexact[KF_BATCH_ROWS];
    memset(inexact, 0, batch->rows);
    kf_batch result;
    KF_TRY(kf_batch_new(&op->scratch, schema, batch->rows, batch->partition, &result));
    for (size_t i = 0; i < schema->count; i++) {
        kf_status status = kf_cast_column(
            &op->scratch, &batch->schema->fields[i], batch->columns[i], batch->rows,
            schema->fields[i].type, &result.columns[i], cast->drops_inexact ? inexact : nullptr);
        cast->node->has_cast_failed |= status == KF_EDATA;
        KF_TRY(status);
    }
    if (memchr(inexact, 1, batch->rows)) {
        uint32_t rows[KF_BATCH_ROWS];
        size_t count = 0;
        for (uint32_t row = 0; row < batch->rows; row++) {
            rows[count] = row;
            count += !inexact[row];
        }
        KF_TRY(kf_batch_gather(&op->scratch, &result, rows, count, &result));
    }
    return kf_push_batch(op->next, &result);
}

static kf_status cast_input(kf_rdd *node, kf_stream **input, const kf_schema *target, size_t count,
                            bool drops_inexact)
{
    const kf_schema *actual = (*input)->schema;
    kf_schema *schema =
        kf_schema_new(&(*input)->execution->arena, actual->count, actual->key_count);
    if (!schema)
        return KF_ENOMEM;
    bool differs = false;
    for (size_t i = 0; i < actual->count; i++) {
        schema->fields[i] = actual->fields[i];
        if (i < count)
            schema->fields[i].type = target->fields[i].type;
        differs |= !kf_is_same_type(schema->fields[i].type, actual->fields[i].type);
    }
    if (!differs)
        return KF_OK;
    cast_operator *cast = kf_operator_new(sizeof *cast, *input, schema, "convert", cast_batch);
    if (!cast)
        return KF_ENOMEM;
    cast->node = node;
    cast->drops_inexact = drops_inexact;
    *input = &cast->op.stream;
    return KF_OK;
}

kf_status kf_cast_inputs(kf_rdd *node, kf_stream **inputs, const kf_schema *schema, size_t count,
                         kf_coercion_target coercion)
{
    KF_TRY(cast_input(node, &inputs[0], schema, count, coercion == KF_COERCE_TO_RIGHT));
    return cast_input(node, &inputs[1], schema, count, coercion == KF_COERCE_TO_LEFT);
}
