/* What the two drivers hand to a kernel.
 *
 * A call has one `storage` dtype for all its float operands: the kernel's own precision or, for a
 * float32 kernel that can take it, a half type. staging.h copies operands that are held otherwise.
 */
#pragma once

#include "engine/dtype.h"
#include "simd/compiler.h"

/* Working memory for an elementwise kernel. */
enum { MEMO_ELEMENTS = 1024, WORKSPACE_BYTES = 5 * sizeof(double) * MEMO_ELEMENTS };
enum memo_state { NO_MEMO, MEMO_EMPTY, MEMO_FILLED };
struct workspace {
    char bytes[WORKSPACE_BYTES];
    /* The driver sets MEMO_EMPTY before a series of calls whose last input is one and the same
     * line, of at most MEMO_ELEMENTS. The kernel may then keep in `bytes` what it works out from
     * that. */
    enum memo_state memo;
};

/* Elementwise work on one contiguous line of each operand. A last batch that is incomplete moves
 * back to overlap the one before. */
struct map_call {
    enum dtype storage;
    const void *options;
    int inputs;
    char *const *data; /* the inputs, then the outputs; NULL for one that is absent */
    ptrdiff_t count;   /* at least one batch, and whole batches if the output is an input */
    bool streams;      /* the kernel may write with v_stream, and the driver finishes streaming */
    /* If bit i is set, input i has one value throughout, and only a batch of it is in memory. At
     * most one bit is set, and only one that the operator has offered in `may_be_constant`. */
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
    RUN_LINES = 16,     /* a kernel crosses the whole width before it moves down this far */
};

/* What a pass keeps for each row. Each kind takes two doubles. */
enum accumulator {
    NO_ACCUMULATOR,
    SUM,           /* its high and low part; only float64 needs the low one */
    MAXIMUM,       /* in the first alone */
    FIRST_MAXIMUM, /* the maximum, and the lowest position in the row that holds it */
};

/* Work down the columns of matrices whose lines are contiguous. Every reduction takes this form,
 * and each column is summed in an order that depends only on `depth` and `extra`, so the width of
 * the vectors cannot change a bit. */
struct column_call {
    enum dtype storage;
    const void *options;
    char *data[COLUMN_OPERANDS];      /* NULL for an operand that the pass does not use */
    ptrdiff_t step[COLUMN_OPERANDS];  /* bytes from one line to the next */
    ptrdiff_t ahead[COLUMN_OPERANDS]; /* bytes from an input to memory that will be wanted soon */
    ptrdiff_t width;
    ptrdiff_t depth;
    ptrdiff_t extra;          /* elements in one more, incomplete line */
    ptrdiff_t pitch;          /* width rounded up to WIDEST_VECTOR, or more */
    const double *parameters; /* parameter k of a column is at [k * pitch + column] */
    double *totals;           /* accumulator k is at [2 * k * pitch + column], and `pitch` after */
    ptrdiff_t first_position; /* see position_in_row */
    bool folded;              /* the columns are all parts of one row, not a row each */
};
typedef void column_kernel(const struct column_call *call);

/* Where an element lies along its row. */
static inline ptrdiff_t position_in_row(const struct column_call *call, ptrdiff_t line,
                                        ptrdiff_t column) {
    return call->first_position + (call->folded ? line * WIDEST_VECTOR + column : line);
}
