#include "python/errors.h"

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

void raise_shapes(const char *format, const char *name, int ndim, const npy_intp *shape,
                  const char *other_name, int other_ndim, const npy_intp *other_shape) {
    PyObject *first = PyArray_IntTupleFromIntp(ndim, shape);
    PyObject *second = PyArray_IntTupleFromIntp(other_ndim, other_shape);
    if (first && second) {
        PyErr_Format(PyExc_ValueError, format, name, first, other_name, second);
    }
    Py_XDECREF(first);
    Py_XDECREF(second);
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
