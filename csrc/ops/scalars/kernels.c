/* For a single number, scalar instructions are faster than vector ones. */
#define ONE_LANE
#include "simd/back_end.h"

#include "ops/scalars/kernels.h"

#define DEFINE_KERNEL(name, ...)                                                                   \
    static real name##_kernel(real x) { return VALUE_OF(name, x); }
FOR_EACH_UNARY_FUNCTION(DEFINE_KERNEL)

#define LIST_KERNEL(name, ...) name##_kernel,
const struct scalar_kernels KERNEL_TABLE(scalar) = {
    .BY_PRECISION(of_float, of_double) = {FOR_EACH_UNARY_FUNCTION(LIST_KERNEL)}};

#include "simd/end.h"
