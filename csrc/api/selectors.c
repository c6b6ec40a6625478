#include "api/selectors.h"

#include "api/survey.h"

#include <stdio.h>

double first_inexact_index(enum dtype type) {
    switch (type) {
    case DTYPE_FLOAT8_E5M2:
        return 0x1p3;
    case DTYPE_FLOAT8_E4M3FN:
        return 0x1p4;
    case DTYPE_BFLOAT16:
        return 0x1p8;
    case DTYPE_FLOAT16:
        return 0x1p11;
    case DTYPE_FLOAT32:
        return 0x1p24;
    default:
        return 0x1p53;
    }
}

// NOLINTBEGIN(readability-non-const-parameter): `highest` is in the signature of every check
static ptrdiff_t count_exact_indices(const void *first_inexact, const char *values, ptrdiff_t count,
                                     int64_t *highest) {
    (void)highest;
    for (ptrdiff_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        if (!is_exact_index(value, *(const double *)first_inexact)) {
            return i;
        }
    }
    return count;
}

/* Returns 0 if and only if every value is 0 or 1. It does not branch on the values, so a random
 * mask causes no mispredictions, and the compiler can use vectors. */
static uint64_t stray_bits(bool is_whole, const char *values, ptrdiff_t count) {
    uint64_t found = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            double real;
        } value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        if (!is_whole) {
            value.real *= value.real - 1;
        }
        found |= value.bits;
    }
    return is_whole ? found >> 1 : found << 1; /* without the bit of 1, or the sign of -0 */
}

static ptrdiff_t count_zeros_and_ones(const void *rule, const char *values, ptrdiff_t count,
                                      int64_t *highest) {
    (void)highest;
    const bool is_whole = *(const bool *)rule;
    ptrdiff_t passed = stray_bits(is_whole, values, count) ? 0 : count;
    while (passed < count && !stray_bits(is_whole, values + passed * sizeof(double), 1)) {
        passed++;
    }
    return passed;
}
// NOLINTEND(readability-non-const-parameter)

static bool check_mask_values(struct call *call) {
    const bool is_whole = dtype_is_whole(dtype_of(mask_of(call)));
    const struct survey survey = {
        .argument = call->mask,
        .as = is_whole ? DTYPE_INT64 : DTYPE_FLOAT64,
        .check = count_zeros_and_ones,
        .rule = &is_whole,
        .noun = "the value",
        .allowed =
            "a mask must hold only 0 and 1. Pass `mask != 0`, or `mask == 0` for an additive "
            "mask. To weight rows, take reduction='none' and weight the result"};
    int64_t unused = 0;
    return run_survey(call, &survey, &unused);
}

static bool check_float_indices(struct call *call, const struct argument *argument) {
    const enum dtype type = dtype_of(argument->array);
    const double first_inexact = first_inexact_index(type);
    char allowed[sizeof(struct text)];
    snprintf(allowed, sizeof allowed,
             "an index in %s must be a whole number below %.0f in size, from where that dtype "
             "rounds integers. Keep indices in an integer dtype",
             dtype_name(type), first_inexact);
    const struct survey survey = {argument,       DTYPE_FLOAT64, count_exact_indices,
                                  &first_inexact, "the value",   allowed};
    int64_t unused = 0;
    return run_survey(call, &survey, &unused);
}

bool check_selectors(struct call *call) {
    for (int i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        const enum role role = argument->parameter->role;
        if ((role == INDICES || role == LABELS) && !dtype_is_whole(dtype_of(argument->array)) &&
            !has_private_flag(call, argument->array, LONG_INTEGER) &&
            !check_float_indices(call, argument)) {
            return false;
        }
    }
    return !call->mask || dtype_of(mask_of(call)) == DTYPE_BOOL || check_mask_values(call);
}
