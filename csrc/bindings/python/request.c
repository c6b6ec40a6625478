#include "bindings/python/request.h"

#include "api/messages.h"
#include "bindings/python/arrays.h"
#include "bindings/python/blocks.h"
#include "bindings/python/errors.h"
#include "engine/convert.h"

_Static_assert(NPY_MAXDIMS <= MAX_AXES, "the core must take every NumPy rank");

/* Room for the sizes and strides of the array that is added next. */
static ptrdiff_t *room_for_sizes(struct request *request, int ndim) {
    if (request->sizes_used + 2 * ndim <= INLINE_SIZES) {
        request->sizes_used += 2 * ndim;
        return request->sizes + (request->sizes_used - 2 * ndim);
    }
    typedef ptrdiff_t sizes_and_strides[2 * MAX_AXES];
    if (!request->more_sizes) {
        request->more_sizes = PyMem_Malloc(MOST_ARRAYS * sizeof(sizes_and_strides));
    }
    if (!request->more_sizes) {
        PyErr_NoMemory();
        return NULL;
    }
    return ((sizes_and_strides *)request->more_sizes)[request->array_count];
}

static ascend_ops_array *next_array(struct request *request, PyArrayObject *owner) {
    request->owners[request->array_count] = (PyArrayObject *)Py_XNewRef((PyObject *)owner);
    return &request->arrays[request->array_count++];
}

const ascend_ops_array *request_add_array(struct request *request, PyArrayObject *object) {
    const int ndim = PyArray_NDIM(object);
    ptrdiff_t *sizes = room_for_sizes(request, ndim);
    if (!sizes) {
        return NULL;
    }
    for (int axis = 0; axis < ndim; axis++) {
        sizes[axis] = PyArray_DIM(object, axis);
        sizes[ndim + axis] = PyArray_STRIDE(object, axis);
    }
    ascend_ops_array *array = next_array(request, object);
    /* NumPy lets a view have any strides, so only a C-contiguous array skips the core's checks. */
    const unsigned flags = (PyArray_IS_C_CONTIGUOUS(object) ? WELL_FORMED : 0) |
                           (PyArray_ISBYTESWAPPED(object) ? ASCEND_OPS_SWAPPED : 0);
    const ascend_ops_dtype type = (ascend_ops_dtype)classify_dtype(PyArray_DESCR(object));
    *array = (ascend_ops_array){PyArray_DATA(object), type, ndim, sizes, sizes + ndim, flags};
    return array;
}

static bool is_ready(PyObject *value) {
    return PyArray_CheckExact(value) &&
           classify_dtype(PyArray_DESCR((PyArrayObject *)value)) != NO_DTYPE;
}

const ascend_ops_array *request_add(struct request *request, PyObject *value, const char *name,
                                    enum role role) {
    if (is_ready(value)) {
        return request_add_array(request, (PyArrayObject *)value);
    }
    if (is_python_number(value)) {
        union number *number = &request->numbers[request->array_count];
        ascend_ops_array *array = next_array(request, NULL);
        return read_number(value, name, role, number, array) ? array : NULL;
    }
    PyArrayObject *object = is_foreign(value) ? NULL : to_array(value, name, true);
    const ascend_ops_array *array = object ? request_add_array(request, object) : NULL;
    Py_XDECREF((PyObject *)object);
    return array;
}

static bool add_items(struct request *request, PyObject *items, const struct parameter *parameter,
                      int count) {
    bool added = true;
    for (int i = 0; added && i < count; i++) {
        PyObject *item = PySequence_GetItem(items, i);
        /* Formatting an item's name for errors would take longer than reading a plain array. */
        added = item && (is_ready(item)
                             ? request_add_array(request, (PyArrayObject *)item)
                             : request_add(request, item,
                                           name_text(&(struct argument){NULL, parameter, i}).chars,
                                           DATA_LIST));
        Py_XDECREF(item);
    }
    return added;
}

/* Replaces the array that was added last with its slices along the first axis. */
static void unstack(struct request *request, int count) {
    ascend_ops_array *first = &request->arrays[request->array_count - 1];
    const ptrdiff_t step = *first->strides++;
    first->shape++;
    first->ndim--;
    for (int i = 1; i < count; i++) {
        ascend_ops_array *slice = next_array(request, NULL);
        *slice = *first;
        slice->data = (char *)first->data + i * step;
    }
    request->is_stacked = true;
}

