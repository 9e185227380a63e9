/* Reads through libparquet's column API, which decodes into the caller's arrays. Column chunks are
 * streamed, so a reader holds one page and its dictionary, whatever the size of the row group. */
#include "formats/parquet/module/reader.h"

#include "formats/parquet/module/host.h"
#include "formats/parquet/module/schema.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

static_assert(sizeof(kf_parquet_bytes) == sizeof(parquet::ByteArray) &&
              offsetof(kf_parquet_bytes, data) == offsetof(parquet::ByteArray, ptr));

namespace
{

class host_input_file final : public arrow::io::RandomAccessFile
{
  public:
    host_input_file(kf_parquet_host *services, arrow::MemoryPool *memory_pool, int64_t size)
        : host(services), pool(memory_pool), file_size(size)
    {
    }

    arrow::Result<int64_t> Read(int64_t size, void *data) override
    {
        size = std::clamp<int64_t>(file_size - position, 0, size);
        if (!host->read(host, position, data, size))
            return arrow::Status::IOError("the read failed");
        position += size;
        return size;
    }

    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override
    {
        size = std::clamp<int64_t>(file_size - position, 0, size);
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr buffer, arrow::AllocateBuffer(size, pool));
        ARROW_RETURN_NOT_OK(Read(size, buffer->mutable_data()));
        return buffer;
    }

    arrow::Status Seek(int64_t offset) override
    {
        position = offset;
        return arrow::Status::OK();
    }

    arrow::Result<int64_t> Tell() const override
    {
        return position;
    }

    arrow::Result<int64_t> GetSize() override
    {
        return file_size;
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
    arrow::MemoryPool *pool;
    int64_t file_size, position = 0;
};

/* Records whether the current page has dictionary indices, which the metadata of many writers does
 * not tell. Also skips empty pages, at which a column reader would stop. */
class observed_page_reader final : public parquet::PageReader
{
  public:
    observed_page_reader(std::unique_ptr<parquet::PageReader> source, bool *result)
        : pages(std::move(source)), has_indices(result)
    {
    }

    std::shared_ptr<parquet::Page> NextPage() override
    {
        while (std::shared_ptr page = pages->NextPage()) {
            auto data_page = dynamic_cast<const parquet::DataPage *>(page.get());
            if (data_page && data_page->num_values() == 0)
                continue;
            *has_indices =
                data_page && (data_page->encoding() == parquet::Encoding::RLE_DICTIONARY ||
                              data_page->encoding() == parquet::Encoding::PLAIN_DICTIONARY);
            return page;
        }
        return nullptr;
    }

    void set_max_page_header_size(uint32_t size) override
    {
        pages->set_max_page_header_size(size);
    }

  private:
    std::unique_ptr<parquet::PageReader> pages;
    bool *has_indices;
};

} // namespace

struct kf_parquet_file_reader {
    kf_parquet_host *host;
    keyfold::host_memory_pool pool{host};
    std::unique_ptr<parquet::ParquetFileReader> reader;
    keyfold::leaf_list leaves;
    std::vector<uint64_t> row_counts;
};

struct kf_parquet_chunk_reader {
    kf_parquet_host *host;
    std::shared_ptr<parquet::RowGroupReader> row_group;
    std::shared_ptr<parquet::ColumnReader> reader;
    bool has_indices;
};

