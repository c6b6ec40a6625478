/* Python's numbers as 0-d arrays, without the cost of making NumPy's. */
#pragma once

#include "bindings/python/api.h"

#include "api/call.h"

/* The exact types are tried first, because in the stable ABI PyLong_Check is a function call. */
static inline bool is_python_int(PyObject *value) {
    return PyLong_CheckExact(value) || (!PyFloat_CheckExact(value) && PyLong_Check(value));
}

static inline bool is_python_number(PyObject *value) {
    return PyFloat_CheckExact(value) || is_python_int(value) ||
           (PyFloat_Check(value) && !PyArray_IsScalar(value, Generic));
}

/* Room for one element of any dtype, or for a LONG_INTEGER. */
union number {
    double floats[2];
    int64_t integer;
    uint8_t truth;
};

/* Data becomes float64. A number in any other role keeps its exact value, and whether it was a
 * bool, an int or a float. */
bool read_number(PyObject *value, const char *name, enum role role, union number *number,
                 ascend_ops_array *array);
