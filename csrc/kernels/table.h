/* Compiles every kernel for the back end included before this, into a table named KERNEL_TABLE. */
#include "kernels/convert.h"
#include "kernels/eltwise.h"
#include "kernels/kl_div.h"
#include "kernels/logits.h"
#include "kernels/logits_gradient.h"
#include "kernels/ndtri.h"
#include "kernels/one_hot.h"

_Static_assert(BATCH * sizeof(vreal) <= LARGEST_BATCH_BYTES,
               "the runtime pads for vectors of up to 64 bytes");

const struct kernels KERNEL_TABLE = {
    .batch = BATCH_ELEMENTS,
    .widen = widen,
    .narrow = narrow,
    .fill = fill,
    .one_hot_rows = one_hot_rows,
    .one_hot_classes = one_hot_classes,
    .one_hot_stripe = one_hot_stripe,
    .ndtri = ndtri_kernel,
    .eltwise = eltwise_kernel,
    .kl_div_terms = kl_div_terms_kernel,
    .kl_div_sums = kl_div_sums_kernel,
    .logits_maxima = logits_maxima_kernel,
    .logits_sums = logits_sums_kernel,
    .logits_finish = logits_finish_kernel,
    .logits_gradients = logits_gradients_kernel,
};

#include "simd/end.h"
