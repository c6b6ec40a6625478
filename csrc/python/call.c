#include "python/call.h"

#include "python/errors.h"
#include "runtime/scratch.h"

_Static_assert(NPY_MAXDIMS <= MAX_AXES, "the core must take every NumPy rank");

enum { TINY_ELEMENTS = 4096, NO_AXIS = -1 };

PyObject *call_end(struct call *call, PyObject *result) {
    for (int i = 0; i < call->count; i++) {
        Py_XDECREF((PyObject *)call->arrays[i].object);
    }
    return result;
}

void call_take_shape(struct call *call, const struct array *array) {
    call->ndim = PyArray_NDIM(array->object);
    for (int axis = 0; axis < call->ndim; axis++) {
        call->shape[axis] = PyArray_DIM(array->object, axis);
    }
}

/* The array's own axis for one of the call's, or NO_AXIS. Axes are matched from the last. */
static int own_axis(const struct call *call, const struct array *array, int axis) {
    if (!array->object || has_axis(array->lacks, axis)) {
        return NO_AXIS;
    }
    if (array->adds) {
        return axis + (only_axis(axis) >= array->adds);
    }
    const int lacking_after = array->lacks ? __builtin_popcountll(array->lacks >> axis) : 0;
    const int own = PyArray_NDIM(array->object) - (call->ndim - axis - lacking_after);
    return own < 0 ? NO_AXIS : own;
}

static npy_intp size_along(const struct call *call, const struct array *array, int axis) {
    const int own = own_axis(call, array, axis);
    return own == NO_AXIS ? 1 : PyArray_DIM(array->object, own);
}

static npy_intp stride_along(const struct call *call, const struct array *array, int axis) {
    const int own = own_axis(call, array, axis);
    return own == NO_AXIS || PyArray_DIM(array->object, own) == 1
               ? 0
               : PyArray_STRIDE(array->object, own);
}

npy_intp call_size(const struct call *call, axis_set axes) {
    npy_intp size = 1;
    for (int axis = 0; axis < call->ndim; axis++) {
        if (has_axis(axes, axis) && __builtin_mul_overflow(size, call->shape[axis], &size)) {
            size = NPY_MAX_INTP;
        }
    }
    return size;
}

bool call_broadcast_pair(struct call *call) {
    const struct array *a = &call->arrays[0];
    const struct array *b = &call->arrays[1];
    const char *problem = NULL;
    call->ndim = (int)larger(PyArray_NDIM(a->object), PyArray_NDIM(b->object));
    for (int axis = 0; axis < call->ndim; axis++) {
        const npy_intp first = size_along(call, a, axis);
        const npy_intp second = size_along(call, b, axis);
        if (first != second && first != 1 && second != 1) {
            problem = "%s has shape %R and %s has shape %R; they must broadcast against each other";
        }
        call->shape[axis] = first == 1 ? second : first;
    }
    if (!problem && call_size(call, all_axes(call->ndim)) == NPY_MAX_INTP) {
        return FAIL(PyExc_MemoryError,
                    "%s and %s broadcast to more elements than an array can have", a->name,
                    b->name);
    }
    return !problem ||
           FAIL_SHAPES(problem, a->name, PyArray_NDIM(a->object), PyArray_DIMS(a->object), b->name,
                       PyArray_NDIM(b->object), PyArray_DIMS(b->object));
}

int call_shape_without(const struct call *call, axis_set axes, bool keepdims, npy_intp *shape) {
    int ndim = 0;
    for (int axis = 0; axis < call->ndim; axis++) {
        if (!has_axis(axes, axis) || keepdims) {
            shape[ndim++] = has_axis(axes, axis) ? 1 : call->shape[axis];
        }
    }
    return ndim;
}

bool call_check_fits(const struct call *call, const struct array *array, const char *things) {
    npy_intp shape[NPY_MAXDIMS];
    const int ndim = call_shape_without(call, array->lacks, false, shape);
    bool fits = PyArray_NDIM(array->object) <= ndim;
    for (int axis = 0; axis < call->ndim; axis++) {
        const npy_intp size = size_along(call, array, axis);
        fits = fits && (size == 1 || size == call->shape[axis]);
    }
    return fits || FAIL_SHAPES("%s has shape %R; it must broadcast to the shape of the %s, %R",
                               array->name, PyArray_NDIM(array->object),
                               PyArray_DIMS(array->object), things, ndim, shape);
}

/* The short path: true if in every array these axes, in C order, step like a single one. */
static bool append_as_one_axis(const struct call *call, axis_set axes, struct layout *layout) {
    struct axis *merged = &layout->axes[layout->axis_count];
    merged->size = 1;
    for (int axis = call->ndim - 1; axis >= 0; axis--) {
        if (!has_axis(axes, axis) || call->shape[axis] == 1) {
            continue;
        }
        for (int i = 0; i < call->count; i++) {
            const npy_intp stride = stride_along(call, &call->arrays[i], axis);
            if (merged->size == 1) {
                merged->stride[i] = stride;
            } else if (stride != merged->stride[i] * merged->size) {
                return false;
            }
        }
        merged->size *= call->shape[axis];
    }
    for (int i = 0; merged->size == 1 && i < call->count; i++) {
        merged->stride[i] = dtype_size(call->arrays[i].type);
    }
    layout->axis_count++;
    return true;
}

