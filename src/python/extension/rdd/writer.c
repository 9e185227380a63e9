/* Writer: a source of the library that pulls records from Python iterators and emits columns. */
#include "codec/codec.h"
#include "errors.h"
#include "rdd/records.h"
#include "rdd/table.h"

#include <structmember.h>

constexpr int MAX_INTEGER_FIELDS = 4;
constexpr int MAX_FIELDS = VALUE_FIELD + MAX_INTEGER_FIELDS;
constexpr size_t MAX_PENDING_BYTES = 256 << 10;

typedef struct writer_object writer_object;

typedef enum write_result {
    WRITTEN,
    REJECTED,
    RAISED
} write_result;

/* Fills in row `self->row_count` of the columns. */
typedef write_result row_encoder(writer_object *self, PyObject *record);

typedef struct row_format {
    const char *name, *fields;
    row_encoder *encode_row;
    bool takes_pairs;
    unsigned cell_fields;  /* a bit for each `bytes` field */
    Py_ssize_t tuple_size; /* of a value that is written as integer fields; 0 for a lone int */
} row_format;

struct writer_object {
    PyObject ob_base;
    context_object *context;
    const row_format *format;
    PyObject *partitions; /* an iterator of iterables of records */
    int64_t next_position;
    uint64_t remaining_magnitude; /* that integers may add up to, so that no sum overflows */

    /* The pending batch, during the action. A long cell holds its offset in `long_cells`. */
    kf_column columns[MAX_FIELDS];
    size_t row_count;
    byte_buffer long_cells;

    /* Attributes. */
    PyObject *row_counts, *remainder;
    bool has_lossy_keys, has_unordered_keys;
    unsigned long long key_signature;
};

static int64_t *get_integer_slot(writer_object *self, size_t field)
{
    return (int64_t *)self->columns[field].values + self->row_count;
}

/* Makes the bytes of `long_cells` from `start` on the cell of `field`. */
static inline void finish_cell(writer_object *self, size_t field, size_t start)
{
    kf_string *cell = (kf_string *)self->columns[field].values + self->row_count;
    size_t size = self->long_cells.size - start;
    if (size > KF_SHORT_STRING) {
        *cell = (kf_string){{start, size | UINT64_C(1) << 63}};
        return;
    }
    unsigned __int128 bytes; /* the load stays within BUFFER_PADDING */
    memcpy(&bytes, self->long_cells.data + start, sizeof bytes);
    bytes &= ((unsigned __int128)1 << 8 * size) - 1;
    *cell = (kf_string){{(uint64_t)bytes, (uint64_t)(bytes >> 64) | (uint64_t)size << 56}};
    self->long_cells.size = start;
}

static bool write_key(writer_object *self, PyObject *key, key_traits *traits)
{
    size_t start = self->long_cells.size;
    if (!encode_key(&self->long_cells, key, traits))
        return false;
    finish_cell(self, KEY_FIELD, start);
    return true;
}

static write_result write_value(writer_object *self, size_t field, PyObject *value)
{
    size_t start = self->long_cells.size;
    if (!encode_value(&self->long_cells, value))
        return RAISED;
    finish_cell(self, field, start);
    return WRITTEN;
}

static write_result write_pair(writer_object *self, size_t value_field, PyObject *pair,
                               key_traits *traits)
{
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    if (!write_key(self, key, traits))
        return RAISED;
    if (!traits->is_lossy)
        return write_value(self, value_field, value);
    self->has_lossy_keys = true;
    size_t start = self->long_cells.size;
    if (!encode_value_with_key(&self->long_cells, value, key, traits->is_opaque))
        return RAISED;
    finish_cell(self, value_field, start);
    return WRITTEN;
}

static write_result encode_value_row(writer_object *self, PyObject *record)
{
    return write_value(self, 0, record);
}

static write_result encode_routed_row(writer_object *self, PyObject *pair)
{
    int64_t partition = *get_integer_slot(self, 0) = PyLong_AsLongLong(PyTuple_GET_ITEM(pair, 0));
    return partition == -1 && PyErr_Occurred() ? RAISED
                                               : write_value(self, 1, PyTuple_GET_ITEM(pair, 1));
}

static write_result encode_sortable_row(writer_object *self, PyObject *pair)
{
    key_traits traits = {KEY_FOR_ORDER};
    write_result result = write_pair(self, 1, pair, &traits);
    self->has_unordered_keys |=
        traits.is_unordered || (self->key_signature && self->key_signature != traits.signature);
    self->key_signature = traits.signature;
    return result;
}

