/* The last step of sparse KL, whose target lists only k classes of each row. All the other classes
 * together are the row's bucket. The listed classes and the bucket are its k + 1 outcomes, and the
 * KL over those is computed here in float64, with one row in each lane. */
#pragma once

#include "engine/loops/gradients.h"
#include "engine/total.h"
#include "math/long_expm1.h"
#include "math/softmax.h"
#include "ops/logits/kernels.h"
#include "ops/logits/numbers.h"

#if PRECISION == 64

INLINE void add_exactly(struct exact *sum, vreal x) {
    const struct exact step = exact_difference(sum->high, -x);
    *sum = (struct exact){step.high, sum->low + step.low};
}

INLINE vreal value_of(struct exact sum) {
    return v_select(v_is_nan(sum.low), sum.high, sum.high + sum.low);
}

INLINE vmask is_ruled_out(vreal logit) { return v_equal(logit, v_splat(-INFINITY)); }

/* 1 - sum(exp(log_probs)) for one row, within about 1e-30. */
OUT_OF_LINE double fine_missing_mass(const double *log_probs, ptrdiff_t step, ptrdiff_t count) {
    /* Below this, a plain exp has a smaller absolute error than long_expm1. */
    const real tiny = -36;
    struct total excess = {-1, 0};
    for (ptrdiff_t done = 0; done < count; done += LANES) {
        const ptrdiff_t lanes = smaller(count - done, LANES);
        double parts[3][LANES] = {{0}};
        for (ptrdiff_t lane = 0; lane < lanes; lane++) {
            parts[0][lane] = log_probs[(done + lane) * step];
        }
        const vreal x = v_load(parts[0]);
        const vmask is_tiny = v_less(x, v_splat(tiny));
        const struct exact less_one = long_expm1(v_select(is_tiny, v_zero(), x));
        const struct exact mass = ordered_sum(v_splat(1), less_one.high);
        const struct exact rest = exact_difference(mass.low, -less_one.low);
        v_store(parts[0], v_select(is_tiny, exp_of_any(x), mass.high));
        v_store(parts[1], rest.high);
        v_store(parts[2], rest.low);
        for (ptrdiff_t lane = 0; lane < lanes; lane++) {
            excess = total_plus(excess, (struct total){parts[0][lane], 0});
            excess = total_plus(excess, (struct total){parts[1][lane], parts[2][lane]});
            /* Renormalising keeps the low part below an ULP of the high one, so its own roundings
             * stay tiny. */
            excess = total_plus((struct total){excess.high, 0}, (struct total){excess.low, 0});
        }
    }
    return -total_value(excess);
}

/* The probability that the target leaves for its bucket, 1 - sum(exp(log_probs)), or NaN if that
 * sum is well above 1. Sets `others` to the number of classes in the bucket. */
INLINE vreal missing_mass(const struct outcomes_call *call, ptrdiff_t row, vreal *others) {
    struct exact excess = {v_splat(-1), v_zero()};
    *others = v_splat((real)call->classes);
    for (ptrdiff_t i = row; i < call->entries * call->rows; i += call->rows) {
        const vreal log_prob = v_load(call->log_probs + i);
        add_exactly(&excess, exp_of_any(log_prob));
        *others -= v_select(is_ruled_out(log_prob), v_zero(), v_splat(1));
    }
    vreal missing = -value_of(excess);
    /* A result below this has lost too many digits to the rounding of each exp, and is redone. */
    const real coarse = call->precision == DTYPE_FLOAT64 ? 0x1p-7 : 0x1p-26;
    const real surely_none = -0x1p-50;
    if (m_any(m_and(v_less(missing, v_splat(coarse)), v_less(v_splat(surely_none), missing)))) {
        double lanes[LANES];
        v_store(lanes, missing);
        for (ptrdiff_t lane = 0; lane < smaller(call->rows - row, LANES); lane++) {
            if (lanes[lane] < coarse && lanes[lane] > surely_none) {
                lanes[lane] =
                    fine_missing_mass(call->log_probs + row + lane, call->rows, call->entries);
            }
        }
        missing = v_load(lanes);
    }
    /* Log-probabilities that were rounded for storage can add up to a little over 1. */
    const vmask is_plausible = v_less(v_splat(-0.05 - 0x1p-50), missing);
    missing = v_select(v_less(v_zero(), *others), v_max(missing, v_zero()), v_zero());
    return v_select(is_plausible, missing, v_splat(NAN));
}

