/* Arrays as the core sees them: plain pointers, shapes and strides. */
#pragma once

#include "kernels/kernels.h"
#include "simd/compiler.h"

#include <string.h>

enum { MAX_AXES = 64, MAX_OPERANDS = ELTWISE_MAX_INPUTS + 1 };

struct operand {
    char *data; /* NULL for an optional operand that is absent */
    enum dtype type;
    bool swapped; /* in the other byte order */
};

struct axis {
    ptrdiff_t size;
    ptrdiff_t stride[MAX_OPERANDS]; /* in bytes; 0 where an operand is broadcast or absent */
};

/* Operands walked together. Axes run from the fastest to the slowest, and none is empty: a caller
 * with no elements has nothing to ask of the core. */
struct layout {
    int operand_count;
    struct operand operands[MAX_OPERANDS];
    bool fresh_pages; /* the result lies on pages that nothing has touched */
    int axis_count;   /* at least 1 */
    int reduced_axes; /* a reduction sums over this many leading axes: not none, and not all */
    struct axis axes[MAX_AXES + 1];
};

/* The number of an elementwise call's result, which follows at least one input. */
static inline int output_of(const struct layout *layout) {
    if (layout->operand_count < 2 || layout->operand_count > MAX_OPERANDS) {
        __builtin_unreachable();
    }
    return layout->operand_count - 1;
}

static inline ptrdiff_t distance_of(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

/* These count pieces, of which there is always at least one. */
static inline ptrdiff_t divide_up(ptrdiff_t a, ptrdiff_t b) { return a <= b ? 1 : (a - 1) / b + 1; }
static inline ptrdiff_t round_up(ptrdiff_t a, ptrdiff_t b) { return divide_up(a, b) * b; }

/* Eight bytes that hold copies of one element. */
static inline uint64_t repeat_in_word(const char *element, ptrdiff_t size) {
    char bytes[sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = element[i & (size - 1)];
    }
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline ptrdiff_t element_count(const struct axis *axes, int count) {
    ptrdiff_t elements = 1;
    for (int i = 0; i < count; i++) {
        elements *= axes[i].size;
    }
    return elements;
}

/* The first operand is never a mask, so a description that leaves its `mask` out has none. */
enum { NO_MASK = 0 };

/* The dtype in which a kernel sees an operand, if operand number `mask` is read as bytes. */
static inline enum dtype operand_type(enum dtype storage, int mask, int operand) {
    return mask != NO_MASK && operand == mask ? DTYPE_BOOL : storage;
}

/* The dtype in which a kernel should see the float operands [0, count): their own if they agree,
 * so that they need no copy, else the working precision. */
static inline enum dtype shared_storage(const struct operand *operands, int count,
                                        enum dtype precision) {
    const enum dtype first = operands[0].type;
    bool agree = precision == DTYPE_FLOAT32 && dtype_is_half(first);
    for (int i = 1; i < count; i++) {
        agree = agree && (!operands[i].data || operands[i].type == first);
    }
    return agree ? first : precision;
}
