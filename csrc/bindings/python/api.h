/* The CPython and NumPy C APIs, and the objects that the binding looks up once at import.
 *
 * On failure, the binding's functions return false or NULL with a Python exception set. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
/* The C API of NumPy 1.26, which CANN's test kit needs. */
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ascend_ops_numpy_api
#ifndef IMPORTS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>
#include <string.h>

/* From Python 3.12's headers on, these macros do not increment the reference count, so a wheel
 * built with those headers would abort Python 3.11. */
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE

extern struct imported {
    PyObject *axis_error;
    PyObject *enums, *screen; /* from `connect`; see _ascend_ops.pyi */
} imported;

/* Raises, and evaluates to false. */
#define RAISE(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)
