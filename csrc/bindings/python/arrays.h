/* Making a NumPy array of an argument, without losing anything that it carries. */
#pragma once

#include "bindings/python/dtypes.h"

static inline bool is_list_or_tuple(PyObject *value) {
    return PyList_Check(value) || PyTuple_Check(value);
}

/* Whether an adapter must convert this first: a masked array, a tensor, anything unfamiliar. */
bool is_foreign(PyObject *value);
bool is_foreign_dtype(PyObject *dtype);

/* Raises TypeError if the object itself has units or a mask. */
bool check_bare(PyObject *value, const char *name);

/* A plain array of a dtype that the core knows. If `may_decline` is set, a list that holds labelled
 * arrays, such as pandas', gives NULL with no exception set: an adapter must compare the labels. */
PyArrayObject *to_array(PyObject *value, const char *name, bool may_decline);

PyObject *py_view_memory(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
