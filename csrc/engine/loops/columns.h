/* The loops that sum down the columns of a column_call. They fix the order of addition of every
 * sum.
 *
 * A column is summed in runs of RUN_LINES lines. In a run, each batch of four lines is added as (a
 * + b) + (c + d), the batches one after another, and then the lines left over. So no term is
 * rounded more than five times in the working precision before its run joins the column's total.
 * That is a double for float32, and a high and a low double for float64.
 *
 * A kernel describes its sums in a `struct summand`, and calls sum_columns or
 * sum_columns_with_fallback. */
#pragma once

#include "engine/loops/cursor.h"

/* Extra copies of the main loop, compiled for known steps between lines. Each adds about a third to
 * a kernel's size, so a kernel asks only for those that make the benchmark faster. */
enum special_loop {
    NO_SPECIAL_LOOP = 0,
    /* A folded row is contiguous. Constant steps free registers, and it needs fewer prefetches. */
    FOLDED_LOOP = 1,
    /* Input 1 has a step of 0, so the compiler works out what depends on it alone only once. */
    REPEATED_INPUT_LOOP = 2,
};

/* The members are compile-time constants once the loops are inlined. What they point to is not. */
struct summand {
    struct inputs inputs;
    int sums; /* how many; they go to the first accumulators */
    unsigned special_loops;
    vreal *parameter_places[4]; /* if not NULL, gets parameter k of the current columns */
    const void *context;
    /* A long formula is quicker in steps, each taken for a whole run before the next: that frees
     * registers, and the CPU can overlap the shorter chains of operations. An early step leaves its
     * results where `context` points, and only the last writes terms. The loops set `step`. */
    int early_steps; /* at most 2 */
    int step;
};

/* These two callbacks are arguments, not struct members: only then does GCC inline them. */

/* Writes terms[sum][k] for `count` lines from `line`; the count is 1 or BATCH. Under
 * sum_columns_with_fallback it may give up by returning false. */
typedef bool column_terms(struct summand summand, struct cursor at, ptrdiff_t line, int count,
                          vreal terms[MOST_ACCUMULATORS][BATCH]);

/* Redoes a run that failed, by calling sum_one_run with a column_terms that never gives up. */
typedef void run_fallback(const struct column_call *call, ptrdiff_t first, ptrdiff_t column);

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

INLINE void load_parameter(vreal *place, const struct column_call *call, int k, ptrdiff_t column) {
    if (place) {
        *place = column_parameter(call, k, column);
    }
}

/* Not a loop: a variable index would make Clang keep the summand in memory, and stop treating its
 * members as constants. */
INLINE void load_parameters(struct summand summand, const struct column_call *call,
                            ptrdiff_t column) {
    load_parameter(summand.parameter_places[0], call, 0, column);
    load_parameter(summand.parameter_places[1], call, 1, column);
    load_parameter(summand.parameter_places[2], call, 2, column);
    load_parameter(summand.parameter_places[3], call, 3, column);
}

INLINE void clear_sums(vreal sums[MOST_ACCUMULATORS]) {
    UNROLLED_FOR (s, MOST_ACCUMULATORS) {
        sums[s] = v_zero();
    }
}

INLINE void take_early_step(struct summand summand, int step, column_terms *terms_of,
                            struct cursor at, ptrdiff_t line, ptrdiff_t end, int count) {
    if (step >= summand.early_steps) {
        return;
    }
    summand.step = step;
#pragma GCC unroll 1
    for (; line + count <= end; line += count) {
        terms_of(summand, at, line, count, NULL);
    }
}

/* Takes the early steps for the lines from `line` to `end`, `count` at a time. Not a loop, which
 * Clang would fail to unroll. */
INLINE void take_early_steps(struct summand summand, column_terms *terms_of, struct cursor at,
                             ptrdiff_t line, ptrdiff_t end, int count) {
    take_early_step(summand, 0, terms_of, at, line, end, count);
    take_early_step(summand, 1, terms_of, at, line, end, count);
}

INLINE bool take_last_step(struct summand summand, column_terms *terms_of, struct cursor at,
                           ptrdiff_t line, int count, vreal terms[MOST_ACCUMULATORS][BATCH]) {
    summand.step = summand.early_steps;
    return terms_of(summand, at, line, count, terms);
}

