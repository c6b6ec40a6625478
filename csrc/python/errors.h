/* Error messages that show a value. */
#pragma once

#include "python/api.h"

/* Raises "<name> must be <allowed>, not <value>", with a long value cut short. */
void raise_value(PyObject *exception, const char *name, const char *allowed, PyObject *value);

/* Raises ValueError from `format`, whose %s, %R, %s and %R are the two names and shapes. */
void raise_shapes(const char *format, const char *name, int ndim, const npy_intp *shape,
                  const char *other_name, int other_ndim, const npy_intp *other_shape);

/* Puts "<name> <problem>: " before the message of a pending TypeError or ValueError. */
void raise_with_context(const char *name, const char *problem);

/* The same, as expressions that are false, like FAIL. */
#define FAIL_VALUE(...) (raise_value(__VA_ARGS__), false)
#define FAIL_SHAPES(...) (raise_shapes(__VA_ARGS__), false)
#define FAIL_WITH_CONTEXT(...) (raise_with_context(__VA_ARGS__), false)
