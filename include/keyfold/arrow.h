/* Apache Arrow's C stream interface: into a dataset, and back out. It needs no Arrow library.
 * docs/c-reference.md lists the type conversions. */
#ifndef KEYFOLD_ARROW_H
#define KEYFOLD_ARROW_H

#include <keyfold/status.h>

KF_BEGIN_API

/* Arrow's specification fixes these definitions and their include guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* Local. Each rank passes a stream of its own record batches, with the same fields on all ranks.
 * They become the partition with the rank's number, and the first field is the key. Copies one
 * batch at a time, within the budget, and always releases `stream` before it returns. */
kf_rdd *kf_from_arrow(kf_context *context, struct ArrowArrayStream *stream);

typedef enum kf_destination {
    KF_LOCAL_RANK, /* each rank gets its own records */
    KF_ROOT_RANK,  /* rank 0 gets all records, and the others none */
    KF_ALL_RANKS   /* every rank gets all records */
} kf_destination;

/* An action. Stores the records, in order and within the budget, and initializes *stream to read
 * them. The caller releases it; after a failure, stream->release is NULL.
 *
 * The stream's callbacks are local, and must not run concurrently with another call on the context.
 * After kf_close() or kf_release_others(), only `release` succeeds. Schemas and arrays that it has
 * returned are independent of the context, and outside the budget. */
kf_status kf_to_arrow(kf_rdd *rdd, kf_destination destination, struct ArrowArrayStream *stream);

KF_END_API

#endif
