/* The mapping between Parquet's schemas and keyfold's. */
#ifndef KF_FORMATS_PARQUET_MODULE_SCHEMA_H
#define KF_FORMATS_PARQUET_MODULE_SCHEMA_H

#include "formats/parquet/module/interface.h"

#include <parquet/metadata.h>

#include <deque>

namespace keyfold
{

/* A file's leaves, and the storage that they borrow. */
struct leaf_list {
    std::vector<kf_parquet_column> columns;
    std::deque<std::string> names;
    std::deque<std::vector<int16_t>> item_definitions;
};

void list_leaves(const parquet::FileMetaData &metadata, leaf_list &leaves);

std::shared_ptr<parquet::schema::GroupNode> make_parquet_schema(const kf_schema &schema);

/* Parquet has no fixed-length lists, so the lengths of arrays are key-value metadata. */
std::shared_ptr<const arrow::KeyValueMetadata> make_array_metadata(const kf_schema &schema);

} // namespace keyfold

#endif
