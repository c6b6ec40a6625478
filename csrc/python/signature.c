#include "python/signature.h"

PyObject *signature_adopt(struct signature *signature, PyObject *module, PyObject *description) {
    PyObject *names = NULL;
    PyObject *defaults = NULL;
    PyObject *module_name = NULL;
    if (!PyArg_ParseTuple(description, "OOUsO!O!bb", &signature->definition, &signature->adapt,
                          &module_name, &signature->method.ml_doc, &PyTuple_Type, &names,
                          &PyDict_Type, &defaults, &signature->positional_only,
                          &signature->positional)) {
        return NULL;
    }
    /* It owns everything that is borrowed here, the docstring's characters included. */
    Py_INCREF(description);
    if (PyTuple_Size(names) != signature->count) {
        return PyErr_Format(PyExc_TypeError, "%s must have %d parameters",
                            signature->method.ml_name, signature->count);
    }
    for (int i = 0; i < signature->count; i++) {
        signature->names[i] = PyTuple_GetItem(names, i);
        signature->defaults[i] = PyDict_GetItem(defaults, signature->names[i]);
    }
    signature->builtin = PyCFunction_NewEx(&signature->method, module, module_name);
    return Py_XNewRef(signature->builtin);
}

/* -1 if no parameter takes this keyword. Names in source code are interned, so identity is tried
 * first. */
static int find_parameter(const struct signature *signature, PyObject *keyword) {
    for (int i = signature->positional_only; i < signature->count; i++) {
        if (signature->names[i] == keyword) {
            return i;
        }
    }
    for (int i = signature->positional_only; i < signature->count; i++) {
        if (PyUnicode_Compare(signature->names[i], keyword) == 0) {
            return i;
        }
    }
    return -1;
}

/* False, with no error set, if the call does not fit the signature. */
static bool bind(const struct signature *signature, PyObject *const *given, Py_ssize_t positional,
                 PyObject *keywords, PyObject **arguments) {
    for (int i = 0; i < signature->count; i++) {
        arguments[i] = i < positional ? given[i] : signature->defaults[i];
    }
    for (Py_ssize_t k = 0; keywords && k < Py_SIZE(keywords); k++) {
        const int i = find_parameter(signature, PyTuple_GetItem(keywords, k));
        if (i < 0 || i < positional) {
            return false;
        }
        arguments[i] = given[positional + k];
    }
    bool complete = positional <= signature->positional;
    for (Py_ssize_t i = positional; i < signature->positional; i++) {
        complete = complete && arguments[i];
    }
    return complete;
}

/* Calls `function` with `positional` values, then one for each of `count` keywords. */
static PyObject *call_with(PyObject *function, PyObject *const *values, Py_ssize_t positional,
                           PyObject *const *keywords, PyObject *const *keyword_values,
                           Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(positional);
    PyObject *dict = tuple ? PyDict_New() : NULL;
    bool packed = dict != NULL;
    for (Py_ssize_t i = 0; packed && i < positional; i++) {
        packed = PyTuple_SetItem(tuple, i, Py_NewRef(values[i])) == 0;
    }
    for (Py_ssize_t k = 0; packed && k < count; k++) {
        packed = PyDict_SetItem(dict, keywords[k], keyword_values[k]) == 0;
    }
    PyObject *result = packed ? PyObject_Call(function, tuple, dict) : NULL;
    Py_XDECREF(tuple);
    Py_XDECREF(dict);
    return result;
}

PyObject *signature_call(const struct signature *signature, PyObject *const *given,
                         Py_ssize_t positional, PyObject *keywords) {
    PyObject *arguments[MOST_PARAMETERS + 1] = {0};
    if (!bind(signature, given, positional, keywords, arguments)) {
        /* The definition has the same signature, so Python raises its usual error. More keywords
         * than parameters need not be passed to get it. */
        Py_ssize_t count = 0;
        for (; keywords && count < Py_SIZE(keywords) && count <= MOST_PARAMETERS; count++) {
            arguments[count] = PyTuple_GetItem(keywords, count);
        }
        return call_with(signature->definition, given, positional, arguments,
                         count ? given + positional : NULL, count);
    }
    PyObject *result = signature->run(arguments);
    if (result != Py_NotImplemented) {
        return result;
    }
    Py_DECREF(result);
    return call_with(signature->adapt, &signature->builtin, 1, signature->names, arguments,
                     signature->count);
}
