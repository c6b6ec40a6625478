#include "api/arrays.h"

#include "engine/convert.h"
#include "engine/copy.h"
#include "engine/overlap.h"
#include "platform/memory.h"

/* The most bytes that an array may span, low enough that a sum of a few spans cannot overflow. */
static const ptrdiff_t FURTHEST_REACH = PTRDIFF_MAX / 16;

ptrdiff_t checked_bytes(ptrdiff_t element_size, int ndim, const ptrdiff_t *sizes) {
    ptrdiff_t bytes = element_size;
    bool is_empty = false;
    for (int axis = 0; axis < ndim; axis++) {
        is_empty |= sizes[axis] == 0;
        if (sizes[axis] < 0 || __builtin_mul_overflow(bytes, larger(sizes[axis], 1), &bytes)) {
            return -1;
        }
    }
    return is_empty ? 0 : bytes;
}

static bool strides_reach_too_far(const ascend_ops_array *array) {
    ptrdiff_t reach = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        ptrdiff_t along = 0;
        if (__builtin_mul_overflow(array->shape[axis] - 1, array->strides[axis], &along) ||
            along < reach - FURTHEST_REACH || along > FURTHEST_REACH - reach) {
            return true;
        }
        reach += distance_of(along);
    }
    return false;
}

const char *fault_of(const ascend_ops_array *array) {
    if (!array) {
        return "is NULL; it must be an array";
    }
    if (dtype_of(array) == NO_DTYPE || (unsigned)array->dtype >= DTYPE_COUNT) {
        return "has no valid dtype; it must have one of ascend_ops_dtype";
    }
    if (array->ndim < 0 || array->ndim > MAX_AXES || (array->ndim > 0 && !array->shape)) {
        return "has no valid shape; it must have 0 to 64 sizes";
    }
    const ptrdiff_t bytes = checked_bytes(dtype_size(dtype_of(array)), array->ndim, array->shape);
    if (bytes < 0) {
        return "has a negative size, or more elements than an array can have";
    }
    if (bytes > 0 && (array->strides ? strides_reach_too_far(array) : bytes > FURTHEST_REACH)) {
        return "reaches further than any memory";
    }
    return NULL;
}

ptrdiff_t ascend_ops_bytes(const ascend_ops_array *array) {
    return fault_of(array) ? -1 : array_size(array) * dtype_size(dtype_of(array));
}

const char *fault_in(const struct call *call, const ascend_ops_array *array) {
    if (array && (array->flags & ~(ASCEND_OPS_SWAPPED | ASCEND_OPS_WEAK | call->private_flags))) {
        return "has unknown flags; it may have ASCEND_OPS_SWAPPED and ASCEND_OPS_WEAK";
    }
    return fault_of(array);
}

bool check_usable(struct call *call, const ascend_ops_array *array, const char *name) {
    const char *fault = fault_in(call, array);
    if (fault) {
        return FAIL(call, BAD_TYPE, "%s %s", name, fault);
    }
    return array->data || array_size(array) == 0 ||
           FAIL(call, BAD_VALUE, "%s has no data; only planning can do without", name);
}

bool check_writable(struct call *call, const ascend_ops_array *array, const char *name,
                    const ascend_ops_array *model, const char *model_name) {
    if (!check_usable(call, array, name)) {
        return false;
    }
    if (!has_shape(array, model->ndim, model->shape)) {
        return FAIL(call, BAD_VALUE, "%s has shape %s; it must have the shape of %s, %s", name,
                    shape_text(array).chars, model_name, shape_text(model).chars);
    }
    if (!array_may_overlap_itself(array)) {
        return true;
    }
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->strides[axis] == 0 && array->shape[axis] > 1) {
            return FAIL(call, BAD_VALUE,
                        "%s is broadcast along axis %d; each element needs its own memory", name,
                        axis);
        }
    }
    return FAIL(call, BAD_VALUE,
                "%s overlaps itself, with shape %s and strides %s; each element needs its own "
                "memory",
                name, shape_text(array).chars, tuple_text(array->ndim, array->strides).chars);
}

bool check_broadcasts(struct call *call, const ascend_ops_array *array, const char *name,
                      const struct shape *shape, const char *things) {
    bool fits = array->ndim <= shape->ndim;
    for (int axis = 0; axis < shape->ndim; axis++) {
        const ptrdiff_t size = own_size(array, 0, shape, axis);
        fits = fits && (size == 1 || size == shape->sizes[axis]);
    }
    return fits ||
           FAIL(call, BAD_VALUE, "%s has shape %s; it must broadcast to the shape of the %s, %s",
                name, shape_text(array).chars, things, tuple_text(shape->ndim, shape->sizes).chars);
}

bool allocate_temporary(struct call *call, ascend_ops_array *array) {
    const ptrdiff_t bytes = checked_bytes(dtype_size(dtype_of(array)), array->ndim, array->shape);
    array->data = bytes < 0 || bytes > FURTHEST_REACH ? NULL : allocate_bulk(bytes);
    return array->data || FAIL(call, NO_MEMORY, "no memory for a temporary %s array of shape %s",
                               dtype_name(dtype_of(array)), shape_text(array).chars);
}

void copy_array(const ascend_ops_array *from, const ascend_ops_array *to) {
    struct copy_axis axes[MAX_AXES];
    int count = 0;
    for (int axis = to->ndim - 1; axis >= 0; axis--) {
        const int own = own_axis(from, 0, to->ndim, axis);
        const bool repeats = own < 0 || from->shape[own] == 1;
        if (to->shape[axis] != 1) {
            axes[count++] = (struct copy_axis){to->shape[axis], repeats ? 0 : stride_of(from, own),
                                               stride_of(to, axis)};
        }
    }
    if (array_size(to) > 0) {
        copy_box(from->data, to->data, dtype_size(dtype_of(to)), axes, count);
    }
}

void fill_array(const ascend_ops_array *array, double value) {
    char element[sizeof value];
    ascend_ops_array number = *array;
    number.data = element;
    number.ndim = 0;
    write_number(&number, value);
    copy_array(&number, array);
}

bool check_one_integer(struct call *call, const ascend_ops_array *array, const char *name) {
    const enum dtype type = dtype_of(array);
    const bool is_integer =
        (dtype_is_whole(type) && type != DTYPE_BOOL) || (array->flags & LONG_INTEGER);
    if (!is_integer || array_size(array) != 1) {
        set_status(call, is_integer ? ASCEND_OPS_BAD_VALUE : ASCEND_OPS_BAD_TYPE,
                   "%s must be None, an integer or a one-element integer array, not %s", name,
                   array_text(array).chars);
        return false;
    }
    return array->data || check_usable(call, array, name);
}
