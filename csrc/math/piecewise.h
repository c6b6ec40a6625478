/* A function as a short polynomial on each of hundreds of narrow pieces of its range. One long
 * polynomial would round too often to stay within 1 ULP, and with wider pieces each lane would have
 * more numbers to load, which is most of the work.
 *
 * A piece is one row of a table: the function's value at the piece's centre, then the coefficients
 * of t, t^2 and so on, where t is the distance from the centre. The last coefficient needs few
 * digits, so its low LOW_PART_BITS bits hold the leading bits of the value's rounding error.
 *
 * Results are monotone. The terms in t are small, so their rounding errors are less than the change
 * from one input to the next, and neighbouring pieces are fitted to meet. */
#pragma once

#include "math/exp.h"

enum {
    LOW_PART_BITS = BY_PRECISION(12, 16),
    BINADE_BITS = 5, /* 2^BINADE_BITS pieces lie between two powers of two */
    ROW_BYTES = ROW_LENGTH * sizeof(real),
};

struct pieces {
    const real_bits (*rows)[ROW_LENGTH];
    int count; /* a power of two. Pieces are numbered modulo this, so any x finds some row. */
    /* The centres are the multiples of `step`. If that is 0, pieces are spaced as floats are: the
     * exponent and the first mantissa bits of x + offset number them. */
    real step, offset;
    real start, end; /* of the range of x. Outside it, the result means nothing. */
};

/* Where each lane of a vector lies in a table. */
struct place {
    real_bits rows[LANES]; /* in bytes from the table's start */
    vreal t;
};

INLINE void find_place(struct pieces pieces, vreal x, struct place *place) {
    const real_bits last_row = (real_bits)(pieces.count - 1) * ROW_BYTES;
    if (pieces.step != 0) {
        const vreal rounded = x + ROUNDER * pieces.step;
        v_store_offsets(&place->rows, v_bits(rounded) * ROW_BYTES & last_row);
        /* Near 0, neighbouring inputs differ by less than the polynomial's rounding errors. Adding
         * a few steps and taking them off again drops those digits. With six steps the sum always
         * has the same exponent, so every t is rounded alike. */
        const real few_steps = 6 * pieces.step;
        place->t = (x - (rounded - (ROUNDER * pieces.step + few_steps))) - few_steps;
        return;
    }
    const real_bits width = (real_bits)1 << (MANTISSA_BITS - BINADE_BITS);
    /* The compiler drops x - 0, but must keep x + 0, which turns -0 into +0. */
    const vbits key = v_bits(x - (0 - pieces.offset));
    v_store_offsets(&place->rows, key / (width / ROW_BYTES) & last_row);
    place->t = x - (v_from_bits((key & -width) | width / 2) - pieces.offset);
}

/* The function is value + rest. */
struct piece_sum {
    vreal value, rest;
};

INLINE struct piece_sum piece_at(struct pieces pieces, const struct place *place) {
    vreal c[ROW_LENGTH];
    v_look_up((const char *)pieces.rows, place->rows, c);
    vreal sum = c[ROW_LENGTH - 1];
    const vreal low = v_from_bits(v_bits(sum) << (PRECISION - LOW_PART_BITS));
    UNROLL_FULLY(8)
    for (int power = ROW_LENGTH - 2; power > 0; power--) {
        sum = v_fma(sum, place->t, c[power]);
    }
    return (struct piece_sum){c[0], v_fma(sum, place->t, low)};
}

INLINE struct piece_sum piecewise(struct pieces pieces, vreal x) {
    struct place place;
    find_place(pieces, x, &place);
    return piece_at(pieces, &place);
}

INLINE vreal total_of(struct piece_sum sum) { return sum.value + sum.rest; }

/* A function with a table has two steps: finding each lane's place, and evaluating there. A loop
 * over an array can do the first for many vectors before the second. */
typedef void placer(vreal x, struct place *place);
typedef vreal evaluator(vreal x, const struct place *place);

INLINE vreal in_one_step(placer place_of, evaluator value_at, vreal x) {
    struct place place;
    place_of(x, &place);
    return value_at(x, &place);
}
#define VALUE_OF(name, x) in_one_step(name##_place, name##_value, x)