namespace
{

template <typename Reader> void read_values(parquet::ColumnReader &reader, kf_parquet_run &run)
{
    int64_t value_count = 0;
    run.level_count = static_cast<Reader &>(reader).ReadBatch(
        static_cast<int64_t>(run.level_count), run.definitions, run.repetitions,
        static_cast<Reader::T *>(run.values), &value_count);
    run.value_count = value_count;
}

void read_indices(parquet::ColumnReader &reader, kf_parquet_run &run)
{
    int64_t index_count = 0;
    const parquet::ByteArray *dictionary = nullptr;
    int32_t dictionary_size = 0;
    run.level_count = static_cast<parquet::ByteArrayReader &>(reader).ReadBatchWithDictionary(
        static_cast<int64_t>(run.level_count), run.definitions, run.repetitions,
        static_cast<int32_t *>(run.values), &index_count, &dictionary, &dictionary_size);
    if (index_count > 0 && dictionary_size <= 0)
        throw parquet::ParquetException("a page refers to an empty dictionary");
    run.value_count = index_count;
    run.dictionary = reinterpret_cast<const kf_parquet_bytes *>(dictionary);
    run.dictionary_size = dictionary_size;
}

/* Widens the pointers to kf_parquet_bytes in place, from the last to the first. */
void read_fixed_length_values(parquet::ColumnReader &reader, kf_parquet_run &run)
{
    read_values<parquet::FixedLenByteArrayReader>(reader, run);
    auto values = static_cast<char *>(run.values);
    kf_parquet_bytes value = {static_cast<uint32_t>(reader.descr()->type_length()), nullptr};
    for (size_t i = run.value_count; i-- > 0;) {
        std::memcpy(static_cast<void *>(&value.data), values + i * sizeof value.data,
                    sizeof value.data);
        std::memcpy(values + i * sizeof value, &value, sizeof value);
    }
}

void read_page_run(kf_parquet_chunk_reader &chunk, kf_parquet_run &run)
{
    parquet::ColumnReader &reader = *chunk.reader;
    switch (reader.type()) {
    case parquet::Type::BOOLEAN:
        return read_values<parquet::BoolReader>(reader, run);
    case parquet::Type::INT32:
        return read_values<parquet::Int32Reader>(reader, run);
    case parquet::Type::INT64:
        return read_values<parquet::Int64Reader>(reader, run);
    case parquet::Type::INT96:
        return read_values<parquet::Int96Reader>(reader, run);
    case parquet::Type::FLOAT:
        return read_values<parquet::FloatReader>(reader, run);
    case parquet::Type::DOUBLE:
        return read_values<parquet::DoubleReader>(reader, run);
    case parquet::Type::BYTE_ARRAY:
        return chunk.has_indices ? read_indices(reader, run)
                                 : read_values<parquet::ByteArrayReader>(reader, run);
    default:
        return read_fixed_length_values(reader, run);
    }
}

} // namespace

namespace keyfold
{

bool open_file(kf_parquet_host *host, uint64_t size, size_t buffer_bytes,
               kf_parquet_file_reader **file, kf_parquet_metadata *metadata)
{
    return call_and_report(host, [&] {
        auto self = std::make_unique<kf_parquet_file_reader>(host);
        parquet::ReaderProperties properties(&self->pool);
        properties.enable_buffered_stream();
        properties.set_buffer_size(static_cast<int64_t>(buffer_bytes));
        properties.set_page_checksum_verification(true);
        self->reader = parquet::ParquetFileReader::Open(
            std::make_shared<host_input_file>(host, &self->pool, size), properties);
        const parquet::FileMetaData &footer = *self->reader->metadata();
        list_leaves(footer, self->leaves);
        for (int i = 0; i < footer.num_row_groups(); i++) {
            int64_t row_count = footer.RowGroup(i)->num_rows();
            if (row_count < 0 || row_count > INT64_C(1) << 40)
                throw parquet::ParquetException("a row group has an invalid row count");
            self->row_counts.push_back(row_count);
        }
        *metadata = {self->leaves.columns.data(), self->leaves.columns.size(),
                     self->row_counts.data(), self->row_counts.size()};
        *file = self.release();
    });
}

void close_file(kf_parquet_file_reader *file)
{
    delete file;
}

bool open_chunk(kf_parquet_file_reader *file, size_t row_group, size_t column,
                kf_parquet_chunk_reader **chunk)
{
    return call_and_report(file->host, [&] {
        auto self = std::make_unique<kf_parquet_chunk_reader>(file->host);
        int index = static_cast<int>(column);
        self->row_group = file->reader->RowGroup(static_cast<int>(row_group));
        if (!self->row_group->metadata()->ColumnChunk(index)->file_path().empty())
            throw parquet::ParquetException("it only summarizes other files; read those instead");
        self->reader = parquet::ColumnReader::Make(
            file->reader->metadata()->schema()->Column(index),
            std::make_unique<observed_page_reader>(self->row_group->GetColumnPageReader(index),
                                                   &self->has_indices),
            &file->pool);
        *chunk = self.release();
    });
}

bool read_run(kf_parquet_chunk_reader *chunk, kf_parquet_run *run)
{
    return call_and_report(chunk->host, [&] {
        run->dictionary = nullptr;
        if (chunk->reader->HasNext())
            read_page_run(*chunk, *run);
        else
            run->level_count = run->value_count = 0;
    });
}

void close_chunk(kf_parquet_chunk_reader *chunk)
{
    delete chunk;
}

} // namespace keyfold
