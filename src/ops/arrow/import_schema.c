#include "ops/arrow/import_schema.h"

#include "data/decimal.h"

#include <stdlib.h>

constexpr int MAX_NESTING_DEPTH = 64;

/* A format that ends in a colon is followed by parameters. The first row of each kind is the one
 * that is exported. */
static const struct {
    const char *format;
    kf_arrow_node node;
} formats[] = {
    {"n", {KF_ARROW_NULL, {KF_NULL}}},
    {"b", {KF_ARROW_BITS, {KF_BOOL}}},
    {"c", {KF_ARROW_FIXED, {KF_INT8}}},
    {"s", {KF_ARROW_FIXED, {KF_INT16}}},
    {"i", {KF_ARROW_FIXED, {KF_INT32}}},
    {"l", {KF_ARROW_FIXED, {KF_INT64}}},
    {"C", {KF_ARROW_FIXED, {KF_UINT8}}},
    {"S", {KF_ARROW_FIXED, {KF_UINT16}}},
    {"I", {KF_ARROW_FIXED, {KF_UINT32}}},
    {"L", {KF_ARROW_FIXED, {KF_UINT64}}},
    {"f", {KF_ARROW_FIXED, {KF_FLOAT32}}},
    {"g", {KF_ARROW_FIXED, {KF_FLOAT64}}},
    {"U", {KF_ARROW_BINARY, {KF_STRING}, 8}},
    {"u", {KF_ARROW_BINARY, {KF_STRING}, 4}},
    {"vu", {KF_ARROW_BINARY_VIEW, {KF_STRING}}},
    {"Z", {KF_ARROW_BINARY, {KF_BYTES}, 8}},
    {"z", {KF_ARROW_BINARY, {KF_BYTES}, 4}},
    {"vz", {KF_ARROW_BINARY_VIEW, {KF_BYTES}}},
    {"w:", {KF_ARROW_FIXED_BINARY, {KF_BYTES}}},
    {"tdD", {KF_ARROW_FIXED, {KF_DATE}}},
    {"tdm", {KF_ARROW_SCALED_TIME, {KF_DATE}}},
    {"tsu:UTC", {KF_ARROW_FIXED, {KF_TIMESTAMP}}},
    {"tsn:UTC", {KF_ARROW_FIXED, {KF_TIMESTAMP_NS}}},
    {"tss:", {KF_ARROW_SCALED_TIME, {KF_TIMESTAMP}, .multiplier = 1'000'000}},
    {"tsm:", {KF_ARROW_SCALED_TIME, {KF_TIMESTAMP}, .multiplier = 1'000}},
    {"tsu:", {KF_ARROW_FIXED, {KF_TIMESTAMP}}},
    {"tsn:", {KF_ARROW_FIXED, {KF_TIMESTAMP_NS}}},
    {"d:", {KF_ARROW_DECIMAL}},
    {"+s", {KF_ARROW_STRUCT}},
    {"+l", {KF_ARROW_LIST, .width = 4}},
    {"+L", {KF_ARROW_LIST, .width = 8}},
    {"+m", {KF_ARROW_LIST, .width = 4}},
    {"+w:", {KF_ARROW_FIXED_LIST}},
};

const char *kf_get_arrow_format(kf_kind kind)
{
    size_t i = 0;
    while (formats[i].node.type.kind != kind)
        i++;
    return formats[i].format;
}

/* `parameters` is "precision,scale" or "precision,scale,bits". */
static bool parse_decimal_parameters(const char *parameters, kf_arrow_node *node)
{
    const char *comma = strchr(parameters, ',');
    if (!comma)
        return false;
    char *end;
    long scale = strtol(comma + 1, &end, 10);
    long bit_count = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    node->scale = (int)scale;
    node->width = (size_t)bit_count / 8;
    node->type.kind = scale == 0 ? KF_INT64 : KF_FLOAT64;
    return !*end && scale >= 0 && scale <= KF_MAX_DECIMAL_DIGITS && node->width > 0 &&
           node->width <= KF_MAX_DECIMAL_BYTES;
}

static bool parse_format(const char *format, kf_arrow_node *node)
{
    for (size_t i = 0; format && i < KF_COUNT_OF(formats); i++) {
        size_t size = strlen(formats[i].format);
        if (strncmp(format, formats[i].format, size) != 0 ||
            (format[size] && format[size - 1] != ':'))
            continue;
        *node = formats[i].node;
        if (node->layout == KF_ARROW_DECIMAL)
            return parse_decimal_parameters(format + size, node);
        if (node->layout != KF_ARROW_FIXED_BINARY && node->layout != KF_ARROW_FIXED_LIST)
            return true;
        char *end;
        node->width = strtoull(format + size, &end, 10);
        return end > format + size && !*end && node->width <= INT32_MAX;
    }
    return false;
}

typedef struct schema_visitor {
    kf_arena *arena;
    kf_arrow_node path[MAX_NESTING_DEPTH];
    size_t field_count;
    kf_schema *schema; /* nullptr in the pass that counts the fields */
    const kf_arrow_node **paths;
} schema_visitor;

static kf_type get_parent_type(const kf_arrow_node *parent, kf_type child_type)
{
    if (parent->layout == KF_ARROW_STRUCT || parent->layout == KF_ARROW_DICTIONARY)
        return child_type;
    if (parent->layout == KF_ARROW_FIXED_LIST && parent->width > 0 && kf_is_scalar(child_type) &&
        kf_is_number(child_type.kind))
        return (kf_type){child_type.kind, (uint32_t)parent->width};
    return kf_make_list_type(child_type);
}

static kf_status add_field(schema_visitor *visitor, const char *name, size_t leaf_depth)
{
    size_t index = visitor->field_count++;
    if (!visitor->schema)
        return KF_OK;
    kf_arrow_node *path =
        kf_arena_copy(visitor->arena, visitor->path, (leaf_depth + 1) * sizeof *path);
    if (!path)
        return KF_ENOMEM;
    for (size_t depth = leaf_depth; depth-- > 0;) {
        path[depth].child = &path[depth + 1];
        path[depth].type = get_parent_type(&path[depth], path[depth + 1].type);
    }
    if (path->type.depth > KF_MAX_LIST_DEPTH)
        return kf_fail(visitor->arena->env, KF_ETYPE,
                       "Arrow field \"%s\" has lists nested more than %d deep", name,
                       KF_MAX_LIST_DEPTH);
    visitor->paths[index] = path;
    visitor->schema->fields[index] = (kf_field){name, path->type};
    return KF_OK;
}

static kf_status visit_type(schema_visitor *visitor, const struct ArrowSchema *source,
                            const char *name, size_t depth)
{
    kf_env *env = visitor->arena->env;
    if (depth == MAX_NESTING_DEPTH)
        return kf_fail(env, KF_ETYPE, "Arrow field \"%s\" is nested more than %d deep", name,
                       MAX_NESTING_DEPTH);
    kf_arrow_node *node = &visitor->path[depth];
    if (!parse_format(source->format, node) ||
        (source->dictionary && !kf_is_integer(node->type.kind)) ||
        (node->layout >= KF_ARROW_LIST && source->n_children != 1))
        return kf_fail(env, KF_ETYPE,
                       "Arrow field \"%s\" has the format \"%s\", for which keyfold has no type; "
                       "cast or drop the field",
                       name, source->format ? source->format : "");
    if (source->dictionary) {
        *node = (kf_arrow_node){KF_ARROW_DICTIONARY, .index_kind = node->type.kind};
        return visit_type(visitor, source->dictionary, name, depth + 1);
    }
    if (node->layout >= KF_ARROW_LIST)
        return visit_type(visitor, source->children[0], name, depth + 1);
    if (node->layout != KF_ARROW_STRUCT)
        return add_field(visitor, name, depth);
    for (; node->child_index < source->n_children; node->child_index++) {
        const struct ArrowSchema *child = source->children[node->child_index];
        const char *separator = *name ? "." : "";
        const char *child_name =
            child->name && *child->name
                ? kf_arena_printf(visitor->arena, "%s%s%s", name, separator, child->name)
                : kf_arena_printf(visitor->arena, "%s%s_%lld", name, separator,
                                  (long long)node->child_index + 1);
        if (!child_name)
            return KF_ENOMEM;
        KF_TRY(visit_type(visitor, child, child_name, depth + 1));
    }
    return KF_OK;
}

kf_status kf_import_arrow_schema(kf_arena *arena, const struct ArrowSchema *source,
                                 kf_schema **schema, const kf_arrow_node ***paths)
{
    if (!source->format || strcmp(source->format, "+s") != 0)
        return kf_fail(arena->env, KF_ETYPE,
                       "the Arrow stream has the format \"%s\"; expected record batches (\"+s\")",
                       source->format ? source->format : "");
    schema_visitor visitor = {arena};
    KF_TRY(visit_type(&visitor, source, "", 0));
    if (visitor.field_count == 0)
        return kf_fail(arena->env, KF_ETYPE, "the Arrow stream has no fields");
    *schema = visitor.schema = kf_schema_new(arena, visitor.field_count, 1);
    *paths = visitor.paths = kf_arena_array(arena, visitor.field_count, sizeof *visitor.paths);
    visitor.field_count = 0;
    return *schema && *paths ? visit_type(&visitor, source, "", 0) : KF_ENOMEM;
}
