/* `dtype=`, `out=`, and the array that a call writes. */
#pragma once

#include "python/call.h"

struct result {
    PyArrayObject *out; /* borrowed; NULL if not given */
    bool typed;         /* by `dtype` or `out` */
    enum dtype type;
    struct array *array; /* what the core writes: `out`, or fresh if that is absent or overlaps */
};

enum result_kinds { FLOAT_RESULT, ANY_RESULT };

bool parse_result(PyObject *dtype, PyObject *out, enum result_kinds kinds, struct result *result);

/* Gives the result the inputs' type unless it has one, and returns the working precision. */
enum dtype settle_precision(struct result *result, enum dtype promoted);

/* Checks that an array to be written has the shape of the `model` that an error names. */
bool check_shape(PyArrayObject *array, const char *name, const char *model, int ndim,
                 const npy_intp *shape);

/* Each adds the result to the call. An elementwise one has the call's shape and the inputs' memory
 * order, and may be an input; any other is in C order if fresh, and zeroed if that is asked. */
bool add_elementwise_result(struct call *call, struct result *result);
bool add_result(struct call *call, struct result *result, int ndim, const npy_intp *shape,
                bool zeroed);

/* For a reduction of no elements. */
bool fill_result(const struct result *result, double value);

/* A new reference to what the caller gets. */
PyObject *deliver_result(const struct result *result);
