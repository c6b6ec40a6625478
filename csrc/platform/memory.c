#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)

#include "platform/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void prefer_huge_pages(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t huge_page = 2 << 20;
    if (block && bytes >= 2 * huge_page) {
        const size_t skipped = -(uintptr_t)block % huge_page;
        madvise((char *)block + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
    }
#else
    (void)block, (void)bytes;
#endif
}

void *allocate_bulk(size_t bytes) {
    void *block = malloc(bytes > 0 ? bytes : 1);
    prefer_huge_pages(block, bytes);
    return block;
}

void *allocate_aligned(size_t alignment, size_t bytes) {
    return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

size_t physical_memory(void) {
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX;
}
