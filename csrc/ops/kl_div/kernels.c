#include "simd/back_end.h"

#include "ops/kl_div/gradients.h"
#include "ops/kl_div/sums.h"
#include "ops/kl_div/terms.h"

const struct kl_div_kernels KERNEL_TABLE(kl_div) = {BATCH_ELEMENTS, kl_div_terms_kernel,
                                                    kl_div_sums_kernel, sums_of_one_target_kernel,
                                                    kl_div_gradients_kernel};

#include "simd/end.h"
