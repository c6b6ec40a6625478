#include "python/result.h"

#include "python/allocation.h"
#include "python/errors.h"

/* How hard NumPy may try to prove that two arrays with overlapping bounds share no element. */
enum { OVERLAP_EFFORT = 1000 };

static bool classify_result(PyArray_Descr *descr, const char *name, enum result_kinds kinds,
                            enum dtype *type) {
    return (classify_dtype(descr, type) && (kinds == ANY_RESULT || dtype_is_float(*type))) ||
           FAIL(PyExc_TypeError, "%s must be bfloat16, float16, float32%s, not %S", name,
                kinds == ANY_RESULT ? ", float64, an integer or bool" : " or float64", descr);
}

static bool parse_out(PyObject *out, enum result_kinds kinds, struct result *result) {
    if (!PyArray_Check(out)) {
        return FAIL_VALUE(PyExc_TypeError, "out", "an array", out);
    }
    PyArrayObject *array = (PyArrayObject *)out;
    enum dtype type = DTYPE_FLOAT32;
    if (!classify_result(PyArray_DESCR(array), "out's dtype", kinds, &type)) {
        return false;
    }
    if (result->typed && type != result->type) {
        PyArray_Descr *asked = new_descr(result->type);
        PyErr_Format(PyExc_TypeError, "dtype is %S but out has dtype %S; they must agree", asked,
                     PyArray_DESCR(array));
        Py_DECREF(asked);
        return false;
    }
    if (!PyArray_ISWRITEABLE(array)) {
        return FAIL(PyExc_ValueError, "out is read-only; it must be writable");
    }
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        if (PyArray_STRIDE(array, axis) == 0 && PyArray_DIM(array, axis) > 1 &&
            PyArray_SIZE(array)) {
            return FAIL(PyExc_ValueError,
                        "out is broadcast along axis %d; each element needs its own memory", axis);
        }
    }
    *result = (struct result){array, true, type, NULL};
    return true;
}

bool parse_result(PyObject *dtype, PyObject *out, enum result_kinds kinds, struct result *result) {
    *result = (struct result){0};
    if (dtype != Py_None) {
        PyArray_Descr *descr = NULL;
        if (!PyArray_DescrConverter(dtype, &descr)) {
            PyErr_Clear();
            return FAIL_VALUE(PyExc_TypeError, "dtype", "a NumPy dtype such as float32", dtype);
        }
        result->typed = classify_result(descr, "dtype", kinds, &result->type);
        Py_DECREF(descr);
        if (!result->typed) {
            return false;
        }
    }
    return out == Py_None || parse_out(out, kinds, result);
}

enum dtype settle_precision(struct result *result, enum dtype promoted) {
    result->type = result->typed ? result->type : promoted;
    return promoted == DTYPE_FLOAT64 || result->type == DTYPE_FLOAT64 ? DTYPE_FLOAT64
                                                                      : DTYPE_FLOAT32;
}

static bool has_shape(PyArrayObject *array, int ndim, const npy_intp *shape) {
    return PyArray_NDIM(array) == ndim && PyArray_CompareLists(PyArray_DIMS(array), shape, ndim);
}

bool check_shape(PyArrayObject *array, const char *name, const char *model, int ndim,
                 const npy_intp *shape) {
    return has_shape(array, ndim, shape) ||
           FAIL_SHAPES("%s has shape %R; it must have the shape of the %s, %R", name,
                       PyArray_NDIM(array), PyArray_DIMS(array), model, ndim, shape);
}

static bool is_same_view(PyArrayObject *a, PyArrayObject *b) {
    bool same = PyArray_DATA(a) == PyArray_DATA(b) && PyArray_ITEMSIZE(a) == PyArray_ITEMSIZE(b) &&
                has_shape(a, PyArray_NDIM(b), PyArray_DIMS(b));
    for (int axis = 0; same && axis < PyArray_NDIM(a); axis++) {
        same = PyArray_DIM(a, axis) == 1 || PyArray_STRIDE(a, axis) == PyArray_STRIDE(b, axis);
    }
    return same;
}

