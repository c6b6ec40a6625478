/* The terms of kl_div.
 *
 * The short formulas hold for a batch whose targets are all ordinary. The general
 * ones give ordinary lanes the same bits, so a term never depends on its neighbours. */
#pragma once

#include "math/exp.h"
#include "math/log.h"

/* The part of the short formulas that does not need x, for a target that meets many. It is packed
 * because no instruction outside the stack may need alignment: see tests/machine_code.py. */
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
        /* The same as a product, but some CPUs are slow only to multiply a subnormal. */
        const vreal product = v_fma(p[k], terms[k], v_splat(-0.0F));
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

/* A NaN may pass, as the short formulas hand it on, but it must not hide another value. */
INLINE bool kl_targets_are_ordinary(bool log_target, int count, const vreal *target) {
    if (log_target) {
        vreal largest = v_zero();
        UNROLLED_FOR (k, count) {
            largest = v_max(v_abs(target[k]), largest);
        }
        return m_all(v_less(largest, v_splat(EXP_NORMAL_LIMIT)));
    }
    /* A sum finds infinity and NaN on adders that the logarithm leaves idle. */
    vreal lowest = target[0];
    vreal sum = target[0];
    UNROLLED_FOR (k, count - 1) {
        lowest = v_min(lowest, target[k + 1]);
        sum += target[k + 1];
    }
    return m_all(m_and(v_less(v_splat(REAL_MIN), lowest), v_less(sum, v_splat(INFINITY))));
}

/* A weaker test that lets zeros pass. If the short formulas' terms then have a finite sum, it is
 * right. */
INLINE bool kl_targets_are_summable(bool log_target, int count, const vreal *target) {
    if (log_target) {
        return kl_targets_are_ordinary(true, count, target);
    }
    vreal lowest = v_splat(1);
    UNROLLED_FOR (k, count) {
        /* One step down turns either zero into a NaN, which v_min passes over. */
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
