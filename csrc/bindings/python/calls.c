#include "bindings/python/calls.h"

#include "api/rules.h"
#include "bindings/python/allocation.h"
#include "bindings/python/errors.h"
#include "bindings/python/request.h"

struct function *unpack_call(PyObject *const *arguments, Py_ssize_t count, Py_ssize_t expected,
                             PyObject **values) {
    struct function *function = as_function(count == expected ? arguments[0] : Py_None);
    if (function &&
        (!PyTuple_Check(arguments[1]) || PyTuple_Size(arguments[1]) != function->count)) {
        raise_value(PyExc_TypeError, "values", "a tuple of one for each parameter", arguments[1]);
        return NULL;
    }
    for (int i = 0; function && i < function->count; i++) {
        values[i] = PyTuple_GetItem(arguments[1], i);
    }
    return function;
}

PyObject *answer_or_raise(PyObject *answer) {
    return answer || PyErr_Occurred()
               ? answer
               : PyErr_Format(PyExc_TypeError, "an argument has not been converted for NumPy");
}

static PyObject *write_fresh_result(ascend_ops_call *call) {
    ascend_ops_array out = call->result;
    PyObject *result = allocate(&out, inside(call)->zeroing);
    if (result && !check_status(call, ascend_ops_forward(call, &out))) {
        Py_CLEAR(result);
    }
    return result;
}

static PyObject *write_result(struct request *request) {
    if (!request->out) {
        return PyArray_Return((PyArrayObject *)write_fresh_result(&request->call));
    }
    const ascend_ops_array *out = request_add_array(request, (PyArrayObject *)request->out);
    return out && check_status(&request->call, ascend_ops_forward(&request->call, out))
               ? Py_NewRef(request->out)
               : NULL;
}

/* A Python thread may have only 32 KiB of stack, and kernels built by Clang take over 20 KiB. Those
 * built by GCC leave room for the request on the stack, which spares small calls an allocation. */
#ifdef __clang__
#define NEW_REQUEST() PyMem_Malloc(sizeof(struct request))
#define FREE_REQUEST(request) PyMem_Free(request)
#else
#define NEW_REQUEST() __builtin_alloca(sizeof(struct request))
#define FREE_REQUEST(request) (void)(request)
#endif

static PyObject *plan_and_answer(PyObject *(*answer)(struct request *),
                                 const struct function *function, PyObject *const *values) {
    struct request *request = NEW_REQUEST();
    if (!request) {
        return PyErr_NoMemory();
    }
    PyObject *result = NULL;
    int tries = 0;
    do {
        result = request_plan(request, function, values) ? answer(request) : NULL;
        request_end(request);
    } while (!result && tries++ == 0 && request_can_retry(request));
    FREE_REQUEST(request);
    return result;
}

PyObject *compute_result(const struct function *function, PyObject *const *values) {
    return plan_and_answer(write_result, function, values);
}

static PyObject *tuple_of_axes(axis_set axes) {
    npy_intp listed[MAX_AXES];
    int count = 0;
    for (; axes != 0; axes &= axes - 1) {
        listed[count++] = __builtin_ctzll(axes);
    }
    return PyArray_IntTupleFromIntp(count, listed);
}

static PyObject *describe_plan(struct request *request) {
    ascend_ops_call *outer = &request->call;
    const struct call *call = inside(outer);
    return Py_BuildValue(
        "NNNNNNNNNNNi", PyArray_IntTupleFromIntp(call->shape.ndim, call->shape.sizes),
        PyArray_IntTupleFromIntp(outer->result.ndim, outer->result.shape),
        new_descr(dtype_of(&outer->result)), new_descr(call->precision),
        tuple_of_axes(call->row_axis), tuple_of_axes(call->summed), tuple_of_axes(call->counted),
        tuple_of_axes(call->result_lacks),
        call->new_axis == NO_AXIS ? Py_NewRef(Py_None) : PyLong_FromLong(call->new_axis),
        PyBool_FromLong(call->sums), PyBool_FromLong(joins_examples(call)), call->summary_per_row);
}

static PyObject *find_divisors(struct request *request) {
    ascend_ops_call *call = &request->call;
    ascend_ops_array divisors = call->result;
    divisors.dtype = ASCEND_OPS_FLOAT64;
    PyObject *object = allocate(&divisors, ZEROS_SPARE_NOTHING);
    if (object && !check_status(call, leave_undivided(call, &divisors))) {
        Py_CLEAR(object);
    }
    return object;
}

static PyObject *tally(struct request *request) {
    PyObject *divisors = find_divisors(request);
    PyObject *sums = divisors ? write_fresh_result(&request->call) : NULL;
    PyObject *pair = sums ? PyTuple_Pack(2, sums, divisors) : NULL;
    Py_XDECREF(sums);
    Py_XDECREF(divisors);
    return pair;
}

static PyObject *summarise(struct request *request) {
    ascend_ops_call *outer = &request->call;
    struct call *call = inside(outer);
    PyObject *summary = call->summary_size > 0
                            ? PyArray_ZEROS(1, &call->summary_size, NPY_DOUBLE, 0)
                            : Py_NewRef(Py_None);
    if (summary && summary != Py_None) {
        call->summary = PyArray_DATA((PyArrayObject *)summary);
    }
    PyObject *result = summary ? write_fresh_result(outer) : NULL;
    PyObject *pair = result ? PyTuple_Pack(2, result, summary) : NULL;
    Py_XDECREF(result);
    Py_XDECREF(summary);
    return pair;
}

static PyObject *plan_and_ask(PyObject *(*question)(struct request *), PyObject *const *arguments,
                              Py_ssize_t count) {
    PyObject *values[LONGEST_SIGNATURE];
    const struct function *function = unpack_call(arguments, count, 2, values);
    return function ? answer_or_raise(plan_and_answer(question, function, values)) : NULL;
}

PyObject *py_plan(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return plan_and_ask(describe_plan, arguments, count);
}

PyObject *py_tally(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return plan_and_ask(tally, arguments, count);
}

PyObject *py_summarise(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return plan_and_ask(summarise, arguments, count);
}

PyObject *py_divisors(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return plan_and_ask(find_divisors, arguments, count);
}
