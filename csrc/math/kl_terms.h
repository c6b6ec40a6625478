/* The terms of kl_div: p (log p - x), where x is the model's log-probability and the target is
 * given as p or, with `log_target`, as log p.
 *
 * The short formulas need a whole batch of "ordinary" targets, whose p is a positive normal number.
 * The general ones take any, and give ordinary lanes the same bits, so a term never depends on its
 * neighbours. */
#pragma once

#include "math/exp.h"
#include "math/log.h"

/* The part of the short formulas that depends only on the target, so that a broadcast target needs
 * it only once. It is packed so that the compiler uses no aligned loads or stores on it, which
 * tests/native/machine_code.py allows only on the stack. */
struct __attribute__((packed)) kl_target {
    vreal p;
    union {
        vreal log_p;
        struct {
            struct log_parts parts;
            struct log_product fraction;
        };
    };
};

INLINE void kl_prepare_targets(bool log_target, int count, const vreal *target,
                               struct kl_target *prepared) {
    if (log_target) {
        vreal p[BATCH];
        exp_normal(count, target, p);
        UNROLLED_FOR (k, count) {
            prepared[k].p = p[k];
            prepared[k].log_p = target[k];
        }
        return;
    }
    struct log_parts parts[BATCH];
    struct log_product fractions[BATCH];
    UNROLLED_FOR (k, count) {
        parts[k] = log_split(target[k], 0);
    }
    log_of_fraction(count, parts, fractions);
    UNROLLED_FOR (k, count) {
        prepared[k].p = target[k];
        prepared[k].parts = parts[k];
        prepared[k].fraction = fractions[k];
    }
}

/* For p = 0 and a finite x, this gives a zero of either sign. */
INLINE vreal kl_prepared_term(bool log_target, const struct kl_target *target, vreal x) {
    if (log_target) {
        return (target->log_p - x) * target->p;
    }
    return v_fma(target->fraction.factor, target->fraction.series,
                 log_of_exponent_minus(target->parts, x)) *
           target->p;
}

/* p * x for a subnormal p > 0, to the bit. Intel's CPUs take over a hundred cycles to multiply a
 * subnormal or to round a product to one, so this does neither. */
INLINE vreal times_subnormal(vreal p, vreal x) {
    const vreal one = v_splat(1);
    const vreal scaled = subnormal_over_real_min(p);
    /* From 1 to 2 the numbers are spaced evenly, as the subnormals are, and have the same bits. */
    const vreal raised = v_fma(scaled, v_abs(x), one);
    const vreal size =
        v_select(v_less(raised, v_splat(2)), v_from_bits(v_bits(raised) - v_bits(one)),
                 v_max(one, scaled * v_abs(x)) * REAL_MIN);
    return v_with_sign_of(size, x);
}

/* p * x where p > 0. */
INLINE vreal times_probability(vreal p, vreal x) {
    const vmask is_subnormal = m_and(v_less(v_zero(), p), v_less(p, v_splat(REAL_MIN)));
    if (!m_any(is_subnormal)) {
        return p * x;
    }
    return v_select(is_subnormal, times_subnormal(p, x), v_select(is_subnormal, v_zero(), p) * x);
}

INLINE void kl_terms_general(int count, const vreal *x, const vreal *p, vreal *terms) {
    struct log_parts parts[BATCH];
    UNROLLED_FOR (k, count) {
        parts[k] = log_split_subnormal(p[k], 0);
        terms[k] = log_of_exponent_minus(parts[k], x[k]);
    }
    add_log_of_fraction(count, parts, terms);
    UNROLLED_FOR (k, count) {
        /* log_split reads infinity as a finite number, but its logarithm is itself. */
        terms[k] = v_select(v_equal(p[k], v_splat(INFINITY)), p[k] - x[k], terms[k]);
        const vmask vanishes = m_and(v_equal(p[k], v_zero()), v_equal(x[k], x[k]));
        const vreal product = times_probability(p[k], terms[k]);
        terms[k] =
            v_select(v_less(v_zero(), p[k]), product, v_select(vanishes, v_zero(), v_splat(NAN)));
    }
}

INLINE void kl_log_terms_general(int count, const vreal *x, const vreal *log_p, vreal *terms) {
    vreal p[BATCH];
    exp_anywhere(count, log_p, p);
    UNROLLED_FOR (k, count) {
        /* A probability that only underflowed is still positive, so an infinite x decides. */
        const vmask infinite =
            m_and(v_equal(v_abs(x[k]), v_splat(INFINITY)), v_is_finite(log_p[k]));
        const vreal term = v_select(v_equal(p[k], v_zero()), v_select(infinite, -x[k], v_zero()),
                                    p[k] * (log_p[k] - x[k]));
        terms[k] = v_select(v_unordered(x[k], log_p[k]), v_splat(NAN), term);
    }
}

/* A NaN may count as ordinary, since the short formulas give NaN for it. But it must not hide an
 * unusual target in the same lane of another vector, hence the order of v_max's operands. */
INLINE bool kl_targets_are_ordinary(bool log_target, int count, const vreal *target) {
    if (log_target) {
        vreal largest = v_zero();
        UNROLLED_FOR (k, count) {
            largest = v_max(v_abs(target[k]), largest);
        }
        return m_all(v_less(largest, v_splat(EXP_NORMAL_LIMIT)));
    }
    /* Infinity and NaN show in the sum, and additions are cheap here: the logarithm leaves the
     * CPU's adders idle. */
    vreal lowest = target[0];
    vreal sum = target[0];
    UNROLLED_FOR (k, count - 1) {
        lowest = v_min(lowest, target[k + 1]);
        sum += target[k + 1];
    }
    return m_all(m_and(v_less(v_splat(REAL_MIN), lowest), v_less(sum, v_splat(INFINITY))));
}

/* A weaker test for sums, which lets zeros pass. The sum of the short formulas' terms is then
 * correct if it is finite, which the caller must check. */
INLINE bool kl_targets_are_summable(bool log_target, int count, const vreal *target) {
    if (log_target) {
        return kl_targets_are_ordinary(true, count, target);
    }
    vreal lowest = v_splat(1);
    UNROLLED_FOR (k, count) {
        /* Subtracting 1 from the bits turns +0 and -0 into NaN, which v_min then ignores. */
        lowest = v_min(v_from_bits(v_bits(target[k]) - 1), lowest);
    }
    return m_all(v_less(v_splat(REAL_MIN), lowest));
}

INLINE void kl_terms(bool log_target, bool general, int count, const vreal *x, const vreal *target,
                     vreal *terms) {
    if (general && log_target) {
        kl_log_terms_general(count, x, target, terms);
    } else if (general) {
        kl_terms_general(count, x, target, terms);
    } else {
        struct kl_target prepared[BATCH];
        kl_prepare_targets(log_target, count, target, prepared);
        UNROLLED_FOR (k, count) {
            terms[k] = kl_prepared_term(log_target, &prepared[k], x[k]);
        }
    }
}