INLINE bool add_batch(struct summand summand, column_terms *terms_of, struct cursor at,
                      ptrdiff_t line, vreal sums[MOST_ACCUMULATORS]) {
    vreal terms[MOST_ACCUMULATORS][BATCH];
    if (!take_last_step(summand, terms_of, at, line, BATCH, terms)) {
        return false;
    }
    UNROLLED_FOR (s, summand.sums) {
        sums[s] += sum_of_batch(terms[s]);
    }
    return true;
}

INLINE bool finish_run(struct summand summand, bool must_be_finite, const struct column_call *call,
                       ptrdiff_t column, const vreal sums[MOST_ACCUMULATORS]) {
    if (must_be_finite && __builtin_expect(!all_finite(sums[0]), 0)) {
        return false;
    }
    UNROLLED_FOR (s, summand.sums) {
        add_to_total(call->totals + 2 * s * call->pitch + column, call->pitch, sums[s]);
    }
    return true;
}

/* A run of a folded row is contiguous, so its batches share out the prefetching: each asks for the
 * next few cache lines, `ahead` bytes further on. */
INLINE void prefetch_folded(struct inputs inputs, const struct column_call *call, ptrdiff_t first,
                            ptrdiff_t line, ptrdiff_t column) {
    const ptrdiff_t size = dtype_size(inputs.storage);
    const ptrdiff_t done = first * WIDEST_VECTOR + column * RUN_LINES + line * LANES;
    UNROLLED_FOR (input, inputs.floats) {
        UNROLLED_FOR (k,
                      BATCH_ELEMENTS * size / CACHE_LINE + (BATCH_ELEMENTS * size < CACHE_LINE)) {
            prefetch(call->data[input], call->ahead[input] + done * size + k * CACHE_LINE);
        }
    }
}

/* Sums one vector of columns over a run of RUN_LINES full lines. False, with nothing added, if the
 * terms give up, or if the first sum must be finite and is not. */
INLINE bool sum_whole_run(struct summand summand, column_terms *terms_of, bool must_be_finite,
                          const struct column_call *call, enum special_loop loop, ptrdiff_t first,
                          ptrdiff_t column) {
    vreal sums[MOST_ACCUMULATORS];
    clear_sums(sums);
    const struct cursor at = cursor_at(summand.inputs, call, first, RUN_LINES, column, LANES, NULL);
    take_early_steps(summand, terms_of, at, 0, RUN_LINES, BATCH);
#pragma GCC unroll 1
    for (ptrdiff_t line = 0; line < RUN_LINES; line += BATCH) {
        if (loop == FOLDED_LOOP) {
            prefetch_folded(summand.inputs, call, first, line, column);
        } else {
            prefetch_ahead(summand.inputs, call, at, line, BATCH);
        }
        if (!add_batch(summand, terms_of, at, line, sums)) {
            return false;
        }
    }
    return finish_run(summand, must_be_finite, call, column, sums);
}

