#include "simd/back_end.h"

#include "engine/kernels.h"
#include "engine/loops/columns.h"
#include "engine/loops/convert.h"

#if PRECISION == 64

INLINE bool plain_summands(struct summand summand, struct cursor at, ptrdiff_t line, int count,
                           vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const bool counts = *(const enum summed *)summand.context == COUNT_OF_NONZEROS;
    UNROLLED_FOR (k, count) {
        const vreal value = v_load(cursor_line(at, 0, line + k));
        vreal term = value;
        if (summand.inputs.floats == 2) {
            term *= v_load(cursor_line(at, 1, line + k));
        } else if (counts) {
            term = v_splat(1);
        }
        terms[0][k] = zero_where_zero(value, term);
    }
    return true;
}

INLINE bool grouped_summands(struct summand summand, struct cursor at, ptrdiff_t line, int count,
                             vreal terms[MOST_ACCUMULATORS][BATCH]) {
    UNROLLED_FOR (k, count) {
        const vreal value = v_load(cursor_line(at, 0, line + k));
        UNROLLED_FOR (sum, summand.sums) {
            const vmask belongs = v_bytes_equal(cursor_line(at, 1, line + k), (uint8_t)(sum + 1));
            terms[sum][k] = v_select(belongs, value, v_zero());
        }
    }
    return true;
}

static void sums_kernel(const struct column_call *call) {
    struct summand summand = {.inputs.storage = DTYPE_REAL, .sums = 1, .context = call->options};
    const enum summed summed = *(const enum summed *)call->options;
    if (summed == SUMS_BY_GROUP) {
        summand.inputs = (struct inputs){DTYPE_REAL, 1, true};
        summand.sums = 2;
        sum_columns(summand, grouped_summands, call);
    } else if (summed == SUM_OF_PRODUCTS) {
        summand.inputs.floats = 2;
        sum_columns(summand, plain_summands, call);
    } else {
        summand.inputs.floats = 1;
        sum_columns(summand, plain_summands, call);
    }
}

#endif

const struct engine_kernels KERNEL_TABLE(engine) = {LANES, widen, narrow,
                                                    BY_PRECISION(NULL, sums_kernel)};

#include "simd/end.h"
