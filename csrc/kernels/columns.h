/* The loops down the columns of a column_call, and the shape of every sum.
 *
 * A column is summed in runs of RUN_LINES lines: batches of four as (a + b) + (c + d), one after
 * another, then the lines left over. No term meets more than five roundings in the working
 * precision before its run joins a total that is float64 for float32 and a compensated pair for
 * float64. */
#pragma once

#include "kernels/storage.h"

enum { MAX_SUMS = 3, COLUMN_INPUTS = 3, CAREFUL_RUNS = 7 };

/* Where a vector's worth of columns starts in each input. */
struct cursor {
    const char *data[COLUMN_INPUTS];
    ptrdiff_t step[COLUMN_INPUTS];
};

INLINE const char *cursor_line(struct cursor at, ptrdiff_t input, ptrdiff_t line) {
    return at.data[input] + line * at.step[input];
}

/* Going down columns is a pattern that hardware prefetchers miss. */
INLINE void prefetch_ahead(const struct column_call *call, struct cursor at, ptrdiff_t line,
                           int count) {
    UNROLLED_FOR (input, 2) {
        UNROLLED_FOR (k, count) {
            prefetch(cursor_line(at, input, line + k), call->ahead[input]);
        }
    }
}

/* Room to fill out lines that end before the vector does. */
struct padding {
    char lines[COLUMN_INPUTS][RUN_LINES * sizeof(vreal)];
};

INLINE void pad_lines_of_size(char *to, const char *from, ptrdiff_t step, ptrdiff_t count,
                              ptrdiff_t size, ptrdiff_t lanes) {
    for (ptrdiff_t line = 0; line < count; line++, to += sizeof(vreal), from += step) {
        for (ptrdiff_t lane = 0; lane < LANES; lane++) {
            memcpy(to + lane * size, from + (lane < lanes ? lane : 0) * size, size);
        }
    }
}

/* Spare lanes repeat the first, so they take the same branches as real data. */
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

