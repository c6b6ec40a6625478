/* The memory of large results. A block is padded out to whole huge pages, and once freed is kept
 * for the next result of its size, which then need not wait for the system to zero new pages. */
#pragma once

#include "bindings/python/api.h"

/* From this size, malloc maps new pages for each array. It reuses smaller blocks itself. */
enum { LARGE_BLOCK_BYTES = 32 << 20 };

/* Blocks come from NumPy's own allocator, and so follow its setting for huge pages. */
void blocks_take_from(const PyDataMemAllocator *numpy);

/* A block is identified by the pointer to its data. block_new returns NULL if memory runs out, and
 * block_reused if no kept block fits. */
void *block_new(size_t size, bool zeroed);
void *block_reused(size_t size);
size_t block_bytes(void *data);
bool block_was_reused(void *data);
void block_free(void *data);

/* Whether block_reused would find one, unless another thread takes it first. It finds out by taking
 * the block and putting it back, which may free another that was kept meanwhile. */
bool blocks_have_kept(size_t size);

/* Frees the kept blocks, and tells whether there were any. */
bool blocks_release(void);

/* Sets the limit on the bytes kept for reuse, and frees every kept block. */
PyObject *py_set_kept_bytes(PyObject *module, PyObject *bytes);
