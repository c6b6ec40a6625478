#include "python/arrays.h"

#include "python/errors.h"
#include "runtime/float_state.h"
#include "runtime/layout.h"

static bool is_python_number(PyObject *value) {
    return PyLong_Check(value) || (PyFloat_Check(value) && !PyArray_IsScalar(value, Generic));
}

static bool is_list_or_tuple(PyObject *value) {
    return PyList_Check(value) || PyTuple_Check(value);
}

/* If numpy.ma has not been imported, there are no masked arrays. */
static bool is_masked(PyObject *value) {
    if (PyArray_CheckExact(value) || !PyArray_Check(value)) {
        return false;
    }
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
    PyObject *type = module && PyModule_Check(module)
                         ? PyDict_GetItemString(PyModule_GetDict(module), "MaskedArray")
                         : NULL;
    return type && PyType_Check(type) && PyObject_TypeCheck(value, (PyTypeObject *)type);
}

bool is_foreign(PyObject *value) {
    if (value == Py_None || PyArray_CheckExact(value) || PyLong_CheckExact(value) ||
        PyFloat_CheckExact(value) || is_list_or_tuple(value)) {
        return false;
    }
    if (PyArray_Check(value)) {
        return is_masked(value);
    }
    return !PyArray_IsAnyScalar(value);
}

/* torch.dtype is told by an attribute that nothing NumPy takes as a dtype has. */
bool is_foreign_dtype(PyObject *dtype) {
    return dtype != Py_None && !PyType_Check(dtype) && !PyArray_DescrCheck(dtype) &&
           !PyUnicode_Check(dtype) && !PyArray_Check(dtype) &&
           PyObject_HasAttrString(dtype, "is_floating_point") &&
           !PyObject_HasAttrString(dtype, "shape");
}

static PyObject *borrow_item(PyObject *list_or_tuple, Py_ssize_t i) {
    return PyList_Check(list_or_tuple) ? PyList_GetItem(list_or_tuple, i)
                                       : PyTuple_GetItem(list_or_tuple, i);
}

bool has_foreign_item(PyObject *value) {
    if (!is_list_or_tuple(value)) {
        return is_foreign(value);
    }
    for (Py_ssize_t i = 0; i < Py_SIZE(value); i++) {
        if (is_foreign(borrow_item(value, i))) {
            return true;
        }
    }
    return false;
}

enum nesting { PLAIN, HOLDS_MASKED_ARRAY, TOO_DEEP };

/* A deque, say: NumPy reads it item by item, as it does a list. */
static bool is_other_sequence(PyObject *value) {
    return PySequence_Check(value) && !PyArray_IsAnyScalar(value) && !PyObject_CheckBuffer(value) &&
           !PyObject_HasAttrString(value, "__array__");
}

/* np.asarray would drop the masks of arrays nested in a sequence. One that cannot be read is left
 * for NumPy to report. */
static enum nesting inspect_nesting(PyObject *value, int depth) {
    if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) {
        return PLAIN;
    }
    if (!is_list_or_tuple(value) && !is_other_sequence(value)) {
        return is_masked(value) ? HOLDS_MASKED_ARRAY : PLAIN;
    }
    enum nesting found = depth == NPY_MAXDIMS ? TOO_DEEP : PLAIN;
    const Py_ssize_t length = PySequence_Size(value);
    for (Py_ssize_t i = 0; found == PLAIN && i < length; i++) {
        PyObject *item = PySequence_GetItem(value, i);
        if (!item) {
            break;
        }
        found = inspect_nesting(item, depth + 1);
        Py_DECREF(item);
    }
    PyErr_Clear();
    return found;
}

bool classify_dtype(PyArray_Descr *descr, enum dtype *type) {
    const int number = descr->type_num;
    if (PyTypeNum_ISINTEGER(number)) {
        const int log_size = __builtin_ctz((unsigned)PyDataType_ELSIZE(descr));
        *type = (enum dtype)(DTYPE_INT8 + 2 * log_size + PyTypeNum_ISUNSIGNED(number));
        return true;
    }
    switch (number) {
    case NPY_BOOL:
        *type = DTYPE_BOOL;
        return true;
    case NPY_HALF:
        *type = DTYPE_FLOAT16;
        return true;
    case NPY_FLOAT:
        *type = DTYPE_FLOAT32;
        return true;
    case NPY_DOUBLE:
        *type = DTYPE_FLOAT64;
        return true;
    default:
        *type = DTYPE_BFLOAT16;
        return number == imported.bfloat16->type_num;
    }
}

PyArray_Descr *new_descr(enum dtype type) {
    static const int numbers[] = {
        [DTYPE_FLOAT16] = NPY_HALF,  [DTYPE_FLOAT32] = NPY_FLOAT, [DTYPE_FLOAT64] = NPY_DOUBLE,
        [DTYPE_BOOL] = NPY_BOOL,     [DTYPE_INT8] = NPY_INT8,     [DTYPE_UINT8] = NPY_UINT8,
        [DTYPE_INT16] = NPY_INT16,   [DTYPE_UINT16] = NPY_UINT16, [DTYPE_INT32] = NPY_INT32,
        [DTYPE_UINT32] = NPY_UINT32, [DTYPE_INT64] = NPY_INT64,   [DTYPE_UINT64] = NPY_UINT64,
    };
    return type == DTYPE_BFLOAT16 ? (PyArray_Descr *)Py_NewRef((PyObject *)imported.bfloat16)
                                  : PyArray_DescrFromType(numbers[type]);
}

