#include "python/errors.h"
#include "python/result.h"

#include "ops/kl_div.h"

enum { X, TARGET, REDUCTION, LOG_TARGET, AXIS, KEEPDIMS, WHERE, DTYPE, OUT };

struct request {
    enum reduction_kind reduction;
    bool log_target;
    bool keepdims;
    axis_set axes;
    enum dtype precision;
};

static bool parse_axis_options(const struct call *call, PyObject *const *arguments,
                               struct request *request) {
    if (!parse_flag(arguments[KEEPDIMS], "keepdims", &request->keepdims)) {
        return false;
    }
    if (request->reduction == REDUCE_NONE || request->reduction == REDUCE_BATCHMEAN) {
        const char *reduction = request->reduction == REDUCE_NONE ? "none" : "batchmean";
        if (arguments[AXIS] != Py_None) {
            return FAIL(PyExc_ValueError, "axis=%R needs reduction 'sum' or 'mean', not '%s'",
                        arguments[AXIS], reduction);
        }
        if (request->keepdims) {
            return FAIL(PyExc_ValueError, "keepdims=True needs reduction 'sum' or 'mean', not '%s'",
                        reduction);
        }
    }
    return parse_axes(arguments[AXIS], call->ndim, &request->axes);
}

static bool parse(struct call *call, PyObject *const *arguments, struct request *request,
                  struct result *result) {
    enum dtype promoted = DTYPE_FLOAT64;
    if (!read_reals(arguments[X], "x", call_add(call)) ||
        !read_reals(arguments[TARGET], "target", call_add(call)) || !call_broadcast_pair(call) ||
        !parse_reduction(arguments[REDUCTION], &request->reduction) ||
        !parse_flag(arguments[LOG_TARGET], "log_target", &request->log_target) ||
        !parse_axis_options(call, arguments, request) ||
        !parse_result(arguments[DTYPE], arguments[OUT], FLOAT_RESULT, result) ||
        !promote_to_float(call->arrays, 2, &promoted)) {
        return false;
    }
    request->precision = settle_precision(result, promoted);
    return arguments[WHERE] == Py_None ||
           (read_integers(arguments[WHERE], "where", call_add(call)) &&
            call_check_fits(call, &call->arrays[KL_MASK], "terms"));
}

static bool run_terms(struct call *call, const struct request *request, struct result *result) {
    if (!add_elementwise_result(call, result)) {
        return false;
    }
    if (call_is_empty(call)) {
        return true;
    }
    struct layout *layout = begin_elementwise(call, NPY_KEEPORDER);
    return layout &&
           end_core(call, op_kl_div_terms(layout, request->precision, request->log_target));
}

static bool run_sums(struct call *call, const struct request *request, struct result *result) {
    npy_intp shape[NPY_MAXDIMS];
    const int ndim = call_shape_without(call, request->axes, request->keepdims, shape);
    if (!add_result(call, result, ndim, shape, false)) {
        return false;
    }
    result->array->lacks = request->keepdims ? 0 : request->axes;
    ptrdiff_t divisor = request->reduction == REDUCE_MEAN ? DIVIDE_BY_COUNT : 1;
    if (request->reduction == REDUCE_BATCHMEAN && call->ndim > 0) {
        divisor = call->shape[0];
    }
    if (call_is_empty(call)) {
        return fill_result(result, divisor > 0 ? 0 : NAN);
    }
    struct layout *layout = begin_reduction(call, request->axes);
    return layout &&
           end_core(call, op_kl_div_sums(layout, request->precision, request->log_target, divisor));
}

static PyObject *kl_div(PyObject *const *arguments, bool unrounded) {
    struct call call;
    struct request request;
    struct result result;
    call_begin(&call);
    if (!parse(&call, arguments, &request, &result)) {
        return call_end(&call, NULL);
    }
    result.type = unrounded ? DTYPE_FLOAT64 : result.type;
    const bool done = request.reduction == REDUCE_NONE ? run_terms(&call, &request, &result)
                                                       : run_sums(&call, &request, &result);
    return call_end(&call, done ? deliver_result(&result) : NULL);
}

PyObject *py_kl_div(PyObject *const *arguments) {
    if (is_foreign(arguments[X]) || is_foreign(arguments[TARGET]) || is_foreign(arguments[WHERE]) ||
        is_foreign(arguments[OUT]) || is_foreign_dtype(arguments[DTYPE])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    return kl_div(arguments, false);
}

/* (x, target, log_target, axis, keepdims, where): the sums as float64, in the inputs' working
 * precision, for a caller that adds up the sums of many chunks. */
PyObject *py_kl_div_partial(PyObject *const *arguments) {
    PyObject *sum = PyLong_FromLong(REDUCE_SUM);
    PyObject *const all[] = {arguments[0], arguments[1], sum,     arguments[2], arguments[3],
                             arguments[4], arguments[5], Py_None, Py_None};
    PyObject *result = sum ? kl_div(all, true) : NULL;
    Py_XDECREF(sum);
    return result;
}
