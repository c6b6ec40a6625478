#include "simd/back_end.h"

#include "ops/logits/kl_gradients.h"
#include "ops/logits/kl_passes.h"
#include "ops/logits/numbers.h"
#include "ops/logits/outcomes.h"
#include "ops/logits/pair_passes.h"
#include "ops/logits/softmax_passes.h"

const struct logits_kernels KERNEL_TABLE(logits) = {
    .maxima = {maxima_of_one_kernel, maxima_of_two_kernel},
    .first_maxima = first_maxima_kernel,
    .softmax_sums = {[WEIGHTS_ONLY] = weights_kernel,
                     [WITH_DROPS] = drops_kernel,
                     [WITH_WEIGHTED_DEPTHS] = weighted_depths_kernel,
                     [FINE_WEIGHTS] = fine_weights_kernel},
    .softmax_gradients = softmax_gradients_kernel,
    .kl_sums = kl_sums_kernel,
    .kl_gradients = kl_gradients_kernel,
    .kl_finish = kl_finish_kernel,
    .js_sums = js_sums_kernel,
    .js_gradients = js_gradients_kernel,
    .both_kl_sums = both_kl_sums_kernel,
#if PRECISION == 64
    .exp = exp_kernel,
    .log = log_kernel,
    .log_of_one_plus = log_of_one_plus_kernel,
    .outcomes = outcomes_kernel,
#endif
};

#include "simd/end.h"
