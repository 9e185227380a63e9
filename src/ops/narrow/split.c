/* Split: one record for each token of a string.
 *
 * Processing one string at a time would mispredict a branch for nearly every token. So strings are
 * concatenated in a padded buffer, each followed by a separator, and tokenized there in one pass. A
 * string too large for the buffer, or a multi-byte separator, uses the scalar path. */
#include "comm/communicator.h"
#include "exec/operator.h"
#include "exec/repetition.h"
#include "exec/row_estimate.h"
#include "expr/functions/search.h"
#include "expr/utf8.h"
#include "ops/narrow/token_boundaries.h"
#include "plan/step.h"

typedef struct split_operator {
    kf_operator op;
    size_t field;
    kf_string_view separator; /* empty for white space */
    int separator_byte;
    bool has_other_fields; /* whether any other field is read later */

    char *text; /* the buffer */
    size_t capacity;
    uint16_t *boundaries;
    uint32_t *ends; /* of each row of the batch, in the buffer */

    kf_string *tokens; /* for the next output batch */
    uint32_t *parents;
    size_t count, max_rows;
} split_operator;

static kf_status flush_tokens(split_operator *split, const kf_batch *batch)
{
    kf_operator *op = &split->op;
    const kf_schema *schema = op->stream.schema;
    kf_batch output;
    kf_arena_reset(&op->scratch);
    KF_TRY(kf_batch_new(&op->scratch, schema, split->count, batch->partition, &output));
    size_t repeated_bytes = 0;
    for (size_t i = 0; split->count && i < schema->count; i++) {
        kf_type type = schema->fields[i].type;
        if (i == split->field || type.kind == KF_UNUSED)
            continue;
        KF_TRY(kf_column_gather(&op->scratch, type, batch->columns[i], split->parents, split->count,
                                &output.columns[i]));
        repeated_bytes +=
            kf_bound_value_bytes(type, batch->columns[i], split->parents[0],
                                 split->parents[split->count - 1] + 1 - split->parents[0]);
    }
    output.columns[split->field].values = split->tokens;
    split->count = 0;
    KF_TRY(kf_poll_error(op->stream.execution->comm));
    return kf_push_repeated(op->next, &output, repeated_bytes);
}

/* Finds the next token from *at on. Returns false if there is none. */
static bool find_next_token(const split_operator *split, const kf_string *string, size_t *at,
                            kf_string_view *token)
{
    kf_string_view text = kf_get_string_view(string);
    size_t start = *at;
    size_t end;
    if (split->separator.size) {
        if (start > text.size)
            return false;
        kf_search search = kf_start_search(string, split->separator);
        end = kf_find_next_match(&search, start);
    } else {
        while (start < text.size && kf_is_ascii_space(text.data[start]))
            start++;
        if (start == text.size)
            return false;
        for (end = start; end < text.size && !kf_is_ascii_space(text.data[end]);)
            end++;
    }
    *token = (kf_string_view){text.data + start, end - start};
    *at = end + split->separator.size;
    return true;
}

static kf_status split_string_scalar(split_operator *split, const kf_batch *batch, size_t row)
{
    const kf_string *string = (const kf_string *)batch->columns[split->field].values + row;
    kf_string_view text = kf_get_string_view(string);
    kf_string_view token;
    for (size_t at = 0; find_next_token(split, string, &at, &token);) {
        split->tokens[split->count] =
            kf_slice_string(string, (size_t)(token.data - text.data), token.size);
        split->parents[split->count++] = (uint32_t)row;
        if (split->count == split->max_rows)
            KF_TRY(flush_tokens(split, batch));
    }
    return KF_OK;
}

/* Fills the buffer with the strings from *row on, as far as they fit. Returns its size. */
static size_t fill_buffer(split_operator *split, const kf_batch *batch, size_t *row)
{
    kf_column column = batch->columns[split->field];
    const kf_string *strings = column.values;
    char separator = (char)(split->separator.size ? split->separator_byte : ' ');
    char *restrict text = split->text;
    size_t used = 0;
    size_t at = *row;
    for (; at < batch->rows && used + kf_string_size(&strings[at]) < split->capacity; at++) {
        size_t size = kf_string_size(&strings[at]);
        if (kf_string_is_short(&strings[at]))
            memcpy(text + used, &strings[at], sizeof(kf_string));
        else
            memcpy(text + used, strings[at].borrowed, size);
        text[used + size] = separator;
        used += size + !kf_is_null(column, at);
        split->ends[at] = (uint32_t)used;
    }
    *row = at;
    return used;
}

