/* Reading and writing a vector's worth of the columns of a column_call. */
#pragma once

#include "engine/loops/storage.h"

/* The operands that a kernel reads: first `floats` float arrays, then a mask of bytes if `masked`.
 * All three members are compile-time constants once the loops are inlined. */
struct inputs {
    enum dtype storage;
    int floats;
    bool masked;
};

/* Where one vector's worth of columns starts in each input, and the bytes between its lines. */
struct cursor {
    const char *data[COLUMN_OPERANDS];
    ptrdiff_t step[COLUMN_OPERANDS];
};

INLINE const char *cursor_line(struct cursor at, ptrdiff_t input, ptrdiff_t line) {
    return at.data[input] + line * at.step[input];
}

INLINE void load_lines(enum dtype storage, struct cursor at, ptrdiff_t input, ptrdiff_t line,
                       int count, vreal *values) {
    UNROLLED_FOR (k, count) {
        values[k] = load_vector(storage, cursor_line(at, input, line + k));
    }
}

/* Going down columns is a pattern that hardware prefetchers miss. */
INLINE void prefetch_ahead(struct inputs inputs, const struct column_call *call, struct cursor at,
                           ptrdiff_t line, int count) {
    UNROLLED_FOR (input, inputs.floats) {
        UNROLLED_FOR (k, count) {
            prefetch(cursor_line(at, input, line + k), call->ahead[input]);
        }
    }
}

/* Room for copies of lines that end before the vector does, each padded to a whole vector. */
struct padding {
    char lines[COLUMN_OPERANDS][RUN_LINES * sizeof(vreal)];
};

INLINE void pad_lines_of_size(char *to, const char *from, ptrdiff_t step, ptrdiff_t count,
                              ptrdiff_t size, ptrdiff_t lanes) {
    for (ptrdiff_t line = 0; line < count; line++, to += sizeof(vreal), from += step) {
        for (ptrdiff_t lane = 0; lane < LANES; lane++) {
            memcpy(to + lane * size, from + (lane < lanes ? lane : 0) * size, size);
        }
    }
}

/* The lanes past the end get copies of lane 0. Zeros could count as unusual values, and send the
 * whole vector down a kernel's slow branch. */
OUT_OF_LINE void pad_lines(char *to, const char *from, ptrdiff_t step, ptrdiff_t count,
                           ptrdiff_t size, ptrdiff_t lanes) {
    if (size == sizeof(real)) {
        pad_lines_of_size(to, from, step, count, sizeof(real), lanes);
    } else if (size == 2) {
        pad_lines_of_size(to, from, step, count, 2, lanes);
    } else {
        pad_lines_of_size(to, from, step, count, 1, lanes);
    }
}

/* Points at `count` lines (at most RUN_LINES) from `line` and `column`. If only `lanes` < LANES
 * columns exist there, it points at padded copies in `padding`. */
INLINE struct cursor cursor_at(struct inputs inputs, const struct column_call *call, ptrdiff_t line,
                               ptrdiff_t count, ptrdiff_t column, ptrdiff_t lanes,
                               struct padding *padding) {
    struct cursor at = {0};
    UNROLLED_FOR (input, inputs.floats + inputs.masked) {
        const ptrdiff_t size = input < inputs.floats ? dtype_size(inputs.storage) : 1;
        at.data[input] = call->data[input] + line * call->step[input] + column * size;
        at.step[input] = call->step[input];
        if (__builtin_expect(lanes < LANES, 0)) {
            pad_lines(padding->lines[input], at.data[input], at.step[input], count, size, lanes);
            at.data[input] = padding->lines[input];
            at.step[input] = sizeof(vreal);
        }
    }
    return at;
}

/* How many lanes of the vector at `column` lie within the line. In the incomplete last line, this
 * can be 0 or less. */
INLINE ptrdiff_t lanes_in_line(const struct column_call *call, ptrdiff_t line, ptrdiff_t column) {
    return smaller((line < call->depth ? call->width : call->extra) - column, LANES);
}

INLINE vmask first_lanes(ptrdiff_t lanes) {
    static const real positions[WIDEST_VECTOR] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
    return v_less(v_load(positions), v_splat((real)lanes));
}

INLINE vreal column_parameter(const struct column_call *call, int parameter, ptrdiff_t column) {
    return load_doubles(call->parameters + parameter * call->pitch + column);
}

/* Writes the first `lanes` of a vector to an output. */
INLINE void store_lanes(enum dtype storage, const struct column_call *call, int operand,
                        ptrdiff_t line, ptrdiff_t column, ptrdiff_t lanes, vreal x) {
    const ptrdiff_t size = dtype_size(storage);
    char *to = call->data[operand] + line * call->step[operand] + column * size;
    if (lanes == LANES) {
        store_vector(storage, to, x);
    } else {
        char whole[sizeof(vreal)];
        store_vector(storage, whole, x);
        memcpy(to, whole, lanes * size);
    }
}
