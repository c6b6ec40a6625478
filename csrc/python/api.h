/* The CPython and NumPy C APIs, and the objects that the binding looks up once at import.
 *
 * A binding function that returns bool gives false, and one that returns a pointer NULL, with a
 * Python exception set. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ascend_ops_numpy_api
#ifndef IMPORTS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>
#include <string.h>

extern struct imported {
    PyArray_Descr *bfloat16;
    PyObject *axis_error;
    PyObject *may_share_memory;
    PyObject *reduction_enum;
    PyObject *mode_enum;
} imported;

/* Raises, and evaluates to false. */
#define FAIL(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)

/* A function that is given as many arguments as module.c lists for it. Operators return
 * NotImplemented for an argument from another library, which ascend_ops/_adapters converts. */
typedef PyObject *entry(PyObject *const *arguments);
entry py_kl_div, py_kl_div_partial, py_ndtri, py_eltwise, py_one_hot;
entry py_kl_div_with_logits, py_kl_div_with_logits_backward;
