/* sparse_kl_div_with_logits. The passes here sum the model's bucket, the classes that the target
 * does not list, by reading the listed ones as -inf (engine/holes.h). Subtracting the listed
 * classes from the whole row's sum would cancel. outcomes.h does the rest. */
#include "api/entries.h"
#include "ops/logits/steps.h"

typedef ascend_ops_sparse_kl_div_with_logits_args arguments;

static const struct choices TAILS = {
    {"bucket", "zero", "renormalize"}, NULL, "'bucket', 'zero' or 'renormalize'"};

static ascend_ops_tail tail_of(const struct call *call) {
    return ((const arguments *)call->args)->tail;
}

/* The work on one panel. Its arrays are laid out as an outcomes_call wants them. */
struct sparse_panel {
    const struct call *call;
    struct panel *panel;
    ptrdiff_t count; /* of entries, in all its rows */
    /* The class is -1 for an entry that is padding, and for every entry of an unwanted row. */
    struct entry_rows entries;
    double *logits;
    /* Room for two more arrays of entries. It first holds the holes, and later the gradients of the
     * entries' logits and log-probabilities. */
    double *pair;
};

enum { ARRAYS_OF_ENTRIES = 6 };

_Static_assert(sizeof(double) * ARRAYS_OF_ENTRIES * (ENTRIES_AT_A_TIME + WIDEST_VECTOR) <=
                   SCRATCH_ROOM_BYTES,
               "only a very long list may need the heap");

static void mark_padding(const struct sparse_panel *sparse) {
    const uint64_t class_count = size_along(&sparse->call->shape, sparse->call->row_axis);
    const ptrdiff_t rows = sparse->panel->rows.count;
    const uint8_t *wanted = sparse->panel->wanted;
    for (ptrdiff_t first = 0; first < sparse->count; first += rows) {
        int64_t *classes = sparse->entries.classes + first;
        double *log_probs = sparse->entries.numbers + first;
        for (ptrdiff_t row = 0; row < rows; row++) {
            /* The classes have been checked, but another thread may have changed one since. */
            if (!wanted[row] || is_padding(log_probs[row]) ||
                (uint64_t)classes[row] >= class_count) {
                classes[row] = -1;
                log_probs[row] = -INFINITY;
            }
        }
    }
}

/* Reads the entries. If this succeeds, end_panel must follow. */
static bool begin_panel(struct row_job *job, struct panel *panel, struct sparse_panel *sparse) {
    const ptrdiff_t count = panel->rows.count * entries_per_row(job->call);
    const ptrdiff_t room = count + WIDEST_VECTOR;
    double *memory = scratch_borrow(panel->scratch, sizeof(double) * ARRAYS_OF_ENTRIES * room);
    if (!memory) {
        job->lacks_memory = true;
        return false;
    }
    *sparse = (struct sparse_panel){.call = job->call,
                                    .panel = panel,
                                    .count = count,
                                    .entries = {.layout = panel_layout(panel),
                                                .rows = &panel->rows,
                                                .operand = job->slots.entries,
                                                .classes = (int64_t *)memory,
                                                .numbers = memory + room,
                                                .spare = memory + 2 * room},
                                    .logits = memory + 3 * room,
                                    .pair = memory + 4 * room};
    memset(sparse->entries.numbers + count, 0, WIDEST_VECTOR * sizeof(double));
    memset(sparse->logits + count, 0, WIDEST_VECTOR * sizeof(double));
    read_entries(job->call, &sparse->entries);
    if (job->call->spoils_bad_rows && !spoil_bad_entries(job->call, &sparse->entries)) {
        job->lacks_memory = true;
    }
    mark_padding(sparse);
    return true;
}

static void end_panel(const struct sparse_panel *sparse) {
    scratch_give_back(sparse->panel->scratch, sparse->entries.classes);
}

/* Sets ROW_MODEL_MAX and SOFTMAX_SUM to the highest logit and the sum of weights in the bucket. */
static void sum_model_buckets(const struct sparse_panel *sparse) {
    const struct call *call = sparse->call;
    struct panel *panel = sparse->panel;
    const ptrdiff_t rows = panel->rows.count;
    struct holes holes;
    holes_begin(&holes, (struct hole *)sparse->pair, size_along(&call->shape, call->row_axis));
    for (ptrdiff_t first = 0; first < sparse->count; first += rows) {
        holes_add(&holes, sparse->entries.classes + first, rows);
    }
    find_maxima(call, panel, false, &holes);
    double *maxima = panel_parameters(panel, ROW_MODEL_MAX);
    for (ptrdiff_t row = 0; row < panel->pitch; row++) {
        /* A bucket of only -inf is empty, not invalid: this makes its sum 0 instead of NaN. */
        maxima[row] = maxima[row] == -INFINITY ? 0 : maxima[row];
    }
    sum_softmax(call, panel, FINE_WEIGHTS, LOGITS_MODEL, &holes);
    memcpy(panel_parameters(panel, SOFTMAX_SUM), panel_totals(panel, 0), rows * sizeof(double));
}

