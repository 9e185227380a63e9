#include "arrow.h"

#include "session.h"

/* A consumer may call from any thread, so these wrap the library's callbacks in its mutex. */

static int get_locked_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct ArrowArrayStream *inner = stream->private_data;
    PyThreadState *thread = lock_library();
    int error_number = inner->get_schema(inner, schema);
    unlock_library(thread);
    return error_number;
}

static int get_locked_array(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct ArrowArrayStream *inner = stream->private_data;
    PyThreadState *thread = lock_library();
    int error_number = inner->get_next(inner, array);
    unlock_library(thread);
    return error_number;
}

static const char *get_inner_error(struct ArrowArrayStream *stream)
{
    struct ArrowArrayStream *inner = stream->private_data;
    return inner->get_last_error(inner);
}

static void release_locked_stream(struct ArrowArrayStream *stream)
{
    struct ArrowArrayStream *inner = stream->private_data;
    PyThreadState *thread = lock_library();
    if (inner->release)
        inner->release(inner);
    unlock_library(thread);
    free(inner);
    stream->release = nullptr;
}

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static void destroy_capsule(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, STREAM_CAPSULE_NAME));
}

PyObject *export_stream(PyObject *object, PyObject *arguments)
{
    handle_object *handle = (handle_object *)object;
    int destination;
    if (!PyArg_ParseTuple(arguments, "i", &destination))
        return nullptr;
    struct ArrowArrayStream *stream = malloc(sizeof *stream), *inner = calloc(1, sizeof *inner);
    if (!stream || !inner) {
        free(stream);
        free(inner);
        return PyErr_NoMemory();
    }
    *stream = (struct ArrowArrayStream){get_locked_schema, get_locked_array, get_inner_error,
                                        release_locked_stream, inner};
    PyThreadState *thread;
    PyObject *capsule = nullptr;
    if (begin_call(handle->session, &thread) &&
        end_call(handle->session, thread,
                 kf_to_arrow(handle->rdd, (kf_destination)destination, inner)))
        capsule = PyCapsule_New(stream, STREAM_CAPSULE_NAME, destroy_capsule);
    if (!capsule)
        free_stream(stream);
    return capsule;
}

static PyObject *consume_stream(PyObject *object, struct ArrowArrayStream *stream)
{
    session_object *session = (session_object *)object;
    PyThreadState *thread;
    if (!begin_call(session, &thread))
        return nullptr;
    kf_rdd *rdd = kf_from_arrow(session->context, stream);
    end_call(session, thread, KF_OK);
    return wrap_rdd(session, rdd);
}

PyObject *import_stream(PyObject *session, PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE_NAME);
    return stream ? consume_stream(session, stream) : nullptr;
}

/* A stream of one batch, whose structs borrow their memory for the duration of import_buffers(). */
typedef struct borrowed_batch {
    struct ArrowSchema schema;
    struct ArrowArray array;
} borrowed_batch;

/* Zeroed memory that lives as long as the list `owners`. */
static void *allocate_owned(PyObject *owners, size_t size)
{
    SCOPED PyObject *block = PyByteArray_FromStringAndSize(nullptr, (Py_ssize_t)size + 1);
    return block && PyList_Append(owners, block) == 0
               ? memset(PyByteArray_AS_STRING(block), 0, size)
               : nullptr;
}

static bool parse_buffers(PyObject *owners, PyObject *buffers, struct ArrowArray *array)
{
    array->n_buffers = PyTuple_GET_SIZE(buffers);
    if (!(array->buffers = allocate_owned(owners, (size_t)array->n_buffers * sizeof(void *))))
        return false;
    for (Py_ssize_t i = 0; i < array->n_buffers; i++) {
        PyObject *buffer = PyTuple_GET_ITEM(buffers, i);
        if (buffer == Py_None)
            continue;
        SCOPED PyObject *view = PyMemoryView_GetContiguous(buffer, PyBUF_READ, 'C');
        if (!view || PyList_Append(owners, view) < 0)
            return false;
        array->buffers[i] = PyMemoryView_GET_BUFFER(view)->buf;
    }
    return true;
}

static bool parse_description(PyObject *owners, PyObject *description, borrowed_batch *batch)
{
    PyObject *buffers, *children;
    long long length;
    if (!PyArg_ParseTuple(description, "ssLO!O!", &batch->schema.name, &batch->schema.format,
                          &length, &PyTuple_Type, &buffers, &PyTuple_Type, &children) ||
        !parse_buffers(owners, buffers, &batch->array))
        return false;
    size_t count = (size_t)PyTuple_GET_SIZE(children);
    batch->array.length = length;
    batch->array.null_count = -1;
    batch->schema.n_children = batch->array.n_children = (int64_t)count;
    borrowed_batch *nodes = allocate_owned(owners, count * (sizeof *nodes + 2 * sizeof(void *)));
    if (!nodes)
        return false;
    batch->schema.children = (struct ArrowSchema **)(nodes + count);
    batch->array.children = (struct ArrowArray **)(batch->schema.children + count);
    for (size_t i = 0; i < count; i++) {
        batch->schema.children[i] = &nodes[i].schema;
        batch->array.children[i] = &nodes[i].array;
        if (!parse_description(owners, PyTuple_GET_ITEM(children, (Py_ssize_t)i), &nodes[i]))
            return false;
    }
    return true;
}

static void release_borrowed_schema(struct ArrowSchema *schema)
{
    schema->release = nullptr;
}

static void release_borrowed_array(struct ArrowArray *array)
{
    array->release = nullptr;
}

static void release_borrowed_stream(struct ArrowArrayStream *stream)
{
    stream->release = nullptr;
}

static int get_borrowed_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    *schema = ((borrowed_batch *)stream->private_data)->schema;
    return 0;
}

static int get_borrowed_array(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    borrowed_batch *batch = stream->private_data;
    *array = batch->array;
    batch->array.release = nullptr; /* the next call returns the end of the stream */
    return 0;
}

PyObject *import_buffers(PyObject *session, PyObject *description)
{
    SCOPED PyObject *owners = PyList_New(0);
    borrowed_batch batch = {.schema.release = release_borrowed_schema,
                            .array.release = release_borrowed_array};
    if (!owners || !parse_description(owners, description, &batch))
        return nullptr;
    return consume_stream(session, &(struct ArrowArrayStream){.get_schema = get_borrowed_schema,
                                                              .get_next = get_borrowed_array,
                                                              .release = release_borrowed_stream,
                                                              .private_data = &batch});
}
