/* The ndtri loop. */
#pragma once

#include "kernels/storage.h"
#include "math/ndtri.h"

/* Replaces the results of the lanes that are not central. */
OUT_OF_LINE void ndtri_mend_tails(const vreal p[BATCH], vreal x[BATCH]) {
    UNROLLED for (int k = 0; k < BATCH; k++) {
        x[k] = v_select(ndtri_is_central(p[k]), x[k], ndtri_tail(p[k]));
    }
}

INLINE void ndtri_loop(enum dtype storage, const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const char *from = call->inputs[0] + call->first * size;
    char *to = call->out;
    const ptrdiff_t bytes = call->count * size;
    for (ptrdiff_t at = 0; at < bytes; at += BATCH_ELEMENTS * size) {
        vreal p[BATCH];
        vreal x[BATCH];
        load_batch(storage, from + at, p);
        vmask central = ndtri_is_central(p[0]);
        UNROLLED for (int k = 0; k < BATCH; k++) {
            central = m_and(central, ndtri_is_central(p[k]));
            x[k] = ndtri_central(p[k]);
        }
        if (__builtin_expect(m_all(central), 1)) {
            store_batch(storage, to + at, x);
        } else {
            vreal mended[BATCH];
            memcpy(mended, x, sizeof mended);
            load_batch(storage, from + at, p);
            ndtri_mend_tails(p, mended);
            store_batch(storage, to + at, mended);
        }
    }
}

/* Half to half is a table look-up in ops/ndtri.c, so the storage here is never a half type. */
static void ndtri_kernel(const struct map_call *call) { ndtri_loop(DTYPE_REAL, call); }
