/* Checks and small operations on whole arrays. */
#pragma once

#include "api/messages.h"

/* The number of positions along `axes` of a shape whose size is known not to overflow. */
static inline ptrdiff_t size_along(const struct shape *shape, axis_set axes) {
    ptrdiff_t size = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        size *= has_axis(axes, axis) ? shape->sizes[axis] : 1;
    }
    return size;
}

static inline ptrdiff_t shape_size(const struct shape *shape) {
    return size_along(shape, ~(axis_set)0);
}

static inline ptrdiff_t array_size(const ascend_ops_array *array) {
    ptrdiff_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) {
        size *= array->shape[axis];
    }
    return size;
}

static inline bool has_shape(const ascend_ops_array *array, int ndim, const ptrdiff_t *sizes) {
    bool same = array->ndim == ndim;
    for (int axis = 0; same && axis < ndim; axis++) {
        same = array->shape[axis] == sizes[axis];
    }
    return same;
}

/* An array's length along an axis of a shape that it broadcasts to, less the axes that it lacks. */
static inline ptrdiff_t own_size(const ascend_ops_array *array, axis_set lacks,
                                 const struct shape *shape, int axis) {
    const int own = own_axis(array, lacks, shape->ndim, axis);
    return own < 0 ? 1 : array->shape[own];
}

/* The bytes of such an array, or -1 if they overflow. An empty axis excuses no overflow. */
ptrdiff_t checked_bytes(ptrdiff_t element_size, int ndim, const ptrdiff_t *sizes);

/* NULL if the descriptor makes sense; else the end of a sentence that starts with its name. */
const char *fault_of(const ascend_ops_array *array);

/* The same, for an array that a caller has passed, whose flags must be known too. */
const char *fault_in(const struct call *call, const ascend_ops_array *array);

/* Checks a descriptor that is about to be read or written. */
bool check_usable(struct call *call, const ascend_ops_array *array, const char *name);

/* Checks that it also has the shape of `model`, and a place of its own for each element. */
bool check_writable(struct call *call, const ascend_ops_array *array, const char *name,
                    const ascend_ops_array *model, const char *model_name);

/* Checks that an array broadcasts to a shape, that of the `things` that an error names. */
bool check_broadcasts(struct call *call, const ascend_ops_array *array, const char *name,
                      const struct shape *shape, const char *things);

/* Checks that an array holds one integer, which can be read. */
bool check_one_integer(struct call *call, const ascend_ops_array *array, const char *name);

/* Gives an array that has a dtype and a shape some memory, which goes to free(). */
bool allocate_temporary(struct call *call, ascend_ops_array *array);

/* Copies bytes between arrays of one element size. `from` broadcasts to `to`. */
void copy_array(const ascend_ops_array *from, const ascend_ops_array *to);

/* For a float array. */
void fill_array(const ascend_ops_array *array, double value);
