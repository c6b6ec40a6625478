#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)

#include "platform/memory.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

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

#ifdef _WIN32

void *allocate_aligned(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void free_aligned(void *block) { _aligned_free(block); }

size_t physical_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : SIZE_MAX;
}

#else

/* macOS has had aligned_alloc only since 10.15. */
void *allocate_aligned(size_t alignment, size_t bytes) {
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

void free_aligned(void *block) { free(block); }

size_t physical_memory(void) {
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX;
}

#endif

#if defined(__linux__) && defined(MADV_FREE)

static bool is_unlimited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* In overcommit mode 2, Linux counts even MADV_FREE pages against the commit limit. */
static bool overcommits(void) {
    char mode = '2';
    const int file = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
    const bool is_known = file >= 0 && read(file, &mode, 1) == 1;
    if (file >= 0) {
        close(file);
    }
    return is_known && mode != '2';
}

bool offer_pages(void *pages, size_t bytes) {
    return is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA) && overcommits() &&
           madvise(pages, bytes, MADV_FREE) == 0;
}

#else

/* Pages are offered only on Linux. Windows always counts offered pages against a limit, and macOS
 * does not promise that writing to an offered page withdraws the offer. */
bool offer_pages(void *pages, size_t bytes) {
    (void)pages, (void)bytes;
    return false;
}

#endif
