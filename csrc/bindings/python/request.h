/* A Python call's values, converted role by role to the C API's arguments, and then planned. */
#pragma once

#include "bindings/python/function.h"
#include "bindings/python/host.h"
#include "bindings/python/numbers.h"

/* MOST_ARRAYS covers the operator's arguments, and `out` or the upstream gradient. */
enum { MOST_ARRAYS = MOST_ARGUMENTS + 2, INLINE_SIZES = 160 };

struct request {
    ascend_ops_call call;
    union {
        max_align_t alignment;
        char bytes[LARGEST_ARGUMENTS_BYTES];
    } args;
    struct host_state host;
    bool is_stacked; /* the DATA_LIST was passed as one array, whose first axis lists the items */
    PyObject *out;   /* borrowed; NULL if there is none */

    int array_count;
    ascend_ops_array arrays[MOST_ARRAYS];
    PyArrayObject *owners[MOST_ARRAYS]; /* NULL for data held here, or owned by an earlier item */
    union number numbers[MOST_ARRAYS];
    double weights[ASCEND_OPS_MAX_INPUTS];
    ptrdiff_t axes[MOST_LISTED_AXES];

    /* Copies of the shapes and strides, since another thread may set an array's `shape`. */
    int sizes_used;
    ptrdiff_t sizes[INLINE_SIZES];
    ptrdiff_t *more_sizes; /* on the heap, for arrays of very many axes */
};

/* Whatever this returns, request_end must follow. It returns false with no exception set if an
 * argument is another library's, which ascend_ops/_adapters must convert first. */
bool request_plan(struct request *request, const struct function *function,
                  PyObject *const *values);
void request_end(struct request *request);

/* Adds an array's descriptor to the request. As in request_plan, a failure with no exception set
 * means that the value is another library's. */
const ascend_ops_array *request_add(struct request *request, PyObject *value, const char *name,
                                    enum role role);
const ascend_ops_array *request_add_array(struct request *request, PyArrayObject *object);

/* True if the request failed for lack of memory while blocks.c was keeping freed results. The kept
 * blocks have then been freed, and the exception cleared. */
bool request_can_retry(const struct request *request);