/* 1, 0, or -1 with an error. */
static int may_overlap(PyArrayObject *a, PyArrayObject *b) {
    if (PyArray_ISONESEGMENT(a) && PyArray_ISONESEGMENT(b)) {
        const uintptr_t a_start = (uintptr_t)PyArray_DATA(a);
        const uintptr_t b_start = (uintptr_t)PyArray_DATA(b);
        return a_start < b_start + PyArray_NBYTES(b) && b_start < a_start + PyArray_NBYTES(a);
    }
    PyObject *answer =
        PyObject_CallFunction(imported.may_share_memory, "OOi", a, b, OVERLAP_EFFORT);
    const int overlaps = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return overlaps;
}

/* Adds the result to the call as `out`, or as absent if a fresh array is needed. */
static bool add_out(struct call *call, struct result *result, int ndim, const npy_intp *shape,
                    bool elementwise) {
    const int inputs = call->count;
    result->array = call_add(call);
    result->array->type = result->type;
    PyArrayObject *out = result->out;
    if (!out) {
        return true;
    }
    if (!check_shape(out, "out", "result", ndim, shape)) {
        return false;
    }
    for (int i = 0; i < inputs; i++) {
        PyArrayObject *input = call->arrays[i].object;
        if (input && !(elementwise && is_same_view(input, out))) {
            const int overlaps = may_overlap(input, out);
            if (overlaps != 0) {
                return overlaps > 0;
            }
        }
    }
    result->array->object = (PyArrayObject *)Py_NewRef((PyObject *)out);
    return true;
}

static bool allocate_result(struct call *call, struct result *result,
                            struct allocation allocation) {
    call->fresh_pages = takes_fresh_pages(allocation.type, allocation.ndim, allocation.shape);
    result->array->object = allocate(&allocation);
    return result->array->object != NULL;
}

bool add_result(struct call *call, struct result *result, int ndim, const npy_intp *shape,
                bool zeroed) {
    if (!add_out(call, result, ndim, shape, false)) {
        return false;
    }
    return result->array->object ||
           allocate_result(call, result,
                           (struct allocation){result->type, ndim, shape, NULL, zeroed});
}

/* The first input that is not broadcast, whose memory order the result should share; NULL if that
 * order is C's or there is none. */
static PyArrayObject *order_model(const struct call *call) {
    for (int i = 0; i < call->count && call->ndim > 1; i++) {
        PyArrayObject *input = call->arrays[i].object;
        bool whole = input && has_shape(input, call->ndim, call->shape);
        for (int axis = 0; whole && axis < call->ndim; axis++) {
            whole = PyArray_STRIDE(input, axis) != 0 || call->shape[axis] == 1;
        }
        if (whole) {
            return PyArray_IS_C_CONTIGUOUS(input) ? NULL : input;
        }
    }
    return NULL;
}

bool add_elementwise_result(struct call *call, struct result *result) {
    if (!add_out(call, result, call->ndim, call->shape, true)) {
        return false;
    }
    return result->array->object ||
           allocate_result(call, result,
                           (struct allocation){result->type, call->ndim, call->shape,
                                               order_model(call), false});
}

bool fill_result(const struct result *result, double value) {
    PyObject *number = PyFloat_FromDouble(value);
    const bool filled = number && PyArray_FillWithScalar(result->array->object, number) == 0;
    Py_XDECREF(number);
    return filled;
}

PyObject *deliver_result(const struct result *result) {
    PyArrayObject *written = result->array->object;
    if (!result->out) {
        return PyArray_Return((PyArrayObject *)Py_NewRef((PyObject *)written));
    }
    if (written != result->out && PyArray_CopyInto(result->out, written) < 0) {
        return NULL;
    }
    return Py_NewRef((PyObject *)result->out);
}
