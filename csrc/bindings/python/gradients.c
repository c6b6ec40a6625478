/* Allocates the gradients that Python wants, and has the core write them. */
#include "bindings/python/allocation.h"
#include "bindings/python/calls.h"
#include "bindings/python/errors.h"
#include "bindings/python/request.h"

#include "api/arrays.h"

struct gradients {
    struct request request;
    PyObject *upstream_object;
    const ascend_ops_array *upstream;
    int count; /* of `entries` filled so far */
    ascend_ops_array arrays[MOST_ARGUMENTS];
    const ascend_ops_array *entries[MOST_ARGUMENTS];
};

/* Allocates an argument's gradient and appends it to `entries`. The gradient has the argument's
 * dtype if that is a float, and otherwise the working precision. */
static PyObject *add_gradient(struct gradients *gradients, ascend_ops_array argument) {
    if (!dtype_is_float(dtype_of(&argument))) {
        argument.dtype = (ascend_ops_dtype)inside(&gradients->request.call)->precision;
    }
    ascend_ops_array *gradient = &gradients->arrays[gradients->count];
    gradients->entries[gradients->count++] = gradient;
    *gradient = argument;
    return allocate_like(gradient);
}

static PyObject *skip_gradients(struct gradients *gradients, int count) {
    for (int i = 0; i < count; i++) {
        gradients->entries[gradients->count++] = NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *add_stacked_gradient(struct gradients *gradients, const ascend_ops_arrays *list) {
    ascend_ops_array stack = *list->items;
    stack.ndim++;
    stack.shape--;
    stack.strides--;
    ascend_ops_array *first = &gradients->arrays[gradients->count];
    PyObject *object = add_gradient(gradients, stack);
    if (object) {
        const ptrdiff_t step = *first->strides++;
        first->shape++;
        first->ndim--;
        for (int i = 1; i < list->count; i++) {
            first[i] = *first;
            first[i].data = (char *)first->data + i * step;
            gradients->entries[gradients->count++] = &first[i];
        }
    }
    return object;
}

static PyObject *add_item_gradient(struct gradients *gradients, const ascend_ops_array *item) {
    const struct call *call = inside(&gradients->request.call);
    const ascend_ops_array *upstream = gradients->upstream;
    if (call->passes_upstream && PyArray_CheckExact(gradients->upstream_object) &&
        dtype_is_float(dtype_of(item)) && upstream->dtype == item->dtype &&
        has_shape(item, call->shape.ndim, call->shape.sizes) &&
        has_shape(upstream, item->ndim, item->shape)) {
        gradients->entries[gradients->count++] = NULL;
        return Py_NewRef(gradients->upstream_object);
    }
    return add_gradient(gradients, *item);
}

/* Bit i of `wanted` stands for item i. */
static PyObject *add_listed_gradients(struct gradients *gradients, const ascend_ops_arrays *list,
                                      unsigned long wanted) {
    PyObject *objects = PyList_New(list->count);
    for (int i = 0; objects && i < list->count; i++) {
        PyObject *object = wanted >> i & 1 ? add_item_gradient(gradients, &list->items[i])
                                           : skip_gradients(gradients, 1);
        if (!object || PyList_SetItem(objects, i, object) < 0) {
            Py_CLEAR(objects);
        }
    }
    return objects;
}

static PyObject *add_parameter(struct gradients *gradients, const struct parameter *parameter,
                               unsigned long wanted) {
    const void *member = gradients->request.args.bytes + parameter->offset;
    if (parameter->role != DATA_LIST) {
        const ascend_ops_array *array = *(const ascend_ops_array *const *)member;
        return wanted && array ? add_gradient(gradients, *array) : skip_gradients(gradients, 1);
    }
    const ascend_ops_arrays *list = member;
    if (!wanted) {
        return skip_gradients(gradients, list->count);
    }
    return gradients->request.is_stacked ? add_stacked_gradient(gradients, list)
                                         : add_listed_gradients(gradients, list, wanted);
}

static bool add_all(struct gradients *gradients, const struct function *function, PyObject *wanted,
                    PyObject *by_name) {
    bool added = true;
    gradients->count = 0;
    for (int slot = 0; added && slot < function->count - 2; slot++) {
        const struct parameter *parameter = &function->description->parameters[slot];
        if (has_trait(parameter->role, HAS_GRADIENT)) {
            PyObject *name = function->names[slot];
            PyObject *bits = PyDict_GetItem(wanted, name);
            PyObject *object =
                add_parameter(gradients, parameter, bits ? PyLong_AsUnsignedLongMask(bits) : 0);
            added =
                object && !PyErr_Occurred() && (!bits || !PyDict_SetItem(by_name, name, object));
            Py_XDECREF(object);
        }
    }
    return added;
}

/* A summary that does not fit the plan is ignored. A saved-tensor hook in PyTorch may have changed
 * the inputs' strides since the forward pass. */
static void use_summary(struct call *call, PyObject *summary) {
    PyArrayObject *array = (PyArrayObject *)summary;
    if (PyArray_CheckExact(summary) && PyArray_TYPE(array) == NPY_DOUBLE &&
        PyArray_ISCARRAY_RO(array) && call->summary_size > 0 &&
        PyArray_SIZE(array) == call->summary_size) {
        call->summary = PyArray_DATA(array);
    }
}

static PyObject *differentiate(struct gradients *gradients, const struct function *function,
                               PyObject *wanted) {
    ascend_ops_call *call = &gradients->request.call;
    gradients->upstream =
        request_add(&gradients->request, gradients->upstream_object, "upstream", DATA);
    PyObject *by_name = gradients->upstream ? PyDict_New() : NULL;
    if (by_name &&
        !(add_all(gradients, function, wanted, by_name) &&
          check_status(call, ascend_ops_backward(call, gradients->upstream, gradients->entries,
                                                 gradients->count)))) {
        Py_CLEAR(by_name);
    }
    return by_name;
}

PyObject *py_gradients(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    PyObject *values[LONGEST_SIGNATURE];
    const struct function *function = unpack_call(arguments, count, 5, values);
    if (!function || (!PyDict_Check(arguments[3]) &&
                      !RAISE_VALUE(PyExc_TypeError, "wanted", "a dict", arguments[3]))) {
        return NULL;
    }
    /* On the stack this struct would take a third of the 32 KiB that a Python thread may have. */
    struct gradients *gradients = PyMem_Malloc(sizeof *gradients);
    if (!gradients) {
        return PyErr_NoMemory();
    }
    PyObject *by_name = NULL;
    int tries = 0;
    do {
        if (request_plan(&gradients->request, function, values)) {
            gradients->upstream_object = arguments[2];
            use_summary(inside(&gradients->request.call), arguments[4]);
            by_name = differentiate(gradients, function, arguments[3]);
        }
        request_end(&gradients->request);
    } while (!by_name && tries++ == 0 && request_can_retry(&gradients->request));
    PyMem_Free(gradients);
    return answer_or_raise(by_name);
}
