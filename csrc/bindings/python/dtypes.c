#include "bindings/python/dtypes.h"

#include <stdatomic.h>

/* ml_dtypes takes long to import, so its types are looked up when an array first has one. */
static struct {
    const char *name;
    enum dtype type;
    atomic_int number; /* NumPy's; 0 until it is known */
} extra_types[] = {{"bfloat16", DTYPE_BFLOAT16, 0},
                   {"float8_e4m3fn", DTYPE_FLOAT8_E4M3FN, 0},
                   {"float8_e5m2", DTYPE_FLOAT8_E5M2, 0}};

static bool is_extra_type(PyArray_Descr *descr, const char *name) {
    PyObject *module = PyMapping_GetItemString(PyImport_GetModuleDict(), "ml_dtypes");
    PyObject *type = module ? PyObject_GetAttrString(module, name) : NULL;
    const bool is_same = type == (PyObject *)descr->typeobj;
    if (!type) {
        PyErr_Clear();
    }
    Py_XDECREF(type);
    Py_XDECREF(module);
    return is_same;
}

static enum dtype classify_extra_dtype(PyArray_Descr *descr) {
    enum { COUNT = sizeof extra_types / sizeof *extra_types };
    for (int i = 0; i < COUNT; i++) {
        if (extra_types[i].number == descr->type_num) {
            return extra_types[i].type;
        }
    }
    for (int i = 0; i < COUNT; i++) {
        if (is_extra_type(descr, extra_types[i].name)) {
            extra_types[i].number = descr->type_num;
            return extra_types[i].type;
        }
    }
    return NO_DTYPE;
}

bool convert_dtype(PyObject *value, PyArray_Descr **descr) {
    if (PyArray_DescrConverter(value, descr)) {
        return true;
    }
    /* NumPy knows a name such as "bfloat16" only once ml_dtypes has been imported. */
    PyErr_Clear();
    PyObject *module = PyImport_ImportModule("ml_dtypes");
    Py_XDECREF(module);
    return module && PyArray_DescrConverter(value, descr);
}

enum dtype classify_dtype(PyArray_Descr *descr) {
    const int number = descr->type_num;
    if (PyTypeNum_ISINTEGER(number)) {
        const int log_size = __builtin_ctz((unsigned)PyDataType_ELSIZE(descr));
        return (enum dtype)(DTYPE_INT8 + 2 * log_size + PyTypeNum_ISUNSIGNED(number));
    }
    switch (number) {
    case NPY_BOOL:
        return DTYPE_BOOL;
    case NPY_HALF:
        return DTYPE_FLOAT16;
    case NPY_FLOAT:
        return DTYPE_FLOAT32;
    case NPY_DOUBLE:
        return DTYPE_FLOAT64;
    default:
        return number >= NPY_USERDEF ? classify_extra_dtype(descr) : NO_DTYPE;
    }
}

PyArray_Descr *new_descr(enum dtype type) {
    static const int numbers[] = {
        [DTYPE_FLOAT16] = NPY_HALF,  [DTYPE_FLOAT32] = NPY_FLOAT, [DTYPE_FLOAT64] = NPY_DOUBLE,
        [DTYPE_BOOL] = NPY_BOOL,     [DTYPE_INT8] = NPY_INT8,     [DTYPE_UINT8] = NPY_UINT8,
        [DTYPE_INT16] = NPY_INT16,   [DTYPE_UINT16] = NPY_UINT16, [DTYPE_INT32] = NPY_INT32,
        [DTYPE_UINT32] = NPY_UINT32, [DTYPE_INT64] = NPY_INT64,   [DTYPE_UINT64] = NPY_UINT64,
    };
    /* A result is bfloat16 only if an argument was, so NumPy's number for that type is known. */
    return PyArray_DescrFromType(type == DTYPE_BFLOAT16 ? extra_types[0].number : numbers[type]);
}
