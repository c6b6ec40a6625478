#include "runtime/convert.h"

#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/layout.h"

#include <math.h>
#include <string.h>

#define INTEGER_CASE(dtype, From)                                                                  \
    case dtype:                                                                                    \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            From value;                                                                            \
            memcpy(&value, from + i * sizeof value, sizeof value);                                 \
            const int64_t wide = from_type == DTYPE_BOOL ? value != 0 : (int64_t)value;            \
            if (to_type == DTYPE_BOOL) {                                                           \
                to[i] = (char)(wide != 0);                                                         \
            } else {                                                                               \
                memcpy(to + i * sizeof wide, &wide, sizeof wide);                                  \
            }                                                                                      \
        }                                                                                          \
        break;

static void convert_integers(enum dtype from_type, const char *restrict from, enum dtype to_type,
                             char *restrict to, ptrdiff_t count) {
    switch (from_type) {
        INTEGER_CASE(DTYPE_BOOL, uint8_t)
        FOR_EACH_INTEGER_DTYPE(INTEGER_CASE)
    default:
        break;
    }
}

/* Between float64 and a half type, by way of float32. */
static void convert_in_two_steps(enum dtype from_type, const char *from, enum dtype to_type,
                                 char *to, ptrdiff_t count) {
    enum { STEP = 256 };
    const struct kernels *float32 = kernels_for(DTYPE_FLOAT32);
    const struct kernels *float64 = kernels_for(DTYPE_FLOAT64);
    float between[STEP];
    for (ptrdiff_t done = 0; done < count; done += STEP) {
        const ptrdiff_t length = smaller(STEP, count - done);
        const char *source = from + done * dtype_size(from_type);
        char *destination = to + done * dtype_size(to_type);
        if (from_type == DTYPE_FLOAT64) {
            float64->narrow(to_type, source, between, length);
            float32->narrow(to_type, between, destination, length);
        } else {
            float32->widen(from_type, source, between, length);
            float64->widen(DTYPE_FLOAT32, between, destination, length);
        }
    }
}

void convert(enum dtype from_type, const char *from, enum dtype to_type, char *to,
             ptrdiff_t count) {
    if (from_type == to_type) {
        memcpy(to, from, count * dtype_size(to_type));
    } else if (!dtype_is_float(to_type)) {
        convert_integers(from_type, from, to_type, to, count);
    } else if ((from_type == DTYPE_FLOAT64 && dtype_is_half(to_type)) ||
               (to_type == DTYPE_FLOAT64 && dtype_is_half(from_type))) {
        convert_in_two_steps(from_type, from, to_type, to, count);
    } else if (from_type == DTYPE_FLOAT64 || dtype_is_half(to_type)) {
        kernels_for(from_type)->narrow(to_type, from, to, count);
    } else {
        kernels_for(to_type)->widen(from_type, from, to, count);
    }
}

#define SWAP_LOOP(bits)                                                                            \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
        uint##bits##_t value;                                                                      \
        memcpy(&value, data + i * sizeof value, sizeof value);                                     \
        value = __builtin_bswap##bits(value);                                                      \
        memcpy(data + i * sizeof value, &value, sizeof value);                                     \
    }

void swap_bytes(char *data, ptrdiff_t size, ptrdiff_t count) {
    if (size == 2) {
        SWAP_LOOP(16)
    } else if (size == 4) {
        SWAP_LOOP(32)
    } else if (size == 8) {
        SWAP_LOOP(64)
    }
}

enum rounding round_scalar(double value, enum dtype type, char *to) {
    const float_state state = float_state_enter();
    double rounded;
    convert(DTYPE_FLOAT64, (const char *)&value, type, to, 1);
    convert(type, to, DTYPE_FLOAT64, (char *)&rounded, 1);
    /* Volatile keeps the comparisons on this side of the change of state. */
    volatile enum rounding outcome = rounded == 0 ? ROUNDED_TO_ZERO : ROUNDED;
    if (isinf(rounded) && !isinf(value)) {
        outcome = OVERFLOWED;
    }
    float_state_leave(state);
    return outcome;
}
