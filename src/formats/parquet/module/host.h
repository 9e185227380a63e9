/* Adapts kf_parquet_host to Arrow's memory and error conventions. */
#ifndef KF_FORMATS_PARQUET_MODULE_HOST_H
#define KF_FORMATS_PARQUET_MODULE_HOST_H

#include "formats/parquet/module/interface.h"

#include <arrow/memory_pool.h>

#include <algorithm>
#include <cstring>
#include <exception>

namespace keyfold
{

/* Charges libparquet's buffers to the memory budget. */
class host_memory_pool final : public arrow::MemoryPool
{
  public:
    explicit host_memory_pool(kf_parquet_host *services) : host(services)
    {
    }

    /* The address of the host's block is stored in front of the aligned buffer. */
    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **buffer) override
    {
        size_t header_bytes = std::max<size_t>(alignment, 16);
        auto block = static_cast<uint8_t *>(host->allocate(host, size + header_bytes));
        if (!block)
            return arrow::Status::OutOfMemory("the memory budget is exceeded");
        *buffer = block + header_bytes - reinterpret_cast<uintptr_t>(block) % header_bytes;
        std::memcpy(*buffer - sizeof block, static_cast<void *>(&block), sizeof block);
        used_bytes += size;
        total_bytes += size;
        allocation_count++;
        return arrow::Status::OK();
    }

    arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                             uint8_t **buffer) override
    {
        uint8_t *old_buffer = *buffer;
        ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, buffer));
        std::memcpy(*buffer, old_buffer, std::min(old_size, new_size));
        Free(old_buffer, old_size, alignment);
        return arrow::Status::OK();
    }

    void Free(uint8_t *buffer, int64_t size, int64_t) override
    {
        void *block;
        std::memcpy(static_cast<void *>(&block), buffer - sizeof block, sizeof block);
        host->release(host, block);
        used_bytes -= size;
    }

    int64_t bytes_allocated() const override
    {
        return used_bytes;
    }

    int64_t total_bytes_allocated() const override
    {
        return total_bytes;
    }

    int64_t num_allocations() const override
    {
        return allocation_count;
    }

    std::string backend_name() const override
    {
        return "keyfold";
    }

  private:
    kf_parquet_host *host;
    int64_t used_bytes = 0, total_bytes = 0, allocation_count = 0;
};

/* Calls `function`, and reports its exception, which must not reach the C caller. */
template <typename Function> bool call_and_report(kf_parquet_host *host, Function function)
{
    try {
        function();
        return true;
    } catch (const std::exception &exception) {
        host->report_error(host, exception.what());
        return false;
    }
}

} // namespace keyfold

#endif
