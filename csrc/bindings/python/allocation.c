/* NumPy asks for huge pages, but a block starts anywhere, so 2 MiB at its ends take 512 small
 * page faults. Those can cost as much as the rest of a 32 MiB result. Large results therefore come
 * from NumPy's own allocator through a handler that pads them out to whole huge pages. */
#include "bindings/python/allocation.h"

#include "api/rules.h"

enum { HUGE_PAGE = 2 << 20, FRESH_PAGES_BYTES = 32 << 20 };

/* Lies just before the data. */
struct header {
    void *block;
    size_t size; /* of the data */
};

static struct header *header_of(void *data) { return (struct header *)data - 1; }

/* An array that has been resized to less needs no huge pages. */
static size_t alignment_for(size_t size) {
    return size >= FRESH_PAGES_BYTES ? HUGE_PAGE : CACHE_LINE;
}

/* NumPy's sizes fit a signed integer, so this cannot overflow. */
static size_t block_size_for(size_t size) {
    return sizeof(struct header) + size + 2 * alignment_for(size);
}

static void *data_in(char *block, size_t size) {
    if (!block) {
        return NULL;
    }
    char *data = block + sizeof(struct header);
    data += -(uintptr_t)data % alignment_for(size);
    *header_of(data) = (struct header){block, size};
    return data;
}

static void *padded_malloc(void *context, size_t size) {
    const PyDataMemAllocator *numpy = context;
    return data_in(numpy->malloc(numpy->ctx, block_size_for(size)), size);
}

static void *padded_calloc(void *context, size_t count, size_t size) {
    const PyDataMemAllocator *numpy = context;
    return data_in(numpy->calloc(numpy->ctx, block_size_for(count * size), 1), count * size);
}

static void padded_free(void *context, void *data, size_t size) {
    (void)size;
    const PyDataMemAllocator *numpy = context;
    if (data) {
        numpy->free(numpy->ctx, header_of(data)->block, block_size_for(header_of(data)->size));
    }
}

static void *padded_realloc(void *context, void *data, size_t size) {
    void *moved = padded_malloc(context, size);
    if (moved && data) {
        memcpy(moved, data, smaller((ptrdiff_t)size, (ptrdiff_t)header_of(data)->size));
        padded_free(context, data, 0);
    }
    return moved;
}

static PyObject *padding_handler;

bool prepare_allocation(void) {
    static const char capsule_name[] = "mem_handler";
    static PyDataMem_Handler handler = {
        "ascend_ops_huge_pages",
        1,
        {NULL, padded_malloc, padded_calloc, padded_realloc, padded_free},
    };
    PyDataMem_Handler *numpy = PyCapsule_GetPointer(PyDataMem_DefaultHandler, capsule_name);
    handler.allocator.ctx = numpy ? &numpy->allocator : NULL;
    padding_handler = numpy ? PyCapsule_New(&handler, capsule_name, NULL) : NULL;
    return padding_handler != NULL;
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
static PyObject *new_padded_array(const ascend_ops_array *wanted) {
    PyObject *current = PyDataMem_GetHandler();
    if (!current) {
        return NULL;
    }
    const bool is_default = current == PyDataMem_DefaultHandler;
    Py_DECREF(current);
    if (!is_default) {
        return new_array(wanted);
    }
    if (!set_handler(padding_handler)) {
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

PyObject *allocate(ascend_ops_array *array, bool wants_zeroed) {
    const ptrdiff_t bytes = checked_bytes(dtype_size(dtype_of(array)), array->ndim, array->shape);
    if (bytes < 0) {
        return PyErr_Format(PyExc_MemoryError, "an array of shape %s is too large to allocate",
                            shape_text(array).chars);
    }
    /* The C library maps new pages for an array this large, and the system zeroes those. */
    const bool is_large = bytes >= FRESH_PAGES_BYTES;
    const bool is_zeroed = is_large && wants_zeroed && !array->strides;
    array->flags = JUST_ALLOCATED | (is_large ? FRESH_PAGES : 0) | (is_zeroed ? ZEROED : 0);
    PyObject *object = is_large ? new_padded_array(array) : new_array(array);
    array->data = object ? PyArray_DATA((PyArrayObject *)object) : NULL;
    return object;
}

PyObject *allocate_like(ascend_ops_array *array) {
    ptrdiff_t strides[MAX_AXES];
    array->strides = follow_order_of(array, dtype_of(array), strides) ? strides : NULL;
    PyObject *object = allocate(array, false);
    array->strides = object ? PyArray_STRIDES((PyArrayObject *)object) : NULL;
    return object;
}
