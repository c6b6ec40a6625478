/* Copies a matrix that is contiguous along one axis to one that is contiguous along the other. */
#pragma once

#include <stddef.h>

/* Elements move in squares with this many bytes along each side. */
enum { TRANSPOSE_BYTES = 16 };

/* Element j of source line i becomes element i of destination line j. Elements are 2, 4 or 8 bytes,
 * and both counts are multiples of TRANSPOSE_BYTES / size. */
void transpose(const char *from, ptrdiff_t from_step, ptrdiff_t from_lines, char *to,
               ptrdiff_t to_step, ptrdiff_t to_lines, ptrdiff_t size);
