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

/* -1 with an exception set if the object has units or a mask; else whether it has labels. */
static int screen(PyObject *value, const char *name) {
    if (PyArray_CheckExact(value) || PyArray_IsAnyScalar(value)) {
        return 0;
    }
    PyObject *has_labels = PyObject_CallFunction(imported.screen, "sO", name, value);
    const int answer = has_labels ? has_labels == Py_True : -1;
    Py_XDECREF(has_labels);
    return answer;
}

bool check_bare(PyObject *value, const char *name) { return screen(value, name) >= 0; }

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
    bool may_decline;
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
        const int has_labels = screen(value, walk->name);
        return has_labels == 0 || (has_labels > 0 && !walk->may_decline);
    }
    const Py_ssize_t length = PySequence_Size(value);
    return length < 0 ? leave_error_to_numpy()
                      : check_items(walk, value, length, depth, elements * (double)length);
}

static PyArrayObject *convert_object(PyObject *value, const char *name, bool may_decline) {
    if (value == Py_None) {
        raise_value(PyExc_TypeError, name, "an array or a number", value);
        return NULL;
    }
    if (!check_nested(&(struct walk){name, may_decline, 0}, value, 0, 1)) {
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

PyArrayObject *to_array(PyObject *value, const char *name, bool may_decline) {
    PyArrayObject *array = PyArray_CheckExact(value) ? (PyArrayObject *)Py_NewRef(value)
                                                     : convert_object(value, name, may_decline);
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

static int read_sizes(PyObject *tuple, npy_intp unit, npy_intp *sizes) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > NPY_MAXDIMS) {
        PyErr_Format(PyExc_ValueError, "an array has %zd dimensions; it may have at most %d", count,
                     NPY_MAXDIMS);
    }
    for (Py_ssize_t axis = 0; axis < count && !PyErr_Occurred(); axis++) {
        /* Unsigned, since the stride of an axis of length 1 can be anything. */
        sizes[axis] = (npy_intp)((size_t)PyLong_AsSsize_t(PyTuple_GetItem(tuple, axis)) * unit);
    }
    return (int)count;
}

PyObject *py_view_memory(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    enum { OWNER, ADDRESS, DTYPE, SHAPE, STEPS, COUNT };
    if (count != COUNT || !PyArray_DescrCheck(arguments[DTYPE])) {
        return PyErr_Format(PyExc_TypeError, "expected owner, address, dtype, shape and steps");
    }
    PyArray_Descr *descr = (PyArray_Descr *)arguments[DTYPE];
    npy_intp shape[NPY_MAXDIMS];
    npy_intp strides[NPY_MAXDIMS] = {0};
    void *data = PyLong_AsVoidPtr(arguments[ADDRESS]);
    const int ndim = read_sizes(arguments[SHAPE], 1, shape);
    read_sizes(arguments[STEPS], PyDataType_ELSIZE(descr), strides);
    PyObject *array = PyErr_Occurred()
                          ? NULL
                          : PyArray_NewFromDescr(
                                &PyArray_Type, (PyArray_Descr *)Py_NewRef(arguments[DTYPE]), ndim,
                                shape, data ? strides : NULL, data, NPY_ARRAY_WRITEABLE, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(arguments[OWNER])) < 0) {
        Py_CLEAR(array);
    }
    return array;
}
