#include "engine/transpose.h"

#include "engine/layout.h"

enum { MOST_SIDE = TRANSPOSE_BYTES / 2 };

typedef uint16_t by2 __attribute__((vector_size(TRANSPOSE_BYTES)));
typedef uint32_t by4 __attribute__((vector_size(TRANSPOSE_BYTES)));
typedef uint64_t by8 __attribute__((vector_size(TRANSPOSE_BYTES)));

/* Interleaves the first (0) or second (1) halves of a and b: one instruction on any target. */
INLINE by8 zip(ptrdiff_t size, int half, by8 a, by8 b) {
    if (size == 2) {
        return (by8)(half ? SHUFFLE(by2, a, b, 4, 12, 5, 13, 6, 14, 7, 15)
                          : SHUFFLE(by2, a, b, 0, 8, 1, 9, 2, 10, 3, 11));
    }
    if (size == 4) {
        return (by8)(half ? SHUFFLE(by4, a, b, 2, 6, 3, 7) : SHUFFLE(by4, a, b, 0, 4, 1, 5));
    }
    return half ? SHUFFLE(by8, a, b, 1, 3) : SHUFFLE(by8, a, b, 0, 2);
}

/* Zipping line i with line i + side / 2, for log2(side) rounds, transposes a square. */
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

/* Takes a few source lines at a time, and finishes one cache line of each before moving along. If
 * the step is a multiple of a large power of two, they evict each other too soon to be read
 * again. */
INLINE void transpose_blocks(const char *from, ptrdiff_t from_step, ptrdiff_t from_lines, char *to,
                             ptrdiff_t to_step, ptrdiff_t to_lines, ptrdiff_t size) {
    enum { SQUARES = CACHE_LINE / TRANSPOSE_BYTES, LINES_AHEAD = 8 };
    const ptrdiff_t side = TRANSPOSE_BYTES / size;
    for (ptrdiff_t i = 0; i < from_lines; i += side) {
        const char *source = from + i * from_step;
        char *destination = to + i * size;
        ptrdiff_t j = 0;
        for (; j + SQUARES * side <= to_lines; j += SQUARES * side) {
#pragma GCC unroll 8
            for (ptrdiff_t k = 0; k < side; k++) {
                prefetch(source + k * from_step + j * size, LINES_AHEAD * from_step);
            }
#pragma GCC unroll 4
            for (ptrdiff_t k = j; k < j + SQUARES * side; k += side) {
                transpose_square(source + k * size, from_step, destination + k * to_step, to_step,
                                 size);
            }
        }
        for (; j < to_lines; j += side) {
            transpose_square(source + j * size, from_step, destination + j * to_step, to_step,
                             size);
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
