/* What Python can ask about a call: its result, its plan, its undivided sums, its gradients. */
#pragma once

#include "bindings/python/function.h"

/* NULL with no exception set if an argument is foreign. */
PyObject *compute_result(const struct function *function, PyObject *const *values);

/* For an entry whose first two of `expected` arguments are a function and a tuple of its values. */
struct function *unpack_call(PyObject *const *arguments, Py_ssize_t count, Py_ssize_t expected,
                             PyObject **values);

/* Passes an answer on. An entry that has none for a foreign argument raises TypeError. */
PyObject *answer_or_raise(PyObject *answer);

/* _ascend_ops.pyi describes these. */
PyObject *py_plan(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_tally(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_summarise(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_gradients(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
