/* Every leaf of a Parquet schema is a field. So a list of structs is a list for each member, and a
 * map is a list of keys and a list of values. */
#include "formats/parquet/module/schema.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/schema.h>

#include <charconv>

namespace keyfold
{
namespace
{

using parquet::LogicalType;
using parquet::Repetition;
using parquet::Type;
using parquet::schema::GroupNode;
using parquet::schema::Node;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;
using time_unit = LogicalType::TimeUnit;

constexpr const char *ARRAY_LENGTH_PREFIX = "keyfold.array_length.";

void set_physical_type(Type::type type, kf_parquet_column &column)
{
    static const std::pair<kf_parquet_physical_type, kf_kind> types[] = {
        {KF_PARQUET_BOOLEAN, KF_BOOL},    {KF_PARQUET_32_BITS, KF_INT32},
        {KF_PARQUET_64_BITS, KF_INT64},   {KF_PARQUET_INT96, KF_TIMESTAMP},
        {KF_PARQUET_32_BITS, KF_FLOAT32}, {KF_PARQUET_64_BITS, KF_FLOAT64},
        {KF_PARQUET_BYTES, KF_BYTES},     {KF_PARQUET_BYTES, KF_BYTES}};
    static_assert(std::size(types) == Type::FIXED_LEN_BYTE_ARRAY + 1);
    if (type > Type::FIXED_LEN_BYTE_ARRAY)
        throw parquet::ParquetException("a column has an unknown physical type");
    std::tie(column.physical_type, column.type.kind) = types[type];
}

kf_kind get_integer_kind(const parquet::IntLogicalType &type)
{
    switch (type.bit_width()) {
    case 8:
        return type.is_signed() ? KF_INT8 : KF_UINT8;
    case 16:
        return type.is_signed() ? KF_INT16 : KF_UINT16;
    case 32:
        return type.is_signed() ? KF_INT32 : KF_UINT32;
    default:
        return type.is_signed() ? KF_INT64 : KF_UINT64;
    }
}

/* libparquet has checked that `type` applies to the physical type. Any other logical type, such as
 * BSON or GEOMETRY, is read as its physical one. */
void set_logical_type(const LogicalType &type, kf_parquet_column &column)
{
    auto set_type = [&](kf_kind kind, kf_parquet_annotation annotation = KF_PARQUET_NO_ANNOTATION) {
        column.type.kind = kind;
        column.annotation = annotation;
    };
    if (type.is_string() || type.is_enum() || type.is_JSON()) {
        set_type(KF_STRING);
    } else if (type.is_int()) {
        set_type(get_integer_kind(dynamic_cast<const parquet::IntLogicalType &>(type)));
    } else if (type.is_decimal()) {
        column.scale = dynamic_cast<const parquet::DecimalLogicalType &>(type).scale();
        set_type(column.scale ? KF_FLOAT64 : KF_INT64, KF_PARQUET_DECIMAL);
    } else if (type.is_time()) {
        auto unit = dynamic_cast<const parquet::TimeLogicalType &>(type).time_unit();
        column.scale = unit == time_unit::MILLIS ? 3 : unit == time_unit::MICROS ? 6 : 9;
        set_type(KF_FLOAT64, KF_PARQUET_DECIMAL);
    } else if (type.is_timestamp()) {
        auto unit = dynamic_cast<const parquet::TimestampLogicalType &>(type).time_unit();
        set_type(unit == time_unit::NANOS ? KF_TIMESTAMP_NS : KF_TIMESTAMP,
                 unit == time_unit::MILLIS ? KF_PARQUET_TIMESTAMP_MILLIS
                                           : KF_PARQUET_NO_ANNOTATION);
    } else if (type.is_date()) {
        set_type(KF_DATE);
    } else if (type.is_float16()) {
        set_type(KF_FLOAT32, KF_PARQUET_FLOAT16);
    } else if (type.is_UUID()) {
        set_type(KF_STRING, KF_PARQUET_UUID);
    } else if (type.is_interval()) {
        set_type(KF_UINT32, KF_PARQUET_INTERVAL);
        column.type.length = 3;
    } else if (type.is_null()) {
        set_type(KF_NULL);
    }
}

/* Whether `node` is the repeated child of a LIST or a MAP. */
bool is_repeated_wrapper(const Node &node)
{
    auto parent = static_cast<const GroupNode *>(node.parent());
    return node.is_repeated() && parent && parent->parent() && parent->field_count() == 1 &&
           (parent->logical_type()->is_list() || parent->logical_type()->is_map() ||
            parent->converted_type() == parquet::ConvertedType::MAP_KEY_VALUE);
}

/* Whether `node` is the element of a three-level LIST. By the format's backward-compatibility
 * rules, the repeated group is otherwise the element itself, and `node` a member of it. */
bool is_list_element(const Node &node)
{
    auto parent = static_cast<const GroupNode *>(node.parent());
    return is_repeated_wrapper(*parent) && parent->parent()->logical_type()->is_list() &&
           parent->field_count() == 1 && !node.is_repeated() && parent->name() != "array" &&
           parent->name() != parent->parent()->name() + "_tuple";
}

/* Walks from the root to `node`. */
void describe_path(const Node &node, std::string &name, int &definition,
                   std::vector<int16_t> &item_definitions)
{
    if (!node.parent())
        return;
    describe_path(*node.parent(), name, definition, item_definitions);
    if (!is_repeated_wrapper(node) && !is_list_element(node))
        name += (node.parent()->parent() ? "." : "") + node.name();
    definition += !node.is_required();
    if (node.is_repeated())
        item_definitions.push_back(static_cast<int16_t>(definition));
}

uint32_t find_array_length(const parquet::FileMetaData &metadata, const std::string &name)
{
    const auto &entries = metadata.key_value_metadata();
    int index = entries ? entries->FindKey(ARRAY_LENGTH_PREFIX + name) : -1;
    uint32_t length = 0;
    if (index >= 0) {
        const std::string &text = entries->value(index);
        std::from_chars(text.data(), text.data() + text.size(), length);
    }
    return length;
}

std::pair<std::shared_ptr<const LogicalType>, Type::type> get_parquet_type(kf_kind kind)
{
    switch (kind) {
    case KF_NULL:
        return {LogicalType::Null(), Type::INT32};
    case KF_BOOL:
        return {LogicalType::None(), Type::BOOLEAN};
    case KF_INT8:
    case KF_UINT8:
        return {LogicalType::Int(8, kind == KF_INT8), Type::INT32};
    case KF_INT16:
    case KF_UINT16:
        return {LogicalType::Int(16, kind == KF_INT16), Type::INT32};
    case KF_INT32:
        return {LogicalType::None(), Type::INT32};
    case KF_UINT32:
        return {LogicalType::Int(32, false), Type::INT32};
    case KF_INT64:
        return {LogicalType::None(), Type::INT64};
    case KF_UINT64:
        return {LogicalType::Int(64, false), Type::INT64};
    case KF_FLOAT32:
        return {LogicalType::None(), Type::FLOAT};
    case KF_FLOAT64:
        return {LogicalType::None(), Type::DOUBLE};
    case KF_STRING:
        return {LogicalType::String(), Type::BYTE_ARRAY};
    case KF_BYTES:
        return {LogicalType::None(), Type::BYTE_ARRAY};
    case KF_DATE:
        return {LogicalType::Date(), Type::INT32};
    case KF_TIMESTAMP:
        return {LogicalType::Timestamp(true, time_unit::MICROS), Type::INT64};
    case KF_TIMESTAMP_NS:
        return {LogicalType::Timestamp(true, time_unit::NANOS), Type::INT64};
    case KF_UNUSED:
        break;
    }
    throw parquet::ParquetException("a field has no Parquet type");
}

NodePtr make_node(const std::string &name, kf_kind kind, uint32_t list_depth)
{
    if (list_depth == 0) {
        auto [logical_type, physical_type] = get_parquet_type(kind);
        return PrimitiveNode::Make(name, Repetition::OPTIONAL, logical_type, physical_type);
    }
    NodePtr element = make_node("element", kind, list_depth - 1);
    return GroupNode::Make(name, Repetition::OPTIONAL,
                           {GroupNode::Make("list", Repetition::REPEATED, {element})},
                           LogicalType::List());
}

} // namespace

void list_leaves(const parquet::FileMetaData &metadata, leaf_list &leaves)
{
    for (int i = 0; i < metadata.schema()->num_columns(); i++) {
        const parquet::ColumnDescriptor &descriptor = *metadata.schema()->Column(i);
        kf_parquet_column &column = leaves.columns.emplace_back();
        std::string &name = leaves.names.emplace_back();
        std::vector<int16_t> &item_definitions = leaves.item_definitions.emplace_back();
        describe_path(*descriptor.schema_node(), name, column.max_definition, item_definitions);
        set_physical_type(descriptor.physical_type(), column);
        set_logical_type(*descriptor.logical_type(), column);
        column.name = name.c_str();
        column.item_definitions = item_definitions.data();
        column.type.depth = static_cast<uint32_t>(item_definitions.size());
        column.array_length = column.type.depth ? find_array_length(metadata, name) : 0;
    }
}

std::shared_ptr<GroupNode> make_parquet_schema(const kf_schema &schema)
{
    parquet::schema::NodeVector nodes;
    for (const kf_field &field : std::span(schema.fields, schema.count))
        nodes.push_back(
            make_node(field.name, field.type.kind, field.type.depth + (field.type.length > 0)));
    return std::static_pointer_cast<GroupNode>(
        GroupNode::Make("schema", Repetition::REQUIRED, nodes));
}

std::shared_ptr<const arrow::KeyValueMetadata> make_array_metadata(const kf_schema &schema)
{
    auto entries = std::make_shared<arrow::KeyValueMetadata>();
    for (const kf_field &field : std::span(schema.fields, schema.count))
        if (field.type.length > 0)
            entries->Append(std::string(ARRAY_LENGTH_PREFIX) + field.name,
                            std::to_string(field.type.length));
    return entries->size() > 0 ? entries : nullptr;
}

} // namespace keyfold
