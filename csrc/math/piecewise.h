/* A function as one polynomial for each of PIECES pieces of its range. One long polynomial would
 * round too often to stay within 1 ULP. PIECES is as many as AVX-512 can choose from in one step.
 * The other back ends use the same tables, to give the same bits, and pay for a load in each lane.
 *
 * The pieces are spaced as floats are: the exponent and the first `bits` mantissa bits of x +
 * offset say which piece x is in, and where that piece's centre is. With an offset of 2 and 3 bits,
 * x from 0 to 2 has eight pieces, x from 2 to 6 the next eight, and so on. A piece's first number
 * is the function's value at its centre, rounded. The others are the coefficients of what remains:
 * a tiny constant, the slope, then the higher powers. That remainder is small, so its rounding
 * errors hardly count. */
#pragma once

#include "math/basic.h"

struct pieces {
    const real (*numbers)[TABLE_SIZE];
    int groups; /* of TABLE_COLUMNS numbers for each piece */
    int bits;   /* a binade has 2^bits pieces */
    real offset;
    real start, end; /* of the range of x. Outside it, the result means nothing. */
};

#define PIECE(piece, group, a, b, c, d)                                                            \
    [group][TABLE_PLACE(piece, 0)] = (a), [group][TABLE_PLACE(piece, 1)] = (b),                    \
                               [group][TABLE_PLACE(piece, 2)] = (c),                               \
                               [group][TABLE_PLACE(piece, 3)] = (d)

/* The function is value + rest. */
struct piece_sum {
    vreal value, rest;
    vreal slope; /* at the centre */
};

INLINE struct piece_sum piecewise(struct pieces pieces, vreal x) {
    const int shift = MANTISSA_BITS - pieces.bits;
    const real_bits half = (real_bits)1 << (shift - 1);
    vreal shifted = x;
    if (pieces.offset != 0) { /* The compiler must keep x + 0, since it turns -0 into +0. */
        shifted += pieces.offset;
    }
    const vbits key = v_bits(shifted);
    const vreal t = x - (v_from_bits((key & -(2 * half)) | half) - pieces.offset);
    const vplaces places = v_places(key >> shift);
    const vreal square = t * t;
    vreal c[TABLE_COLUMNS];
    vreal sum = v_zero();
    UNROLL_FULLY(8)
    for (int group = pieces.groups - 1; group > 0; group--) {
        v_look_up(pieces.numbers[group], places, c);
        const vreal cubic = v_fma(v_fma(c[3], t, c[2]), square, v_fma(c[1], t, c[0]));
        if (group == pieces.groups - 1) {
            sum = cubic;
        } else {
            sum = v_fma(sum, square * square, cubic);
        }
    }
    v_look_up(pieces.numbers[0], places, c);
    /* The largest term is added last, and so is rounded only once. */
    return (struct piece_sum){c[0], v_fma(c[2], t, v_fma(v_fma(sum, t, c[3]), square, c[1])), c[2]};
}