static bool read_list(struct request *request, PyObject *value, const struct parameter *parameter,
                      ascend_ops_arrays *list) {
    const bool is_stacked = PyArray_Check(value) && PyArray_NDIM((PyArrayObject *)value) > 0;
    if (!is_stacked && !is_list_or_tuple(value)) {
        return !is_foreign(value) &&
               RAISE_VALUE(PyExc_TypeError, parameter->name,
                           "a sequence of arrays, or an array whose first axis lists them", value);
    }
    list->items = &request->arrays[request->array_count];
    if (is_stacked && !request_add(request, value, parameter->name, DATA)) {
        return false;
    }
    const Py_ssize_t count = is_stacked ? list->items->shape[0] : PySequence_Size(value);
    if (count < 1 || count > ASCEND_OPS_MAX_INPUTS) {
        return count >= 0 && RAISE(PyExc_ValueError, "%s has %zd arrays; it must have 1 to %d",
                                   parameter->name, count, ASCEND_OPS_MAX_INPUTS);
    }
    list->count = (int)count;
    if (is_stacked) {
        unstack(request, list->count);
    }
    return is_stacked || add_items(request, value, parameter, list->count);
}

/* The usual list of Python floats is read without making an array. An item from another library
 * gives NULL with no exception set, as in request_add. */
static const ascend_ops_array *add_weights(struct request *request, PyObject *value,
                                           const char *name) {
    const Py_ssize_t count = is_list_or_tuple(value) ? PySequence_Size(value) : 0;
    if (count < 0) {
        return NULL;
    }
    bool all_floats = count > 0 && count <= ASCEND_OPS_MAX_INPUTS;
    for (Py_ssize_t i = 0; i < smaller(count, ASCEND_OPS_MAX_INPUTS); i++) {
        PyObject *item = PySequence_GetItem(value, i);
        const bool is_native = item && !is_foreign(item);
        all_floats = all_floats && is_native && PyFloat_CheckExact(item);
        request->weights[i] = all_floats ? PyFloat_AsDouble(item) : 0;
        Py_XDECREF(item);
        if (!is_native) {
            return NULL;
        }
    }
    if (!all_floats) {
        return request_add(request, value, name, WEIGHTS);
    }
    ptrdiff_t *shape = room_for_sizes(request, 1);
    if (!shape) {
        return NULL;
    }
    *shape = count;
    ascend_ops_array *array = next_array(request, NULL);
    *array = (ascend_ops_array){request->weights, ASCEND_OPS_FLOAT64, 1, shape, NULL, 0};
    return array;
}

static bool read_array(struct request *request, PyObject *value, const struct parameter *parameter,
                       const ascend_ops_array **array) {
    *array = NULL;
    if (value == Py_None && !has_trait(parameter->role, IS_REQUIRED)) {
        return true;
    }
    if (parameter->role == INTEGER && !is_integer(value)) {
        return RAISE_VALUE(PyExc_TypeError, parameter->name, "None or an integer", value);
    }
    if (parameter->role == SIZE && !is_integer(value) && PyArray_IsAnyScalar(value)) {
        return RAISE_VALUE(PyExc_TypeError, parameter->name,
                           "None, an integer or a one-element integer array", value);
    }
    *array = parameter->role == WEIGHTS
                 ? add_weights(request, value, parameter->name)
                 : request_add(request, value, parameter->name, parameter->role);
    return *array != NULL;
}

static bool read_real(struct request *request, PyObject *value, const char *name, double *real) {
    if (PyFloat_CheckExact(value)) {
        *real = PyFloat_AsDouble(value);
        return true;
    }
    const ascend_ops_array *array = request_add(request, value, name, REAL);
    if (!array && !(PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError))) {
        return false;
    }
    if (!array || array->ndim > 0 || array->dtype == ASCEND_OPS_BOOL || PyBool_Check(value)) {
        PyErr_Clear();
        return RAISE_VALUE(PyExc_TypeError, name, "one real number", value);
    }
    const float_state state = float_state_enter();
    read_element(array, 0, DTYPE_FLOAT64, real);
    float_state_leave(state);
    Py_XDECREF((PyObject *)request->owners[--request->array_count]);
    return true;
}

