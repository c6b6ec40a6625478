/* The Python type of the public operators. An instance replaces a Python `def`, keeps that
 * function's signature, annotations and docstring, and binds its arguments in C. The type's methods
 * are in ascend_ops/_core/builtin.py. */
#pragma once

#include "bindings/python/options.h"

/* Every operator's own parameters are followed by `dtype` and `out`. */
enum { LONGEST_SIGNATURE = MOST_OWN_PARAMETERS + 2 };

typedef PyObject *vectorcall(PyObject *self, PyObject *const *given, size_t count_and_flag,
                             PyObject *keywords);

struct function {
    PyObject base;
    vectorcall *call;
    PyObject *attributes, *weak_references;
    const struct operator_description *description;
    PyObject *signature; /* the arguments of py_make_function, which own what is borrowed below */
    PyObject *definition;
    int count, positional_only, positional; /* numbers of parameters */
    PyObject *names[LONGEST_SIGNATURE];
    PyObject *defaults[LONGEST_SIGNATURE]; /* NULL for one that is required */
    struct choice_objects choices[MOST_OWN_PARAMETERS];
};

PyObject *new_tuple(PyObject *const *items, Py_ssize_t count);

/* Raises TypeError for any other object. */
struct function *as_function(PyObject *object);

/* _ascend_ops.pyi describes these. */
PyObject *py_connect(PyObject *module, PyObject *arguments);
PyObject *py_make_function(PyObject *module, PyObject *signature);
PyObject *py_bind(PyObject *module, PyObject *const *given, Py_ssize_t count, PyObject *keywords);
PyObject *py_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
