/* A float64 sum that keeps its own rounding errors, so that its error does not grow with length. */
#pragma once

#include <math.h>

struct total {
    double high, low;
};

static inline struct total total_plus(struct total a, struct total b) {
    const double high = a.high + b.high;
    const double b_used = high - a.high;
    const double lost = (a.high - (high - b_used)) + (b.high - b_used);
    return (struct total){high, (a.low + b.low) + lost};
}

/* Once `high` is infinite, `low` is NaN and means nothing. */
static inline double total_value(struct total total) {
    return isnan(total.low) ? total.high : total.high + total.low;
}
