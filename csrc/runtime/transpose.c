#include "runtime/transpose.h"

#include "runtime/layout.h"

enum { MOST_SIDE = TRANSPOSE_BYTES / 2 };

typedef uint16_t by2 __attribute__((vector_size(TRANSPOSE_BYTES)));
typedef uint32_t by4 __attribute__((vector_size(TRANSPOSE_BYTES)));
typedef uint64_t by8 __attribute__((vector_size(TRANSPOSE_BYTES)));

/* Alternates the elements of the first (0) or second (1) halves: one instruction on any target. */
INLINE by8 zip(ptrdiff_t size, int half, by8 a, by8 b) {
    if (size == 2) {
        const by2 x = (by2)a;
        const by2 y = (by2)b;
        const int k = 4 * half;
        return (by8)(by2){x[k], y[k], x[k + 1], y[k + 1], x[k + 2], y[k + 2], x[k + 3], y[k + 3]};
    }
    if (size == 4) {
        const by4 x = (by4)a;
        const by4 y = (by4)b;
        const int k = 2 * half;
        return (by8)(by4){x[k], y[k], x[k + 1], y[k + 1]};
    }
    return (by8){a[half], b[half]};
}

/* log2(side) perfect shuffles transpose a square. */
INLINE void transpose_square(const char *from, ptrdiff_t from_step, char *to, ptrdiff_t to_step,
                             ptrdiff_t size) {
    const ptrdiff_t side = TRANSPOSE_BYTES / size;
    by8 lines[MOST_SIDE];
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < side; i++) {
        memcpy(&lines[i], from + i * from_step, sizeof *lines);
    }
#pragma GCC unroll 3
    for (ptrdiff_t done = 1; done < side; done *= 2) {
        by8 zipped[MOST_SIDE];
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < side / 2; i++) {
            zipped[2 * i] = zip(size, 0, lines[i], lines[i + side / 2]);
            zipped[2 * i + 1] = zip(size, 1, lines[i], lines[i + side / 2]);
        }
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < side; i++) {
            lines[i] = zipped[i];
        }
    }
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < side; i++) {
        memcpy(to + i * to_step, &lines[i], sizeof *lines);
    }
}

/* Goes by blocks a cache line wide and high, so that each line is used up before it is evicted, as
 * it soon is when steps are powers of two. The source of the next band is prefetched. */
INLINE void transpose_blocks(const char *from, ptrdiff_t from_step, ptrdiff_t from_lines, char *to,
                             ptrdiff_t to_step, ptrdiff_t to_lines, ptrdiff_t size) {
    const ptrdiff_t side = TRANSPOSE_BYTES / size;
    const ptrdiff_t block = CACHE_LINE / size;
    for (ptrdiff_t band = 0; band < from_lines; band += block) {
        for (ptrdiff_t first = 0; first < to_lines; first += block) {
            for (ptrdiff_t i = band; i < smaller(band + block, from_lines); i += side) {
                for (ptrdiff_t k = 0; k < side; k++) {
                    prefetch(from + (i + k) * from_step + first * size, block * from_step);
                }
                for (ptrdiff_t j = first; j < smaller(first + block, to_lines); j += side) {
                    transpose_square(from + i * from_step + j * size, from_step,
                                     to + j * to_step + i * size, to_step, size);
                }
            }
        }
    }
}

void transpose(const char *from, ptrdiff_t from_step, ptrdiff_t from_lines, char *to,
               ptrdiff_t to_step, ptrdiff_t to_lines, ptrdiff_t size) {
    if (size == 2) {
        transpose_blocks(from, from_step, from_lines, to, to_step, to_lines, 2);
    } else if (size == 4) {
        transpose_blocks(from, from_step, from_lines, to, to_step, to_lines, 4);
    } else {
        transpose_blocks(from, from_step, from_lines, to, to_step, to_lines, 8);
    }
}
