/* The extension module keyfold._native. keyfold/_native.pyi documents its contents. */
#include "codec/codec.h"
#include "context.h"
#include "dataset/columns.h"
#include "dataset/session.h"
#include "dataset/steps.h"
#include "errors.h"
#include "rdd/records.h"
#include "rdd/table.h"

static PyMethodDef functions[] = {{"set_codec_hooks", set_codec_hooks, METH_VARARGS},
                                  {"combine_pairs", combine_pairs, METH_VARARGS},
                                  {"count_items", count_items, METH_O},
                                  {"portable_hash", compute_portable_hash, METH_O},
                                  {"describe_steps", describe_steps, METH_NOARGS},
                                  {"parse_size", parse_size, METH_O},
                                  {"read_columns", read_columns, METH_O},
                                  {}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "keyfold._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyTypeObject *types[] = {&context_type,    &table_type,        &writer_type,  &step_type,
                             &row_reader_type, &group_reader_type, &session_type, &handle_type};
    SCOPED PyObject *module = PyModule_Create(&definition);
    if (!module || add_error_class(module) < 0 ||
        PyModule_AddStringConstant(module, "version", kf_version()) < 0)
        return nullptr;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++)
        if (PyModule_AddType(module, types[i]) < 0)
            return nullptr;
    return Py_NewRef(module);
}
