/* How each kind of accumulator starts, and how two partial results of it join. Totals are laid out
 * as in a column_call. For the row driver only.
 *
 * No pointer here may be `restrict`. A fold reads as `from` what its last step wrote as `to`. That
 * is valid C, but GCC 14 carries the promise from one step to the next, and loses part of the sum.
 */
#pragma once

#include "engine/rows.h"

static inline int accumulator_count(const struct pass *pass) {
    int count = 0;
    while (count < MOST_ACCUMULATORS && pass->accumulators[count] != NO_ACCUMULATOR) {
        count++;
    }
    return count;
}

INLINE bool uses_second_double(enum accumulator kind, enum dtype storage) {
    return kind == FIRST_MAXIMUM || (kind == SUM && storage == DTYPE_FLOAT64);
}

INLINE void clear_totals(const struct pass *pass, enum dtype storage, double *totals,
                         ptrdiff_t pitch) {
    const int count = accumulator_count(pass);
    for (int k = 0; k < count; k++, totals += 2 * pitch) {
        const enum accumulator kind = pass->accumulators[k];
        const size_t bytes = for_the_c_library(pitch * (ptrdiff_t)sizeof *totals);
        if (kind == SUM) {
            memset(totals, 0, uses_second_double(kind, storage) ? 2 * bytes : bytes);
            continue;
        }
        for (ptrdiff_t i = 0; i < pitch; i++) {
            totals[i] = -INFINITY;
        }
        if (uses_second_double(kind, storage)) {
            memset(totals + pitch, 0, bytes);
        }
    }
}

/* Only float64 needs the low part: a double has enough spare digits for sums of float32. */
INLINE void join_sums(enum dtype storage, double *to, ptrdiff_t to_pitch, const double *from,
                      ptrdiff_t from_pitch, ptrdiff_t count) {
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

INLINE void join_maxima(double *to, const double *from, ptrdiff_t count) {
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

INLINE void join_one_kind(enum accumulator kind, enum dtype storage, double *to, ptrdiff_t to_pitch,
                          const double *from, ptrdiff_t from_pitch, ptrdiff_t count) {
    if (kind == SUM) {
        join_sums(storage, to, to_pitch, from, from_pitch, count);
    } else if (kind == MAXIMUM) {
        join_maxima(to, from, count);
    } else {
        join_first_maxima(to, to_pitch, from, from_pitch, count);
    }
}

/* Joins the totals of `count` columns of `from` into the same columns of `to`. */
INLINE void join_totals(const struct pass *pass, enum dtype storage, double *to, ptrdiff_t to_pitch,
                        const double *from, ptrdiff_t from_pitch, ptrdiff_t count) {
    const int accumulators = accumulator_count(pass);
    for (int k = 0; k < accumulators; k++, to += 2 * to_pitch, from += 2 * from_pitch) {
        join_one_kind(pass->accumulators[k], storage, to, to_pitch, from, from_pitch, count);
    }
}

/* Works on a copy, which the compiler keeps in registers if the kind and storage are constants. */
INLINE void fold_one_kind(enum accumulator kind, enum dtype storage, double *to, ptrdiff_t to_pitch,
                          const double *from, ptrdiff_t from_pitch) {
    double columns[2 * WIDEST_VECTOR];
    memcpy(columns, from, sizeof columns / 2);
    if (uses_second_double(kind, storage)) {
        memcpy(columns + WIDEST_VECTOR, from + from_pitch, sizeof columns / 2);
    }
#pragma GCC unroll 4
    for (ptrdiff_t half = WIDEST_VECTOR / 2; half > 0; half /= 2) {
        join_one_kind(kind, storage, columns, WIDEST_VECTOR, columns + half, WIDEST_VECTOR, half);
    }
    join_one_kind(kind, storage, to, to_pitch, columns, WIDEST_VECTOR, 1);
}

/* Joins the totals of WIDEST_VECTOR columns into those of one row, in a tree: the upper half of the
 * columns into the lower, until one is left. */
INLINE void fold_totals(const struct pass *pass, enum dtype storage, double *to, ptrdiff_t to_pitch,
                        const double *from, ptrdiff_t from_pitch) {
    const int accumulators = accumulator_count(pass);
    for (int k = 0; k < accumulators; k++, to += 2 * to_pitch, from += 2 * from_pitch) {
        const enum accumulator kind = pass->accumulators[k];
        if (kind == MAXIMUM) {
            fold_one_kind(MAXIMUM, storage, to, to_pitch, from, from_pitch);
        } else if (kind == SUM && storage != DTYPE_FLOAT64) {
            fold_one_kind(SUM, DTYPE_FLOAT32, to, to_pitch, from, from_pitch);
        } else {
            fold_one_kind(kind, storage, to, to_pitch, from, from_pitch);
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