/* A token is between two boundaries. When splitting on white space each token has two; otherwise
 * adjacent tokens have a common boundary, the separator. */
KF_ALWAYS_INLINE void extract_tokens(split_operator *split, size_t first, size_t count,
                                     uint32_t *row, bool splits_on_space)
{
    const char *text = split->text;
    const uint16_t *boundaries =
        splits_on_space ? split->boundaries + 1 + 2 * first : split->boundaries + first;
    kf_string *restrict tokens = split->tokens;
    size_t stride = splits_on_space ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        size_t start = (uint16_t)(boundaries[stride * i] + !splits_on_space);
        size_t size = boundaries[stride * i + 1] - start;
        if (__builtin_expect(size <= KF_SHORT_STRING, true))
            tokens[i] = kf_string_of_padded(text + start, size);
        else
            tokens[i] = kf_string_of(text + start, size);
    }
    for (size_t i = 0; split->has_other_fields && i < count; i++) {
        while (boundaries[stride * i + 1] >= split->ends[*row])
            ++*row;
        split->parents[i] = *row;
    }
    split->count = count;
}

static kf_status split_buffer(split_operator *split, const kf_batch *batch, uint32_t row,
                              size_t size)
{
    bool splits_on_space = split->separator.size == 0;
    split->boundaries[0] = UINT16_MAX; /* as if there were a separator just before the text */
    size_t total =
        kf_find_token_boundaries(split->text, size, split->separator_byte, split->boundaries + 1);
    total /= splits_on_space ? 2 : 1;
    for (size_t first = 0; first < total; first += split->max_rows) {
        size_t count = KF_MIN(split->max_rows, total - first);
        if (splits_on_space)
            extract_tokens(split, first, count, &row, true);
        else
            extract_tokens(split, first, count, &row, false);
        KF_TRY(flush_tokens(split, batch));
    }
    return KF_OK;
}

static kf_status split_batch(kf_operator *op, const kf_batch *batch)
{
    split_operator *split = (split_operator *)op;
    if (batch->schema->fields[split->field].type.kind == KF_NULL)
        return KF_OK;
    for (size_t row = 0; row < batch->rows && !op->next->is_finished;) {
        size_t first = row;
        size_t size = split->separator.size > 1 ? 0 : fill_buffer(split, batch, &row);
        if (row > first) {
            if (split->count)
                KF_TRY(flush_tokens(split, batch));
            KF_TRY(split_buffer(split, batch, (uint32_t)first, size));
        } else if (!kf_is_null(batch->columns[split->field], row++)) {
            KF_TRY(split_string_scalar(split, batch, first));
        }
    }
    return split->count ? flush_tokens(split, batch) : KF_OK;
}

static void estimate_output_size(kf_stream_properties *properties, const kf_schema *schema)
{
    constexpr int ESTIMATED_TOKEN_BYTES = 8;
    properties->rows = KF_MAX(properties->rows, properties->bytes / ESTIMATED_TOKEN_BYTES);
    properties->bytes = KF_MAX(properties->bytes,
                               kf_multiply_saturating(properties->rows, kf_get_row_width(schema)));
}

