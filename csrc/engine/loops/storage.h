/* Loading and storing vectors that are held in memory as a float dtype. */
#pragma once

#include "engine/kernel_calls.h"
#include "math/basic.h"

enum { BATCH_ELEMENTS = BATCH * LANES };

_Static_assert(BATCH * sizeof(vreal) <= LARGEST_BATCH_BYTES, "the drivers pad to this size");

/* A part of a line, in elements, that is a whole number of batches long. */
struct batches {
    ptrdiff_t start, count;
};

/* The next part of a line of `length` elements, after the first `done`, and at most `most` long. A
 * last batch that would be incomplete moves back to overlap the one before. */
INLINE struct batches batches_after(ptrdiff_t done, ptrdiff_t length, ptrdiff_t most) {
    const ptrdiff_t whole = smaller(length - done, most) & -BATCH_ELEMENTS;
    if (whole == 0 && done < length) {
        return (struct batches){length - BATCH_ELEMENTS, BATCH_ELEMENTS};
    }
    return (struct batches){done, whole};
}

/* Covers a line of `length` elements with such parts. */
// NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared
#define FOR_BATCHES(each, length, most)                                                            \
    for (struct batches each = batches_after(0, length, most); each.count > 0;                     \
         each = batches_after(each.start + each.count, length, most))

/* Sets `i` to the start of each batch of a line. */
#define FOR_EACH_BATCH(i, length)                                                                  \
    FOR_BATCHES (whole, length, length)                                                            \
        for (ptrdiff_t i = whole.start; i < whole.start + whole.count; i += BATCH_ELEMENTS)
// NOLINTEND(bugprone-macro-parentheses)

static const enum dtype DTYPE_REAL = BY_PRECISION(DTYPE_FLOAT32, DTYPE_FLOAT64);

/* Calls function(storage, ...) with `storage` as a constant, which compiles it once per dtype. */
#if PRECISION == 32
#define WITH_CONSTANT_STORAGE(function, storage, ...)                                              \
    ((storage) == DTYPE_BFLOAT16  ? function(DTYPE_BFLOAT16, __VA_ARGS__)                          \
     : (storage) == DTYPE_FLOAT16 ? function(DTYPE_FLOAT16, __VA_ARGS__)                           \
                                  : function(DTYPE_FLOAT32, __VA_ARGS__))
#else
#define WITH_CONSTANT_STORAGE(function, storage, ...) function(DTYPE_FLOAT64, __VA_ARGS__)
#endif

#if PRECISION == 32
static const uint32_t UPPER_HALF = 0xffff0000;

/* Rounds to nearest even into the upper half of each lane. A NaN's payload could carry into its
 * sign, so it must be replaced first. */
INLINE vbits round_to_bfloat16(vreal x) { return v_bits(x) + 0x7fff + (v_bits(x) >> 16 & 1); }
/* The same for two vectors, whose lanes alternate in the result. A lane rounds up if its lower half
 * is over 0x8000, or is exactly 0x8000 and its upper half is odd. */
INLINE vhalves round_pair_to_bfloat16(vreal even, vreal odd) {
    const vhalves upper = h_upper(v_bits(even), v_bits(odd));
    const vhalves lower = h_lower(v_bits(even), v_bits(odd));
    return upper + (h_subtract_to_zero(lower, ~upper & 1) >> 15);
}

/* Volatile makes this one load. GCC would otherwise repeat it in each instruction that uses the
 * vector, and in an array that does not start on a cache line, every 64-byte load costs double. */
INLINE vhalves load_halves(const char *from, ptrdiff_t vector) {
    typedef vhalves unaligned_halves __attribute__((aligned(1), may_alias));
    return *(const volatile unaligned_halves *)(from + vector * sizeof(vhalves));
}
INLINE void store_halves(char *to, ptrdiff_t vector, vhalves x) {
    v_store(to + vector * sizeof(vhalves), v_from_bits((vbits)x));
}

INLINE vreal without_payload(vreal x) { return v_select(v_is_nan(x), v_splat(NAN), x); }
#endif

