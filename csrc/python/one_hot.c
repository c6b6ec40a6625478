#include "python/allocation.h"
#include "python/errors.h"
#include "python/one_hot_values.h"

#include "ops/one_hot.h"
#include "runtime/convert.h"

enum { X, DEPTH, ON_VALUE, OFF_VALUE, AXIS, OUT_OF_RANGE, IGNORE_INDEX, DTYPE, OUT };

enum out_of_range { LEAVE_OFF, RAISE, WRAP };

enum { DEPTH_FROM_INDICES = -1 };

/* A large result is likely to be fresh pages, which are zero at no cost. If it is not, calloc
 * clears it on one thread, a risk worth taking only where the marks leave most cache lines alone.
 */
enum { SPARSE_ROW_BYTES = 1024 };

static bool parse_integer_depth(PyObject *integer, ptrdiff_t *depth) {
    *depth = PyNumber_AsSsize_t(integer, NULL);
    if (*depth == PY_SSIZE_T_MAX) {
        return FAIL(PyExc_MemoryError, "depth %S is too large for any result", integer);
    }
    return *depth >= 0 || FAIL_VALUE(PyExc_ValueError, "depth", "0 or more", integer);
}

static bool parse_depth(PyObject *given, ptrdiff_t *depth) {
    static const char allowed[] = "None, an integer or a one-element integer array";
    *depth = DEPTH_FROM_INDICES;
    if (given == Py_None || is_integer(given)) {
        return given == Py_None || parse_integer_depth(given, depth);
    }
    if (PyArray_IsAnyScalar(given)) {
        return FAIL_VALUE(PyExc_TypeError, "depth", allowed, given);
    }
    struct array array;
    const bool single =
        read_integers(given, "depth", &array) &&
        (array.type != DTYPE_BOOL || FAIL_VALUE(PyExc_TypeError, "depth", allowed, given)) &&
        (PyArray_SIZE(array.object) == 1 || FAIL_VALUE(PyExc_ValueError, "depth", allowed, given));
    PyObject *integer = single ? PyArray_GETITEM(array.object, PyArray_DATA(array.object)) : NULL;
    const bool parsed = integer && parse_integer_depth(integer, depth);
    Py_XDECREF(integer);
    Py_XDECREF((PyObject *)array.object);
    return parsed;
}

static bool parse_out_of_range(PyObject *given, enum out_of_range *policy) {
    static struct choices names = {.names = {"off", "raise", "wrap"}};
    const int choice = PyUnicode_Check(given) ? find_choice(given, &names) : -1;
    if (choice < 0) {
        return FAIL_VALUE(PyUnicode_Check(given) ? PyExc_ValueError : PyExc_TypeError,
                          "out_of_range", "'off', 'raise' or 'wrap'", given);
    }
    *policy = (enum out_of_range)choice;
    return true;
}

static bool parse_ignore_index(PyObject *given, enum dtype index_type,
                               struct ignored_index *ignored) {
    if (given == Py_None) {
        return true;
    }
    if (!is_integer(given)) {
        return FAIL_VALUE(PyExc_TypeError, "ignore_index", "None or an integer", given);
    }
    PyObject *integer = PyNumber_Index(given);
    if (!integer) {
        return false;
    }
    ignored->bits = index_type == DTYPE_UINT64 ? (int64_t)PyLong_AsUnsignedLongLong(integer)
                                               : PyLong_AsLongLong(integer);
    /* One that overflows the indices' type equals none of them. */
    ignored->given = !PyErr_Occurred();
    PyErr_Clear();
    Py_DECREF(integer);
    return true;
}

static bool fail_out_of_range(const struct call *call, npy_intp flat, ptrdiff_t depth) {
    npy_intp position[NPY_MAXDIMS];
    for (int axis = call->ndim - 1; axis >= 0; flat /= call->shape[axis--]) {
        position[axis] = flat % call->shape[axis];
    }
    PyArrayObject *x = call->arrays[0].object;
    PyObject *index = PyArray_GETITEM(x, PyArray_GetPtr(x, position));
    PyObject *where = index ? PyArray_IntTupleFromIntp(call->ndim, position) : NULL;
    if (where) {
        PyErr_Format(
            PyExc_ValueError,
            "x has index %S at position %R; with out_of_range='raise' it must be in [0, %zd)",
            index, where, (Py_ssize_t)depth);
    }
    Py_XDECREF(index);
    Py_XDECREF(where);
    return false;
}

/* Reads the indices ahead of any write. `survey` is left as it is if there are none. */
static bool survey_indices(struct call *call, struct ignored_index ignored, int64_t depth,
                           struct index_survey *survey) {
    if (call_is_empty(call)) {
        return true;
    }
    struct layout *layout = begin_elementwise(call, NPY_CORDER);
    return layout && end_core(call, op_survey_indices(layout, ignored, depth, survey));
}

