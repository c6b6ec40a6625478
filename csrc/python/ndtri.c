#include "python/result.h"

#include "ops/ndtri.h"

enum { P, DTYPE, OUT };

static bool run(struct call *call, PyObject *const *arguments, struct result *result) {
    enum dtype promoted = DTYPE_FLOAT64;
    if (!read_reals(arguments[P], "p", call_add(call)) ||
        !parse_result(arguments[DTYPE], arguments[OUT], FLOAT_RESULT, result) ||
        !promote_to_float(call->arrays, 1, &promoted)) {
        return false;
    }
    const enum dtype precision = settle_precision(result, promoted);
    call_take_shape(call, call->arrays);
    if (!add_elementwise_result(call, result)) {
        return false;
    }
    if (call_is_empty(call)) {
        return true;
    }
    struct layout *layout = begin_elementwise(call, NPY_KEEPORDER);
    return layout && end_core(call, op_ndtri(layout, precision));
}

PyObject *py_ndtri(PyObject *const *arguments) {
    if (is_foreign(arguments[P]) || is_foreign(arguments[OUT]) ||
        is_foreign_dtype(arguments[DTYPE])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    struct call call;
    struct result result;
    call_begin(&call);
    return call_end(&call, run(&call, arguments, &result) ? deliver_result(&result) : NULL);
}
