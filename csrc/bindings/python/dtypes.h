/* Conversions between NumPy's dtypes and the core's. */
#pragma once

#include "bindings/python/api.h"

#include "engine/dtype.h"

/* NO_DTYPE for a dtype that the core does not know. */
enum dtype classify_dtype(PyArray_Descr *descr);

/* For any dtype that a result can have. */
PyArray_Descr *new_descr(enum dtype type);

/* Converts `value` as np.dtype(value) does. */
bool convert_dtype(PyObject *value, PyArray_Descr **descr);
