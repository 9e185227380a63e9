/* The interface of the module that wraps Apache Arrow's libparquet. The module is loaded on first
 * use, and calls keyfold only through kf_parquet_host. It deals in Parquet's own terms: leaf
 * columns, physical values, and definition and repetition levels. This header is also C++. */
#ifndef KF_FORMATS_PARQUET_MODULE_INTERFACE_H
#define KF_FORMATS_PARQUET_MODULE_INTERFACE_H

#include <keyfold/types.h>

#define KF_PARQUET_MAGIC "PAR1"
constexpr int KF_PARQUET_MAGIC_BYTES = 4;

/* The services for one file. A callback that fails has recorded its own error. */
typedef struct kf_parquet_host {
    /* Aligned to 16 and followed by KF_PADDING readable bytes; or nullptr. */
    void *(*allocate)(struct kf_parquet_host *host, size_t size);
    void (*release)(struct kf_parquet_host *host, void *block);
    void (*report_error)(struct kf_parquet_host *host, const char *message);
    bool (*read)(struct kf_parquet_host *host, uint64_t offset, void *data, size_t size);
    bool (*append)(struct kf_parquet_host *host, const void *data, size_t size);
} kf_parquet_host;

/* The representation of the values that cross this interface. */
typedef enum kf_parquet_physical_type {
    KF_PARQUET_BOOLEAN, /* one byte */
    KF_PARQUET_32_BITS,
    KF_PARQUET_64_BITS,
    KF_PARQUET_INT96,
    KF_PARQUET_BYTES /* kf_parquet_bytes, also for fixed-length byte arrays */
} kf_parquet_physical_type;

typedef struct kf_parquet_bytes {
    uint32_t size;
    const uint8_t *data;
} kf_parquet_bytes;

/* The logical types that need a conversion. */
typedef enum kf_parquet_annotation {
    KF_PARQUET_NO_ANNOTATION,
    KF_PARQUET_DECIMAL, /* also a time of day: seconds since midnight */
    KF_PARQUET_TIMESTAMP_MILLIS,
    KF_PARQUET_FLOAT16,
    KF_PARQUET_UUID,
    KF_PARQUET_INTERVAL
} kf_parquet_annotation;

/* A leaf of the schema. Each enclosing list or map adds a level to type.depth. */
typedef struct kf_parquet_column {
    const char *name; /* "outer.inner" */
    kf_type type;
    uint32_t array_length; /* if not 0, keyfold wrote the innermost list from an array */
    kf_parquet_physical_type physical_type;
    kf_parquet_annotation annotation;
    int scale; /* of a decimal */
    int max_definition;
    /* For each list, outermost first, the definition level from which it has an item. It is empty
     * at one level below, and null at lower ones. */
    const int16_t *item_definitions;
} kf_parquet_column;

typedef struct kf_parquet_metadata {
    const kf_parquet_column *columns;
    size_t column_count;
    const uint64_t *row_counts; /* for each row group */
    size_t row_group_count;
} kf_parquet_metadata;

/* Consecutive levels of a leaf, and the values of those that are not null. */
typedef struct kf_parquet_run {
    int16_t *definitions, *repetitions; /* unused where the maximum level is 0 */
    void *values;
    size_t level_count, value_count;
    /* If the reader sets this, `values` are unchecked 32-bit indices into it. A column chunk has
     * at most one dictionary. */
    const kf_parquet_bytes *dictionary;
    size_t dictionary_size;
} kf_parquet_run;

/* The serialized metadata of one writer, whose output starts `displacement` bytes after the magic
 * number. */
typedef struct kf_parquet_footer {
    const char *data;
    size_t size;
    uint64_t displacement;
} kf_parquet_footer;

typedef struct kf_parquet_file_reader kf_parquet_file_reader;
typedef struct kf_parquet_chunk_reader kf_parquet_chunk_reader;
typedef struct kf_parquet_file_writer kf_parquet_file_writer;

/* A function that returns false has reported an error. A reader or writer borrows its host, and a
 * chunk reader its file. The close functions accept nullptr. */
typedef struct kf_parquet_module {
    /* *metadata is valid until the file is closed. Each chunk reader buffers `buffer_bytes`. */
    bool (*open_file)(kf_parquet_host *host, uint64_t size, size_t buffer_bytes,
                      kf_parquet_file_reader **file, kf_parquet_metadata *metadata);
    void (*close_file)(kf_parquet_file_reader *file);
    bool (*open_chunk)(kf_parquet_file_reader *file, size_t row_group, size_t column,
                       kf_parquet_chunk_reader **chunk);
    /* Reads up to run->level_count levels of one page into the run's arrays; 0 only at the end of
     * the chunk. Byte arrays are valid until the next call. */
    bool (*read_run)(kf_parquet_chunk_reader *chunk, kf_parquet_run *run);
    void (*close_chunk)(kf_parquet_chunk_reader *chunk);

    /* Every field is optional. Each list, and an array, is a three-level LIST, which adds 2 to the
     * definition level. The writer appends only row groups, and no magic number. */
    bool (*open_writer)(kf_parquet_host *host, const kf_schema *schema, bool compress,
                        kf_parquet_file_writer **writer);
    /* The run consists of whole rows. */
    bool (*write_run)(kf_parquet_file_writer *writer, size_t column, const kf_parquet_run *run);
    bool (*end_row_group)(kf_parquet_file_writer *writer);
    /* Ends the last row group. *footer is valid until the writer is closed. */
    bool (*finish_writer)(kf_parquet_file_writer *writer, kf_parquet_footer *footer);
    /* After finish_writer(). Appends the end of a file with the row groups of all `footers`. */
    bool (*write_footer)(kf_parquet_file_writer *writer, const kf_parquet_footer *footers,
                         size_t count);
    void (*close_writer)(kf_parquet_file_writer *writer);
} kf_parquet_module;

#define KF_PARQUET_MODULE_SYMBOL "kf_parquet_module_functions"

#endif
