#include "bindings/python/host.h"

#include "platform/clock.h"
#include "platform/threads.h"

#include <stdatomic.h>

/* The thread advisor is a Python function that updates the thread count. Calling it takes as long
 * as a small operator call, so it is called at most this often. */
enum { NANOSECONDS_BETWEEN_ADVICE = 20000000 };

static PyObject *_Atomic thread_advisor;
static _Atomic int64_t next_advice;
static _Atomic unsigned long main_thread;

PyObject *py_set_thread_advisor(PyObject *module, PyObject *advisor) {
    (void)module;
    /* An earlier advisor is never released, as another thread may be calling it. */
    thread_advisor = Py_NewRef(advisor);
    return Py_NewRef(Py_None);
}

static bool take_advice(void) {
    if (!thread_advisor || clock_nanoseconds() < next_advice) {
        return true;
    }
    next_advice = clock_nanoseconds() + NANOSECONDS_BETWEEN_ADVICE;
    PyObject *none = PyObject_CallNoArgs(thread_advisor);
    Py_XDECREF(none);
    return none != NULL;
}

static bool begin(void *context) {
    if (!take_advice()) {
        return false;
    }
    ((struct host_state *)context)->thread = PyEval_SaveThread();
    return true;
}

static void end(void *context) { PyEval_RestoreThread(((struct host_state *)context)->thread); }

/* Only the main thread handles signals. Any other thread must not even take the GIL here: during
 * interpreter shutdown that would end the thread while workers still read its stack. */
static bool should_stop(void *context) {
    if (PyThread_get_thread_ident() != main_thread) {
        return false;
    }
    end(context);
    struct host_state *host = context;
    host->was_interrupted = PyErr_CheckSignals() < 0;
    host->thread = PyEval_SaveThread();
    return host->was_interrupted;
}

const ascend_ops_hooks PYTHON_HOOKS = {begin, end, should_stop};

static void after_fork(void) {
    main_thread = PyThread_get_thread_ident();
    next_advice = 0;
}

bool prepare_hooks(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    main_thread = ident ? PyLong_AsUnsignedLong(ident) : 0;
    Py_XDECREF(ident);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    return !PyErr_Occurred() && (call_in_forked_children(after_fork) || PyErr_NoMemory());
}
