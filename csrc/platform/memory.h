#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Asks for huge pages if the block is large, as small ones take far longer to fault in. */
void prefer_huge_pages(void *block, size_t bytes);

/* malloc, then prefer_huge_pages. Release the block with free(). */
void *allocate_bulk(size_t bytes);

/* Unlike aligned_alloc, this hides the alignment from the compiler. The compiler would otherwise
 * emit aligned stores to the block, which tests/native/machine_code.py cannot tell from unsafe ones
 * to a user's array. */
void *allocate_aligned(size_t alignment, size_t bytes);
void free_aligned(void *block);

/* The machine's memory in bytes, or SIZE_MAX if the system does not tell. */
size_t physical_memory(void);

/* Lets the system take these whole pages back whenever it needs them, until they are next written.
 * Their contents are then undefined. False if it cannot, or if holding their addresses could make
 * another allocation fail. */
bool offer_pages(void *pages, size_t bytes);
