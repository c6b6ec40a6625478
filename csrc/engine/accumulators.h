/* How each kind of accumulator starts, and how two partial results of it join. Totals are laid out
 * as in a column_call. For rows_pass.c only. */
#pragma once

#include "engine/rows.h"

static inline int accumulator_count(const struct pass *pass) {
    int count = 0;
    while (count < MOST_ACCUMULATORS && pass->accumulators[count] != NO_ACCUMULATOR) {
        count++;
    }
    return count;
}

INLINE void clear_totals(const struct pass *pass, double *totals, ptrdiff_t pitch) {
    const int count = accumulator_count(pass);
    memset(totals, 0, 2 * pitch * count * sizeof *totals);
    for (int k = 0; k < count; k++, totals += 2 * pitch) {
        for (ptrdiff_t i = 0; pass->accumulators[k] != SUM && i < pitch; i++) {
            totals[i] = -INFINITY;
        }
    }
}

/* Totals of float32 runs have so many spare digits that they need no low part. */
INLINE void join_sums(enum dtype storage, double *restrict to, ptrdiff_t to_pitch,
                      const double *restrict from, ptrdiff_t from_pitch, ptrdiff_t count) {
    if (storage != DTYPE_FLOAT64) {
        for (ptrdiff_t i = 0; i < count; i++) {
            to[i] += from[i];
        }
        return;
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        const struct total sum = total_plus((struct total){to[i], to[to_pitch + i]},
                                            (struct total){from[i], from[from_pitch + i]});
        to[i] = sum.high;
        to[to_pitch + i] = sum.low;
    }
}

INLINE void join_maxima(double *restrict to, const double *restrict from, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        to[i] = from[i] > to[i] ? from[i] : to[i];
    }
}

static inline void join_first_maxima(double *to, ptrdiff_t to_pitch, const double *from,
                                     ptrdiff_t from_pitch, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        if (from[i] > to[i] || (from[i] == to[i] && from[from_pitch + i] < to[to_pitch + i])) {
            to[i] = from[i];
            to[to_pitch + i] = from[from_pitch + i];
        }
    }
}

/* Joins the totals of `count` rows into those of others. */
INLINE void join_totals(const struct pass *pass, enum dtype storage, double *restrict to,
                        ptrdiff_t to_pitch, const double *restrict from, ptrdiff_t from_pitch,
                        ptrdiff_t count) {
    const int accumulators = accumulator_count(pass);
    for (int k = 0; k < accumulators; k++, to += 2 * to_pitch, from += 2 * from_pitch) {
        if (pass->accumulators[k] == SUM) {
            join_sums(storage, to, to_pitch, from, from_pitch, count);
        } else if (pass->accumulators[k] == MAXIMUM) {
            join_maxima(to, from, count);
        } else {
            join_first_maxima(to, to_pitch, from, from_pitch, count);
        }
    }
}

/* Adds each sum's low part to its high one. */
static inline void finish_totals(const struct pass *pass, enum dtype storage, double *totals,
                                 ptrdiff_t pitch, ptrdiff_t count) {
    for (int k = 0; storage == DTYPE_FLOAT64 && k < accumulator_count(pass); k++) {
        double *high = totals + 2 * pitch * k;
        for (ptrdiff_t i = 0; pass->accumulators[k] == SUM && i < count; i++) {
            high[i] = total_value((struct total){high[i], high[pitch + i]});
        }
    }
}