static write_result encode_keyed_row(writer_object *self, PyObject *pair)
{
    *get_integer_slot(self, POSITION_FIELD) = self->next_position++;
    return write_pair(self, VALUE_FIELD, pair, &(key_traits){KEY_FOR_EQUALITY});
}

static write_result encode_positioned_row(writer_object *self, PyObject *record)
{
    self->next_position = PyLong_AsLongLong(PyTuple_GET_ITEM(record, 0));
    SCOPED PyObject *pair =
        PyErr_Occurred() ? nullptr : unpack_pair(Py_NewRef(PyTuple_GET_ITEM(record, 1)));
    return pair ? encode_keyed_row(self, pair) : RAISED;
}

static bool write_integer(writer_object *self, size_t field, PyObject *object)
{
    if (!PyLong_CheckExact(object))
        return false;
    int overflow;
    int64_t value = *get_integer_slot(self, field) =
        PyLong_AsLongLongAndOverflow(object, &overflow);
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return !overflow && !__builtin_sub_overflow(self->remaining_magnitude, magnitude,
                                                &self->remaining_magnitude);
}

/* Rejects every record for which the library's aggregates could differ from Python's. */
static write_result encode_integer_row(writer_object *self, PyObject *pair)
{
    PyObject *value = PyTuple_GET_ITEM(pair, 1);
    Py_ssize_t size = self->format->tuple_size;
    if (size == 0 ? !write_integer(self, VALUE_FIELD, value)
                  : !PyTuple_CheckExact(value) || PyTuple_GET_SIZE(value) != size)
        return REJECTED;
    for (Py_ssize_t i = 0; i < size; i++)
        if (!write_integer(self, VALUE_FIELD + (size_t)i, PyTuple_GET_ITEM(value, i)))
            return REJECTED;
    key_traits traits = {KEY_FOR_EQUALITY};
    if (!write_key(self, PyTuple_GET_ITEM(pair, 0), &traits))
        return RAISED;
    *get_integer_slot(self, POSITION_FIELD) = self->next_position++;
    return traits.is_lossy ? REJECTED : WRITTEN;
}

#define KEY_AND_POSITION "key:bytes, position:int64, "

static const row_format row_formats[] = {
    {"values", "value:bytes", encode_value_row, false, 0b1},
    {"routed", "partition:int64, value:bytes", encode_routed_row, true, 0b10},
    {"sortable", "key:bytes, value:bytes", encode_sortable_row, true, 0b11},
    {"keyed", KEY_AND_POSITION "value:bytes", encode_keyed_row, true, 0b101},
    {"positioned", KEY_AND_POSITION "value:bytes", encode_positioned_row, true, 0b101},
    {"integer", KEY_AND_POSITION "v0:int64", encode_integer_row, true, 0b1},
    {"integers2", KEY_AND_POSITION "v0:int64, v1:int64", encode_integer_row, true, 0b1, 2},
    {"integers3", KEY_AND_POSITION "v0:int64, v1:int64, v2:int64", encode_integer_row, true, 0b1,
     3},
    {"integers4", KEY_AND_POSITION "v0:int64, v1:int64, v2:int64, v3:int64", encode_integer_row,
     true, 0b1, MAX_INTEGER_FIELDS},
};

/* Returns false if the action has failed. */
static bool flush_batch(writer_object *self, kf_call *call)
{
    for (size_t field = 0; self->long_cells.size > 0 && field < MAX_FIELDS; field++) {
        if (!(self->format->cell_fields >> field & 1))
            continue;
        kf_string *cells = self->columns[field].values;
        for (kf_string *cell = cells; cell < cells + self->row_count; cell++)
            if (!kf_string_is_short(cell))
                cell->borrowed = (const char *)self->long_cells.data + cell->words[0];
    }
    bool is_running = kf_emit_columns(call, self->columns, self->row_count);
    self->row_count = self->long_cells.size = 0;
    return is_running && !PyErr_Occurred() && PyErr_CheckSignals() == 0;
}

