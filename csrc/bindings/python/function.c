#include "bindings/python/function.h"

#include "bindings/python/calls.h"
#include "bindings/python/errors.h"
#include "ops/operators.h"

#include <structmember.h>

/* The stable ABI names these two from Python 3.12 on. They have had the same values since 3.9. */
#define HAS_VECTORCALL (1UL << 11)
#define COUNT_OF(count_and_flag) ((Py_ssize_t)((count_and_flag) & (SIZE_MAX >> 1)))

static PyTypeObject *function_type;
static PyObject *dispatch_name;

struct function *as_function(PyObject *object) {
    if (Py_TYPE(object) != function_type) {
        raise_value(PyExc_TypeError, "function", "one of ascend_ops's operators", object);
        return NULL;
    }
    return (struct function *)object;
}

/* -1 if no parameter takes this keyword. Names in source code are interned, so identity is tried
 * first. */
static int find_parameter(const struct function *function, PyObject *keyword) {
    for (int i = function->positional_only; i < function->count; i++) {
        if (function->names[i] == keyword) {
            return i;
        }
    }
    for (int i = function->positional_only; i < function->count; i++) {
        if (PyUnicode_Compare(function->names[i], keyword) == 0) {
            return i;
        }
    }
    return -1;
}

PyObject *new_tuple(PyObject *const *items, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyTuple_SetItem(tuple, i, Py_NewRef(items[i]));
    }
    return tuple;
}

/* For arguments that do not fit the signature. The Python `def` has the same signature, so calling
 * it raises Python's usual error. */
static bool raise_misfit(const struct function *function, PyObject *const *given,
                         Py_ssize_t positional, PyObject *keywords) {
    PyObject *tuple = new_tuple(given, positional);
    PyObject *dict = tuple ? PyDict_New() : NULL;
    bool packed = dict != NULL;
    for (Py_ssize_t k = 0; packed && keywords && k < Py_SIZE(keywords); k++) {
        packed = PyDict_SetItem(dict, PyTuple_GetItem(keywords, k), given[positional + k]) == 0;
    }
    Py_XDECREF(packed ? PyObject_Call(function->definition, tuple, dict) : NULL);
    Py_XDECREF(tuple);
    Py_XDECREF(dict);
    return false;
}

static bool bind(const struct function *function, PyObject *const *given, Py_ssize_t positional,
                 PyObject *keywords, PyObject **values) {
    const int count = function->count;
    bool fits = positional <= function->positional;
    for (int i = 0; i < count; i++) {
        values[i] = i < positional ? given[i] : function->defaults[i];
    }
    for (Py_ssize_t k = 0; fits && keywords && k < Py_SIZE(keywords); k++) {
        const int i = find_parameter(function, PyTuple_GetItem(keywords, k));
        fits = i >= 0 && i >= positional;
        values[fits ? i : 0] = given[positional + k];
    }
    for (int i = 0; i < count; i++) {
        fits &= values[i] != NULL;
    }
    return fits || raise_misfit(function, given, positional, keywords);
}

static PyObject *run(struct function *function, PyObject *const *values) {
    PyObject *result = compute_result(function, values);
    if (result || PyErr_Occurred()) {
        return result;
    }
    PyObject *tuple = new_tuple(values, function->count);
    result =
        tuple ? PyObject_CallMethodObjArgs((PyObject *)function, dispatch_name, tuple, NULL) : NULL;
    Py_XDECREF(tuple);
    return result;
}

static PyObject *call_function(PyObject *self, PyObject *const *given, size_t count_and_flag,
                               PyObject *keywords) {
    struct function *function = (struct function *)self;
    PyObject *values[LONGEST_SIGNATURE];
    return bind(function, given, COUNT_OF(count_and_flag), keywords, values) ? run(function, values)
                                                                             : NULL;
}

PyObject *py_bind(PyObject *module, PyObject *const *given, Py_ssize_t count, PyObject *keywords) {
    (void)module;
    const struct function *function = as_function(count > 0 ? given[0] : Py_None);
    PyObject *values[LONGEST_SIGNATURE];
    return function && bind(function, given + 1, count - 1, keywords, values)
               ? new_tuple(values, function->count)
               : NULL;
}

PyObject *py_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    PyObject *values[LONGEST_SIGNATURE];
    struct function *function = unpack_call(arguments, count, 2, values);
    return function ? run(function, values) : NULL;
}

PyObject *py_connect(PyObject *module, PyObject *arguments) {
    (void)module;
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(struct function, call), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(struct function, attributes), READONLY, NULL},
        {"__weaklistoffset__", T_PYSSIZET, offsetof(struct function, weak_references), READONLY,
         NULL},
        {0}};
    static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
                                       {0}};
    PyType_Slot slots[] = {{Py_tp_members, members}, {Py_tp_getset, properties}, {0}};
    PyType_Spec spec = {"ascend_ops._ascend_ops.Operator", sizeof(struct function), 0,
                        HAS_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyObject *base = NULL;
    if (!PyArg_ParseTuple(arguments, "OOO", &base, &imported.enums, &imported.screen)) {
        return NULL;
    }
    Py_INCREF(arguments); /* It owns those objects from now on. */
    dispatch_name = PyUnicode_InternFromString("_dispatch");
    function_type = dispatch_name ? (PyTypeObject *)PyType_FromSpecWithBases(&spec, base) : NULL;
    return function_type ? Py_NewRef(Py_None) : NULL;
}

/* Checks the definition's parameters against the description's, name by name. */
static bool take_parameters(struct function *function, PyObject *names, PyObject *defaults) {
    const struct parameter *own = function->description->parameters;
    const char *expected[LONGEST_SIGNATURE];
    for (; own[function->count].name; function->count++) {
        expected[function->count] = own[function->count].name;
    }
    expected[function->count++] = "dtype";
    expected[function->count++] = "out";
    for (int i = 0; i < function->count; i++) {
        PyObject *name = PyTuple_Size(names) == function->count ? PyTuple_GetItem(names, i) : NULL;
        if (!name || !PyUnicode_Check(name) ||
            PyUnicode_CompareWithASCIIString(name, expected[i])) {
            return RAISE(PyExc_TypeError,
                         "%s has the parameters %R, but its description in C has %d, with '%s' at "
                         "position %d",
                         function->description->name, names, function->count, expected[i], i);
        }
        function->names[i] = name;
        function->defaults[i] = PyDict_GetItem(defaults, name);
        if (i < function->count - 2 && own[i].role == CHOICE &&
            !make_choice_objects(own[i].choices, &function->choices[i])) {
            return false;
        }
    }
    return true;
}

/* A function lives as long as the process, like the description that it stands for. */
PyObject *py_make_function(PyObject *module, PyObject *signature) {
    (void)module;
    struct function *function = (struct function *)PyType_GenericAlloc(function_type, 0);
    const char *name = NULL;
    PyObject *names = NULL;
    PyObject *defaults = NULL;
    if (!function || !PyArg_ParseTuple(signature, "sOO!O!ii", &name, &function->definition,
                                       &PyTuple_Type, &names, &PyDict_Type, &defaults,
                                       &function->positional_only, &function->positional)) {
        return NULL;
    }
    function->signature = Py_NewRef(signature);
    function->call = call_function;
    function->description = find_operator(name);
    if (!function->description) {
        return PyErr_Format(PyExc_ValueError, "no operator named %s is described in C", name);
    }
    return take_parameters(function, names, defaults) ? Py_NewRef((PyObject *)function) : NULL;
}
