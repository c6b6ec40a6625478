/* Makes a built-in function from a Python `def` that has only a signature and a docstring.
 *
 * A Python wrapper around each entry would add a third to the cost of a small call. This way names,
 * defaults, types and documentation are still written once, in Python. */
#pragma once

#include "python/api.h"

enum { MOST_PARAMETERS = 9 };

struct signature {
    PyMethodDef method;
    entry *run;
    unsigned char count;

    /* Set by signature_adopt, and kept until the process ends. */
    unsigned char positional_only, positional;
    PyObject *names[MOST_PARAMETERS];
    PyObject *defaults[MOST_PARAMETERS]; /* NULL where there is none */
    PyObject *definition, *adapt, *builtin;
};

/* `description` is what ascend_ops._builtin.builtin passes. Returns the built-in function. */
PyObject *signature_adopt(struct signature *signature, PyObject *module, PyObject *description);

/* Runs the entry with every argument in its place. If that returns NotImplemented, returns
 * adapt(builtin, **arguments). */
PyObject *signature_call(const struct signature *signature, PyObject *const *given,
                         Py_ssize_t positional, PyObject *keywords);
