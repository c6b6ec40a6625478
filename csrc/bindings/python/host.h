/* What the core's hooks do in Python: release the GIL, notice Ctrl-C, and follow a thread count. */
#pragma once

#include "bindings/python/api.h"

#include "include/ascend_ops.h"

/* The hooks' context. */
struct host_state {
    PyThreadState *thread; /* needs no first value */
    bool was_interrupted;
};

extern const ascend_ops_hooks PYTHON_HOOKS;

bool prepare_hooks(void);

/* (function): has it called now and then before long work, to set the thread count. */
PyObject *py_set_thread_advisor(PyObject *module, PyObject *advisor);
