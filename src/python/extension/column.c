#include "column.h"

static PyObject *convert_items(kf_type item_type, kf_column items, size_t first, size_t count)
{
    SCOPED PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = convert_column_value(item_type, items, first + i);
        if (!item)
            return nullptr;
        PyList_SET_ITEM(list, (Py_ssize_t)i, item);
    }
    return Py_XNewRef(list);
}

static PyObject *import_datetime_class(const char *name)
{
    SCOPED PyObject *module = PyImport_ImportModule("datetime");
    return module ? PyObject_GetAttrString(module, name) : nullptr;
}

static PyObject *convert_date(int32_t days)
{
    constexpr long long EPOCH_ORDINAL = 719163;
    SCOPED PyObject *date = import_datetime_class("date");
    return date ? PyObject_CallMethod(date, "fromordinal", "L", EPOCH_ORDINAL + days) : nullptr;
}

/* As in PySpark, the result is a naive datetime in the local zone. */
static PyObject *convert_timestamp(int64_t microseconds)
{
    constexpr long long MICROSECONDS_PER_SECOND = 1000000;
    long long seconds =
        microseconds / MICROSECONDS_PER_SECOND - (microseconds % MICROSECONDS_PER_SECOND < 0);
    SCOPED PyObject *datetime = import_datetime_class("datetime");
    SCOPED PyObject *truncated =
        datetime ? PyObject_CallMethod(datetime, "fromtimestamp", "L", seconds) : nullptr;
    SCOPED PyObject *replace = truncated ? PyObject_GetAttrString(truncated, "replace") : nullptr;
    SCOPED PyObject *keywords =
        replace
            ? Py_BuildValue("{sL}", "microsecond", microseconds - seconds * MICROSECONDS_PER_SECOND)
            : nullptr;
    return keywords ? PyObject_VectorcallDict(replace, nullptr, 0, keywords) : nullptr;
}

static PyObject *convert_scalar(kf_type type, const void *values, size_t row)
{
    switch (type.kind) {
    case KF_NULL:
        Py_RETURN_NONE;
    case KF_BOOL:
        return PyBool_FromLong(((const uint8_t *)values)[row]);
    case KF_INT8:
        return PyLong_FromLong(((const int8_t *)values)[row]);
    case KF_INT16:
        return PyLong_FromLong(((const int16_t *)values)[row]);
    case KF_INT32:
        return PyLong_FromLong(((const int32_t *)values)[row]);
    case KF_INT64:
        return PyLong_FromLongLong(((const int64_t *)values)[row]);
    case KF_UINT8:
        return PyLong_FromLong(((const uint8_t *)values)[row]);
    case KF_UINT16:
        return PyLong_FromLong(((const uint16_t *)values)[row]);
    case KF_UINT32:
        return PyLong_FromUnsignedLong(((const uint32_t *)values)[row]);
    case KF_UINT64:
        return PyLong_FromUnsignedLongLong(((const uint64_t *)values)[row]);
    case KF_FLOAT32:
        return PyFloat_FromDouble(((const float *)values)[row]);
    case KF_FLOAT64:
        return PyFloat_FromDouble(((const double *)values)[row]);
    case KF_DATE:
        return convert_date(((const int32_t *)values)[row]);
    case KF_TIMESTAMP:
        return convert_timestamp(((const int64_t *)values)[row]);
    case KF_STRING:
    case KF_BYTES:
        const kf_string *string = (const kf_string *)values + row;
        Py_ssize_t size = (Py_ssize_t)kf_string_size(string);
        return type.kind == KF_STRING ? PyUnicode_FromStringAndSize(kf_string_data(string), size)
                                      : PyBytes_FromStringAndSize(kf_string_data(string), size);
    default:
        return PyErr_Format(PyExc_TypeError, "a field of type %s has no Python equivalent",
                            kf_type_name(type).text);
    }
}

PyObject *convert_column_value(kf_type type, kf_column column, size_t row)
{
    if (column.nulls && column.nulls[row])
        Py_RETURN_NONE;
    kf_type item_type = type;
    if (type.depth > 0) {
        const kf_list *list = (const kf_list *)column.values + row;
        item_type.depth--;
        return convert_items(item_type, list->items, 0, list->count);
    }
    if (type.length > 0) {
        item_type.length = 0;
        return convert_items(item_type, (kf_column){column.values}, row * type.length, type.length);
    }
    return convert_scalar(type, column.values, row);
}
