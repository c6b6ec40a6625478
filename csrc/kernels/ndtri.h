/* The ndtri loop. */
#pragma once

#include "kernels/storage.h"
#include "math/ndtri.h"

OUT_OF_LINE void ndtri_batch_with_tails(const char *from, char *to) {
    vreal p[BATCH];
    vreal x[BATCH];
    load_batch(DTYPE_REAL, from, p);
    ndtri_tail(p, x);
    bool any_central = false;
    UNROLLED_FOR (k, BATCH) {
        any_central |= m_any(ndtri_is_central(p[k]));
    }
    if (any_central) {
        vreal central[BATCH];
        ndtri_central(p, central);
        UNROLLED_FOR (k, BATCH) {
            x[k] = v_select(ndtri_is_central(p[k]), central[k], x[k]);
        }
    }
    store_batch(DTYPE_REAL, to, x);
}

INLINE void ndtri_batch(const char *from, char *to) {
    vreal p[BATCH];
    vreal x[BATCH];
    load_batch(DTYPE_REAL, from, p);
    vmask central = ndtri_is_central(p[0]);
    UNROLLED_FOR (k, BATCH) {
        central = m_and(central, ndtri_is_central(p[k]));
    }
    if (__builtin_expect(m_all(central), 1)) {
        ndtri_central(p, x);
        store_batch(DTYPE_REAL, to, x);
    } else {
        ndtri_batch_with_tails(from, to);
    }
}

/* Half to half is a table look-up in ops/ndtri.c, so the storage here is never a half type. */
static void ndtri_kernel(const struct map_call *call) {
    const char *from = call->inputs[0] + call->first * sizeof(real);
    char *to = call->out;
    FOR_EACH_STRETCH (line, call->count, call->count) {
        for (ptrdiff_t i = line.start; i < line.start + line.count; i += BATCH_ELEMENTS) {
            ndtri_batch(from + i * sizeof(real), to + i * sizeof(real));
        }
    }
}