INLINE vreal load_vector(enum dtype storage, const char *from) {
#if PRECISION == 32
    if (storage == DTYPE_BFLOAT16) {
        return v_from_bits(v_load_u16(from) << 16);
    }
    if (storage == DTYPE_FLOAT16) {
        return v_load_f16(from);
    }
#endif
    (void)storage;
    return v_load(from);
}

INLINE void store_vector(enum dtype storage, char *to, vreal x) {
#if PRECISION == 32
    if (storage == DTYPE_BFLOAT16) {
        v_store_u16(to, round_to_bfloat16(without_payload(x)) >> 16);
        return;
    }
    if (storage == DTYPE_FLOAT16) {
        v_store_f16(to, x);
        return;
    }
#endif
    (void)storage;
    v_store(to, x);
}

/* bfloat16 is loaded as vectors of even and of odd elements, which takes no shuffle. Only
 * store_batch puts them back in order. */
INLINE void load_batch(enum dtype storage, const char *from, vreal x[BATCH]) {
#if PRECISION == 32
    if (storage == DTYPE_BFLOAT16) {
        UNROLLED_FOR (pair, BATCH / 2) {
            const vbits pairs = (vbits)load_halves(from, pair);
            x[2 * pair] = v_from_bits(pairs << 16);
            x[2 * pair + 1] = v_from_bits(pairs & UPPER_HALF);
        }
        return;
    }
#endif
    UNROLLED_FOR (k, BATCH) {
        x[k] = load_vector(storage, from + k * dtype_size(storage) * LANES);
    }
}

/* For bfloat16, the low 16 bits of a NaN must be 0, or rounding could carry into its sign. That
 * holds for a NaN that arithmetic creates, and for one that came from load_batch. */
INLINE void store_batch(enum dtype storage, char *to, const vreal x[BATCH]) {
#if PRECISION == 32
    if (storage == DTYPE_BFLOAT16) {
        UNROLLED_FOR (pair, BATCH / 2) {
            store_halves(to, pair, round_pair_to_bfloat16(x[2 * pair], x[2 * pair + 1]));
        }
        return;
    }
#endif
    UNROLLED_FOR (k, BATCH) {
        store_vector(storage, to + k * dtype_size(storage) * LANES, x[k]);
    }
}

/* Rounds a caller's scalar to `real`. A NaN loses its payload, so that store_batch can take it. */
INLINE real storable(double number) { return isnan(number) ? NAN : (real)number; }

INLINE void store_or_stream_batch(enum dtype storage, bool streams, char *to,
                                  const vreal x[BATCH]) {
    if (__builtin_expect(streams, 0)) {
        char stored[BATCH * sizeof(vreal)];
        store_batch(storage, stored, x);
        if (storage == DTYPE_FLOAT16 && LANES > 1) {
            /* It was stored half a vector at a time, and a load that spans two stores stalls. */
            stream_aligned(to, stored, BATCH_ELEMENTS * dtype_size(storage));
            return;
        }
        UNROLLED_FOR (k, BATCH * dtype_size(storage) / (ptrdiff_t)sizeof(real)) {
            v_stream(to + k * sizeof(vreal), v_load(stored + k * sizeof(vreal)));
        }
    } else {
        store_batch(storage, to, x);
    }
}

/* A loop over lanes for the compiler to vectorise. GCC would not, if it unrolled the loop first. */
#define FOR_EACH_LANE _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++)

/* Per-row state is kept as doubles in both precisions. */
INLINE vreal load_doubles(const double *from) {
    real lanes[LANES];
    FOR_EACH_LANE {
        lanes[lane] = (real)from[lane];
    }
    return v_load(lanes);
}

INLINE void store_doubles(double *to, vreal x) {
    real lanes[LANES];
    v_store(lanes, x);
    FOR_EACH_LANE {
        to[lane] = lanes[lane];
    }
}

INLINE void add_to_doubles(double *to, vreal x) {
    real lanes[LANES];
    v_store(lanes, x);
    FOR_EACH_LANE {
        to[lane] += lanes[lane];
    }
}
