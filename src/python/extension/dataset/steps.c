#include "steps.h"

#include "session.h"

#include <keyfold/steps.h>

/* Steals `item`. */
static bool append_new_item(PyObject *list, PyObject *item)
{
    SCOPED PyObject *reference = item;
    return list && reference && PyList_Append(list, reference) == 0;
}

static PyObject *describe_parameter(const kf_parameter *parameter, bool is_operand)
{
    static const char *const type_names[] = {
        [KF_VALUE_FLAG] = "flag",       [KF_VALUE_TEXT] = "text",
        [KF_VALUE_NAME] = "text",       [KF_VALUE_FIELDS] = "fields",
        [KF_VALUE_EXPRESSION] = "text", [KF_VALUE_CHOICE] = "text",
        [KF_VALUE_COUNT] = "integer",   [KF_VALUE_POSITIVE] = "integer",
        [KF_VALUE_FRACTION] = "real",   [KF_VALUE_SIZE] = "size",
        [KF_VALUE_INPUT_PATH] = "path", [KF_VALUE_OUTPUT_PATH] = "path",
        [KF_VALUE_DATASET] = "dataset"};
    SCOPED PyObject *choices = PyList_New(0);
    for (const kf_choice *choice = parameter->choices; choice && choice->name; choice++)
        if (!append_new_item(choices, PyUnicode_FromString(choice->name)))
            return nullptr;
    return Py_BuildValue("{ss ss sz sO sz si si si}", "name", parameter->name, "type",
                         type_names[parameter->value_type], "help", parameter->help, "choices",
                         choices, "default", parameter->default_value, "repeats",
                         (int)parameter->repeats, "is_operand", (int)is_operand, "is_optional",
                         (int)(parameter->is_optional || !is_operand));
}

static PyObject *describe_step(const kf_step_spec *spec)
{
    static const char *const kind_names[] = {[KF_STEP_SOURCE] = "source",
                                             [KF_STEP_TRANSFORM] = "transform",
                                             [KF_STEP_ACTION] = "action",
                                             [KF_STEP_COMMAND] = "command"};
    SCOPED PyObject *parameters = PyList_New(0);
    const kf_parameter *parameter;
    for (size_t i = 0; (parameter = kf_get_step_parameter(spec, i)); i++) {
        bool is_operand = i < KF_MAX_OPERANDS && parameter == &spec->operands[i];
        if (!append_new_item(parameters, describe_parameter(parameter, is_operand)))
            return nullptr;
    }
    return Py_BuildValue("{ss ss ss sz sO si}", "name", spec->name, "kind", kind_names[spec->kind],
                         "summary", spec->summary, "details", spec->details, "parameters",
                         parameters, "returns_row_count", (int)spec->returns_row_count);
}

PyObject *describe_steps(PyObject *, PyObject *)
{
    SCOPED PyObject *steps = PyList_New(0);
    const kf_step_spec *spec;
    for (size_t i = 0; (spec = kf_get_step_spec(i)); i++)
        if (!append_new_item(steps, describe_step(spec)))
            return nullptr;
    return Py_XNewRef(steps);
}

PyObject *parse_size(PyObject *, PyObject *text)
{
    const char *data;
    size_t size;
    if (!PyArg_Parse(text, "s", &data))
        return nullptr;
    if (!kf_parse_size(data, &size))
        return PyErr_Format(PyExc_ValueError, "%R is not a size such as '512M' or '1.5G'", text);
    return PyLong_FromSize_t(size);
}

static bool parse_handle(PyObject *session, PyObject *object, kf_rdd **rdd)
{
    handle_object *handle = (handle_object *)object;
    if (!Py_IS_TYPE(object, &handle_type) || (PyObject *)handle->session != session) {
        PyErr_SetString(PyExc_ValueError, "the datasets of one step must have the same context");
        return false;
    }
    *rdd = handle->rdd;
    return true;
}

