/* What only a C caller can ask, or get wrong. Python's tests cover the rest, through this API. */
#include <ascend_ops.h>

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static int failures;
static ascend_ops_call call;

#define CHECK(condition)                                                                           \
    (failures += !(condition) && printf("line %d: %s\n", __LINE__, call.message) > 0)
#define REFUSED(status, expected, words)                                                           \
    CHECK((status) == ASCEND_OPS_##expected && strstr(call.message, words))

static const ptrdiff_t SHAPE[] = {2, 3};
static float inputs[6] = {0.5F, 0.25F, 0.125F, 1, 0.75F, 0.5F};
static float outputs[12];
static const ascend_ops_array X = {inputs, ASCEND_OPS_FLOAT32, 2, SHAPE, NULL, 0};
static const ascend_ops_array OUT = {outputs, ASCEND_OPS_FLOAT32, 2, SHAPE, NULL, 0};

static ascend_ops_status plan_ndtri(const ascend_ops_array *x) {
    static ascend_ops_unary_args args = {"ndtri", NULL};
    args.x = x;
    return ascend_ops_plan_unary(&call, &args, NULL);
}

static void plans_need_no_data(void) {
    const ascend_ops_array x = {NULL, ASCEND_OPS_BFLOAT16, 2, SHAPE, NULL, 0};
    const ascend_ops_kl_div_with_logits_args args = {&x, &x, ASCEND_OPS_REDUCE_NONE, 0, 1, NULL};
    CHECK(ascend_ops_plan_kl_div_with_logits(&call, &args, NULL) == ASCEND_OPS_OK);
    CHECK(call.result.dtype == ASCEND_OPS_FLOAT32 && call.result.ndim == 1);
    CHECK(call.result.shape[0] == 3 && ascend_ops_bytes(&call.result) == 12);
    REFUSED(ascend_ops_forward(&call, &OUT), BAD_VALUE, "logits has no data");
}

static void each_operator_runs_both_ways(void) {
    const ascend_ops_array second = {outputs + 6, ASCEND_OPS_FLOAT32, 2, SHAPE, NULL, 0};
    const ascend_ops_array *const gradients[] = {&OUT, &second, NULL};
    CHECK(!plan_ndtri(&X) && !ascend_ops_forward(&call, &OUT) && outputs[0] == 0);
    CHECK(!ascend_ops_backward(&call, &X, gradients, 1) && (int)(outputs[0] * 1000) == 1253);

    const ascend_ops_kl_div_args kl = {.x = &X, .target = &X};
    CHECK(!ascend_ops_plan_kl_div(&call, &kl, NULL) && !ascend_ops_forward(&call, &OUT));
    CHECK(outputs[3] == -1);
    CHECK(!ascend_ops_backward(&call, &X, gradients, 2) && outputs[0] == -0.25F);

    const ascend_ops_array pair[] = {X, X};
    const ascend_ops_eltwise_args product = {.inputs = {pair, 2}};
    CHECK(!ascend_ops_plan_eltwise(&call, &product, NULL) && !ascend_ops_forward(&call, &OUT));
    CHECK(outputs[1] == 0.0625F);
    CHECK(!ascend_ops_backward(&call, &X, gradients, 3) && outputs[7] == 0.0625F);

    int8_t classes[] = {2, 0};
    const ascend_ops_array labels = {classes, ASCEND_OPS_INT8, 1, SHAPE, NULL, 0};
    const ascend_ops_array on = {inputs, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_array of_on = {outputs, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_one_hot_args encoding = {.x = &labels, .on_value = &on, .axis = -1};
    CHECK(!ascend_ops_plan_one_hot(&call, &encoding, NULL) && !ascend_ops_forward(&call, &OUT));
    CHECK(outputs[1] == 0 && outputs[2] == 0.5F);
    CHECK(!ascend_ops_backward(&call, &X, (const ascend_ops_array *[]){&of_on, NULL}, 2));
    CHECK(outputs[0] == 1.125F);
}

static void each_loss_of_logits_runs(void) {
    float even[6] = {0};
    int8_t classes[] = {2, 0};
    float logs[] = {0, 0};
    const ascend_ops_array logits = {even, ASCEND_OPS_FLOAT32, 2, SHAPE, NULL, 0};
    const ascend_ops_array rows = {outputs, ASCEND_OPS_FLOAT32, 1, SHAPE, NULL, 0};
    const ascend_ops_array labels = {classes, ASCEND_OPS_INT8, 1, SHAPE, NULL, 0};
    const ptrdiff_t one_each[] = {2, 1};
    const ascend_ops_array indices = {classes, ASCEND_OPS_INT8, 2, one_each, NULL, 0};
    const ascend_ops_array log_probs = {logs, ASCEND_OPS_FLOAT32, 2, one_each, NULL, 0};
#define GIVES(name, thousandths, ...)                                                              \
    const ascend_ops_##name##_with_logits_args name = {                                            \
        .logits = &logits, .axis = -1, .temperature = 1, __VA_ARGS__};                             \
    CHECK(!ascend_ops_plan_##name##_with_logits(&call, &name, NULL) &&                             \
          !ascend_ops_forward(&call, &rows) && (int)(outputs[1] * 1000) == (thousandths))
    GIVES(js_div, 0, .target_logits = &logits, .beta = 0.5);
    GIVES(entropy, 1098, .where = NULL);
    GIVES(cross_entropy, 1098, .labels = &labels);
    GIVES(sparse_kl_div, 1098, .target_indices = &indices, .target_log_probs = &log_probs);
    CHECK(!ascend_ops_backward(&call, &labels, (const ascend_ops_array *[]){&OUT, NULL}, 2));
    CHECK((int)(outputs[2] * 1000) == -1333 && outputs[3] == 0);
    classes[1] = 3;
    REFUSED(ascend_ops_forward(&call, &rows), BAD_VALUE, "class 3 at position (1, 0)");
}

static void bad_descriptors_are_refused(void) {
    const ptrdiff_t negative[] = {2, -3};
    const ptrdiff_t huge[] = {PTRDIFF_MAX, PTRDIFF_MAX};
    const ascend_ops_array bad[] = {
        {inputs, ASCEND_OPS_NO_DTYPE, 2, SHAPE, NULL, 0},
        {inputs, (ascend_ops_dtype)99, 2, SHAPE, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, -1, SHAPE, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, 65, SHAPE, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, 2, NULL, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, 2, negative, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, 2, huge, NULL, 0},
        {inputs, ASCEND_OPS_FLOAT32, 2, SHAPE, huge, 0},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        REFUSED(plan_ndtri(&bad[i]), BAD_TYPE, "p ");
        REFUSED(ascend_ops_forward(&call, &OUT), BAD_VALUE, "planned");
        CHECK(!plan_ndtri(&X) && ascend_ops_bytes(&bad[i]) == -1);
        REFUSED(ascend_ops_forward(&call, &bad[i]), BAD_TYPE, "out ");
        REFUSED(ascend_ops_backward(&call, &bad[i], (const ascend_ops_array *[]){&OUT}, 1),
                BAD_TYPE, "upstream ");
    }
    for (unsigned flag = ASCEND_OPS_WEAK << 1; flag; flag <<= 1) {
        const ascend_ops_array flagged = {NULL, ASCEND_OPS_FLOAT32, 2, SHAPE, NULL, flag};
        REFUSED(plan_ndtri(&flagged), BAD_TYPE, "unknown flags");
        CHECK(!plan_ndtri(&X));
        REFUSED(ascend_ops_forward(&call, &flagged), BAD_TYPE, "unknown flags");
        REFUSED(ascend_ops_backward(&call, &X, (const ascend_ops_array *[]){&flagged}, 1), BAD_TYPE,
                "unknown flags");
    }
}

static void bad_calls_are_refused(void) {
    CHECK(ascend_ops_plan_kl_div(NULL, NULL, NULL) && ascend_ops_forward(NULL, NULL));
    CHECK(ascend_ops_backward(NULL, NULL, NULL, 0));
    REFUSED(ascend_ops_plan_kl_div(&call, NULL, NULL), BAD_TYPE, "args is NULL");
    REFUSED(plan_ndtri(NULL), BAD_TYPE, "p is NULL");
    REFUSED(ascend_ops_plan_unary(&call, &(ascend_ops_unary_args){"sin", &X}, NULL), BAD_VALUE,
            "ndtri");
    const ascend_ops_kl_div_args kl = {.x = &X, .target = &X, .reduction = 7};
    REFUSED(ascend_ops_plan_kl_div(&call, &kl, NULL), BAD_VALUE, "reduction");
    REFUSED(ascend_ops_plan_eltwise(&call, &(ascend_ops_eltwise_args){.inputs = {&X, 33}}, NULL),
            BAD_VALUE, "33");

    CHECK(!plan_ndtri(&X));
    REFUSED(ascend_ops_forward(&call, NULL), BAD_TYPE, "out is NULL");
    REFUSED(ascend_ops_backward(&call, &X, NULL, 1), BAD_VALUE, "it must have 1");
    REFUSED(ascend_ops_backward(&call, &OUT, (const ascend_ops_array *[]){&X}, 1), BAD_VALUE,
            "overlaps");
    ascend_ops_call copy = call;
    CHECK(ascend_ops_forward(&copy, &OUT) == ASCEND_OPS_BAD_VALUE);
}

static bool stop_at_once(void *asked) { return ++*(int *)asked; }

static void a_hook_stops_endless_work(void) {
    const ptrdiff_t shape[] = {1 << 24, 1 << 24};
    const ptrdiff_t strides[] = {0, 0};
    const ascend_ops_array x = {inputs, ASCEND_OPS_FLOAT32, 2, shape, strides, 0};
    const ascend_ops_array sum = {outputs, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_kl_div_args args = {.x = &x, .target = &x, .reduction = ASCEND_OPS_REDUCE_SUM};
    const ascend_ops_hooks hooks = {.should_stop = stop_at_once};
    int asked = 0;
    ascend_ops_set_num_threads(3);
    const ascend_ops_options options = {.hooks = &hooks, .context = &asked};
    CHECK(!ascend_ops_plan_kl_div(&call, &args, &options));
    REFUSED(ascend_ops_forward(&call, &sum), INTERRUPTED, "interrupted");
    CHECK(asked == 1);
}

static void values_that_would_be_misread_are_refused(void) {
    int32_t weights[] = {1, 2};
    const ascend_ops_array where = {weights, ASCEND_OPS_INT32, 1, SHAPE, NULL, 0};
    const ascend_ops_array loss = {outputs, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_entropy_with_logits_args entropy = {&X, ASCEND_OPS_REDUCE_SUM, 1, 1, &where};
    CHECK(!ascend_ops_plan_entropy_with_logits(&call, &entropy, NULL));
    REFUSED(ascend_ops_forward(&call, &loss), BAD_VALUE, "a mask must hold only 0 and 1");

    float indices[] = {0, 16777216};
    const ascend_ops_array x = {indices, ASCEND_OPS_FLOAT32, 1, SHAPE, NULL, 0};
    const ascend_ops_one_hot_args encoding = {.x = &x};
    REFUSED(ascend_ops_plan_one_hot(&call, &encoding, NULL), BAD_VALUE, "below 16777216");
}

int main(void) {
    plans_need_no_data();
    values_that_would_be_misread_are_refused();
    each_operator_runs_both_ways();
    each_loss_of_logits_runs();
    bad_descriptors_are_refused();
    bad_calls_are_refused();
    a_hook_stops_endless_work();
    printf("the C API: %d checks failed\n", failures);
    return failures > 0;
}