/* One of the two distributions: the model or the target. */
struct side {
    /* The bucket's highest logit, and the bucket's weight over that one class's. */
    vreal bucket, spread;
    vreal maximum;      /* of the logits */
    vreal shift;        /* subtracted from every depth, so that the heaviest outcome's is 0 */
    vreal bucket_depth; /* after that shift */
};

INLINE void find_reference(struct coldness coldness, struct side *side) {
    side->maximum = v_max(side->bucket, side->maximum);
    const vreal depth = depth_of(coldness, side->bucket, side->maximum) + log_of_any(side->spread);
    side->shift = v_max(depth, v_zero());
    side->bucket_depth = depth - side->shift;
}

struct sides {
    struct coldness coldness;
    struct side model, target;
    vreal missing;
};

INLINE vreal listed_logit(const struct outcomes_call *call, ptrdiff_t i) {
    return v_select(is_ruled_out(v_load(call->log_probs + i)), v_splat(-INFINITY),
                    v_load(call->logits + i));
}

INLINE struct sides sides_of(const struct outcomes_call *call, ptrdiff_t row) {
    const vreal lowest = v_splat(-INFINITY);
    const vreal total = v_load(call->other_total + row);
    struct sides sides = {.coldness = coldness_of(call->temperature),
                          .model = {.bucket = v_select(v_equal(total, v_zero()), lowest,
                                                       v_load(call->other_max + row)),
                                    .spread = total,
                                    .maximum = lowest},
                          .target = {.bucket = lowest, .spread = v_splat(1), .maximum = lowest}};
    for (ptrdiff_t i = row; i < call->entries * call->rows; i += call->rows) {
        sides.model.maximum = v_max(listed_logit(call, i), sides.model.maximum);
        sides.target.maximum = v_max(v_load(call->log_probs + i), sides.target.maximum);
    }
    if (call->target_has_bucket) {
        /* T is applied as if the missing mass were spread evenly over the bucket's classes. */
        sides.missing = missing_mass(call, row, &sides.target.spread);
        sides.target.spread = v_max(sides.target.spread, v_splat(1));
        sides.target.bucket = log_of_any(sides.missing / sides.target.spread);
    }
    find_reference(sides.coldness, &sides.model);
    find_reference(sides.coldness, &sides.target);
    return sides;
}

struct outcome {
    vreal model_weight, target_weight;
    vreal gap;           /* log(p / q) - centre: its sign is opposite to a gap's in softmax.h */
    vmask is_impossible; /* the model rules it out and the target does not */
};

INLINE struct outcome outcome_of(vreal model_logit, vreal target_logit, vreal model_depth,
                                 vreal target_depth) {
    return (struct outcome){exp_of_any(model_depth), exp_of_any(target_depth),
                            target_depth - model_depth,
                            m_and(is_ruled_out(model_logit), m_not(is_ruled_out(target_logit)))};
}

INLINE struct outcome bucket_outcome(const struct sides *sides) {
    return outcome_of(sides->model.bucket, sides->target.bucket, sides->model.bucket_depth,
                      sides->target.bucket_depth);
}

INLINE struct outcome listed_outcome(const struct outcomes_call *call, const struct sides *sides,
                                     ptrdiff_t i) {
    const vreal logit = listed_logit(call, i);
    const vreal log_prob = v_load(call->log_probs + i);
    return outcome_of(logit, log_prob,
                      depth_of(sides->coldness, logit, sides->model.maximum) - sides->model.shift,
                      depth_of(sides->coldness, log_prob, sides->target.maximum) -
                          sides->target.shift);
}

struct solution {
    vreal model_total, target_total, centre, divergence;
};

