/* An operator's description, exported so that Python restates none of it. */
#pragma once

#include "bindings/python/api.h"

PyObject *py_fields_of(PyObject *module, PyObject *object);
