#include "bindings/python/arrays.h"

#include "bindings/python/errors.h"
#include "platform/float_state.h"
#include "platform/memory.h"

/* If numpy.ma has not been imported, there are no masked arrays. */
static bool is_masked(PyObject *array) {
    PyObject *module = PyMapping_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
    PyObject *type = module ? PyObject_GetAttrString(module, "MaskedArray") : NULL;
    const bool masked =
        type && PyType_Check(type) && PyObject_TypeCheck(array, (PyTypeObject *)type);
    if (!type) {
        PyErr_Clear();
    }
    Py_XDECREF(type);
    Py_XDECREF(module);
    return masked;
}

bool is_foreign(PyObject *value) {
    if (value == Py_None || PyArray_CheckExact(value) || PyLong_CheckExact(value) ||
        PyFloat_CheckExact(value) || is_list_or_tuple(value)) {
        return false;
    }
    return PyArray_Check(value) ? is_masked(value) : !PyArray_IsAnyScalar(value);
}

/* Recognises torch.dtype by `is_floating_point`, which nothing that NumPy takes as a dtype has. */
bool is_foreign_dtype(PyObject *dtype) {
    return dtype != Py_None && !PyArray_DescrCheck(dtype) && !PyType_Check(dtype) &&
           !PyUnicode_Check(dtype) && !PyArray_Check(dtype) &&
           PyObject_HasAttrString(dtype, "is_floating_point") &&
           !PyObject_HasAttrString(dtype, "shape");
}

bool check_bare(PyObject *value, const char *name) {
    if (PyArray_CheckExact(value) || PyArray_IsAnyScalar(value)) {
        return true;
    }
    PyObject *none = PyObject_CallFunction(imported.refuse_units_and_masks, "sO", name, value);
    Py_XDECREF(none);
    return none != NULL;
}

/* A deque, say: NumPy reads it item by item, as it does a list. */
static bool is_other_sequence(PyObject *value) {
    return PySequence_Check(value) && !PyArray_IsAnyScalar(value) && !PyObject_CheckBuffer(value) &&
           !PyObject_HasAttrString(value, "__array__");
}

/* Clears an ordinary exception, because NumPy will meet it again when it reads the sequence. Keeps
 * one such as KeyboardInterrupt, which would not recur, and then returns false. */
static bool leave_error_to_numpy(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) {
        return false;
    }
    PyErr_Clear();
    return true;
}

struct walk {
    const char *name;
    unsigned visits;
};

enum { VISITS_BETWEEN_SIGNAL_CHECKS = 1 << 14, SURELY_FEW_ELEMENTS = 1 << 24 };

static bool check_nested(struct walk *walk, PyObject *value, int depth, double elements);

/* `elements` is the product of the lengths of this sequence and of those that enclose it. */
static bool check_items(struct walk *walk, PyObject *sequence, Py_ssize_t length, int depth,
                        double elements) {
    if (depth == NPY_MAXDIMS) {
        return RAISE(PyExc_ValueError, "%s nests lists more than %d deep", walk->name, NPY_MAXDIMS);
    }
    if (elements > SURELY_FEW_ELEMENTS && elements * sizeof(double) > (double)physical_memory()) {
        return RAISE(PyExc_MemoryError, "%s holds more numbers than this machine's memory can",
                     walk->name);
    }
    PyObject *items = PyRange_Check(sequence) ? NULL : PyObject_GetIter(sequence);
    bool passed = true;
    for (; passed && items && length > 0; length--) {
        PyObject *item = PyIter_Next(items);
        if (!item) {
            break;
        }
        passed =
            (++walk->visits % VISITS_BETWEEN_SIGNAL_CHECKS != 0 || PyErr_CheckSignals() == 0) &&
            (PyFloat_CheckExact(item) || PyLong_CheckExact(item) ||
             check_nested(walk, item, depth + 1, elements));
        Py_DECREF(item);
    }
    Py_XDECREF(items);
    return passed && leave_error_to_numpy();
}

/* np.asarray would drop the masks and units of arrays in a sequence, and would take for ever over
 * an absurdly long one. */
static bool check_nested(struct walk *walk, PyObject *value, int depth, double elements) {
    if (!is_list_or_tuple(value) && !is_other_sequence(value)) {
        return check_bare(value, walk->name);
    }
    const Py_ssize_t length = PySequence_Size(value);
    return length < 0 ? leave_error_to_numpy()
                      : check_items(walk, value, length, depth, elements * (double)length);
}

static PyArrayObject *convert_object(PyObject *value, const char *name) {
    if (value == Py_None) {
        raise_value(PyExc_TypeError, name, "an array or a number", value);
        return NULL;
    }
    if (!check_nested(&(struct walk){name, 0}, value, 0, 1)) {
        return NULL;
    }
    /* NumPy may cast here, which must not depend on the caller's floating-point state. */
    const float_state state = float_state_enter();
    PyObject *array = PyArray_FromAny(value, NULL, 0, 0, NPY_ARRAY_ENSUREARRAY, NULL);
    float_state_leave(state);
    if (!array) {
        raise_with_context(name, "cannot be read as an array of numbers");
    }
    return (PyArrayObject *)array;
}

PyArrayObject *to_array(PyObject *value, const char *name) {
    PyArrayObject *array =
        PyArray_CheckExact(value) ? (PyArrayObject *)Py_NewRef(value) : convert_object(value, name);
    if (!array || classify_dtype(PyArray_DESCR(array)) != NO_DTYPE) {
        return array;
    }
    PyArray_Descr *descr = PyArray_DESCR(array);
    const bool saved_bfloat16 = descr->type_num == NPY_VOID && PyDataType_ELSIZE(descr) == 2;
    PyErr_Format(PyExc_TypeError,
                 "%s has dtype %S; it must be bfloat16, float16, float32, float64, float8_e4m3fn, "
                 "float8_e5m2, an integer or bool%s",
                 name, descr,
                 saved_bfloat16 ? ". np.load returns bfloat16 as V2: use .view(bfloat16)" : "");
    Py_DECREF(array);
    return NULL;
}
