/* Each rank encodes its row groups as if they were a file of their own. Pages contain no offsets,
 * so the ranks' outputs can be concatenated, and only the offsets in the footer are relocated. */
#include "formats/parquet/module/writer.h"

#include "formats/parquet/module/host.h"
#include "formats/parquet/module/schema.h"

#include <arrow/io/interfaces.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

namespace
{

/* Small enough for a page to be encoded in the cache, and for a column of mostly distinct values to
 * abandon its dictionary early. */
constexpr int PAGE_BYTES = 128 << 10;

class host_output_stream final : public arrow::io::OutputStream
{
  public:
    /* While set, bytes are counted but not appended. */
    bool is_discarding = true;

    explicit host_output_stream(kf_parquet_host *services) : host(services)
    {
    }

    arrow::Status Write(const void *data, int64_t size) override
    {
        if (!is_discarding && !host->append(host, data, size))
            return arrow::Status::IOError("the write failed");
        position += size;
        return arrow::Status::OK();
    }

    arrow::Result<int64_t> Tell() const override
    {
        return position;
    }

    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }

    bool closed() const override
    {
        return false;
    }

  private:
    kf_parquet_host *host;
    int64_t position = 0;
};

} // namespace

struct kf_parquet_file_writer {
    kf_parquet_host *host;
    keyfold::host_memory_pool pool{host};
    std::shared_ptr<host_output_stream> stream = std::make_shared<host_output_stream>(host);
    std::shared_ptr<parquet::WriterProperties> properties;
    std::unique_ptr<parquet::ParquetFileWriter> writer;
    parquet::RowGroupWriter *row_group = nullptr;
    std::string footer;
};

namespace
{

/* Hashing numbers costs more than writing them, so they get a dictionary only with `compress`. */
std::shared_ptr<parquet::WriterProperties>
make_properties(arrow::MemoryPool *pool, const parquet::schema::NodePtr &root, bool compress)
{
    parquet::WriterProperties::Builder builder;
    builder.memory_pool(pool)
        ->created_by("keyfold version " KF_VERSION)
        ->compression(compress ? parquet::Compression::ZSTD : parquet::Compression::UNCOMPRESSED)
        ->data_pagesize(PAGE_BYTES)
        ->dictionary_pagesize_limit(PAGE_BYTES)
        ->write_batch_size(KF_BATCH_ROWS)
        ->disable_write_page_index()
        ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
    parquet::SchemaDescriptor schema;
    schema.Init(root);
    for (int i = 0; i < schema.num_columns() && !compress; i++)
        if (schema.Column(i)->physical_type() != parquet::Type::BYTE_ARRAY)
            builder.disable_dictionary(schema.Column(i)->path());
    return builder.build();
}

template <typename Writer>
void write_values(parquet::ColumnWriter &writer, const kf_parquet_run &run)
{
    static_cast<Writer &>(writer).WriteBatch(static_cast<int64_t>(run.level_count), run.definitions,
                                             run.repetitions,
                                             static_cast<const Writer::T *>(run.values));
}

void write_column_run(parquet::ColumnWriter &writer, const kf_parquet_run &run)
{
    switch (writer.type()) {
    case parquet::Type::BOOLEAN:
        return write_values<parquet::BoolWriter>(writer, run);
    case parquet::Type::INT32:
        return write_values<parquet::Int32Writer>(writer, run);
    case parquet::Type::INT64:
        return write_values<parquet::Int64Writer>(writer, run);
    case parquet::Type::FLOAT:
        return write_values<parquet::FloatWriter>(writer, run);
    case parquet::Type::DOUBLE:
        return write_values<parquet::DoubleWriter>(writer, run);
    default:
        return write_values<parquet::ByteArrayWriter>(writer, run);
    }
}

void relocate_chunk(const parquet::ColumnChunkMetaData &chunk, int64_t displacement,
                    parquet::ColumnChunkMetaDataBuilder &builder)
{
    std::map<parquet::Encoding::type, int32_t> dictionary_pages, data_pages;
    for (const parquet::PageEncodingStats &pages : chunk.encoding_stats()) {
        bool is_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
        (is_dictionary ? dictionary_pages : data_pages)[pages.encoding] += pages.count;
    }
    if (std::shared_ptr statistics = chunk.encoded_statistics()) {
        statistics->set_is_signed(builder.descr()->sort_order() == parquet::SortOrder::SIGNED);
        builder.SetStatistics(*statistics);
    }
    bool has_dictionary = chunk.has_dictionary_page();
    builder.Finish(chunk.num_values(),
                   has_dictionary ? chunk.dictionary_page_offset() + displacement : 0, -1,
                   chunk.data_page_offset() + displacement, chunk.total_compressed_size(),
                   chunk.total_uncompressed_size(), has_dictionary,
                   has_dictionary && data_pages.contains(parquet::Encoding::PLAIN),
                   dictionary_pages, data_pages);
}

void relocate_row_groups(const kf_parquet_footer &footer, parquet::FileMetaDataBuilder &builder)
{
    auto size = static_cast<uint32_t>(footer.size);
    std::shared_ptr metadata = parquet::FileMetaData::Make(footer.data, &size);
    for (int i = 0; i < metadata->num_row_groups(); i++) {
        std::unique_ptr row_group = metadata->RowGroup(i);
        parquet::RowGroupMetaDataBuilder &relocated = *builder.AppendRowGroup();
        for (int column = 0; column < row_group->num_columns(); column++)
            relocate_chunk(*row_group->ColumnChunk(column),
                           static_cast<int64_t>(footer.displacement), *relocated.NextColumnChunk());
        relocated.set_num_rows(row_group->num_rows());
        relocated.Finish(row_group->total_byte_size());
    }
}

} // namespace

