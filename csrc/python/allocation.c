/* NumPy asks for huge pages, but a block starts anywhere, so 2 MiB at its ends take 512 small
 * page faults. Those can cost as much as the rest of a 32 MiB result. Large results therefore come
 * from NumPy's own allocator through a handler that pads them out to whole huge pages. */
#include "python/allocation.h"

#include "runtime/layout.h"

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

/* Borrowed, and kept until the process ends. */
static PyObject *padding_handler(void) {
    static const char capsule_name[] = "mem_handler";
    static PyDataMem_Handler handler = {
        "ascend_ops_huge_pages",
        1,
        {NULL, padded_malloc, padded_calloc, padded_realloc, padded_free},
    };
    static PyObject *capsule;
    if (!capsule) {
        PyDataMem_Handler *numpy = PyCapsule_GetPointer(PyDataMem_DefaultHandler, capsule_name);
        handler.allocator.ctx = numpy ? &numpy->allocator : NULL;
        capsule = numpy ? PyCapsule_New(&handler, capsule_name, NULL) : NULL;
    }
    return capsule;
}

static PyObject *new_array(const struct allocation *wanted) {
    PyArray_Descr *descr = new_descr(wanted->type);
    if (wanted->order_model) {
        return PyArray_NewLikeArray(wanted->order_model, NPY_KEEPORDER, descr, 0);
    }
    return wanted->zeroed ? PyArray_Zeros(wanted->ndim, wanted->shape, descr, 0)
                          : PyArray_NewFromDescr(&PyArray_Type, descr, wanted->ndim, wanted->shape,
                                                 NULL, NULL, 0, NULL);
}

static bool set_handler(PyObject *handler) {
    PyObject *before = handler ? PyDataMem_SetHandler(handler) : NULL;
    Py_XDECREF(before);
    return before != NULL;
}

/* A handler that the program has set for itself is left in charge. */
static PyObject *new_padded_array(const struct allocation *wanted) {
    PyObject *current = PyDataMem_GetHandler();
    if (!current) {
        return NULL;
    }
    const bool is_default = current == PyDataMem_DefaultHandler;
    Py_DECREF(current);
    if (!is_default) {
        return new_array(wanted);
    }
    if (!set_handler(padding_handler())) {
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

bool takes_fresh_pages(enum dtype type, int ndim, const npy_intp *shape) {
    npy_intp bytes = dtype_size(type);
    for (int axis = 0; axis < ndim; axis++) {
        if (__builtin_mul_overflow(bytes, shape[axis], &bytes)) {
            return false;
        }
    }
    return bytes >= FRESH_PAGES_BYTES;
}

PyArrayObject *allocate(const struct allocation *allocation) {
    PyObject *array = takes_fresh_pages(allocation->type, allocation->ndim, allocation->shape)
                          ? new_padded_array(allocation)
                          : new_array(allocation);
    /* NumPy raises ValueError for a size that overflows. */
    if (!array && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        PyObject *shape = PyArray_IntTupleFromIntp(allocation->ndim, allocation->shape);
        if (shape) {
            PyErr_Format(PyExc_MemoryError, "a result of shape %R is too large to allocate", shape);
            Py_DECREF(shape);
        }
    }
    return (PyArrayObject *)array;
}
