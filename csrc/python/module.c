/* The extension module: private helpers, and the operators for ascend_ops/_operators.py to adopt.
 */
#define IMPORTS_NUMPY_API
#include "python/arrays.h"
#include "python/errors.h"
#include "python/signature.h"

#include "runtime/dispatch.h"
#include "runtime/pool.h"

struct imported imported;

static PyObject *py_parse_reduction(PyObject *const *arguments) {
    enum reduction_kind reduction = REDUCE_NONE;
    return parse_reduction(arguments[0], &reduction) ? PyLong_FromLong(reduction) : NULL;
}

static PyObject *py_parse_mode(PyObject *const *arguments) {
    enum eltwise_mode mode = ELTWISE_SUM;
    return parse_mode(arguments[0], &mode) ? PyLong_FromLong(mode) : NULL;
}

/* (value, name, integers): an argument as the operators read it. */
static PyObject *py_read_array(PyObject *const *arguments) {
    const char *name = PyUnicode_AsUTF8AndSize(arguments[1], NULL);
    struct array array = {0};
    const bool read =
        name && (arguments[2] == Py_True ? read_integers : read_reals)(arguments[0], name, &array);
    PyObject *result =
        read ? PyArray_FromArray(array.object, new_descr(array.type), NPY_ARRAY_FORCECAST) : NULL;
    Py_XDECREF((PyObject *)array.object);
    return result;
}

static PyObject *py_set_num_threads(PyObject *const *arguments) {
    const bool integer = is_integer(arguments[0]);
    const Py_ssize_t threads = integer ? PyNumber_AsSsize_t(arguments[0], NULL) : 0;
    if (threads < 1) {
        raise_value(integer ? PyExc_ValueError : PyExc_TypeError, "n", "an integer from 1 up",
                    arguments[0]);
        return NULL;
    }
    ascend_ops_set_num_threads(threads > INT_MAX ? INT_MAX : (int)threads);
    Py_RETURN_NONE;
}

static PyObject *py_get_num_threads(PyObject *const *arguments) {
    (void)arguments;
    return PyLong_FromLong(ascend_ops_get_num_threads());
}

static PyObject *py_available_isas(PyObject *const *arguments) {
    (void)arguments;
    PyObject *names = PyList_New(0);
    for (int i = 0; names && isa_available(i); i++) {
        PyObject *name = PyUnicode_FromString(isa_available(i));
        if (!name || PyList_Append(names, name) < 0) {
            Py_CLEAR(names);
        }
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *py_selected_isa(PyObject *const *arguments) {
    (void)arguments;
    return PyUnicode_FromString(isa_selected());
}

static PyObject *py_select_isa(PyObject *const *arguments) {
    const char *name = PyUnicode_AsUTF8AndSize(arguments[0], NULL);
    const bool selected =
        name && (isa_select(name) ||
                 FAIL_VALUE(PyExc_ValueError, "name", "an available ISA", arguments[0]));
    return selected ? Py_NewRef(Py_None) : NULL;
}

/* Each list is of X(name, number of arguments). */
#define FOR_EACH_OPERATOR(X)                                                                       \
    X(kl_div, 9) X(kl_div_with_logits, 8) X(ndtri, 3) X(eltwise, 5) X(one_hot, 9)

#define FOR_EACH_HELPER(X)                                                                         \
    X(adopt, 2)                                                                                    \
    X(kl_div_partial, 6)                                                                           \
    X(kl_div_with_logits_backward, 8)                                                              \
    X(parse_reduction, 1)                                                                          \
    X(parse_mode, 1)                                                                               \
    X(read_array, 3)                                                                               \
    X(set_num_threads, 1)                                                                          \
    X(get_num_threads, 0) X(available_isas, 0) X(selected_isa, 0) X(select_isa, 1)

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))fastcall_##name, flags, NULL}

#define DEFINE_OPERATOR(name, parameters)                                                          \
    static struct signature name##_signature;                                                      \
    static PyObject *fastcall_##name(PyObject *self, PyObject *const *given,                       \
                                     Py_ssize_t positional, PyObject *keywords) {                  \
        (void)self;                                                                                \
        return signature_call(&name##_signature, given, positional, keywords);                     \
    }                                                                                              \
    static struct signature name##_signature = {.method =                                          \
                                                    METHOD(name, METH_FASTCALL | METH_KEYWORDS),   \
                                                .run = py_##name,                                  \
                                                .count = (parameters)};
FOR_EACH_OPERATOR(DEFINE_OPERATOR)

static PyObject *module;

/* (name, description) */
static PyObject *py_adopt(PyObject *const *arguments) {
#define LIST_OPERATOR(name, parameters) &name##_signature,
    struct signature *const operators[] = {FOR_EACH_OPERATOR(LIST_OPERATOR) NULL};
    for (int i = 0; operators[i] && PyUnicode_Check(arguments[0]); i++) {
        if (PyUnicode_CompareWithASCIIString(arguments[0], operators[i]->method.ml_name) == 0) {
            return signature_adopt(operators[i], module, arguments[1]);
        }
    }
    raise_value(PyExc_ValueError, "name", "that of an operator", arguments[0]);
    return NULL;
}

#define DEFINE_HELPER(name, expected)                                                              \
    static PyObject *fastcall_##name(PyObject *self, PyObject *const *arguments,                   \
                                     Py_ssize_t count) {                                           \
        (void)self;                                                                                \
        return count == (expected)                                                                 \
                   ? py_##name(arguments)                                                          \
                   : PyErr_Format(PyExc_TypeError, #name " takes " #expected " arguments");        \
    }
FOR_EACH_HELPER(DEFINE_HELPER)

#define LIST_HELPER(name, expected) METHOD(name, METH_FASTCALL),
static PyMethodDef methods[] = {FOR_EACH_HELPER(LIST_HELPER){NULL, NULL, 0, NULL}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ascend_ops._ascend_ops",
                                        .m_size = -1, .m_methods = methods};

static bool import_name(const char *module_name, const char *name, PyObject **object) {
    PyObject *module = PyImport_ImportModule(module_name);
    *object = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return *object != NULL;
}

PyMODINIT_FUNC PyInit__ascend_ops(void) {
    PyObject *bfloat16 = NULL;
    const bool ready = PyArray_ImportNumPyAPI() == 0 &&
                       import_name("ml_dtypes", "bfloat16", &bfloat16) &&
                       PyArray_DescrConverter(bfloat16, &imported.bfloat16) &&
                       import_name("numpy.exceptions", "AxisError", &imported.axis_error) &&
                       import_name("numpy", "may_share_memory", &imported.may_share_memory) &&
                       import_name("ascend_ops._enums", "Reduction", &imported.reduction_enum) &&
                       import_name("ascend_ops._enums", "EltwiseMode", &imported.mode_enum);
    Py_XDECREF(bfloat16);
    module = ready ? PyModule_Create(&definition) : NULL;
    return Py_XNewRef(module);
}
