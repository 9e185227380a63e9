/* Table.read: kf_read_paths(), for SparkSession.read. */
#include "rdd/table.h"

/* `paths` is a tuple of bytes. The caller frees the array with PyMem_Free(). */
static const char **convert_paths(PyObject *paths)
{
    const char **array = PyMem_New(const char *, PyTuple_GET_SIZE(paths));
    if (!array)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; array && i < PyTuple_GET_SIZE(paths); i++)
        if (!(array[i] = PyBytes_AsString(PyTuple_GET_ITEM(paths, i)))) {
            PyMem_Free(array);
            return nullptr;
        }
    return array;
}

PyObject *read_file_table(PyObject *, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"context",       "paths",      "format",    "types",
                            "encoding",      "delimiter",  "quote",     "escape",
                            "comment",       "null",       "no_header", "missing_as_null",
                            "skip_bad_rows", "partitions", nullptr};
    context_object *context;
    PyObject *paths;
    kf_read_options options = {};
    const char *null_token = nullptr;
    int no_header = false, missing_as_null = false, skip_bad_rows = false;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "O!O!|$zzzzzzzzpppn", names, &context_type, &context,
            &PyTuple_Type, &paths, &options.format, &options.types, &options.encoding,
            &options.delimiter, &options.quote, &options.escape, &options.comment, &null_token,
            &no_header, &missing_as_null, &skip_bad_rows, &options.partitions) ||
        !require_open_context(context))
        return nullptr;
    options.nulls = &null_token;
    options.null_count = null_token != nullptr;
    options.no_header = no_header;
    options.missing_as_null = missing_as_null;
    options.skip_bad_rows = skip_bad_rows;

    const char **path_array = convert_paths(paths);
    if (!path_array)
        return nullptr;
    kf_rdd *handle =
        kf_read_paths(context->handle, path_array, (size_t)PyTuple_GET_SIZE(paths), &options);
    PyMem_Free(path_array);
    return wrap_table(context, handle, false, Py_None);
}
