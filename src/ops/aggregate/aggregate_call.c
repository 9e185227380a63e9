#include "ops/aggregate/aggregate_call.h"

static kf_status parse_name_only(kf_env *env, const kf_assignment *assignment,
                                 kf_parsed_aggregate *parsed)
{
    const char *name = kf_get_expr_name(assignment->expr);
    if (!name)
        return kf_fail(env, KF_EUSAGE,
                       "\"%s\" is not an aggregate such as sum(x); to compute with aggregates, "
                       "name them here and use map afterwards",
                       assignment->text);
    bool is_count = strcmp(name, "count") == 0;
    parsed->name = assignment->name || !is_count ? assignment->name : name;
    return kf_find_aggregate(env, name, !parsed->name, &parsed->function);
}

kf_status kf_parse_aggregate_call(kf_env *env, const kf_assignment *assignment,
                                  kf_parsed_aggregate *parsed)
{
    size_t count;
    const char *name = kf_get_expr_call(assignment->expr, &parsed->arguments, &count);
    if (!name)
        return parse_name_only(env, assignment, parsed);
    parsed->name = assignment->name ? assignment->name : assignment->text;
    KF_TRY(kf_find_aggregate(env, name, count, &parsed->function));
    if (parsed->function->has_fraction_argument &&
        !(kf_get_expr_number(parsed->arguments[count - 1], &parsed->fraction) &&
          parsed->fraction >= 0 && parsed->fraction <= 1))
        return kf_fail(env, KF_EUSAGE, "cannot compute \"%s\": in %s, q is a number from 0 to 1",
                       parsed->name, parsed->function->usage);
    return KF_OK;
}

kf_status kf_bind_operand(kf_arena *arena, kf_field_map *fields, const kf_expr *expr,
                          const char *label, kf_bound_operand *operand)
{
    operand->expr = expr;
    KF_TRY(kf_bind_indexed_expr(arena, expr, fields, label, &operand->bound_expr));
    const char *name = kf_get_expr_name(expr);
    operand->field = name ? kf_field_map_get_index(fields, name) : SIZE_MAX;
    if (operand->field != SIZE_MAX)
        operand->bound_expr = nullptr;
    return KF_OK;
}

kf_field kf_get_operand_field(const kf_bound_operand *operand, const kf_schema *input,
                              const char *name)
{
    if (operand->bound_expr)
        return (kf_field){name, kf_get_expr_type(operand->bound_expr),
                          kf_get_bound_expr_provenance(operand->bound_expr)};
    kf_field field = input->fields[operand->field];
    field.name = name;
    return field;
}

void kf_collect_operand_fields(const kf_bound_operand *operand, bool *needed)
{
    if (operand->bound_expr)
        kf_collect_expr_fields(operand->bound_expr, needed);
    else
        needed[operand->field] = true;
}

kf_status kf_bind_aggregate_call(kf_arena *arena, kf_field_map *fields,
                                 const kf_parsed_aggregate *parsed, size_t field,
                                 kf_aggregate_call *bound)
{
    const kf_schema *input = fields->schema;
    kf_builtin_aggregate *builtin = &bound->builtin;
    builtin->function = parsed->function;
    builtin->fraction = parsed->fraction;
    builtin->result.name = parsed->name ? parsed->name : input->fields[field].name;
    for (size_t i = 0; i < parsed->function->operand_count; i++) {
        kf_bound_operand *operand = &bound->operands[i];
        *operand = (kf_bound_operand){.field = field};
        if (parsed->name)
            KF_TRY(kf_bind_operand(arena, fields, parsed->arguments[i], parsed->name, operand));
        kf_field values = kf_get_operand_field(operand, input, builtin->result.name);
        builtin->operands[i].type = values.type;
        builtin->operands[i].provenance = values.provenance;
    }
    return kf_prepare_builtin_aggregate(builtin, arena->env);
}

static kf_status push_operands(kf_operator *op, const kf_batch *batch)
{
    kf_operand_projection *self = (kf_operand_projection *)op;
    for (size_t i = 0; i < self->schema.count; i++) {
        if (self->sources[i].bound_expr)
            KF_TRY(kf_evaluate_expr(self->sources[i].bound_expr, batch, &op->scratch,
                                    &self->columns[i]));
        else
            self->columns[i] = batch->columns[self->sources[i].field];
    }
    return kf_push_batch(op->next,
                         &(kf_batch){&self->schema, self->columns, batch->rows, batch->partition});
}

kf_operand_projection *kf_operand_projection_new(kf_stream *input, size_t key_count,
                                                 size_t max_operands)
{
    kf_arena *arena = &input->execution->arena;
    size_t max_count = key_count + max_operands;
    kf_operand_projection *self =
        kf_operator_new(sizeof *self, input, input->schema, nullptr, push_operands);
    if (!self || kf_operator_enable_slicing(&self->op, KF_BATCH_ROWS) != KF_OK)
        return nullptr;
    self->schema =
        (kf_schema){kf_arena_array(arena, max_count, sizeof(kf_field)), key_count, key_count};
    self->sources = kf_arena_array(arena, max_count, sizeof *self->sources);
    self->columns = kf_arena_array(arena, max_count, sizeof *self->columns);
    self->operand_columns = kf_arena_zeroed(arena, input->schema->count, sizeof(size_t));
    if (!self->operand_columns || !self->schema.fields || !self->sources || !self->columns)
        return nullptr;
    for (size_t i = 0; i < key_count; i++) {
        self->schema.fields[i] = input->schema->fields[i];
        self->sources[i] = (kf_bound_operand){.field = i};
    }
    self->op.stream.schema = &self->schema;
    kf_derive_narrow_properties(
        &self->op.stream, input,
        (kf_narrow_traits){.unchanged_field_count = key_count, .is_one_to_one = true});
    return self;
}

/* The column that holds `value`, or else the index of the next column. */
static size_t find_operand_column(kf_operand_projection *self, const kf_bound_operand *value)
{
    if (!value->bound_expr) {
        size_t *entry = &self->operand_columns[value->field];
        *entry = *entry ? *entry : 1 + self->schema.count;
        return *entry - 1;
    }
    size_t column = self->schema.key_count;
    while (column < self->schema.count &&
           !(self->sources[column].bound_expr &&
             kf_exprs_are_equal(self->sources[column].expr, value->expr)))
        column++;
    return column;
}

size_t kf_add_operand_column(kf_operand_projection *self, const kf_bound_operand *operand,
                             kf_field field)
{
    size_t column = find_operand_column(self, operand);
    if (column == self->schema.count) {
        self->sources[self->schema.count++] = *operand;
        self->schema.fields[column] = field;
    }
    return column;
}

void kf_assign_operand_columns(kf_operand_projection *self, kf_aggregate_call *bound)
{
    kf_builtin_aggregate *builtin = &bound->builtin;
    for (size_t i = 0; i < builtin->function->operand_count; i++)
        builtin->operands[i].column = kf_add_operand_column(
            self, &bound->operands[i], (kf_field){builtin->result.name, builtin->operands[i].type});
}

kf_stream *kf_finish_operand_projection(kf_operand_projection *self)
{
    kf_stream_properties *properties = &self->op.stream.properties;
    properties->bytes = kf_mul_div(properties->bytes, kf_get_row_width(&self->schema),
                                   KF_MAX(kf_get_row_width(self->op.input->schema), 1));
    return &self->op.stream;
}
