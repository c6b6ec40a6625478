/* Large results get their memory from blocks.h, through a handler that NumPy calls. */
#include "bindings/python/allocation.h"

#include "api/rules.h"
#include "bindings/python/blocks.h"

static void *handle_malloc(void *context, size_t size) {
    (void)context;
    void *data = block_reused(size);
    return data ? data : block_new(size, false);
}

static void *handle_calloc(void *context, size_t count, size_t size) {
    (void)context;
    return block_new(count * size, true);
}

static void handle_free(void *context, void *data, size_t size) {
    (void)context, (void)size;
    if (data) {
        block_free(data);
    }
}

static void *handle_realloc(void *context, void *data, size_t size) {
    (void)context;
    void *moved = block_new(size, false);
    if (!moved && blocks_release()) {
        moved = block_new(size, false);
    }
    if (moved && data) {
        memcpy(moved, data, smaller((ptrdiff_t)size, (ptrdiff_t)block_bytes(data)));
        block_free(data);
    }
    return moved;
}

static PyObject *block_handler;

bool prepare_allocation(void) {
    static const char capsule_name[] = "mem_handler";
    static PyDataMem_Handler handler = {
        "ascend_ops_huge_pages",
        1,
        {NULL, handle_malloc, handle_calloc, handle_realloc, handle_free},
    };
    PyDataMem_Handler *numpy = PyCapsule_GetPointer(PyDataMem_DefaultHandler, capsule_name);
    blocks_take_from(numpy ? &numpy->allocator : NULL);
    block_handler = numpy ? PyCapsule_New(&handler, capsule_name, NULL) : NULL;
    return block_handler != NULL;
}

static PyObject *new_array(const ascend_ops_array *wanted) {
    PyArray_Descr *descr = new_descr(dtype_of(wanted));
    return wanted->flags & ZEROED
               ? PyArray_Zeros(wanted->ndim, wanted->shape, descr, 0)
               : PyArray_NewFromDescr(&PyArray_Type, descr, wanted->ndim, wanted->shape,
                                      wanted->strides, NULL, 0, NULL);
}

static bool set_handler(PyObject *handler) {
    PyObject *before = PyDataMem_SetHandler(handler);
    Py_XDECREF(before);
    return before != NULL;
}

/* A handler that the program has set for itself is left in charge. */
static PyObject *new_large_array(const ascend_ops_array *wanted) {
    PyObject *current = PyDataMem_GetHandler();
    if (!current) {
        return NULL;
    }
    const bool is_default = current == PyDataMem_DefaultHandler;
    Py_DECREF(current);
    if (!is_default) {
        return new_array(wanted);
    }
    if (!set_handler(block_handler)) {
        return NULL;
    }
    PyObject *array = new_array(wanted);
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    if (!set_handler(PyDataMem_DefaultHandler)) {
        Py_CLEAR(array);
    }
    if (error[0]) {
        PyErr_Restore(error[0], error[1], error[2]);
    }
    return array;
}

PyObject *allocate(ascend_ops_array *array, enum zeroing zeroing) {
    const ptrdiff_t bytes = checked_bytes(dtype_size(dtype_of(array)), array->ndim, array->shape);
    if (bytes < 0) {
        return PyErr_Format(PyExc_MemoryError, "an array of shape %s is too large to allocate",
                            shape_text(array).chars);
    }
    const bool is_large = bytes >= LARGE_BLOCK_BYTES;
    const bool is_zeroed = is_large && !array->strides &&
                           (zeroing == ZEROS_SPARE_PAGES ||
                            (zeroing == ZEROS_SPARE_STORES && !blocks_have_kept(bytes)));
    array->flags = JUST_ALLOCATED | (is_zeroed ? ZEROED : 0);
    PyArrayObject *object = (PyArrayObject *)(is_large ? new_large_array(array) : new_array(array));
    array->data = object ? PyArray_DATA(object) : NULL;
    if (object && is_large &&
        !(PyArray_HANDLER(object) == block_handler && block_was_reused(array->data))) {
        array->flags |= FRESH_PAGES;
    }
    return (PyObject *)object;
}

PyObject *allocate_like(ascend_ops_array *array) {
    ptrdiff_t strides[MAX_AXES];
    array->strides = follow_order_of(array, dtype_of(array), strides) ? strides : NULL;
    PyObject *object = allocate(array, ZEROS_SPARE_NOTHING);
    array->strides = object ? PyArray_STRIDES((PyArrayObject *)object) : NULL;
    return object;
}