static kf_stream *create_split_stream(kf_stream *input, size_t field, const char *separator,
                                      const kf_schema *schema)
{
    kf_arena *arena = &input->execution->arena;
    split_operator *split = kf_operator_new(sizeof *split, input, schema, "split", split_batch);
    if (!split)
        return nullptr;
    split->field = field;
    split->separator = (kf_string_view){separator, separator ? strlen(separator) : 0};
    split->separator_byte = separator ? (unsigned char)*separator : KF_ANY_WHITE_SPACE;
    split->has_other_fields = kf_get_row_width(schema) > kf_type_width(schema->fields[field].type);
    split->capacity =
        KF_MIN(kf_get_quota(arena->env, KF_QUOTA_SPLIT_BUFFER), KF_MAX_BOUNDARY_TEXT_BYTES);
    split->max_rows = kf_get_batch_capacity(arena->env, schema);
    split->text = kf_arena_zeroed(arena, split->capacity + KF_BOUNDARY_BLOCK_BYTES, 1);
    split->boundaries = kf_arena_array(arena, 1 + split->capacity + KF_BOUNDARY_BLOCK_BYTES,
                                       sizeof *split->boundaries);
    split->ends = kf_arena_array(arena, KF_BATCH_ROWS, sizeof *split->ends);
    split->tokens = kf_arena_array(arena, split->max_rows, sizeof *split->tokens);
    split->parents = kf_arena_array(arena, split->max_rows, sizeof *split->parents);
    if (!split->text || !split->boundaries || !split->ends || !split->tokens || !split->parents)
        return nullptr;
    kf_derive_narrow_properties(&split->op.stream, input,
                                (kf_narrow_traits){.unchanged_field_count = field});
    estimate_output_size(&split->op.stream.properties, schema);
    return &split->op.stream;
}

typedef struct split_arguments {
    const char *source, *separator, *name;
    size_t field; /* during an action */
} split_arguments;

static kf_status bind_split(kf_rdd *node, kf_execution *execution)
{
    split_arguments *args = node->arguments;
    kf_schema *schema = kf_schema_copy(&execution->arena, node->inputs[0]->schema);
    if (!schema)
        return KF_ENOMEM;
    KF_TRY(kf_find_field(execution->env, schema, args->source, &args->field));
    kf_field *field = &schema->fields[args->field];
    if (!kf_is_scalar(field->type) ||
        !(kf_is_text(field->type.kind) || field->type.kind == KF_NULL))
        return kf_fail(execution->env, KF_ETYPE, "cannot split \"%s\": it holds %s, not strings",
                       field->name, kf_type_name(field->type).text);
    if (field->type.kind == KF_NULL)
        field->type.kind = KF_STRING;
    if (field->type.kind == KF_STRING && args->separator &&
        !kf_text_is_utf8((kf_string_view){args->separator, strlen(args->separator)}))
        return kf_fail(execution->env, KF_EUSAGE, "cannot split \"%s\": the separator is not UTF-8",
                       field->name);
    field->provenance = 0;
    if (args->name)
        field->name = args->name;
    node->schema = schema;
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_split(kf_rdd *node)
{
    const split_arguments *args = node->arguments;
    kf_forward_requirements(node);
    node->inputs[0]->needed[args->field] = true;
}

static kf_status open_split(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                            kf_stream **output)
{
    const split_arguments *args = node->arguments;
    const kf_schema *schema = kf_make_required_schema(node, execution);
    *output = create_split_stream(inputs[0], args->field, args->separator, schema);
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_split(kf_rdd *node)
{
    const split_arguments *args = node->arguments;
    if (args->separator && !*args->separator)
        return kf_fail(node->arena.env, KF_EUSAGE, "cannot split on an empty separator");
    if (args->name && !*args->name)
        return kf_fail(node->arena.env, KF_EUSAGE, "the name of the token field is empty");
    return KF_OK;
}

static const kf_node_ops split_ops = {"split", .bind = bind_split,
                                      .mark_required = mark_required_split, .open = open_split};

static const kf_parameter split_options[] = {
    {"on", "SEP", KF_VALUE_TEXT, "split on this text, and keep empty tokens",
     KF_MEMBER(split_arguments, separator)},
    {"as", "NAME", KF_VALUE_NAME, "the name of the token field; default: F",
     KF_MEMBER(split_arguments, name)},
    {},
};

const kf_step_definition kf_split_step = {
    .spec = {.name = "split",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"field", "F", KF_VALUE_NAME, KF_MEMBER(split_arguments, source)}},
             .options = split_options,
             .summary = "a record for each token of a string",
             .details = "The token replaces the field. By default it splits on runs of ASCII white "
                        "space, and drops empty tokens. A null gives no record.",
             .example = "read people.txt then split line --as word"},
    .arguments_size = sizeof(split_arguments),
    .ops = &split_ops,
    .prepare = prepare_split,
};

kf_rdd *kf_split(kf_rdd *rdd, const char *field, const char *separator, const char *name)
{
    return kf_build_unary_step(
        &kf_split_step, rdd,
        &(split_arguments){.source = field, .separator = separator, .name = name});
}