/* Points at up to RUN_LINES lines from `line`, of two float inputs and perhaps a byte mask. */
INLINE struct cursor cursor_at(enum dtype storage, const struct column_call *call, bool masked,
                               ptrdiff_t line, ptrdiff_t count, ptrdiff_t column, ptrdiff_t lanes,
                               struct padding *padding) {
    struct cursor at = {0};
    UNROLLED_FOR (input, 2 + masked) {
        const ptrdiff_t size = input < 2 ? dtype_size(storage) : 1;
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
    static const real positions[COLUMN_GROUP] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    return v_less(v_load(positions), v_splat((real)lanes));
}

INLINE vreal column_parameter(const struct column_call *call, int parameter, ptrdiff_t column) {
    return load_doubles(call->parameters + parameter * call->pitch + column);
}

INLINE void add_to_total(double *high, ptrdiff_t pitch, vreal run) {
#if PRECISION == 32
    (void)pitch;
    add_to_doubles(high, run);
#else
    const struct exact sum = exact_difference(v_load(high), -run);
    v_store(high, sum.high);
    v_store(high + pitch, v_load(high + pitch) + sum.low);
#endif
}

/* An operator's part in sum_columns. All but `context` are constants, so they fold away. */
struct summand {
    enum dtype storage;
    bool masked;
    bool variant; /* one switch of the operator's own */

    int sums;
    void *context;
};

/* The callbacks are arguments, not members, because only then does GCC inline them. */

/* Called when the loop moves to other columns. */
typedef void column_entry(void *context, const struct column_call *call, ptrdiff_t column);

INLINE void no_column_entry(void *context, const struct column_call *call, ptrdiff_t column) {
    (void)context;
    (void)call;
    (void)column;
}

/* Writes terms[sum][k] for `count` lines from `line`; the count is 1 or BATCH. Unless asked to work
 * `carefully`, it may return false, or give a first sum that is not finite, to have the run done
 * again. */
typedef bool column_terms(struct summand summand, bool carefully, struct cursor at, ptrdiff_t line,
                          int count, vreal terms[MAX_SUMS][BATCH]);

/* Does sum_ragged_run carefully. Out of line, so that it takes no registers from the usual loop. */
typedef void careful_run(struct summand summand, const struct column_call *call, ptrdiff_t first,
                         ptrdiff_t column);

INLINE bool add_batch(struct summand summand, column_terms *terms_of, bool carefully,
                      struct cursor at, ptrdiff_t line, vreal sums[MAX_SUMS]) {
    vreal terms[MAX_SUMS][BATCH];
    if (!terms_of(summand, carefully, at, line, BATCH, terms)) {
        return false;
    }
    UNROLLED_FOR (s, summand.sums) {
        sums[s] += sum_of_batch(terms[s]);
    }
    return true;
}

INLINE bool finish_run(struct summand summand, bool carefully, const struct column_call *call,
                       ptrdiff_t column, const vreal sums[MAX_SUMS]) {
    if (!carefully && __builtin_expect(!all_finite(sums[0]), 0)) {
        return false;
    }
    UNROLLED_FOR (s, summand.sums) {
        add_to_total(call->totals + 2 * s * call->pitch + column, call->pitch, sums[s]);
    }
    return true;
}

/* A folded run is contiguous, so each batch asks for the next few cache lines of a later one. */
INLINE void prefetch_folded(enum dtype storage, const struct column_call *call, ptrdiff_t first,
                            ptrdiff_t line, ptrdiff_t column) {
    const ptrdiff_t size = dtype_size(storage);
    const ptrdiff_t done = first * COLUMN_GROUP + column * RUN_LINES + line * LANES;
    UNROLLED_FOR (input, 2) {
        UNROLLED_FOR (k,
                      BATCH_ELEMENTS * size / CACHE_LINE + (BATCH_ELEMENTS * size < CACHE_LINE)) {
            prefetch(call->data[input], call->ahead[input] + done * size + k * CACHE_LINE);
        }
    }
}

/* What is known of the float inputs' steps. Constant ones free registers, and with a step of 0 the
 * compiler works out what depends on that input only once. */
enum spacing { ANY_STEPS, FOLDED, SECOND_REPEATS };

/* A run of RUN_LINES lines that all fill the vector. */
INLINE bool sum_whole_run(struct summand summand, column_terms *terms_of, bool carefully,
                          const struct column_call *call, enum spacing spacing, ptrdiff_t first,
                          ptrdiff_t column) {
    vreal sums[MAX_SUMS] = {v_zero(), v_zero(), v_zero()};
    const struct cursor at =
        cursor_at(summand.storage, call, summand.masked, first, RUN_LINES, column, LANES, NULL);
#pragma GCC unroll 1
    for (ptrdiff_t line = 0; line < RUN_LINES; line += BATCH) {
        if (spacing == FOLDED) {
            prefetch_folded(summand.storage, call, first, line, column);
        } else {
            prefetch_ahead(call, at, line, BATCH);
        }
        if (!add_batch(summand, terms_of, carefully, at, line, sums)) {
            return false;
        }
    }
    return finish_run(summand, carefully, call, column, sums);
}

INLINE bool sum_ragged_run(struct summand summand, column_terms *terms_of, bool carefully,
                           const struct column_call *call, ptrdiff_t first, ptrdiff_t column) {
    struct padding padding;
    vreal sums[MAX_SUMS] = {v_zero(), v_zero(), v_zero()};
    vreal rest[MAX_SUMS] = {v_zero(), v_zero(), v_zero()};
    const ptrdiff_t full_lines = smaller(call->depth - first, RUN_LINES);
    const ptrdiff_t lines = full_lines + (full_lines < RUN_LINES && column < call->extra);
    struct cursor at = cursor_at(summand.storage, call, summand.masked, first, full_lines, column,
                                 smaller(call->width - column, LANES), &padding);
    ptrdiff_t line = 0;
    for (; line + BATCH <= full_lines; line += BATCH) {
        if (!add_batch(summand, terms_of, carefully, at, line, sums)) {
            return false;
        }
    }
    for (; line < lines; line++) {
        const bool incomplete = line == full_lines;
        const ptrdiff_t lanes = smaller(call->extra - column, LANES);
        if (incomplete) {
            at = cursor_at(summand.storage, call, summand.masked, call->depth, 1, column, lanes,
                           &padding);
        }
        vreal terms[MAX_SUMS][BATCH];
        if (!terms_of(summand, carefully, at, incomplete ? 0 : line, 1, terms)) {
            return false;
        }
        UNROLLED_FOR (s, summand.sums) {
            if (incomplete) {
                terms[s][0] = v_select(first_lanes(lanes), terms[s][0], v_zero());
            }
            rest[s] += terms[s][0];
        }
    }
    UNROLLED_FOR (s, summand.sums) {
        sums[s] += rest[s];
    }
    return finish_run(summand, carefully, call, column, sums);
}

/* The whole runs of the first `width` columns. */
INLINE void sum_whole_runs(struct summand summand, column_entry *enter, column_terms *terms_of,
                           careful_run *redo, const struct column_call *shared_call,
                           enum spacing spacing, ptrdiff_t width) {
    /* A copy, so that the compiler knows that stores to the totals leave it alone. */
    struct column_call call = *shared_call;
    if (spacing == FOLDED) {
        call.step[0] = call.step[1] = COLUMN_GROUP * dtype_size(summand.storage);
    } else if (spacing == SECOND_REPEATS) {
        call.step[1] = 0;
    }
    int careful_runs = 0; /* to come, as unusual values tend to come together */
    for (ptrdiff_t line = 0; line + RUN_LINES <= call.depth; line += RUN_LINES) {
#pragma GCC unroll 1
        for (ptrdiff_t column = 0; column < width; column += LANES) {
            enter(summand.context, &call, column);
            const bool done = careful_runs == 0 &&
                              sum_whole_run(summand, terms_of, !redo, &call, spacing, line, column);
            if (redo && __builtin_expect(!done, 0)) {
                redo(summand, shared_call, line, column);
                careful_runs = careful_runs > 0 ? careful_runs - 1 : CAREFUL_RUNS;
            }
        }
    }
}

/* The runs at the right and bottom edges. */
INLINE void sum_ragged_runs(struct summand summand, column_entry *enter, column_terms *terms_of,
                            careful_run *redo, const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    const ptrdiff_t whole_depth = call.depth - call.depth % RUN_LINES;
    const ptrdiff_t whole_width = call.width - call.width % LANES;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    for (ptrdiff_t line = whole_width < call.width ? 0 : whole_depth; line < lines;
         line += RUN_LINES) {
        for (ptrdiff_t column = line < whole_depth ? whole_width : 0; column < call.width;
             column += LANES) {
            enter(summand.context, &call, column);
            if (!sum_ragged_run(summand, terms_of, !redo, &call, line, column) && redo) {
                redo(summand, shared_call, line, column);
            }
        }
    }
}

/* Adds each column's terms to its totals. `redo` is NULL if the terms are always careful. */
INLINE void sum_columns(struct summand summand, column_entry *enter, column_terms *terms_of,
                        careful_run *redo, const struct column_call *call) {

    const ptrdiff_t whole_width = call->width - call->width % LANES;
    const ptrdiff_t folded_step = COLUMN_GROUP * dtype_size(summand.storage);
    if (call->width == COLUMN_GROUP && call->step[0] == folded_step &&
        call->step[1] == folded_step) {
        sum_whole_runs(summand, enter, terms_of, redo, call, FOLDED, COLUMN_GROUP);
    } else if (call->step[1] == 0 && redo) {
        sum_whole_runs(summand, enter, terms_of, redo, call, SECOND_REPEATS, whole_width);
    } else {
        sum_whole_runs(summand, enter, terms_of, redo, call, ANY_STEPS, whole_width);
    }
    sum_ragged_runs(summand, enter, terms_of, redo, call);
}
