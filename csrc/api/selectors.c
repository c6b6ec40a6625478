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

/* For a mask that is read as 64-bit words: the bits of 1, and the sign that 0 may have. */
struct mask_bits {
    uint64_t one, sign;
};

static ptrdiff_t count_zeros_and_ones(const void *rule, const char *values, ptrdiff_t count,
                                      int64_t *highest) {
    (void)highest;
    const struct mask_bits allowed = *(const struct mask_bits *)rule;
    for (ptrdiff_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, values + i * sizeof bits, sizeof bits);
        /* Testing for 0 and then for 1 would branch on the mask, and often be mispredicted. */
        const uint64_t from_zero = bits & ~allowed.sign;
        const uint64_t from_one = bits ^ allowed.one;
        if ((from_zero < from_one ? from_zero : from_one) != 0) {
            return i;
        }
    }
    return count;
}
// NOLINTEND(readability-non-const-parameter)

static bool check_mask_values(struct call *call) {
    static const struct mask_bits OF_INT64 = {1, 0};
    static const struct mask_bits OF_FLOAT64 = {0x3ff0000000000000, 0x8000000000000000};
    const bool is_whole = dtype_is_whole(dtype_of(mask_of(call)));
    const struct survey survey = {
        .argument = call->mask,
        .as = is_whole ? DTYPE_INT64 : DTYPE_FLOAT64,
        .check = count_zeros_and_ones,
        .rule = is_whole ? &OF_INT64 : &OF_FLOAT64,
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