/* NumPy may cast here, which must not depend on the caller's floating-point state. Steals `descr`.
 */
static PyArrayObject *as_array(PyObject *value, PyArray_Descr *descr, int requirements) {
    const float_state state = float_state_enter();
    PyObject *array =
        PyArray_FromAny(value, descr, 0, 0, requirements | NPY_ARRAY_ENSUREARRAY, NULL);
    float_state_leave(state);
    return (PyArrayObject *)array;
}

/* `python_type`, if not NPY_NOTYPE, is what a Python number becomes. */
static bool read_array(PyObject *value, const char *name, int python_type, struct array *array) {
    *array = (struct array){.name = name};
    if (PyArray_CheckExact(value)) {
        array->object = (PyArrayObject *)Py_NewRef(value);
        return true;
    }
    if (value == Py_None) {
        return FAIL_VALUE(PyExc_TypeError, name, "an array or a number", value);
    }
    const enum nesting nesting = inspect_nesting(value, 0);
    if (nesting == HOLDS_MASKED_ARRAY) {
        return FAIL(PyExc_TypeError, "%s holds a masked array; use its .filled() values", name);
    }
    if (nesting == TOO_DEEP) {
        return FAIL(PyExc_ValueError, "%s nests lists more than %d deep", name, NPY_MAXDIMS);
    }
    array->python_scalar = is_python_number(value);
    const bool typed = array->python_scalar && python_type != NPY_NOTYPE;
    array->object = as_array(value, typed ? PyArray_DescrFromType(python_type) : NULL, 0);
    return array->object || FAIL_WITH_CONTEXT(name, "cannot be read as an array of numbers");
}

bool read_reals(PyObject *value, const char *name, struct array *array) {
    if (!read_array(value, name, NPY_DOUBLE, array)) {
        return false;
    }
    PyArray_Descr *descr = PyArray_DESCR(array->object);
    if (classify_dtype(descr, &array->type)) {
        return true;
    }
    const bool saved_bfloat16 = descr->type_num == NPY_VOID && PyDataType_ELSIZE(descr) == 2;
    return FAIL(PyExc_TypeError,
                "%s has dtype %S; it must be bfloat16, float16, float32, float64, an integer or "
                "bool%s",
                name, descr,
                saved_bfloat16 ? ". np.load returns bfloat16 as V2: use .view(bfloat16)" : "");
}

bool read_integers(PyObject *value, const char *name, struct array *array) {
    if (!read_array(value, name, NPY_NOTYPE, array)) {
        return false;
    }
    /* NumPy calls an empty list float64. */
    if (is_list_or_tuple(value) && PyArray_SIZE(array->object) == 0) {
        array->type = DTYPE_INT64;
        return true;
    }
    PyArray_Descr *descr = PyArray_DESCR(array->object);
    return (classify_dtype(descr, &array->type) && !dtype_is_float(array->type)) ||
           FAIL(PyExc_TypeError, "%s has dtype %S; it must be an integer or bool%s", name, descr,
                strcmp(name, "where") == 0 ? ", such as `mask != 0`" : "");
}

bool copy_as_doubles(const struct array *array, double *values) {
    PyArrayObject *doubles = as_array((PyObject *)array->object, PyArray_DescrFromType(NPY_DOUBLE),
                                      NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST);
    if (!doubles) {
        return false;
    }
    memcpy(values, PyArray_DATA(doubles), PyArray_SIZE(doubles) * sizeof *values);
    Py_DECREF(doubles);
    return true;
}

static unsigned types_present(const struct array *arrays, int count) {
    unsigned present = 0;
    for (int i = 0; i < count; i++) {
        present |= arrays[i].object && !arrays[i].python_scalar ? 1U << arrays[i].type : 0;
    }
    return present;
}

bool promote(const struct array *arrays, int count, enum dtype *type) {
    const unsigned present = types_present(arrays, count);
    if ((present & (present - 1)) == 0) {
        *type = (enum dtype)__builtin_ctz(present);
        return true;
    }
    const bool has_bfloat16 = present & 1U << DTYPE_BFLOAT16;
    const enum dtype stand_in = present & 1U << DTYPE_FLOAT16 ? DTYPE_FLOAT32 : DTYPE_FLOAT16;
    PyArray_Descr *descrs[DTYPE_UINT64 + 1];
    int distinct = 0;
    for (enum dtype each = 0; each <= DTYPE_UINT64; each++) {
        if (present & 1U << each) {
            descrs[distinct++] = new_descr(each == DTYPE_BFLOAT16 ? stand_in : each);
        }
    }
    PyArray_Descr *promoted = PyArray_ResultType(0, NULL, distinct, descrs);
    while (distinct > 0) {
        Py_DECREF(descrs[--distinct]);
    }
    if (!promoted) {
        return false;
    }
    classify_dtype(promoted, type);
    Py_DECREF(promoted);
    *type = has_bfloat16 && *type == DTYPE_FLOAT16 ? DTYPE_BFLOAT16 : *type;
    return true;
}

bool promote_to_float(const struct array *arrays, int count, enum dtype *type) {
    const unsigned floats = (1U << (DTYPE_FLOAT64 + 1)) - 1;
    *type = DTYPE_FLOAT64;
    return (types_present(arrays, count) & floats) == 0 || promote(arrays, count, type);
}