/* Returns false if the action has failed. */
static bool write_partition(writer_object *self, kf_call *call, PyObject *iterator)
{
    const row_format *format = self->format;
    size_t written_count = 0;
    for (PyObject *item; !self->remainder && (item = get_next_item(iterator));) {
        SCOPED PyObject *record = format->takes_pairs ? unpack_pair(item) : item;
        write_result result = record ? format->encode_row(self, record) : RAISED;
        if (result != WRITTEN) {
            self->remainder = result == REJECTED ? PyTuple_Pack(2, record, iterator) : nullptr;
            break;
        }
        written_count++;
        if ((++self->row_count == KF_BATCH_ROWS || self->long_cells.size > MAX_PENDING_BYTES) &&
            !flush_batch(self, call))
            return false;
    }
    SCOPED PyObject *count = PyErr_Occurred() ? nullptr : PyLong_FromSize_t(written_count);
    return count && PyList_Append(self->row_counts, count) == 0 && flush_batch(self, call);
}

static void write_partitions(kf_call *call)
{
    writer_object *self = call->user;
    kf_string *memory = PyMem_New(kf_string, MAX_FIELDS * KF_BATCH_ROWS);
    if (!memory)
        PyErr_NoMemory();
    for (size_t field = 0; memory && field < MAX_FIELDS; field++)
        self->columns[field].values = memory + field * KF_BATCH_ROWS;
    pulling_context = self->context;
    for (bool is_running = memory != nullptr; is_running && !self->remainder;) {
        SCOPED PyObject *records = get_next_item(self->partitions);
        SCOPED PyObject *iterator = records ? PyObject_GetIter(records) : nullptr;
        is_running = iterator && write_partition(self, call, iterator);
    }
    pulling_context = nullptr;
    PyMem_Free(memory);
    if (PyErr_Occurred())
        fail_callback(call);
}

static PyObject *create_table(PyObject *object, PyObject *)
{
    writer_object *self = (writer_object *)object;
    if (!require_open_context(self->context))
        return nullptr;
    kf_context *context = self->context->handle;
    kf_rdd *source = kf_generate(context, (size_t)kf_rank_count(context), 0, self->format->fields,
                                 write_partitions, self);
    return wrap_table(self->context, source, true, object);
}

static const row_format *find_row_format(const char *name)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(row_formats); i++)
        if (strcmp(row_formats[i].name, name) == 0)
            return &row_formats[i];
    PyErr_Format(PyExc_ValueError, "unknown row format: %s", name);
    return nullptr;
}

static PyObject *create_writer(PyTypeObject *type, PyObject *arguments, PyObject *)
{
    context_object *context;
    const char *format_name;
    PyObject *partitions;
    long long first_position = 0;
    if (!PyArg_ParseTuple(arguments, "O!sO|L", &context_type, &context, &format_name, &partitions,
                          &first_position) ||
        !require_open_context(context))
        return nullptr;
    SCOPED PyObject *object = type->tp_alloc(type, 0);
    writer_object *self = (writer_object *)object;
    if (!self || !(self->format = find_row_format(format_name)) ||
        !(self->partitions = PyObject_GetIter(partitions)) || !(self->row_counts = PyList_New(0)))
        return nullptr;
    self->context = (context_object *)Py_NewRef(context);
    self->next_position = first_position;
    self->remaining_magnitude = (uint64_t)(INT64_MAX / kf_rank_count(context->handle));
    return Py_NewRef(object);
}

static void destroy_writer(PyObject *object)
{
    writer_object *self = (writer_object *)object;
    Py_XDECREF(self->remainder);
    Py_XDECREF(self->row_counts);
    Py_XDECREF(self->partitions);
    Py_XDECREF(self->context);
    PyMem_Free(self->long_cells.data);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject writer_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Writer",
    .tp_basicsize = sizeof(writer_object),
    .tp_new = create_writer,
    .tp_dealloc = destroy_writer,
    .tp_methods = (PyMethodDef[]){{"create_table", create_table, METH_NOARGS}, {}},
    .tp_members =
        (PyMemberDef[]){
            {"row_counts", T_OBJECT, offsetof(writer_object, row_counts), READONLY},
            {"remainder", T_OBJECT, offsetof(writer_object, remainder), READONLY},
            {"has_lossy_keys", T_BOOL, offsetof(writer_object, has_lossy_keys), READONLY},
            {"has_unordered_keys", T_BOOL, offsetof(writer_object, has_unordered_keys), READONLY},
            {"key_signature", T_ULONGLONG, offsetof(writer_object, key_signature), READONLY},
            {}},
};
