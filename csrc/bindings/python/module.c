/* The extension module. ascend_ops/_ascend_ops.pyi says what each of its functions does. */
#define IMPORTS_NUMPY_API
#include "bindings/python/api.h" /* Python.h must come before any system header */

#include "api/entries.h"
#include "bindings/python/allocation.h"
#include "bindings/python/arrays.h"
#include "bindings/python/blocks.h"
#include "bindings/python/calls.h"
#include "bindings/python/description.h"
#include "bindings/python/errors.h"
#include "bindings/python/host.h"
#include "bindings/xla/handler.h"
#include "engine/dispatch.h"
#include "engine/workers.h"
#include "ops/scalars/functions.h"
#include "platform/threads.h"

struct imported imported;

static PyObject *py_read_array(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *value = NULL;
    PyObject *operand = NULL;
    PyObject *text =
        PyArg_ParseTuple(arguments, "OO", &value, &operand) ? PyObject_Str(operand) : NULL;
    const char *name = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    PyArrayObject *array = name ? to_array(value, name, false) : NULL;
    Py_XDECREF(text);
    return (PyObject *)array;
}

static PyObject *py_scalar_address(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    int bits = 0;
    return PyArg_ParseTuple(arguments, "si", &name, &bits)
               ? PyLong_FromSize_t(find_scalar_function(name, bits))
               : NULL;
}

static PyObject *py_xla_handler(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyCapsule_New((void *)handle_xla_call, NULL, NULL);
}

static PyObject *py_set_num_threads(PyObject *module, PyObject *number) {
    (void)module;
    const bool integer = is_integer(number);
    const Py_ssize_t threads = integer ? PyNumber_AsSsize_t(number, NULL) : 0;
    if (threads < 1) {
        raise_value(integer ? PyExc_ValueError : PyExc_TypeError, "n", "an integer from 1 up",
                    number);
        return NULL;
    }
    const int allowed = (int)smaller(threads, POOL_MAX_THREADS);
    ascend_ops_set_num_threads(allowed);
    return PyLong_FromLong(allowed);
}

static PyObject *py_set_worker_cpus(PyObject *module, PyObject *numbers) {
    (void)module;
    PyArrayObject *cpus = (PyArrayObject *)PyArray_ContiguousFromAny(numbers, NPY_INT, 1, 1);
    if (!cpus) {
        return NULL;
    }
    thread_set_cpus(PyArray_DATA(cpus), (int)PyArray_SIZE(cpus));
    Py_DECREF(cpus);
    return Py_NewRef(Py_None);
}

static PyObject *py_available_isas(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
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

static PyObject *py_selected_isa(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyUnicode_FromString(isa_selected());
}

static PyObject *py_select_isa(PyObject *module, PyObject *string) {
    (void)module;
    const char *name = PyUnicode_AsUTF8AndSize(string, NULL);
    const bool selected = name && (isa_select(name) || RAISE_VALUE(PyExc_ValueError, "name",
                                                                   "an available ISA", string));
    return selected ? Py_NewRef(Py_None) : NULL;
}

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))py_##name, flags, NULL}

static PyMethodDef methods[] = {
    METHOD(make_function, METH_VARARGS),
    METHOD(fields_of, METH_O),
    METHOD(connect, METH_VARARGS),
    METHOD(divisors, METH_FASTCALL),
    METHOD(bind, METH_FASTCALL | METH_KEYWORDS),
    METHOD(run, METH_FASTCALL),
    METHOD(plan, METH_FASTCALL),
    METHOD(tally, METH_FASTCALL),
    METHOD(summarise, METH_FASTCALL),
    METHOD(gradients, METH_FASTCALL),
    METHOD(read_array, METH_VARARGS),
    METHOD(scalar_address, METH_VARARGS),
    METHOD(xla_handler, METH_NOARGS),
    METHOD(set_num_threads, METH_O),
    METHOD(set_thread_advisor, METH_O),
    METHOD(set_worker_cpus, METH_O),
    METHOD(available_isas, METH_NOARGS),
    METHOD(selected_isa, METH_NOARGS),
    METHOD(select_isa, METH_O),
    METHOD(set_kept_bytes, METH_O),
    METHOD(view_memory, METH_FASTCALL),
    {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ascend_ops._ascend_ops",
                                        .m_size = -1, .m_methods = methods};

static bool import_name(const char *module_name, const char *name, PyObject **object) {
    PyObject *module = PyImport_ImportModule(module_name);
    *object = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return *object != NULL;
}

PyMODINIT_FUNC PyInit__ascend_ops(void) {
    const bool ready = PyArray_ImportNumPyAPI() == 0 &&
                       import_name("numpy.exceptions", "AxisError", &imported.axis_error) &&
                       prepare_allocation() && prepare_hooks();
    PyObject *module = ready ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddIntConstant(module, "LONGEST_LIST", ASCEND_OPS_MAX_INPUTS) < 0 ||
                   PyModule_AddIntMacro(module, PADDING_CEILING) < 0)) {
        Py_CLEAR(module);
    }
#ifdef Py_GIL_DISABLED
    /* What the binding shares between threads is atomic, or is set here and never changed. */
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) {
        Py_CLEAR(module);
    }
#endif
    return module;
}