namespace keyfold
{

bool open_writer(kf_parquet_host *host, const kf_schema *schema, bool compress,
                 kf_parquet_file_writer **writer)
{
    return call_and_report(host, [&] {
        auto self = std::make_unique<kf_parquet_file_writer>(host);
        std::shared_ptr root = make_parquet_schema(*schema);
        self->properties = make_properties(&self->pool, root, compress);
        self->writer = parquet::ParquetFileWriter::Open(self->stream, root, self->properties,
                                                        make_array_metadata(*schema));
        self->stream->is_discarding = false;
        *writer = self.release();
    });
}

bool write_run(kf_parquet_file_writer *writer, size_t column, const kf_parquet_run *run)
{
    return call_and_report(writer->host, [&] {
        if (!writer->row_group)
            writer->row_group = writer->writer->AppendBufferedRowGroup();
        write_column_run(*writer->row_group->column(static_cast<int>(column)), *run);
    });
}

bool end_row_group(kf_parquet_file_writer *writer)
{
    return call_and_report(writer->host, [&] {
        if (writer->row_group)
            std::exchange(writer->row_group, nullptr)->Close();
    });
}

bool finish_writer(kf_parquet_file_writer *writer, kf_parquet_footer *footer)
{
    return end_row_group(writer) && call_and_report(writer->host, [&] {
               writer->stream->is_discarding = true;
               writer->writer->Close();
               writer->footer = writer->writer->metadata()->SerializeToString();
               *footer = {writer->footer.data(), writer->footer.size(), 0};
           });
}

bool write_footer(kf_parquet_file_writer *writer, const kf_parquet_footer *footers, size_t count)
{
    return call_and_report(writer->host, [&] {
        const parquet::FileMetaData &metadata = *writer->writer->metadata();
        auto builder = parquet::FileMetaDataBuilder::Make(metadata.schema(), writer->properties);
        for (const kf_parquet_footer &footer : std::span(footers, count))
            relocate_row_groups(footer, *builder);
        writer->stream->is_discarding = false;
        parquet::WriteFileMetaData(*builder->Finish(metadata.key_value_metadata()),
                                   writer->stream.get());
    });
}

/* The destructor of an unfinished ParquetFileWriter would still write. */
void close_writer(kf_parquet_file_writer *writer)
{
    if (writer)
        writer->stream->is_discarding = true;
    delete writer;
}

} // namespace keyfold
