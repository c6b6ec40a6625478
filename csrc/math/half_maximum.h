/* The maximum of half-precision floats, found on their bits with no conversion.
 *
 * As int16, those with a clear sign are in order, up to NaN. As uint16, those with the sign set lie
 * above them in reverse order, from -0 to -inf and then NaN. */
#pragma once

#include "simd/real.h"

#if PRECISION == 32

struct extremes {
    vhalves highest_signed;  /* the maximum as int16, and never below +0 */
    vhalves lowest, highest; /* the minimum and maximum as uint16 */
};

INLINE struct extremes extremes_of(vhalves x) {
    const vhalves zeros = {0};
    return (struct extremes){h_max_signed(x, zeros), x, x};
}

INLINE struct extremes extremes_with(struct extremes so_far, vhalves x) {
    return (struct extremes){h_max_signed(so_far.highest_signed, x), h_min(so_far.lowest, x),
                             h_max(so_far.highest, x)};
}

/* If every value has its sign set, the maximum is `lowest`. Otherwise it is `highest_signed`, which
 * `lowest` cannot then exceed. A NaN with its sign set shows only in `highest`, and turns the
 * result into all ones, which is a NaN too. */
INLINE vhalves maximum_among(struct extremes all, uint16_t minus_infinity) {
    return h_max(all.lowest, all.highest_signed) | (vhalves)(all.highest > minus_infinity);
}

#endif
