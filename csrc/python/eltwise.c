#include "python/errors.h"
#include "python/result.h"

#include "ops/eltwise.h"

enum { INPUTS, MODE, COEFF, DTYPE, OUT };

static const char *input_name(Py_ssize_t index) {
    static char names[ELTWISE_MAX_INPUTS][sizeof "inputs[99]"];
    if (!names[index][0]) {
        PyOS_snprintf(names[index], sizeof names[index], "inputs[%d]", (int)index);
    }
    return names[index];
}

static bool read_each_input(struct call *call, PyObject *inputs) {
    const Py_ssize_t count = PySequence_Size(inputs);
    if (count < 1 || count > ELTWISE_MAX_INPUTS) {
        return count >= 0 && FAIL(PyExc_ValueError, "inputs has %zd arrays; it must have 1 to %d",
                                  count, ELTWISE_MAX_INPUTS);
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PySequence_GetItem(inputs, i);
        struct array *input = call_add(call);
        const bool read = item && read_reals(item, input_name(i), input);
        Py_XDECREF(item);
        if (!read) {
            return false;
        }
        if (i == 0) {
            call_take_shape(call, input);
        } else if (!PyArray_SAMESHAPE(input->object, call->arrays[0].object)) {
            return FAIL_SHAPES(
                "%s has shape %R but %s has shape %R; all inputs must have one shape", input->name,
                PyArray_NDIM(input->object), PyArray_DIMS(input->object), input_name(0), call->ndim,
                call->shape);
        }
    }
    return true;
}

static bool read_inputs(struct call *call, PyObject *inputs) {
    static const char allowed[] = "a sequence of arrays, or an array whose first axis lists them";
    if (PyList_Check(inputs) || PyTuple_Check(inputs)) {
        return read_each_input(call, inputs);
    }
    if (!PyArray_Check(inputs) || PyArray_NDIM((PyArrayObject *)inputs) == 0) {
        return FAIL_VALUE(PyExc_TypeError, "inputs", allowed, inputs);
    }
    struct array stacked;
    const bool read =
        read_reals(inputs, "inputs", &stacked) && read_each_input(call, (PyObject *)stacked.object);
    Py_XDECREF((PyObject *)stacked.object);
    return read;
}

/* The usual list of floats, without the cost of making an array. */
static bool read_float_list(PyObject *coeff, int count, double *values) {
    bool floats = PyList_CheckExact(coeff) && PyList_Size(coeff) == count;
    for (int i = 0; floats && i < count; i++) {
        PyObject *item = PyList_GetItem(coeff, i);
        floats = PyFloat_CheckExact(item);
        values[i] = floats ? PyFloat_AsDouble(item) : 0;
    }
    return floats;
}

static bool check_coeff(const struct array *coeff, PyObject *given, int count,
                        enum eltwise_mode mode) {
    if (PyArray_NDIM(coeff->object) != 1) {
        return FAIL_VALUE(PyExc_ValueError, "coeff", "a flat sequence of one number per input",
                          given);
    }
    const npy_intp length = PyArray_DIM(coeff->object, 0);
    if (length > 0 && mode != ELTWISE_SUM) {
        return FAIL(PyExc_ValueError, "coeff is only for mode 'sum', not '%s'",
                    mode == ELTWISE_MAX ? "max" : "product");
    }
    return length == 0 || length == count ||
           FAIL(PyExc_ValueError,
                "coeff has %zd values; it must have one for each of the %d inputs",
                (Py_ssize_t)length, count);
}

static bool read_coeff(PyObject *given, int count, double *values,
                       struct eltwise_options *options) {
    options->coefficients = given == Py_None ? NULL : values;
    if (given == Py_None ||
        (options->mode == ELTWISE_SUM && read_float_list(given, count, values))) {
        return true;
    }
    struct array coeff;
    const bool read = read_reals(given, "coeff", &coeff) &&
                      check_coeff(&coeff, given, count, options->mode) &&
                      copy_as_doubles(&coeff, values);
    if (read && PyArray_SIZE(coeff.object) == 0) {
        options->coefficients = NULL;
    }
    Py_XDECREF((PyObject *)coeff.object);
    return read;
}

static bool run(struct call *call, PyObject *const *arguments, struct result *result) {
    struct eltwise_options options;
    double coefficients[ELTWISE_MAX_INPUTS];
    enum dtype promoted = DTYPE_FLOAT64;
    if (!read_inputs(call, arguments[INPUTS]) || !parse_mode(arguments[MODE], &options.mode) ||
        !read_coeff(arguments[COEFF], call->count, coefficients, &options) ||
        !parse_result(arguments[DTYPE], arguments[OUT], FLOAT_RESULT, result) ||
        !promote_to_float(call->arrays, call->count, &promoted)) {
        return false;
    }
    const enum dtype precision = settle_precision(result, promoted);
    if (!add_elementwise_result(call, result)) {
        return false;
    }
    if (call_is_empty(call)) {
        return true;
    }
    struct layout *layout = begin_elementwise(call, NPY_KEEPORDER);
    return layout && end_core(call, op_eltwise(layout, precision, &options));
}

PyObject *py_eltwise(PyObject *const *arguments) {
    if (has_foreign_item(arguments[INPUTS]) || has_foreign_item(arguments[COEFF]) ||
        is_foreign(arguments[OUT]) || is_foreign_dtype(arguments[DTYPE])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    struct call call;
    struct result result;
    call_begin(&call);
    return call_end(&call, run(&call, arguments, &result) ? deliver_result(&result) : NULL);
}