/* An iterator over only `axes` of the arrays that are present. */
static NpyIter *iterator_over(const struct call *call, axis_set axes, NPY_ORDER order) {
    PyArrayObject *operands[MAX_OPERANDS];
    npy_uint32 flags[MAX_OPERANDS];
    int *axis_maps[MAX_OPERANDS];
    npy_intp shape[NPY_MAXDIMS];
    const int ndim = call_shape_without(call, ~axes, false, shape);
    int *map_storage = PyMem_Malloc(sizeof(int) * call->count * ndim);
    if (!map_storage) {
        PyErr_NoMemory();
        return NULL;
    }
    int count = 0;
    int *next = map_storage;
    for (const struct array *array = call->arrays; array < call->arrays + call->count; array++) {
        if (array->object) {
            operands[count] = array->object;
            flags[count] = NPY_ITER_READONLY;
            axis_maps[count++] = next;
            for (int axis = 0; axis < call->ndim; axis++) {
                if (has_axis(axes, axis)) {
                    *next++ = own_axis(call, array, axis);
                }
            }
        }
    }
    NpyIter *iterator = NpyIter_AdvancedNew(count, operands, NPY_ITER_DONT_NEGATE_STRIDES, order,
                                            NPY_NO_CASTING, flags, NULL, ndim, axis_maps, shape, 0);
    PyMem_Free(map_storage);
    return iterator;
}

/* Appends `axes` to the layout as NumPy sorts and merges them. */
static bool append_axes(const struct call *call, axis_set axes, NPY_ORDER order,
                        struct layout *layout) {
    if (append_as_one_axis(call, axes, layout)) {
        return true;
    }
    NpyIter *iterator = iterator_over(call, axes, order);
    if (!iterator) {
        return false;
    }
    const int ndim = NpyIter_GetNDim(iterator);
    struct axis *appended = &layout->axes[layout->axis_count];
    layout->axis_count += ndim;
    bool described = true;
    for (int i = 0, operand = 0; described && i < call->count; i++) {
        PyArrayObject *view =
            call->arrays[i].object ? NpyIter_GetIterView(iterator, operand++) : NULL;
        described = view || !call->arrays[i].object;
        for (int axis = 0; axis < ndim; axis++) {
            appended[axis].stride[i] = view ? PyArray_STRIDE(view, ndim - 1 - axis) : 0;
            if (view) {
                appended[axis].size = PyArray_DIM(view, ndim - 1 - axis);
            }
        }
        Py_XDECREF((PyObject *)view);
    }
    NpyIter_Deallocate(iterator);
    return described;
}

static bool fail_for_scratch(void) {
    return FAIL(PyExc_MemoryError, "no memory for this thread's working space");
}

/* A layout with no axes yet. */
static struct layout *describe_operands(const struct call *call) {
    struct scratch *scratch = thread_scratch();
    if (!scratch) {
        fail_for_scratch();
        return NULL;
    }
    struct layout *layout = &scratch->layout;
    layout->operand_count = call->count;
    layout->axis_count = layout->reduced_axes = 0;
    layout->fresh_pages = call->fresh_pages;
    for (int i = 0; i < call->count; i++) {
        PyArrayObject *object = call->arrays[i].object;
        layout->operands[i] =
            (struct operand){object ? PyArray_DATA(object) : NULL, call->arrays[i].type,
                             object && PyArray_ISBYTESWAPPED(object)};
    }
    return layout;
}

/* A tiny call keeps the GIL, as it could wait far longer to get it back than it takes. */
static struct layout *leave_python(struct call *call, struct layout *layout) {
    npy_intp elements = element_count(layout->axes, layout->axis_count);
    for (int i = 0; i < call->count; i++) {
        if (call->arrays[i].adds) {
            elements = PyArray_SIZE(call->arrays[i].object);
        }
    }
    call->suspended = elements > TINY_ELEMENTS ? PyEval_SaveThread() : NULL;
    return layout;
}

struct layout *begin_elementwise(struct call *call, NPY_ORDER order) {
    struct layout *layout = describe_operands(call);
    return layout && append_axes(call, all_axes(call->ndim), order, layout)
               ? leave_python(call, layout)
               : NULL;
}

struct layout *begin_reduction(struct call *call, axis_set reduced) {
    struct layout *layout = describe_operands(call);
    if (!layout || !append_axes(call, reduced, NPY_KEEPORDER, layout)) {
        return NULL;
    }
    layout->reduced_axes = layout->axis_count;
    const axis_set kept = all_axes(call->ndim) & ~reduced;
    return append_axes(call, kept, NPY_KEEPORDER, layout) ? leave_python(call, layout) : NULL;
}

bool end_core(struct call *call, bool done) {
    if (call->suspended) {
        PyEval_RestoreThread(call->suspended);
    }
    return done || fail_for_scratch();
}