/* The same for any run, however few lines and columns it has. */
INLINE bool sum_ragged_run(struct summand summand, column_terms *terms_of, bool must_be_finite,
                           const struct column_call *call, ptrdiff_t first, ptrdiff_t column) {
    struct padding padding;
    vreal sums[MOST_ACCUMULATORS];
    vreal rest[MOST_ACCUMULATORS];
    clear_sums(sums);
    clear_sums(rest);
    const ptrdiff_t full_lines = smaller(call->depth - first, RUN_LINES);
    const ptrdiff_t lines = full_lines + (full_lines < RUN_LINES && column < call->extra);
    struct cursor at = cursor_at(summand.inputs, call, first, full_lines, column,
                                 smaller(call->width - column, LANES), &padding);
    take_early_steps(summand, terms_of, at, 0, full_lines, BATCH);
    take_early_steps(summand, terms_of, at, full_lines - full_lines % BATCH, full_lines, 1);
    ptrdiff_t line = 0;
    for (; line + BATCH <= full_lines; line += BATCH) {
        prefetch_ahead(summand.inputs, call, at, line, BATCH);
        if (!add_batch(summand, terms_of, at, line, sums)) {
            return false;
        }
    }
    for (; line < lines; line++) {
        const bool incomplete = line == full_lines;
        const ptrdiff_t lanes = smaller(call->extra - column, LANES);
        if (incomplete) {
            at = cursor_at(summand.inputs, call, call->depth, 1, column, lanes, &padding);
            take_early_steps(summand, terms_of, at, 0, 1, 1);
        }
        const ptrdiff_t own = incomplete ? 0 : line;
        prefetch_ahead(summand.inputs, call, at, own, 1);
        vreal terms[MOST_ACCUMULATORS][BATCH];
        if (!take_last_step(summand, terms_of, at, own, 1, terms)) {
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
    return finish_run(summand, must_be_finite, call, column, sums);
}

/* The whole runs of the first `width` columns. */
INLINE void sum_whole_runs(struct summand summand, column_terms *terms_of, run_fallback *fallback,
                           const struct column_call *shared_call, enum special_loop loop,
                           ptrdiff_t width) {
    /* Unusual values tend to come together, so after one, this many runs skip the quick formula. */
    enum { RUNS_WITHOUT_TRYING = 7 };
    /* A copy, so that the compiler knows that stores to the totals leave it alone. */
    struct column_call call = *shared_call;
    if (loop == FOLDED_LOOP) {
        UNROLLED_FOR (input, summand.inputs.floats) {
            call.step[input] = WIDEST_VECTOR * dtype_size(summand.inputs.storage);
        }
        load_parameters(summand, &call, 0); /* every column is of the same row */
    } else if (loop == REPEATED_INPUT_LOOP) {
        call.step[1] = 0;
    }
    int untried = 0;
    for (ptrdiff_t line = 0; line + RUN_LINES <= call.depth; line += RUN_LINES) {
#pragma GCC unroll 1
        for (ptrdiff_t column = 0; column < width; column += LANES) {
            if (loop != FOLDED_LOOP) {
                load_parameters(summand, &call, column);
            }
            const bool done = untried == 0 && sum_whole_run(summand, terms_of, fallback != NULL,
                                                            &call, loop, line, column);
            if (fallback && __builtin_expect(!done, 0)) {
                fallback(shared_call, line, column);
                untried = untried > 0 ? untried - 1 : RUNS_WITHOUT_TRYING;
            }
        }
    }
}

/* The runs at the right and bottom edges. */
INLINE void sum_ragged_runs(struct summand summand, column_terms *terms_of, run_fallback *fallback,
                            const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    const ptrdiff_t whole_depth = call.depth - call.depth % RUN_LINES;
    const ptrdiff_t whole_width = call.width - call.width % LANES;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    for (ptrdiff_t line = whole_width < call.width ? 0 : whole_depth; line < lines;
         line += RUN_LINES) {
        for (ptrdiff_t column = line < whole_depth ? whole_width : 0; column < call.width;
             column += LANES) {
            load_parameters(summand, &call, column);
            if (!sum_ragged_run(summand, terms_of, fallback != NULL, &call, line, column) &&
                fallback) {
                fallback(shared_call, line, column);
            }
        }
    }
}

/* For terms with a quick formula that holds only for usual values. A run on which they give up, or
 * whose first sum is not finite, goes to `fallback`. That should be OUT_OF_LINE, so that it takes
 * no registers from the quick loop. */
INLINE void sum_columns_with_fallback(struct summand summand, column_terms *terms_of,
                                      run_fallback *fallback, const struct column_call *call) {
    const ptrdiff_t whole_width = call->width - call->width % LANES;
    if ((summand.special_loops & FOLDED_LOOP) && call->folded) {
        sum_whole_runs(summand, terms_of, fallback, call, FOLDED_LOOP, WIDEST_VECTOR);
    } else if ((summand.special_loops & REPEATED_INPUT_LOOP) && call->step[1] == 0) {
        sum_whole_runs(summand, terms_of, fallback, call, REPEATED_INPUT_LOOP, whole_width);
    } else {
        sum_whole_runs(summand, terms_of, fallback, call, NO_SPECIAL_LOOP, whole_width);
    }
    sum_ragged_runs(summand, terms_of, fallback, call);
}

/* The body of a run_fallback. */
INLINE void sum_one_run(struct summand summand, column_terms *terms_of,
                        const struct column_call *call, ptrdiff_t first, ptrdiff_t column) {
    load_parameters(summand, call, column);
    sum_ragged_run(summand, terms_of, false, call, first, column);
}

/* For terms that hold for any values. */
INLINE void sum_columns(struct summand summand, column_terms *terms_of,
                        const struct column_call *call) {
    sum_columns_with_fallback(summand, terms_of, NULL, call);
}
