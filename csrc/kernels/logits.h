/* The passes of kl_div_with_logits. math/logits.h has the method. */
#pragma once

#include "kernels/columns.h"
#include "math/logits.h"

/* Raises totals ROW_MODEL_MAX and ROW_TARGET_MAX. NaN is passed over; the sums will meet it. */
INLINE void maxima_run(enum dtype storage, const struct column_call *call, ptrdiff_t line,
                       ptrdiff_t end, ptrdiff_t column) {
    struct padding padding;
    const vreal lowest = v_splat(-INFINITY);
    vreal maxima[2][2] = {{lowest, lowest}, {lowest, lowest}};
    if (column + LANES <= call->width) {
        for (; line + 2 <= smaller(end, call->depth); line += 2) {
            const struct cursor at = cursor_at(storage, call, false, line, 2, column, LANES, NULL);
            prefetch_ahead(call, at, 0, 2);
            UNROLLED_FOR (input, 2) {
                UNROLLED_FOR (k, 2) {
                    const vreal logit = load_vector(storage, cursor_line(at, input, k));
                    maxima[input][k] = v_max(logit, maxima[input][k]);
                }
            }
        }
    }
    for (; line < end && lanes_in_line(call, line, column) > 0; line++) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        /* Spare lanes of a whole line keep their copies, so that their classes are ordinary too. */
        const ptrdiff_t counted = line < call->depth ? LANES : lanes;
        const struct cursor at = cursor_at(storage, call, false, line, 1, column, lanes, &padding);
        UNROLLED_FOR (input, 2) {
            const vreal logit = load_vector(storage, cursor_line(at, input, 0));
            maxima[input][0] =
                v_max(v_select(first_lanes(counted), logit, lowest), maxima[input][0]);
        }
    }
    UNROLLED_FOR (input, 2) {
        double *total = call->totals + input * call->pitch + column;
        store_doubles(total, v_max(v_max(maxima[input][0], maxima[input][1]), load_doubles(total)));
    }
}

INLINE void maxima_loop(enum dtype storage, const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    const ptrdiff_t run = call.width > COLUMN_GROUP ? RUN_LINES : 4 * RUN_LINES;
    for (ptrdiff_t line = 0; line < lines; line += run) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            maxima_run(storage, &call, line, smaller(line + run, lines), column);
        }
    }
}

static void logits_maxima_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(maxima_loop, call->storage, call);
}

INLINE struct row_frame frame_for(const struct column_call *call) {
    const real temperature = (real)((const struct logits_options *)call->options)->temperature;
    const struct coldness coldness = coldness_of(temperature);
    const bool extreme = coldness.before != 1 || coldness.after != 1;
    return (struct row_frame){.model_max = v_zero(),
                              .target_max = v_zero(),
                              .centre = v_zero(),
                              .inverse_temperature = v_splat(extreme ? NAN : coldness.inverse),
                              .coldness = coldness};
}

INLINE void enter_rows(void *context, const struct column_call *call, ptrdiff_t column) {
    struct row_frame *row = context;
    row->model_max = column_parameter(call, ROW_MODEL_MAX, column);
    row->target_max = column_parameter(call, ROW_TARGET_MAX, column);
    row->centre = column_parameter(call, ROW_CENTRE, column);
}

OUT_OF_LINE void general_classes(const struct row_frame *row, bool recentred,
                                 const vreal logits[CLASS_BATCH][2],
                                 struct class_terms terms[CLASS_BATCH]) {
    UNROLLED_FOR (k, CLASS_BATCH) {
        terms[k] =
            general_class_terms(row, recentred, logits[k][LOGITS_MODEL], logits[k][LOGITS_TARGET]);
    }
}