static bool find_depth(struct call *call, struct one_hot *one_hot, struct index_survey *survey) {
    if (!survey_indices(call, one_hot->ignored, INT64_MAX, survey)) {
        return false;
    }
    if (survey->highest >= PTRDIFF_MAX) {
        return FAIL(PyExc_MemoryError,
                    "depth=None means max(x) + 1, which is too large for any result");
    }
    one_hot->depth = (ptrdiff_t)survey->highest + 1;
    return true;
}

static bool add_one_hot_result(struct call *call, int axis, struct one_hot *one_hot,
                               struct result *result) {
    static const char zeros[sizeof one_hot->off];
    npy_intp shape[NPY_MAXDIMS];
    for (int i = 0; i < call->ndim; i++) {
        shape[i + (i >= axis)] = call->shape[i];
    }
    shape[axis] = one_hot->depth;
    const ptrdiff_t size = dtype_size(result->type);
    one_hot->zeroed = !result->out && memcmp(one_hot->off, zeros, sizeof zeros) == 0 &&
                      one_hot->depth >= SPARSE_ROW_BYTES / size &&
                      takes_fresh_pages(result->type, call->ndim + 1, shape);
    if (!add_result(call, result, call->ndim + 1, shape, one_hot->zeroed)) {
        return false;
    }
    PyArrayObject *written = result->array->object;
    result->array->adds = only_axis(axis);
    one_hot->c_contiguous = PyArray_IS_C_CONTIGUOUS(written);
    /* The stride of an axis of length 1 can be anything. */
    one_hot->depth_stride = one_hot->depth > 1 ? PyArray_STRIDE(written, axis) : size;
    if (PyArray_ISBYTESWAPPED(written)) {
        swap_bytes(one_hot->on, size, 1);
        swap_bytes(one_hot->off, size, 1);
    }
    return true;
}

static bool run(struct call *call, PyObject *const *arguments, struct result *result) {
    struct array *x = call_add(call);
    if (!read_integers(arguments[X], "x", x)) {
        return false;
    }
    call_take_shape(call, x);
    if (call->ndim == NPY_MAXDIMS) {
        return FAIL(PyExc_ValueError, "x has %d dimensions; it must have fewer, as one is added",
                    NPY_MAXDIMS);
    }
    struct one_hot one_hot = {0};
    enum out_of_range policy = LEAVE_OFF;
    int axis = 0;
    if (!parse_depth(arguments[DEPTH], &one_hot.depth) ||
        !parse_axis(arguments[AXIS], call->ndim + 1, &axis) ||
        !parse_out_of_range(arguments[OUT_OF_RANGE], &policy) ||
        !parse_ignore_index(arguments[IGNORE_INDEX], x->type, &one_hot.ignored) ||
        !parse_result(arguments[DTYPE], arguments[OUT], ANY_RESULT, result) ||
        !parse_one_hot_values(arguments[ON_VALUE], arguments[OFF_VALUE], result, one_hot.on,
                              one_hot.off)) {
        return false;
    }
    /* With a given depth the result comes first, so that an impossible one is refused at once. */
    struct index_survey survey = {-1, PTRDIFF_MAX};
    const bool has_depth = one_hot.depth != DEPTH_FROM_INDICES;
    if ((!has_depth && !find_depth(call, &one_hot, &survey)) ||
        !add_one_hot_result(call, axis, &one_hot, result) ||
        (has_depth && policy == RAISE &&
         !survey_indices(call, one_hot.ignored, one_hot.depth, &survey))) {
        return false;
    }
    if (policy == RAISE && survey.first_outside != PTRDIFF_MAX) {
        return fail_out_of_range(call, survey.first_outside, one_hot.depth);
    }
    one_hot.wrap = policy == WRAP && x->type != DTYPE_UINT64;
    if (call_is_empty(call) || one_hot.depth == 0) {
        return true;
    }
    struct layout *layout = begin_elementwise(call, NPY_CORDER);
    return layout && end_core(call, op_one_hot(layout, &one_hot));
}

PyObject *py_one_hot(PyObject *const *arguments) {
    if (is_foreign(arguments[X]) || is_foreign(arguments[DEPTH]) ||
        is_foreign(arguments[ON_VALUE]) || is_foreign(arguments[OFF_VALUE]) ||
        is_foreign(arguments[OUT]) || is_foreign_dtype(arguments[DTYPE])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    struct call call;
    struct result result;
    call_begin(&call);
    return call_end(&call, run(&call, arguments, &result) ? deliver_result(&result) : NULL);
}
