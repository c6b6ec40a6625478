#include "python/errors.h"
#include "python/result.h"

#include "ops/logits.h"
#include "runtime/convert.h"

enum { LOGITS, TARGET_LOGITS, REDUCTION, AXIS, TEMPERATURE, WHERE, DTYPE, OUT };

/* The backward entry differs in these places only. */
enum { UPSTREAM = REDUCTION, GRAD_LOGITS = DTYPE, GRAD_TARGET = OUT };

struct request {
    int axis;
    enum dtype promoted;
};

static bool read_temperature(PyObject *given, double *temperature) {
    if (PyFloat_CheckExact(given)) {
        *temperature = PyFloat_AsDouble(given);
        return true;
    }
    struct array array;
    const bool single = read_reals(given, "temperature", &array) &&
                        PyArray_NDIM(array.object) == 0 && array.type != DTYPE_BOOL &&
                        !PyBool_Check(given);
    const bool read = single && copy_as_doubles(&array, temperature);
    Py_XDECREF((PyObject *)array.object);
    if (!single && (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_TypeError))) {
        PyErr_Clear();
        raise_value(PyExc_TypeError, "temperature", "one real number", given);
    }
    return read;
}

static bool parse_temperature(PyObject *given, enum dtype precision, double *temperature) {
    if (!read_temperature(given, temperature)) {
        return false;
    }
    char rounded[sizeof(double)];
    const bool valid = isfinite(*temperature) && !signbit(*temperature) &&
                       round_scalar(*temperature, precision, rounded) == ROUNDED;
    return valid || FAIL_VALUE(PyExc_ValueError, "temperature",
                               precision == DTYPE_FLOAT64 ? "finite and above 0"
                                                          : "finite and above 0 in float32",
                               given);
}

/* Adds every operand up to the mask; the gradients are left absent. */
static bool parse_inputs(struct call *call, PyObject *const *arguments, struct request *request) {
    if (!read_reals(arguments[LOGITS], "logits", call_add(call)) ||
        !read_reals(arguments[TARGET_LOGITS], "target_logits", call_add(call)) ||
        !call_broadcast_pair(call) || !parse_axis(arguments[AXIS], call->ndim, &request->axis) ||
        !promote_to_float(call->arrays, 2, &request->promoted)) {
        return false;
    }
    request->promoted = dtype_is_half(request->promoted) ? DTYPE_FLOAT32 : request->promoted;
    call_add(call);
    call_add(call);
    struct array *mask = call_add(call);
    if (arguments[WHERE] == Py_None) {
        return true;
    }
    const bool read = read_integers(arguments[WHERE], "where", mask);
    mask->lacks = only_axis(request->axis);
    return read && call_check_fits(call, mask, "rows");
}

/* A row with no classes has no finite logit, exactly like a row of one NaN. */
static bool stand_in_for_no_classes(struct call *call, int axis) {
    PyObject *nan = PyFloat_FromDouble(NAN);
    bool replaced = nan != NULL;
    for (int i = 0; replaced && i < 2; i++) {
        Py_CLEAR(call->arrays[i].object);
        replaced = read_reals(nan, "logits", &call->arrays[i]);
    }
    Py_XDECREF(nan);
    call->shape[axis] = 1;
    return replaced;
}

static bool run_forward(struct call *call, PyObject *const *arguments, struct result *result) {
    struct request request;
    enum reduction_kind reduction = REDUCE_NONE;
    if (!parse_inputs(call, arguments, &request) ||
        !parse_row_reduction(arguments[REDUCTION], &reduction) ||
        !parse_result(arguments[DTYPE], arguments[OUT], FLOAT_RESULT, result)) {
        return false;
    }
    const enum dtype precision = settle_precision(result, request.promoted);
    const axis_set classes = only_axis(request.axis);
    npy_intp shape[NPY_MAXDIMS];
    const int ndim = reduction == REDUCE_NONE ? call_shape_without(call, classes, false, shape) : 0;
    double temperature = 1;
    if (!parse_temperature(arguments[TEMPERATURE], precision, &temperature) ||
        !add_result(call, result, ndim, shape, false)) {
        return false;
    }
    result->array->lacks = classes;
    if (call_size(call, ~classes) == 0) {
        return fill_result(result, reduction == REDUCE_MEAN ? NAN : 0);
    }
    if (call->shape[request.axis] == 0 && !stand_in_for_no_classes(call, request.axis)) {
        return false;
    }
    struct layout *layout = begin_reduction(call, classes);
    return layout &&
           end_core(call, reduction == REDUCE_NONE ? op_logits_rows(layout, precision, temperature)
                                                   : op_logits_total(layout, precision, temperature,
                                                                     reduction == REDUCE_MEAN));
}

PyObject *py_kl_div_with_logits(PyObject *const *arguments) {
    if (is_foreign(arguments[LOGITS]) || is_foreign(arguments[TARGET_LOGITS]) ||
        is_foreign(arguments[TEMPERATURE]) || is_foreign(arguments[WHERE]) ||
        is_foreign(arguments[OUT]) || is_foreign_dtype(arguments[DTYPE])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    struct call call;
    struct result result;
    call_begin(&call);
    return call_end(&call, run_forward(&call, arguments, &result) ? deliver_result(&result) : NULL);
}

static bool read_gradient(struct call *call, PyObject *given, int operand) {
    struct result gradient;
    if (given == Py_None || !parse_result(Py_None, given, FLOAT_RESULT, &gradient)) {
        return given == Py_None;
    }
    return check_shape(gradient.out, "a gradient", "logits", call->ndim, call->shape) &&
           read_reals(given, "a gradient", &call->arrays[operand]);
}

static bool run_backward(struct call *call, PyObject *const *arguments) {
    struct request request;
    if (!parse_inputs(call, arguments, &request) ||
        !read_gradient(call, arguments[GRAD_LOGITS], LOGITS_MODEL_GRADIENT) ||
        !read_gradient(call, arguments[GRAD_TARGET], LOGITS_TARGET_GRADIENT) ||
        !read_reals(arguments[UPSTREAM], "upstream", call_add(call))) {
        return false;
    }
    struct array *upstream = &call->arrays[LOGITS_ROW_VALUES];
    upstream->lacks = only_axis(request.axis);
    /* The upstream gradient has the forward result's dtype, so this is the forward precision. */
    const enum dtype precision = upstream->type == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : request.promoted;
    double temperature = 1;
    if (!call_check_fits(call, upstream, "rows") ||
        !parse_temperature(arguments[TEMPERATURE], precision, &temperature)) {
        return false;
    }
    if (call_is_empty(call)) {
        return true;
    }
    struct layout *layout = begin_reduction(call, upstream->lacks);
    return layout && end_core(call, op_logits_backward(layout, precision, temperature));
}

/* (logits, target_logits, upstream, axis, temperature, where, grad_logits, grad_target): writes the
 * gradients that are not None. They have the broadcast shape and overlap no input. */
PyObject *py_kl_div_with_logits_backward(PyObject *const *arguments) {
    struct call call;
    call_begin(&call);
    return call_end(&call, run_backward(&call, arguments) ? Py_NewRef(Py_None) : NULL);
}
