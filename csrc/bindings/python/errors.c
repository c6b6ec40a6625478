#include "bindings/python/errors.h"

enum { LONGEST_VALUE = 80 };

void raise_value(PyObject *exception, const char *name, const char *allowed, PyObject *value) {
    PyObject *text = PyObject_Repr(value);
    if (text) {
        const bool cut = PyUnicode_GetLength(text) > LONGEST_VALUE;
        PyErr_Format(exception, "%s must be %s, not %.80U%s", name, allowed, text,
                     cut ? "..." : "");
        Py_DECREF(text);
    }
}

static void raise_bad_element(const struct call *call) {
    const struct bad_element *bad = &call->bad_element;
    PyObject *error = PyObject_CallFunction(PyExc_ValueError, "s", call->message);
    PyObject *attributes =
        error ? Py_BuildValue("{sssNss}", "argument", bad->argument->parameter->name, "position",
                              PyArray_IntTupleFromIntp(bad->argument->array->ndim, bad->position),
                              "allowed", bad->allowed)
              : NULL;
    if (attributes && PyObject_SetAttrString(error, "__dict__", attributes) == 0) {
        PyErr_SetObject(PyExc_ValueError, error);
    }
    Py_XDECREF(attributes);
    Py_XDECREF(error);
}

void raise_status(ascend_ops_call *call, ascend_ops_status status) {
    PyObject *const exceptions[] = {[ASCEND_OPS_BAD_TYPE] = PyExc_TypeError,
                                    [ASCEND_OPS_BAD_VALUE] = PyExc_ValueError,
                                    [ASCEND_OPS_BAD_AXIS] = imported.axis_error,
                                    [ASCEND_OPS_NO_MEMORY] = PyExc_MemoryError,
                                    [ASCEND_OPS_INTERRUPTED] = PyExc_RuntimeError};
    /* A signal handler that interrupted the call has already raised an exception. */
    if (PyErr_Occurred()) {
        return;
    }
    if (inside(call)->bad_element.argument) {
        raise_bad_element(inside(call));
    } else {
        PyErr_SetString(exceptions[status], call->message);
    }
}

void raise_with_context(const char *name, const char *problem) {
    const bool bad_type = PyErr_ExceptionMatches(PyExc_TypeError);
    if (bad_type || PyErr_ExceptionMatches(PyExc_ValueError) ||
        PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyObject *type = NULL;
        PyObject *error = NULL;
        PyObject *traceback = NULL;
        PyErr_Fetch(&type, &error, &traceback);
        PyErr_NormalizeException(&type, &error, &traceback);
        PyErr_Format(bad_type ? PyExc_TypeError : PyExc_ValueError, "%s %s: %S", name, problem,
                     error);
        Py_XDECREF(type);
        Py_XDECREF(error);
        Py_XDECREF(traceback);
    }
}
