/* Turning failures into exceptions. */
#pragma once

#include "bindings/python/api.h"

#include "api/call.h"

/* Raises "<name> must be <allowed>, not <value>", with a long value cut short. */
void raise_value(PyObject *exception, const char *name, const char *allowed, PyObject *value);

/* Puts "<name> <problem>: " before the message of a pending TypeError, ValueError or OverflowError.
 * An OverflowError becomes a ValueError. */
void raise_with_context(const char *name, const char *problem);

/* The two functions above as expressions that are false, like RAISE. */
#define RAISE_VALUE(...) (raise_value(__VA_ARGS__), false)
#define RAISE_WITH_CONTEXT(...) (raise_with_context(__VA_ARGS__), false)

/* An error about one element has the attributes `argument`, `position` and `allowed`. */
void raise_status(ascend_ops_call *call, ascend_ops_status status);

static inline bool check_status(ascend_ops_call *call, ascend_ops_status status) {
    return status == ASCEND_OPS_OK || (raise_status(call, status), false);
}
