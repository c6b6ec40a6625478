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

/* An array's length along `axis` of the shape that it broadcasts to, or 1 if it has no such axis.
 * `lacks` holds the shape's axes that are skipped when the two are lined up. */
static inline ptrdiff_t own_size(const ascend_ops_array *array, axis_set lacks,
                                 const struct shape *shape, int axis) {
    const int own = own_axis(array, lacks, shape->ndim, axis);
    return own < 0 ? 1 : array->shape[own];
}

/* The size in bytes of a dense array. -1 if a length is negative, or if the product of the nonzero
 * lengths overflows, even though the array may be empty. */
ptrdiff_t checked_bytes(ptrdiff_t element_size, int ndim, const ptrdiff_t *sizes);

/* NULL if the descriptor is valid; else an error message, to be put after the array's name. */
const char *fault_of(const ascend_ops_array *array);

/* As fault_of, but also refuses flags that this call's caller may not set. */
const char *fault_in(const struct call *call, const ascend_ops_array *array);

/* Checks a descriptor that is about to be read or written. */
bool check_usable(struct call *call, const ascend_ops_array *array, const char *name);

/* As check_usable, and checks that the array has the shape of `model` and does not overlap
 * itself. */
bool check_writable(struct call *call, const ascend_ops_array *array, const char *name,
                    const ascend_ops_array *model, const char *model_name);

/* `things` is what the error message calls the owner of `shape`, such as "rows". */
bool check_broadcasts(struct call *call, const ascend_ops_array *array, const char *name,
                      const struct shape *shape, const char *things);

/* Checks that an array holds one integer, and has data to read it from. */
bool check_one_integer(struct call *call, const ascend_ops_array *array, const char *name);

/* Allocates `data` for an array whose dtype and shape are set. The caller must free() it. */
bool allocate_temporary(struct call *call, ascend_ops_array *array);

/* Copies bytes between arrays of one element size. `from` broadcasts to `to`. */
void copy_array(const ascend_ops_array *from, const ascend_ops_array *to);

/* The array must have a float dtype. */
void fill_array(const ascend_ops_array *array, double value);
