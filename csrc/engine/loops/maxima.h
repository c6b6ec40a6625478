/* The loops that find the maximum of each column of a column_call, and its place. */
#pragma once

#include "engine/loops/cursor.h"

INLINE void raise_total(const struct column_call *call, ptrdiff_t input, ptrdiff_t column,
                        vreal maxima) {
    double *total = call->totals + 2 * input * call->pitch + column;
    store_doubles(total, v_max(maxima, load_doubles(total)));
}

INLINE void maxima_run(struct inputs inputs, const struct column_call *call, ptrdiff_t line,
                       ptrdiff_t end, ptrdiff_t column) {
    struct padding padding;
    const vreal lowest = v_splat(-INFINITY);
    vreal maxima[2][2] = {{lowest, lowest}, {lowest, lowest}};
    if (column + LANES <= call->width) {
        for (; line + 2 <= smaller(end, call->depth); line += 2) {
            const struct cursor at = cursor_at(inputs, call, line, 2, column, LANES, NULL);
            prefetch_ahead(inputs, call, at, 0, 2);
            UNROLLED_FOR (input, inputs.floats) {
                UNROLLED_FOR (k, 2) {
                    const vreal value = load_vector(inputs.storage, cursor_line(at, input, k));
                    maxima[input][k] = v_max(value, maxima[input][k]);
                }
            }
        }
    }
    for (; line < end && lanes_in_line(call, line, column) > 0; line++) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        /* Lanes past the last column hold copies of a real column, and get its maximum: -inf there
         * would send later passes down their slow branch for unusual values. In the incomplete
         * line, though, the padded lanes belong to real columns, and must not count. */
        const ptrdiff_t counted = line < call->depth ? LANES : lanes;
        const struct cursor at = cursor_at(inputs, call, line, 1, column, lanes, &padding);
        UNROLLED_FOR (input, inputs.floats) {
            const vreal value = load_vector(inputs.storage, cursor_line(at, input, 0));
            maxima[input][0] =
                v_max(v_select(first_lanes(counted), value, lowest), maxima[input][0]);
        }
    }
    UNROLLED_FOR (input, inputs.floats) {
        raise_total(call, input, column, v_max(maxima[input][0], maxima[input][1]));
    }
}

/* The first `lines` of a folded row, an even number. They are contiguous, so this takes all the
 * columns at once and asks for each cache line only once. */
INLINE void maxima_of_folded_lines(struct inputs inputs, const struct column_call *call,
                                   ptrdiff_t lines) {
    enum { VECTORS = WIDEST_VECTOR / LANES };
    const ptrdiff_t size = dtype_size(inputs.storage);
    const ptrdiff_t step = WIDEST_VECTOR * size;
    UNROLLED_FOR (input, inputs.floats) {
        vreal maxima[2][VECTORS];
        for (int k = 0; k < VECTORS; k++) {
            maxima[0][k] = maxima[1][k] = v_splat(-INFINITY);
        }
        const char *end = call->data[input] + lines * step;
        for (const char *at = call->data[input]; at < end; at += 2 * step) {
            for (ptrdiff_t byte = 0; byte < 2 * step; byte += CACHE_LINE) {
                prefetch(at + byte, call->ahead[input]);
            }
            for (ptrdiff_t k = 0; k < VECTORS; k++) {
                UNROLLED_FOR (line, 2) {
                    const char *from = at + line * step + k * LANES * size;
                    maxima[line][k] = v_max(load_vector(inputs.storage, from), maxima[line][k]);
                }
            }
        }
        for (ptrdiff_t k = 0; k < VECTORS; k++) {
            raise_total(call, input, k * LANES, v_max(maxima[0][k], maxima[1][k]));
        }
    }
}

/* Takes the maximum of input i into accumulator i, a MAXIMUM, for 1 or 2 inputs. Ignores NaN. */
INLINE void maxima_of_columns(enum dtype storage, int floats,
                              const struct column_call *shared_call) {
    const struct inputs inputs = {storage, floats, false};
    const struct column_call call = *shared_call;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    const ptrdiff_t run = call.width > WIDEST_VECTOR ? RUN_LINES : 4 * RUN_LINES;
    const ptrdiff_t done = call.folded ? call.depth - call.depth % 2 : 0;
    if (done > 0) {
        maxima_of_folded_lines(inputs, &call, done);
    }
    for (ptrdiff_t line = done; line < lines; line += run) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            maxima_run(inputs, &call, line, smaller(line + run, lines), column);
        }
    }
}

/* Each column's maximum so far, and the first line that holds it, counted from the run's start. */
struct leader {
    vreal value, line;
};

INLINE struct leader leader_after(struct leader leader, vreal value, vreal line) {
    return (struct leader){v_max(value, leader.value),
                           v_select(v_less(leader.value, value), line, leader.line)};
}

INLINE void join_leader(const struct column_call *call, double *total, struct leader leader,
                        ptrdiff_t first, ptrdiff_t column) {
    double values[LANES];
    double lines[LANES];
    store_doubles(values, leader.value);
    store_doubles(lines, leader.line);
    const double start = (double)position_in_row(call, first, column);
    const double per_line = call->folded ? WIDEST_VECTOR : 1;
    const double per_lane = call->folded;
    double *positions = total + call->pitch;
    FOR_EACH_LANE {
        const double position = start + lines[lane] * per_line + lane * per_lane;
        positions[lane] = values[lane] > total[lane] ? position : positions[lane];
        total[lane] = values[lane] > total[lane] ? values[lane] : total[lane];
    }
}

INLINE void first_maxima_run(struct inputs inputs, const struct column_call *call, ptrdiff_t first,
                             ptrdiff_t end, ptrdiff_t column) {
    struct padding padding;
    const vreal lowest = v_splat(-INFINITY);
    struct leader leaders[2] = {{lowest, v_zero()}, {lowest, v_zero()}};
    vreal place = v_zero();
    ptrdiff_t line = first;
    const ptrdiff_t whole_end = column + LANES <= call->width ? smaller(end, call->depth) : 0;
    for (; line < whole_end; line++, place += 1) {
        const struct cursor at = cursor_at(inputs, call, line, 1, column, LANES, NULL);
        prefetch_ahead(inputs, call, at, 0, 1);
        UNROLLED_FOR (input, inputs.floats) {
            const vreal value = load_vector(inputs.storage, cursor_line(at, input, 0));
            leaders[input] = leader_after(leaders[input], value, place);
        }
    }
    for (; line < end && lanes_in_line(call, line, column) > 0; line++, place += 1) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        const struct cursor at = cursor_at(inputs, call, line, 1, column, lanes, &padding);
        UNROLLED_FOR (input, inputs.floats) {
            const vreal value = load_vector(inputs.storage, cursor_line(at, input, 0));
            leaders[input] =
                leader_after(leaders[input], v_select(first_lanes(lanes), value, lowest), place);
        }
    }
    UNROLLED_FOR (input, inputs.floats) {
        join_leader(call, call->totals + 2 * input * call->pitch + column, leaders[input], first,
                    column);
    }
}

/* As maxima_of_columns, for accumulators that are a FIRST_MAXIMUM. */
INLINE void first_maxima_of_columns(enum dtype storage, int floats,
                                    const struct column_call *shared_call) {
    const struct inputs inputs = {storage, floats, false};
    const struct column_call call = *shared_call;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    const ptrdiff_t run = call.width > WIDEST_VECTOR ? RUN_LINES : 16 * RUN_LINES;
    for (ptrdiff_t line = 0; line < lines; line += run) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            first_maxima_run(inputs, &call, line, smaller(line + run, lines), column);
        }
    }
}