/* The terms of `count` lines from `line`, at most CLASS_BATCH. */
INLINE void class_batch(enum dtype storage, const struct row_frame *row, bool recentred,
                        struct cursor at, ptrdiff_t line, int count, struct class_terms *terms) {
    struct class_logs logs[CLASS_BATCH];
    UNROLLED_FOR (k, count) {
        logs[k] = class_logs(row, recentred,
                             load_vector(storage, cursor_line(at, LOGITS_MODEL, line + k)),
                             load_vector(storage, cursor_line(at, LOGITS_TARGET, line + k)));
    }
    const vmask ordinary = m_and(is_ordinary_class(logs[0]), is_ordinary_class(logs[count - 1]));
    if (__builtin_expect(m_all(ordinary), 1)) {
        ordinary_class_terms(count, logs, terms);
        return;
    }
    vreal logits[CLASS_BATCH][2];
    struct class_terms general[CLASS_BATCH];
    UNROLLED_FOR (k, CLASS_BATCH) {
        UNROLLED_FOR (input, 2) {
            logits[k][input] = load_vector(storage, cursor_line(at, input, line + k % count));
        }
    }
    general_classes(row, recentred, logits, general);
    UNROLLED_FOR (k, count) {
        terms[k] = general[k];
    }
}

INLINE bool logits_summands(struct summand self, bool carefully, struct cursor at, ptrdiff_t line,
                            int count, vreal terms[MAX_SUMS][BATCH]) {
    (void)carefully;
    const int together = count < CLASS_BATCH ? count : CLASS_BATCH;
    UNROLLED_FOR (group, count / together) {
        const ptrdiff_t first = group * together;
        struct class_terms classes[CLASS_BATCH];
        class_batch(self.storage, self.context, self.variant, at, line + first, together, classes);
        UNROLLED_FOR (k, together) {
            terms[SUM_WEIGHT][first + k] = classes[k].weight;
            terms[SUM_FIRST][first + k] = classes[k].first;
            terms[SUM_SECOND][first + k] = classes[k].second;
        }
    }
    return true;
}

INLINE void logits_sums_loop(enum dtype storage, bool recentred, const struct column_call *call) {
    struct row_frame row = frame_for(call);
    const struct summand summand = {
        .storage = storage, .variant = recentred, .sums = LOGITS_SUMS, .context = &row};
    sum_columns(summand, enter_rows, logits_summands, NULL, call);
}

static void logits_sums_kernel(const struct column_call *call) {
    if (((const struct logits_options *)call->options)->recentred) {
        WITH_CONSTANT_STORAGE(logits_sums_loop, call->storage, true, call);
    } else {
        WITH_CONSTANT_STORAGE(logits_sums_loop, call->storage, false, call);
    }
}

/* Divides in float64, because a float32 G may overflow where G / W does not. */
INLINE vreal sum_over_weight(const double *totals, ptrdiff_t pitch, ptrdiff_t sum) {
    double ratios[LANES];
    FOR_EACH_LANE {
        ratios[lane] = totals[2 * pitch * sum + lane] / totals[2 * pitch * SUM_WEIGHT + lane];
    }
    return load_doubles(ratios);
}

static void logits_finish_kernel(const struct logits_finish_call *call) {
    const ptrdiff_t pitch = call->pitch;
    for (ptrdiff_t row = 0; row < call->rows; row += LANES) {
        const vmask pending = m_not(v_bytes_equal(call->pending + row, 0));
        if (!m_any(pending)) {
            continue;
        }
        double *parameters = call->parameters + row;
        const struct row_estimate estimate =
            estimate_row(sum_over_weight(call->totals + row, pitch, SUM_FIRST),
                         sum_over_weight(call->totals + row, pitch, SUM_SECOND));
        const vmask defined = m_and(v_is_finite(load_doubles(parameters + ROW_MODEL_MAX * pitch)),
                                    v_is_finite(load_doubles(parameters + ROW_TARGET_MAX * pitch)));
        const vreal kl = v_select(defined, estimate.kl, v_splat(NAN));
        double *kls = parameters + ROW_KL * pitch;
        double *centres = parameters + ROW_CENTRE * pitch;
        store_doubles(kls, v_select(pending, kl, load_doubles(kls)));
        store_doubles(centres,
                      load_doubles(centres) + v_select(pending, estimate.centre_error, v_zero()));

        real again[LANES];
        v_store(again,
                v_select(m_and(m_and(pending, defined), estimate.cancelled), v_splat(1), v_zero()));
        uint8_t *flags = call->pending + row;
        FOR_EACH_LANE {
            flags[lane] = again[lane] != 0;
        }
    }
}
