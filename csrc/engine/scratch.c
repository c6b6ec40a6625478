#include "engine/scratch.h"

#include "platform/memory.h"
#include "platform/threads.h"

#include <stdlib.h>

struct scratch *scratch_new(void) {
    struct scratch *scratch = allocate_aligned(CACHE_LINE, sizeof *scratch);
    if (scratch) {
        scratch->team = NULL;
        scratch->watch = NULL;
        scratch->in_use = scratch->is_kept = false;
    }
    return scratch;
}

struct scratch *scratch_acquire(void) {
    struct scratch *scratch = thread_local_get();
    if (!scratch || scratch->in_use) {
        const bool is_first = !scratch;
        scratch = scratch_new();
        if (!scratch) {
            return NULL;
        }
        scratch->is_kept = is_first && thread_local_set(scratch);
    }
    scratch->in_use = true;
    return scratch;
}

void scratch_release(struct scratch *scratch) {
    scratch->in_use = false;
    if (!scratch->is_kept) {
        free_aligned(scratch);
    }
}

void *scratch_borrow(struct scratch *scratch, size_t bytes) {
    return bytes <= sizeof scratch->room ? scratch->room : malloc(bytes);
}

void scratch_give_back(struct scratch *scratch, void *memory) {
    if (memory != scratch->room) {
        free(memory);
    }
}
