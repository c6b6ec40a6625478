#include "engine/convert.h"

#include "engine/kernels.h"
#include "engine/layout.h"

#include <math.h>
#include <string.h>

enum { STEP = 256 }; /* elements at a time, in a conversion by way of a third dtype */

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
    const struct engine_kernels *float32 = engine_kernels(DTYPE_FLOAT32);
    const struct engine_kernels *float64 = engine_kernels(DTYPE_FLOAT64);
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

/* Callers have checked that the values are whole numbers, but another thread may have changed them
 * since, so any value must be safe to convert. */
static void convert_floats_to_integers(enum dtype from_type, const char *from, enum dtype to_type,
                                       char *to, ptrdiff_t count) {
    double values[STEP];
    for (ptrdiff_t done = 0; done < count; done += STEP) {
        const ptrdiff_t length = smaller(STEP, count - done);
        convert(from_type, from + done * dtype_size(from_type), DTYPE_FLOAT64, (char *)values,
                length);
        for (ptrdiff_t i = 0; to_type == DTYPE_BOOL && i < length; i++) {
            to[done + i] = (char)(values[i] != 0);
        }
        for (ptrdiff_t i = 0; to_type != DTYPE_BOOL && i < length; i++) {
            const int64_t limit = values[i] > 0 ? INT64_MAX : INT64_MIN;
            const int64_t whole = fabs(values[i]) < 0x1p63 ? (int64_t)values[i] : limit;
            memcpy(to + (done + i) * sizeof whole, &whole, sizeof whole);
        }
    }
}

void convert(enum dtype from_type, const char *from, enum dtype to_type, char *to,
             ptrdiff_t count) {
    if (from_type == to_type) {
        memcpy(to, from, count * dtype_size(to_type));
    } else if (!dtype_is_float(to_type)) {
        (dtype_is_whole(from_type) ? convert_integers : convert_floats_to_integers)(
            from_type, from, to_type, to, count);
    } else if ((from_type == DTYPE_FLOAT64 && dtype_is_half(to_type)) ||
               (to_type == DTYPE_FLOAT64 && dtype_is_half(from_type))) {
        convert_in_two_steps(from_type, from, to_type, to, count);
    } else if (from_type == DTYPE_FLOAT64 || dtype_is_half(to_type)) {
        engine_kernels(from_type)->narrow(to_type, from, to, count);
    } else {
        engine_kernels(to_type)->widen(from_type, from, to, count);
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

void read_element(const ascend_ops_array *array, ptrdiff_t offset, enum dtype as, void *to) {
    const enum dtype type = dtype_of(array);
    const char *element = (const char *)array->data + offset;
    uint64_t native;
    if (array->flags & ASCEND_OPS_SWAPPED) {
        memcpy(&native, element, dtype_size(type));
        swap_bytes((char *)&native, dtype_size(type), 1);
        element = (const char *)&native;
    }
    if (type == as && dtype_size(type) == sizeof native) {
        memcpy(to, element, sizeof native); /* quicker, for a Python int or float */
    } else {
        convert(type, element, as, to, 1);
    }
}

void write_number(const ascend_ops_array *array, double value) {
    convert(DTYPE_FLOAT64, (const char *)&value, dtype_of(array), array->data, 1);
    if (array->flags & ASCEND_OPS_SWAPPED) {
        swap_bytes(array->data, dtype_size(dtype_of(array)), 1);
    }
}

double round_number(double value, enum dtype type) {
    char element[sizeof(double)];
    convert(DTYPE_FLOAT64, (const char *)&value, type, element, 1);
    convert(type, element, DTYPE_FLOAT64, (char *)&value, 1);
    return value;
}