/* `argument` borrows from `pair`, which is (name, value). */
static bool parse_argument(PyObject *session, PyObject *pair, kf_argument *argument)
{
    PyObject *value;
    if (!PyArg_Parse(pair, "(sO)", &argument->name, &value))
        return false;
    if (PyBytes_Check(value)) {
        argument->type = KF_ARGUMENT_TEXT;
        PyArg_Parse(value, "y", &argument->value.text);
    } else if (PyBool_Check(value)) {
        argument->type = KF_ARGUMENT_BOOL;
        argument->value.boolean = value == Py_True;
    } else if (PyLong_Check(value)) {
        argument->type = KF_ARGUMENT_INTEGER;
        argument->value.integer = PyLong_AsUnsignedLongLong(value);
    } else if (PyFloat_Check(value)) {
        argument->type = KF_ARGUMENT_REAL;
        argument->value.real = PyFloat_AsDouble(value);
    } else {
        argument->type = KF_ARGUMENT_DATASET;
        parse_handle(session, value, &argument->value.dataset);
    }
    return !PyErr_Occurred();
}

typedef struct step_call {
    const char *name;
    kf_rdd *input;
    kf_argument *arguments;
    size_t argument_count;
    PyObject *write_output;
} step_call;

static void free_call(step_call *call)
{
    PyMem_Free(call->arguments);
}

static bool parse_call(PyObject *session, PyObject *arguments, step_call *call)
{
    PyObject *input, *pairs;
    if (!PyArg_ParseTuple(arguments, "sOO!|O", &call->name, &input, &PyTuple_Type, &pairs,
                          &call->write_output) ||
        (input != Py_None && !parse_handle(session, input, &call->input)))
        return false;
    call->argument_count = (size_t)PyTuple_GET_SIZE(pairs);
    if (!(call->arguments = PyMem_Calloc(call->argument_count + 1, sizeof *call->arguments)))
        return PyErr_NoMemory() != nullptr;
    for (size_t i = 0; i < call->argument_count; i++)
        if (!parse_argument(session, PyTuple_GET_ITEM(pairs, (Py_ssize_t)i), &call->arguments[i]))
            return false;
    return true;
}

PyObject *apply_step(PyObject *object, PyObject *arguments)
{
    session_object *session = (session_object *)object;
    [[gnu::cleanup(free_call)]] step_call call = {};
    PyThreadState *thread;
    if (!parse_call(object, arguments, &call) || !begin_call(session, &thread))
        return nullptr;
    kf_rdd *rdd =
        kf_apply_step(session->context, call.name, call.input, call.arguments, call.argument_count);
    end_call(session, thread, KF_OK);
    return wrap_rdd(session, rdd);
}

/* The write function of a FILE. An exception stays set, and fails the action. */
static ssize_t call_write_output(void *write_output, const char *data, size_t size)
{
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(write_output, "y#", data, (Py_ssize_t)size));
    bool has_failed = PyErr_Occurred() != nullptr;
    PyGILState_Release(state);
    errno = has_failed ? EIO : errno;
    return has_failed ? 0 : (ssize_t)size;
}

PyObject *run_action(PyObject *object, PyObject *arguments)
{
    session_object *session = (session_object *)object;
    [[gnu::cleanup(free_call)]] step_call call = {.write_output = Py_None};
    if (!parse_call(object, arguments, &call))
        return nullptr;
    kf_action_output output = {};
    if (call.write_output != Py_None &&
        !(output.file = fopencookie(call.write_output, "w",
                                    (cookie_io_functions_t){.write = call_write_output})))
        return PyErr_NoMemory();
    PyThreadState *thread;
    if (begin_call(session, &thread)) {
        kf_status status = kf_run_action(session->context, call.name, call.input, call.arguments,
                                         call.argument_count, &output);
        end_call(session, thread, status);
    }
    if (output.file)
        (void)fclose(output.file);
    return PyErr_Occurred() ? nullptr : PyLong_FromUnsignedLongLong(output.row_count);
}
