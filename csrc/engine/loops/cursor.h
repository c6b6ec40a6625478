/* Reading and writing a vector's worth of the columns of a column_call. */
#pragma once

#include "engine/loops/storage.h"

/* The operands that a kernel reads: its first `floats`, and then perhaps a mask of bytes. These are
 * constants, which fold away. */
struct inputs {
    enum dtype storage;
    int floats;
    bool masked;
};

/* Where some columns start in each input. */
struct cursor {
    const char *data[COLUMN_OPERANDS];
    ptrdiff_t step[COLUMN_OPERANDS];
};

INLINE const char *cursor_line(struct cursor at, ptrdiff_t input, ptrdiff_t line) {
    return at.data[input] + line * at.step[input];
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

/* Room to fill out lines that end before the vector does. */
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

/* The lanes past the end get copies of the first, so that they take the same branches as data. */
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

/* Points at `count` lines from `line`, at most RUN_LINES, of which `lanes` columns exist. */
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

/* How many of a vector's lanes exist in a line; 0 or less past the end of the incomplete one. */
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
