#include "simd/back_end.h"

#include "ops/eltwise/gradients.h"
#include "ops/eltwise/values.h"

const struct eltwise_kernels KERNEL_TABLE(eltwise) = {BATCH_ELEMENTS, eltwise_kernel,
                                                      eltwise_gradients_kernel};

#include "simd/end.h"