/* Returns the divergences, which lie in the panel's totals. */
static double *solve(const struct sparse_panel *sparse, bool with_gradients) {
    const struct call *call = sparse->call;
    struct panel *panel = sparse->panel;
    const struct picks picks = {sparse->entries.classes, entries_per_row(call),
                                sparse->entries.spare};
    panel_pick(panel, LOGITS_MODEL, picks, sparse->logits);
    const struct outcomes_call outcomes = {
        .rows = panel->rows.count,
        .entries = entries_per_row(call),
        .classes = size_along(&call->shape, call->row_axis),
        .temperature = temperature_of(call),
        .target_has_bucket = tail_of(call) == ASCEND_OPS_TAIL_BUCKET,
        .precision = call->precision,
        .logits = sparse->logits,
        .log_probs = sparse->entries.numbers,
        .other_max = panel_parameters(panel, ROW_MODEL_MAX),
        .other_total = panel_parameters(panel, SOFTMAX_SUM),
        .divergences = panel->totals,
        .scales = with_gradients ? panel_parameters(panel, SOFTMAX_SCALE) : NULL,
        .boosts = panel_parameters(panel, SOFTMAX_BOOST),
        .logit_gradients = sparse->pair,
        .log_prob_gradients = sparse->pair + sparse->count,
        .bucket_surplus = panel_parameters(panel, SOFTMAX_INTERCEPT)};
    number_kernels()->outcomes(&outcomes);
    zero_unwanted(panel, outcomes.divergences);
    return outcomes.divergences;
}

static double *measure(struct row_job *job, struct panel *panel) {
    struct sparse_panel sparse;
    if (!start_measuring(panel, SOFTMAX_SUM + 1) || !begin_panel(job, panel, &sparse)) {
        return panel->parameters;
    }
    if (tail_of(job->call) != ASCEND_OPS_TAIL_RENORMALIZE) {
        sum_model_buckets(&sparse);
    }
    /* A backward pass has no use for the values, and solves the outcomes itself. */
    double *divergences = job->gradients ? NULL : solve(&sparse, false);
    end_panel(&sparse);
    return divergences;
}

/* Writes the gradients of the unlisted logits, which share the bucket's gradient in proportion to
 * their weights. What it writes at the listed classes means nothing, and the caller overwrites
 * it. */
static void differentiate_buckets(const struct sparse_panel *sparse, const double *divergences) {
    struct panel *panel = sparse->panel;
    double *totals = panel_parameters(panel, SOFTMAX_SUM);
    memset(panel_parameters(panel, SOFTMAX_OFFSET), 0, panel->pitch * sizeof(double));
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        totals[row] = isnan(divergences[row]) ? NAN : totals[row];
        panel->values[row] = totals[row] == 0 ? 0 : panel->values[row];
    }
    write_softmax_gradient(sparse->call, panel, totals, 0);
}

static void differentiate(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    struct sparse_panel sparse;
    if (!begin_panel(job, panel, &sparse)) {
        return;
    }
    set_factors(call, panel, NULL, SOFTMAX_SCALE);
    const double *divergences = solve(&sparse, true);
    if (job->gradients[0]) {
        differentiate_buckets(&sparse, divergences);
        const struct picks picks = {sparse.entries.classes, entries_per_row(call),
                                    sparse.entries.spare};
        panel_place(panel, SOLE_GRADIENT, picks, sparse.pair);
    }
    if (job->gradients[1]) {
        write_entry_gradients(call, &sparse.entries, job->gradients[1], sparse.pair + sparse.count);
    }
    end_panel(&sparse);
}

static const struct row_function SPARSE_KL_OF_ROWS = {.accumulators = 1,
                                                      .nanoseconds = {0.6, 1.5},
                                                      .summary = SOFTMAX_SUM + 1,
                                                      .measure = measure,
                                                      .differentiate = differentiate};

static bool plan(struct call *call) {
    const arguments *args = call->args;
    return plan_row_function(call, &SPARSE_KL_OF_ROWS,
                             (struct row_arguments){LOSS_ARGUMENTS(args)});
}

const struct operator_description sparse_kl_div_with_logits_description = {
    .name = "sparse_kl_div_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, target_indices, ENTRY_CLASSES),
            PARAMETER(arguments, target_log_probs, ENTRY_DATA),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            CHOICE_PARAMETER(arguments, tail, &TAILS),
            LOSS_PARAMETERS(arguments),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_sparse_kl_div_with_logits(ascend_ops_call *call,
                                                            const arguments *args,
                                                            const ascend_ops_options *options) {
    return plan_call(call, &sparse_kl_div_with_logits_description, args, options);
}
