/* What Python can ask about a call: its result, its plan, its undivided sums, its gradients. */
#pragma once

#include "bindings/python/function.h"

/* NULL with no exception set if an argument is another library's (see is_foreign). */
PyObject *compute_result(const struct function *function, PyObject *const *values);

/* Checks that there are `expected` arguments, which start with an operator and a tuple of its
 * parameters' values. Returns the operator, and unpacks the tuple into `values`. */
struct function *unpack_call(PyObject *const *arguments, Py_ssize_t count, Py_ssize_t expected,
                             PyObject **values);

/* Returns `answer`. If that is NULL with no exception set, as for another library's array, raises
 * TypeError. */
PyObject *answer_or_raise(PyObject *answer);

/* _ascend_ops.pyi describes these. */
PyObject *py_plan(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_divisors(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_tally(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_summarise(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_gradients(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
