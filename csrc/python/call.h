/* The arrays of one call, the shape that they share, and their description for the core. */
#pragma once

#include "python/arrays.h"
#include "runtime/layout.h"

struct call {
    int count;
    struct array arrays[MAX_OPERANDS]; /* in the order of the operator's operands */
    int ndim;
    npy_intp shape[NPY_MAXDIMS];
};

static inline void call_begin(struct call *call) { call->count = call->ndim = 0; }

/* The next operand, absent until something is read into it. */
static inline struct array *call_add(struct call *call) {
    call->arrays[call->count] = (struct array){0};
    return &call->arrays[call->count++];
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

/* Describe a call that has elements. `order` is NPY_KEEPORDER, or NPY_CORDER to keep the axes'. */
bool describe_elementwise(const struct call *call, NPY_ORDER order, struct layout *layout);
bool describe_reduction(const struct call *call, axis_set reduced, struct layout *layout);

/* Bracket a run of the core. The GIL is kept for tiny calls, which would wait far longer to get it
 * back than they take. `enter_python` raises MemoryError unless the core was `done`. */
PyThreadState *leave_python(npy_intp elements);
bool enter_python(PyThreadState *thread, bool done);