static bool read_parameter(struct request *request, const struct parameter *parameter,
                           const struct choice_objects *choices, PyObject *value) {
    void *member = request->args.bytes + parameter->offset;
    switch (parameter->role) {
    case DATA_LIST:
        return read_list(request, value, parameter, member);
    case REAL:
        return read_real(request, value, parameter->name, member);
    case AXIS:
        return read_axis(value, member);
    case AXES:
        return read_axes(value, request->axes, member);
    case FLAG:
        return read_flag(value, parameter->name, member);
    case CHOICE:
        return read_choice(value, parameter, choices, member);
    default:
        return read_array(request, value, parameter, member);
    }
}

/* Refuses only dtypes unknown to the core. Planning refuses those that the operator cannot give. */
static bool read_result_dtype(PyArray_Descr *descr, const char *name, enum dtype *type) {
    *type = classify_dtype(descr);
    return *type != NO_DTYPE ||
           RAISE(PyExc_TypeError,
                 "%s must be bfloat16, float16, float32 or float64 (or, for an encoding, an "
                 "integer or bool), not %S",
                 name, descr);
}

static bool read_dtype(PyObject *value, enum dtype *type) {
    PyArray_Descr *descr = NULL;
    if (is_foreign_dtype(value)) {
        return false;
    }
    if (!convert_dtype(value, &descr)) {
        if (!PyErr_ExceptionMatches(PyExc_Exception)) {
            return false; /* Ctrl-C */
        }
        PyErr_Clear();
        return RAISE_VALUE(PyExc_TypeError, "dtype", "a NumPy dtype such as float32", value);
    }
    const bool known = read_result_dtype(descr, "dtype", type);
    Py_DECREF(descr);
    return known;
}

static bool read_out(PyObject *value, enum dtype *type) {
    if (is_foreign(value)) {
        return false;
    }
    if (!PyArray_Check(value)) {
        return RAISE_VALUE(PyExc_TypeError, "out", "an array", value);
    }
    PyArrayObject *out = (PyArrayObject *)value;
    const enum dtype asked = *type;
    if (!check_bare(value, "out") || !read_result_dtype(PyArray_DESCR(out), "out's dtype", type)) {
        return false;
    }
    if (asked != NO_DTYPE && asked != *type) {
        return RAISE(PyExc_TypeError, "dtype is %s but out has dtype %s; they must agree",
                     dtype_name(asked), dtype_name(*type));
    }
    return PyArray_ISWRITEABLE(out) ||
           RAISE(PyExc_ValueError, "out is read-only; it must be writable");
}

bool request_plan(struct request *request, const struct function *function,
                  PyObject *const *values) {
    const int own = function->count - 2;
    PyObject *dtype = values[own];
    request->out = values[own + 1] == Py_None ? NULL : values[own + 1];
    request->array_count = request->sizes_used = 0;
    request->more_sizes = NULL;
    request->is_stacked = request->host.was_interrupted = false;
    const struct parameter *parameters = function->description->parameters;
    for (int slot = 0; slot < own; slot++) {
        if (!read_parameter(request, &parameters[slot], &function->choices[slot], values[slot])) {
            return false;
        }
    }
    enum dtype type = NO_DTYPE;
    if ((dtype != Py_None && !read_dtype(dtype, &type)) ||
        (request->out && !read_out(request->out, &type))) {
        return false;
    }
    const ascend_ops_options options = {(ascend_ops_dtype)type, &PYTHON_HOOKS, &request->host};
    return check_status(&request->call, plan_trusted_call(&request->call, function->description,
                                                          &request->args, &options));
}

void request_end(struct request *request) {
    for (int i = 0; i < request->array_count; i++) {
        Py_XDECREF((PyObject *)request->owners[i]);
    }
    if (request->more_sizes) {
        PyMem_Free(request->more_sizes);
    }
}

bool request_can_retry(const struct request *request) {
    /* A signal handler may raise MemoryError too, when `out` is already half written. */
    const bool can = !request->host.was_interrupted && PyErr_Occurred() &&
                     PyErr_ExceptionMatches(PyExc_MemoryError) && blocks_release();
    if (can) {
        PyErr_Clear();
    }
    return can;
}
