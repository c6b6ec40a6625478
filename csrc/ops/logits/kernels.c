#include "simd/back_end.h"

#include "ops/logits/gradients.h"
#include "ops/logits/passes.h"

const struct logits_kernels KERNEL_TABLE(logits) = {logits_maxima_kernel, logits_sums_kernel,
                                                    logits_finish_kernel, logits_gradients_kernel};

#include "simd/end.h"
