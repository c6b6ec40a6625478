#include "bindings/python/blocks.h"

#include "platform/memory.h"
#include "simd/compiler.h"

#include <stdatomic.h>

/* A block may serve a result that is smaller by up to one part in WASTE_DIVISOR. */
enum { HUGE_PAGE = 2 << 20, MOST_KEPT = 16, WASTE_DIVISOR = 8 };

/* Lies just before the data, and so outside the pages that the system may take back. */
struct header {
    void *start;
    size_t capacity, size;
    bool was_reused;
};

static const PyDataMemAllocator *source;

/* The freed blocks that are kept for reuse. No lock guards them, since a fork could leave it held.
 * A thread owns the block that it has swapped out of a slot. */
static void *_Atomic kept[MOST_KEPT];
static atomic_size_t kept_bytes, most_kept_bytes;
static atomic_uint next_to_free;

static struct header *header_of(void *data) { return (struct header *)data - 1; }

/* An array that has been resized below LARGE_BLOCK_BYTES needs no huge pages. */
static size_t alignment_for(size_t size) {
    return size >= LARGE_BLOCK_BYTES ? HUGE_PAGE : CACHE_LINE;
}

/* NumPy's sizes fit a signed integer, so this cannot overflow. */
static size_t padded(size_t capacity) {
    return sizeof(struct header) + capacity + alignment_for(capacity);
}

void blocks_take_from(const PyDataMemAllocator *numpy) { source = numpy; }

/* NumPy asks for huge pages but does not align its memory to them, so the partial huge pages at the
 * two ends, 2 MiB in all, would take 512 small page faults. Those can cost as much as the rest of a
 * 32 MiB result. */
void *block_new(size_t size, bool zeroed) {
    const size_t capacity = size + -size % alignment_for(size);
    char *start = zeroed ? source->calloc(source->ctx, padded(capacity), 1)
                         : source->malloc(source->ctx, padded(capacity));
    if (!start) {
        return NULL;
    }
    char *data = start + sizeof(struct header);
    data += -(uintptr_t)data % alignment_for(capacity);
    *header_of(data) = (struct header){start, capacity, size, false};
    return data;
}

size_t block_bytes(void *data) { return header_of(data)->size; }
bool block_was_reused(void *data) { return header_of(data)->was_reused; }

static void give_back(void *data) {
    source->free(source->ctx, header_of(data)->start, padded(header_of(data)->capacity));
}

static void *take(unsigned slot) {
    void *data = atomic_exchange(&kept[slot], NULL);
    kept_bytes -= data ? header_of(data)->capacity : 0;
    return data;
}

static bool free_slot(unsigned slot) {
    void *data = take(slot);
    if (data) {
        give_back(data);
    }
    return data != NULL;
}

static bool put(unsigned slot, void *data) {
    const size_t capacity = header_of(data)->capacity;
    void *none = NULL;
    if (atomic_fetch_add(&kept_bytes, capacity) + capacity <= most_kept_bytes &&
        atomic_compare_exchange_strong(&kept[slot], &none, data)) {
        return true;
    }
    kept_bytes -= capacity;
    return false;
}

void *block_reused(size_t size) {
    for (unsigned slot = 0; slot < MOST_KEPT; slot++) {
        void *data = take(slot);
        if (!data) {
            continue;
        }
        const size_t capacity = header_of(data)->capacity;
        if (capacity >= size && capacity - size <= size / WASTE_DIVISOR) {
            header_of(data)->size = size;
            header_of(data)->was_reused = true;
            return data;
        }
        if (!put(slot, data)) {
            give_back(data);
        }
    }
    return NULL;
}

/* Evicts other blocks, round robin, until this one fits: the block freed last is the likeliest to
 * be asked for again. */
static bool keep(void *data) {
    for (int freed = 0; freed <= MOST_KEPT; freed++) {
        for (unsigned slot = 0; slot < MOST_KEPT; slot++) {
            if (put(slot, data)) {
                return true;
            }
        }
        free_slot(next_to_free++ % MOST_KEPT);
    }
    return false;
}

bool blocks_have_kept(size_t size) {
    void *data = block_reused(size);
    if (data && !keep(data)) {
        give_back(data);
    }
    return data != NULL;
}

void block_free(void *data) {
    const size_t capacity = header_of(data)->capacity;
    const bool is_worth_keeping = capacity >= LARGE_BLOCK_BYTES && capacity <= most_kept_bytes;
    const bool is_offered = is_worth_keeping && offer_pages(data, capacity);
    if (is_worth_keeping && !is_offered) {
        blocks_release(); /* A memory limit may have been set since the others were kept. */
    }
    if (!is_offered || !keep(data)) {
        give_back(data);
    }
}

bool blocks_release(void) {
    bool any = false;
    for (unsigned slot = 0; slot < MOST_KEPT; slot++) {
        any |= free_slot(slot);
    }
    return any;
}

PyObject *py_set_kept_bytes(PyObject *module, PyObject *bytes) {
    (void)module;
    const Py_ssize_t most = PyNumber_AsSsize_t(bytes, NULL);
    if (PyErr_Occurred()) {
        return NULL;
    }
    most_kept_bytes = larger(most, 0);
    blocks_release();
    return Py_NewRef(Py_None);
}
