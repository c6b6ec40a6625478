/* What the two drivers hand to a kernel. A kernel sees each operand as lines: stretches of elements
 * that are contiguous and in native byte order.
 *
 * All float operands of a call are in one dtype, its `storage`: the precision in which the kernel
 * computes or, for a float32 kernel that can take it, a half type. staging.h copies operands that
 * are held otherwise. */
#pragma once

#include "engine/dtype.h"
#include "simd/compiler.h"

/* Working memory for an elementwise kernel. It can hold a memo: what the kernel has worked out from
 * one line of its last input, kept for later calls that get the same line. */
enum { MEMO_ELEMENTS = 1024, WORKSPACE_BYTES = 5 * sizeof(double) * MEMO_ELEMENTS };
enum memo_state { NO_MEMO, MEMO_EMPTY, MEMO_FILLED };
struct workspace {
    char bytes[WORKSPACE_BYTES];
    /* The driver sets MEMO_EMPTY before a series of calls that share that line, which has at most
     * MEMO_ELEMENTS. The kernel then sets MEMO_FILLED, or NO_MEMO to do without. */
    enum memo_state memo;
};

/* Elementwise work on one line of each operand. A kernel goes a batch at a time: a fixed number of
 * elements, usually BATCH vectors. A last batch that would be incomplete moves back to overlap the
 * one before. */
struct map_call {
    enum dtype storage;
    const void *options;
    int inputs;
    char *const *data; /* the inputs, then the outputs; NULL for one that is absent */
    ptrdiff_t count;   /* at least one batch, and whole batches if the output is an input */
    bool streams;      /* the kernel may use v_stream; the driver calls finish_streaming */
    /* If bit i is set, input i has one value all along the line, and data[i] holds just one batch
     * of copies of it. At most one bit is set, and only one from the map's `may_be_constant`. */
    unsigned constant;
    struct workspace *workspace;
};
typedef void map_kernel(const struct map_call *call);

static inline bool is_constant(unsigned constant, int input) {
    return constant != 0 && __builtin_ctz(constant) == input;
}

enum { LARGEST_BATCH_BYTES = 256 };

enum {
    COLUMN_OPERANDS = 4,
    MOST_ACCUMULATORS = 4,
    MOST_PARAMETERS = 8,
    WIDEST_VECTOR = 16, /* the most lanes that any back end has */
    /* A run is this many consecutive lines. A column kernel finishes a run in every column before
     * it moves down to the next. */
    RUN_LINES = 16,
};

/* The kinds of running total that a column kernel keeps for each column. Each takes two doubles. */
enum accumulator {
    NO_ACCUMULATOR,
    SUM,           /* its high and low part; only float64 needs the low one */
    MAXIMUM,       /* uses only the first double */
    FIRST_MAXIMUM, /* the maximum, and the lowest position in the row that holds it */
};

/* Work down the columns of one matrix for each operand, of `depth` lines by `width` columns. Every
 * reduction takes this form. Each column is summed in an order that depends only on `depth` and
 * `extra`, so the width of the vectors cannot change a bit of the result. */
struct column_call {
    enum dtype storage;
    const void *options;
    char *data[COLUMN_OPERANDS];      /* NULL for an operand that the pass does not use */
    ptrdiff_t step[COLUMN_OPERANDS];  /* bytes from one line to the next */
    ptrdiff_t ahead[COLUMN_OPERANDS]; /* how many bytes beyond its loads a kernel should prefetch */
    ptrdiff_t width;
    ptrdiff_t depth;
    ptrdiff_t extra; /* elements in one more, incomplete line */
    /* Parameters (numbers that the kernel is given for each column) and totals are arrays of
     * doubles, `pitch` apart. That is `width` rounded up to WIDEST_VECTOR, or more. */
    ptrdiff_t pitch;
    const double *parameters; /* parameter k of a column is at [k * pitch + column] */
    double *totals;           /* accumulator k is at [2 * k * pitch + column] and `pitch` later */
    ptrdiff_t first_position; /* see position_in_row */
    bool folded;              /* the lines are consecutive pieces of one row: see FOLDED_ROWS */
};
typedef void column_kernel(const struct column_call *call);

/* Where an element lies along its row. */
static inline ptrdiff_t position_in_row(const struct column_call *call, ptrdiff_t line,
                                        ptrdiff_t column) {
    return call->first_position + (call->folded ? line * WIDEST_VECTOR + column : line);
}
