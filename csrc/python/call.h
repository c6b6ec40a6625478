/* The arrays of one call, the shape that they share, and their description for the core. */
#pragma once

#include "python/arrays.h"
#include "runtime/layout.h"

struct call {
    int count;
    struct array arrays[MAX_OPERANDS]; /* in the order of the operator's operands */
    int ndim;
    npy_intp shape[NPY_MAXDIMS];
    bool fresh_pages;         /* the result is on pages that nothing has touched */
    PyThreadState *suspended; /* while the core runs without the GIL */
};

static inline void call_begin(struct call *call) {
    call->count = call->ndim = 0;
    call->fresh_pages = false;
}

/* The next operand, absent until something is read into it. */
static inline struct array *call_add(struct call *call) {
    struct array *array = &call->arrays[call->count++];
    /* Member by member: in code that it thinks cold, GCC clears a struct slowly. */
    array->object = NULL;
    array->name = NULL;
    array->type = DTYPE_FLOAT32;
    array->python_scalar = false;
    array->lacks = array->adds = 0;
    return array;
}

/* Releases the arrays and passes `result` on. */
PyObject *call_end(struct call *call, PyObject *result);

void call_take_shape(struct call *call, const struct array *array);

/* Sets the call's shape to the broadcast of its first two arrays. */
bool call_broadcast_pair(struct call *call);

/* Checks that an array broadcasts to the call's shape less the axes that it `lacks`, which is the
 * shape of the `things` that an error names. */
bool call_check_fits(const struct call *call, const struct array *array, const char *things);

/* The call's shape without `axes`, or with 1 in their place. Returns its length. */
int call_shape_without(const struct call *call, axis_set axes, bool keepdims, npy_intp *shape);

/* The number of positions along `axes`, which saturates instead of overflowing. */
npy_intp call_size(const struct call *call, axis_set axes);

static inline bool call_is_empty(const struct call *call) {
    return call_size(call, all_axes(call->ndim)) == 0;
}

/* Each describes a call that is not empty, and releases the GIL unless the call is tiny. If it
 * gives a layout, end_core must follow, which raises MemoryError unless the core was `done`.
 * `order` is NPY_KEEPORDER, or NPY_CORDER to keep that of the axes. */
struct layout *begin_elementwise(struct call *call, NPY_ORDER order);
struct layout *begin_reduction(struct call *call, axis_set reduced);
bool end_core(struct call *call, bool done);
