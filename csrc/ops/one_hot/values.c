#include "ops/one_hot/values.h"

#include "api/rules.h"
#include "engine/convert.h"

#include <math.h>

/* In the order in which Python numbers promote. */
enum number_kind { OMITTED, BOOL_NUMBER, INTEGER_NUMBER, FLOAT_NUMBER };

static enum number_kind kind_of(const ascend_ops_array *value) {
    if (!value) {
        return OMITTED;
    }
    const bool is_integer = dtype_is_whole(dtype_of(value)) || (value->flags & LONG_INTEGER);
    return dtype_of(value) == DTYPE_BOOL ? BOOL_NUMBER : is_integer ? INTEGER_NUMBER : FLOAT_NUMBER;
}

static unsigned promoting_dtype(const ascend_ops_array *value) {
    return value && !(value->flags & ASCEND_OPS_WEAK) ? 1U << value->dtype : 0;
}

static enum dtype implied_dtype(const ascend_ops_array *on, const ascend_ops_array *off) {
    static const enum dtype by_kind[] = {DTYPE_FLOAT32, DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT32};
    const unsigned dtypes = promoting_dtype(on) | promoting_dtype(off);
    return dtypes ? promote(dtypes) : by_kind[larger(kind_of(on), kind_of(off))];
}

struct whole_number {
    bool negative;
    uint64_t magnitude;
};

static struct whole_number read_whole_number(const ascend_ops_array *value) {
    int64_t bits = 0;
    read_element(value, 0, DTYPE_INT64, &bits);
    const bool negative = bits < 0 && dtype_of(value) != DTYPE_UINT64;
    return (struct whole_number){negative, negative ? -(uint64_t)bits : (uint64_t)bits};
}

/* A double that rounds to `type` as the value itself does. For that, an integer too long for a
 * double is rounded to odd: the last bit kept is set if any dropped bit was. */
static double before_rounding(const ascend_ops_array *value, enum dtype type) {
    double number = 0;
    const bool takes_odd = (value->flags & LONG_INTEGER) && type != DTYPE_FLOAT64;
    read_element(value, takes_odd ? sizeof number : 0, DTYPE_FLOAT64, &number);
    if (type == DTYPE_FLOAT64 || !dtype_is_whole(dtype_of(value)) || fabs(number) < 0x1p53) {
        return number;
    }
    const uint64_t dropped = 0x7ff;
    const uint64_t bits = read_whole_number(value).magnitude;
    return copysign((double)((bits | ((bits & dropped) + dropped)) & ~dropped), number);
}

static bool store_float(const ascend_ops_array *value, enum dtype type, char *to) {
    enum { LARGEST_FLOAT16 = 65504 }; /* no float dtype overflows up to here */
    const double number = before_rounding(value, type);
    convert(DTYPE_FLOAT64, (const char *)&number, type, to, 1);
    return fabs(number) <= LARGEST_FLOAT16 || isinf(number) || !isinf(round_number(number, type));
}

#define STORE_CASE(dtype, Integer)                                                                 \
    case dtype: {                                                                                  \
        const Integer narrowed = (Integer)bits;                                                    \
        memcpy(to, &narrowed, sizeof narrowed);                                                    \
        return (uint64_t)narrowed == bits;                                                         \
    }

static bool store_bits(uint64_t bits, enum dtype type, char *to) {
    switch (type) {
        FOR_EACH_INTEGER_DTYPE(STORE_CASE)
    default:
        *to = (char)bits;
        return bits <= 1;
    }
}

static bool store_integer(const ascend_ops_array *value, enum dtype type, char *to) {
    struct whole_number whole;
    if (dtype_is_whole(dtype_of(value))) {
        whole = read_whole_number(value);
    } else {
        const double number = before_rounding(value, DTYPE_FLOAT64);
        if ((value->flags & LONG_INTEGER) || !(fabs(number) < 0x1p64) || number != trunc(number)) {
            return false;
        }
        whole = (struct whole_number){number < 0, (uint64_t)fabs(number)};
    }
    const uint64_t bits = whole.negative ? -whole.magnitude : whole.magnitude;
    const bool keeps_sign =
        dtype_is_signed_integer(type) ? whole.negative == ((int64_t)bits < 0) : !whole.negative;
    return keeps_sign && store_bits(bits, type, to);
}

static bool store(struct call *call, const char *name, const ascend_ops_array *value, char *to) {
    const enum dtype type = dtype_of(call->result);
    if (array_size(value) != 1) {
        return FAIL(call, BAD_VALUE, "%s must be a scalar or a one-element array, not %s", name,
                    array_text(value).chars);
    }
    if (!value->data) {
        return check_usable(call, value, name);
    }
    if (dtype_of(value) == type && type != DTYPE_BOOL && !(value->flags & ~WELL_FORMED)) {
        const uint64_t word = repeat_in_word(value->data, dtype_size(type));
        memcpy(to, &word, sizeof word);
        return true;
    }
    return (dtype_is_float(type) ? store_float : store_integer)(value, type, to) ||
           FAIL(call, BAD_VALUE, "%s is %s, which %s cannot hold%s", name,
                element_text(value, 0).chars, dtype_name(type),
                dtype_is_float(type) ? ": it overflows" : " exactly");
}

bool settle_one_hot_values(struct call *call, char *on, char *off) {
    static double number_one = 1;
    static const ascend_ops_array one = {.data = &number_one, .dtype = ASCEND_OPS_FLOAT64};
    const ascend_ops_one_hot_args *args = call->args;
    call->result->dtype = call->options.dtype
                              ? call->options.dtype
                              : (ascend_ops_dtype)implied_dtype(args->on_value, args->off_value);
    memset(off, 0, sizeof(double));
    const float_state state = float_state_enter();
    const bool stored = store(call, "on_value", args->on_value ? args->on_value : &one, on) &&
                        (!args->off_value || store(call, "off_value", args->off_value, off));
    float_state_leave(state);
    return stored;
}
