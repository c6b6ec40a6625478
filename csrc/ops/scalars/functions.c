#include "ops/scalars/functions.h"

#include "ops/scalars/kernels.h"
#include "platform/float_state.h"

#include <string.h>

/* These may raise floating-point flags, even for a quiet NaN, since restoring the flags would take
 * longer than the work. */
#define DEFINE_FUNCTION(name, Real, precision)                                                     \
    static Real name##_of_##Real(Real x) {                                                         \
        Real (*const kernel)(Real) = scalar_kernels(precision)->of_##Real[UNARY_##name];           \
        if (__builtin_expect(float_modes_are_default(), 1)) {                                      \
            return kernel(x);                                                                      \
        }                                                                                          \
        const float_state state = float_state_enter();                                             \
        const Real y = kernel(x);                                                                  \
        float_state_leave(state);                                                                  \
        return y;                                                                                  \
    }
#define DEFINE_FUNCTIONS(name, ...)                                                                \
    DEFINE_FUNCTION(name, float, DTYPE_FLOAT32) DEFINE_FUNCTION(name, double, DTYPE_FLOAT64)
FOR_EACH_UNARY_FUNCTION(DEFINE_FUNCTIONS)

uintptr_t find_scalar_function(const char *name, int bits) {
#define MATCH(function, ...)                                                                       \
    if (strcmp(name, #function) == 0) {                                                            \
        return bits == 32 ? (uintptr_t)function##_of_float : (uintptr_t)function##_of_double;      \
    }
    FOR_EACH_UNARY_FUNCTION(MATCH)
    return 0;
}