/* Terms are scaled by this, so that their sum overflows only if the KL does. */
#define TERM_SCALE 0x1p-32

INLINE vreal scaled_term(struct outcome outcome) {
    const vreal term = outcome.target_weight * (outcome.gap * TERM_SCALE);
    return v_select(outcome.is_impossible, v_splat(INFINITY),
                    zero_where_zero(outcome.target_weight, term));
}

INLINE struct solution solve_outcomes(const struct outcomes_call *call, const struct sides *sides,
                                      ptrdiff_t row) {
    const struct outcome bucket = bucket_outcome(sides);
    struct exact model_total = {bucket.model_weight, v_zero()};
    struct exact target_total = {bucket.target_weight, v_zero()};
    struct exact terms = {scaled_term(bucket), v_zero()};
    for (ptrdiff_t i = row; i < call->entries * call->rows; i += call->rows) {
        const struct outcome outcome = listed_outcome(call, sides, i);
        add_exactly(&model_total, outcome.model_weight);
        add_exactly(&target_total, outcome.target_weight);
        add_exactly(&terms, scaled_term(outcome));
    }
    const vreal model = value_of(model_total);
    const vreal target = value_of(target_total);
    const vreal centre = log_of_any(model / target);
    const vreal divergence = value_of(terms) / target * (1 / TERM_SCALE) + centre;
    return (struct solution){model, target, centre, v_max(v_zero(), divergence)};
}

/* T times the gradients of an outcome's logits: q - p, and p (log(p / q) - KL). */
struct outcome_slopes {
    vreal model, target;
};

INLINE struct outcome_slopes slopes_of(struct outcome outcome, struct solution solution) {
    const vreal p = outcome.target_weight / solution.target_total;
    const vreal pull =
        zero_where_zero(p, p * (outcome.gap + solution.centre - solution.divergence));
    /* An infinite KL stays infinite however the target moves. */
    return (struct outcome_slopes){
        outcome.model_weight / solution.model_total - p,
        v_select(v_equal(solution.divergence, v_splat(INFINITY)), v_zero(), pull)};
}

INLINE void store_at_most(double *to, ptrdiff_t count, vreal x) {
    double lanes[LANES];
    v_store(count >= LANES ? to : lanes, x);
    if (count < LANES) {
        memcpy(to, lanes, count * sizeof *to);
    }
}

INLINE void store_outcome_gradients(const struct outcomes_call *call, const struct sides *sides,
                                    struct solution solution, ptrdiff_t row) {
    const vreal boost = v_load(call->boosts + row);
    vreal scale = v_load(call->scales + row);
    scale = zero_where_zero(scale, v_select(v_is_nan(solution.divergence), v_splat(NAN), scale));
    const struct outcome_slopes bucket = slopes_of(bucket_outcome(sides), solution);
    v_store(call->bucket_surplus + row, bucket.model);
    for (ptrdiff_t i = row; i < call->entries * call->rows; i += call->rows) {
        const vreal log_prob = v_load(call->log_probs + i);
        const struct outcome_slopes own = slopes_of(listed_outcome(call, sides, i), solution);
        /* Raising a listed log-probability takes that mass from the target's bucket. */
        const vreal lost =
            zero_where_zero(sides->missing, bucket.target * exp_of_any(log_prob) / sides->missing);
        store_at_most(call->logit_gradients + i, call->rows - row,
                      times_factor(own.model, scale, boost));
        store_at_most(call->log_prob_gradients + i, call->rows - row,
                      v_select(is_ruled_out(log_prob), v_zero(),
                               times_factor(own.target - lost, scale, boost)));
    }
}

static void outcomes_kernel(const struct outcomes_call *call) {
    for (ptrdiff_t row = 0; row < call->rows; row += LANES) {
        const struct sides sides = sides_of(call, row);
        const struct solution solution = solve_outcomes(call, &sides, row);
        v_store(call->divergences + row, solution.divergence);
        if (call->scales) {
            store_outcome_gradients(call, &sides, solution, row);
        }
    }
}

#endif
