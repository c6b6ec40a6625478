/* What the core's hooks do in Python: release the GIL, notice Ctrl-C, and update the thread
 * count. */
#pragma once

#include "bindings/python/api.h"

#include "include/ascend_ops.h"

/* The hooks' context. */
struct host_state {
    PyThreadState *thread; /* saved while the GIL is released; need not be initialised */
    bool was_interrupted;
};

extern const ascend_ops_hooks PYTHON_HOOKS;

bool prepare_hooks(void);

/* Registers a function that sets the thread count, to be called now and then before long work. */
PyObject *py_set_thread_advisor(PyObject *module, PyObject *advisor);
