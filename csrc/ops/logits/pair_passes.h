/* The passes of Jensen-Shannon and of compare_logits. math/logits_pair.h has the method. */
#pragma once

#include "engine/loops/columns.h"
#include "engine/loops/gradients.h"
#include "math/logits_pair.h"
#include "ops/logits/kernels.h"

/* The classes of a run, between its steps. */
struct pair_run {
    struct paired_class classes[RUN_LINES];
    struct ratio ratios[RUN_LINES];
};

struct pair_context {
    struct pair_frame row;
    struct mixture mixture;
    struct pair_run *run;
};

INLINE void read_pairs(enum dtype storage, const struct pair_context *context, struct cursor at,
                       ptrdiff_t line, int count, struct paired_class *classes) {
    vreal models[BATCH];
    vreal targets[BATCH];
    load_lines(storage, at, LOGITS_MODEL, line, count, models);
    load_lines(storage, at, LOGITS_TARGET, line, count, targets);
    pair_classes(&context->row, context->mixture.pivot, count, models, targets, classes);
}

INLINE void sum_pairs(enum dtype storage, struct pair_context context, int sums, int early_steps,
                      column_terms *terms_of, const struct column_call *call) {
    struct pair_frame *row = &context.row;
    struct pair_run run;
    context.run = as_unaligned(&run);
    const struct summand summand = {
        .inputs = {storage, 2, false},
        .sums = sums,
        .special_loops = FOLDED_LOOP,
        .parameter_places = {&row->model_max, &row->target_max, &row->centre},
        .context = &context,
        .early_steps = early_steps};
    sum_columns(summand, terms_of, call);
}

INLINE bool both_kl_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                             vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct pair_context *context = self.context;
    struct paired_class *classes = context->run->classes + line;
    if (self.step == 0) {
        read_pairs(self.inputs.storage, context, at, line, count, classes);
        return true;
    }
    struct exp_parts parts[BATCH];
    struct ratio ratios[BATCH];
    ratios_of(count, classes, parts, ratios);
    UNROLLED_FOR (k, count) {
        const struct both_kl_terms both = both_kl_terms(&classes[k], parts[k], &ratios[k]);
        terms[SUM_SURPLUS][k] = surplus_of(&classes[k], &ratios[k]);
        terms[SUM_FORWARD_KL][k] = both.forward;
        terms[SUM_REVERSE_KL][k] = both.reverse;
    }
    return true;
}

INLINE void both_kl_sums_loop(enum dtype storage, const struct column_call *call) {
    const struct pair_context context = {.row.coldness = coldness_of(1)};
    sum_pairs(storage, context, BOTH_KL_SUMS, 1, both_kl_summands, call);
}

static void both_kl_sums_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(both_kl_sums_loop, call->storage, call);
}

INLINE struct pair_context js_context(const struct column_call *call) {
    const struct js_options *options = call->options;
    return (struct pair_context){
        .row.coldness = coldness_of((real)options->temperature),
        .mixture = {(real)options->target_share, (real)options->model_share, (real)options->pivot}};
}

INLINE bool js_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                        vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct pair_context *context = self.context;
    struct paired_class *classes = context->run->classes + line;
    struct ratio *ratios = context->run->ratios + line;
    if (self.step == 0) {
        read_pairs(self.inputs.storage, context, at, line, count, classes);
    } else if (self.step == 1) {
        struct exp_parts parts[BATCH];
        ratios_of(count, classes, parts, ratios);
    } else {
        struct mixed_class mixed[BATCH];
        mix_classes(context->mixture, count, classes, ratios, mixed);
        UNROLLED_FOR (k, count) {
            terms[SUM_SURPLUS][k] = surplus_of(&classes[k], &ratios[k]);
            terms[SUM_JS][k] = mixed[k].term;
            terms[SUM_MODEL_KL][k] = mixed[k].model * mixed[k].model_log;
        }
    }
    return true;
}

INLINE void js_sums_loop(enum dtype storage, const struct column_call *call) {
    sum_pairs(storage, js_context(call), JS_SUMS, 2, js_summands, call);
}

static void js_sums_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(js_sums_loop, call->storage, call);
}

/* The gradient is (1 - beta) q (log(q / m) - KL(q || m)) / T for the model's logits, and
 * beta p (log(p / m) - KL(p || m)) / T for the target's. */
INLINE void js_gradients(struct slopes self, const vreal *parameters, struct cursor at, int count,
                         vreal gradients[MOST_GRADIENTS][BATCH]) {
    struct pair_context *context = self.context;
    context->row.model_max = parameters[ROW_MODEL_MAX];
    context->row.target_max = parameters[ROW_TARGET_MAX];
    context->row.centre = parameters[ROW_CENTRE];
    const struct mixture mixture = context->mixture;
    struct paired_class classes[BATCH];
    struct exp_parts parts[BATCH];
    struct ratio ratios[BATCH];
    struct mixed_class mixed[BATCH];
    read_pairs(self.inputs.storage, context, at, 0, count, classes);
    ratios_of(count, classes, parts, ratios);
    mix_classes(mixture, count, classes, ratios, mixed);
    UNROLLED_FOR (k, count) {
        const vreal model_pull =
            (mixed[k].model_log - parameters[JS_MODEL_KL]) * mixture.model_share;
        const vreal target_pull =
            v_fma(mixed[k].target_log, v_splat(mixture.target_share), -parameters[JS_TARGET_PART]);
        gradients[LOGITS_MODEL][k] =
            times_factor(mixed[k].model * model_pull, parameters[JS_SCALE], parameters[JS_BOOST]);
        gradients[LOGITS_TARGET][k] =
            times_factor(mixed[k].target * target_pull, parameters[JS_SCALE], parameters[JS_BOOST]);
    }
}

INLINE void js_gradients_loop(enum dtype storage, const struct column_call *call) {
    struct pair_context context = js_context(call);
    const struct slopes slopes = {{storage, 2, false}, JS_PARAMETERS, JS_SCALE, BATCH, &context};
    gradients_of_columns(slopes, js_gradients, call);
}

static void js_gradients_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(js_gradients_loop, call->storage, call);
}
