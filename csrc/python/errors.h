/* Error messages that show a value. */
#pragma once

#include "python/api.h"

/* Raises "<name> must be <allowed>, not <value>", with a long value cut short. Returns false. */
bool fail_value(PyObject *exception, const char *name, const char *allowed, PyObject *value);

/* Raises ValueError from `format`, whose %s, %R, %s and %R are the two names and shapes. */
bool fail_shapes(const char *format, const char *name, int ndim, const npy_intp *shape,
                 const char *other_name, int other_ndim, const npy_intp *other_shape);

/* Puts "<name> <problem>: " before the message of a pending TypeError or ValueError. */
bool fail_with_context(const char *name, const char *problem);
