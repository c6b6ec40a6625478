#include "api/messages.h"

#include "engine/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void set_status(struct call *call, ascend_ops_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(call->message, sizeof call->outer->message, format, values);
    va_end(values);
    call->status = status;
    call->bad_element.argument = NULL;
}

__attribute__((format(printf, 2, 3))) static void append(struct text *text, const char *format,
                                                         ...) {
    const size_t used = strlen(text->chars);
    const size_t room = sizeof text->chars - used;
    va_list values;
    va_start(values, format);
    if ((size_t)vsnprintf(text->chars + used, room, format, values) >= room) {
        memcpy(text->chars + sizeof text->chars - sizeof "...", "...", sizeof "...");
    }
    va_end(values);
}

struct text tuple_text(int count, const ptrdiff_t *items) {
    struct text text = {"("};
    for (int i = 0; i < count; i++) {
        append(&text, "%s%td", i > 0 ? ", " : "", items[i]);
    }
    append(&text, count == 1 ? ",)" : ")");
    return text;
}

struct text shape_text(const ascend_ops_array *array) {
    return tuple_text(array->ndim, array->shape);
}

struct text name_text(const struct argument *argument) {
    struct text text = {""};
    append(&text, "%s", argument->parameter->name);
    if (argument->index != NOT_IN_A_LIST) {
        append(&text, "[%d]", argument->index);
    }
    return text;
}

struct text number_text(double value, enum dtype type) {
    enum { MOST_DIGITS = 17 };
    struct text text = {""};
    const float_state state = float_state_enter();
    if (isnan(value)) {
        append(&text, "nan");
    } else if (fabs(value) < 1e16 && value == trunc(value)) {
        append(&text, "%.0f", value);
    } else {
        int digits = 0;
        do {
            snprintf(text.chars, sizeof text.chars, "%.*g", ++digits, value);
        } while (digits < MOST_DIGITS && round_number(strtod(text.chars, NULL), type) != value);
    }
    float_state_leave(state);
    return text;
}

struct text element_text(const ascend_ops_array *array, ptrdiff_t offset) {
    const enum dtype type = dtype_of(array);
    if (!dtype_is_whole(type)) {
        double value = 0;
        read_element(array, offset, DTYPE_FLOAT64, &value);
        return number_text(value, dtype_is_float(type) ? type : DTYPE_FLOAT32);
    }
    struct text text = {""};
    int64_t bits = 0;
    read_element(array, offset, DTYPE_INT64, &bits);
    if (type == DTYPE_BOOL) {
        append(&text, bits ? "True" : "False");
    } else if (type == DTYPE_UINT64) {
        append(&text, "%" PRIu64, (uint64_t)bits);
    } else {
        append(&text, "%" PRId64, bits);
    }
    return text;
}

struct text array_text(const ascend_ops_array *array) {
    struct text text = {""};
    if (array->ndim == 0 && array->data) {
        append(&text, "%s %s", dtype_name(dtype_of(array)), element_text(array, 0).chars);
    } else {
        append(&text, "%s of shape %s", dtype_name(dtype_of(array)), shape_text(array).chars);
    }
    return text;
}

const char *dtype_name(enum dtype type) {
    static const char *const names[DTYPE_COUNT] = {
        "no dtype", "bfloat16", "float16",       "float32",    "float64", "bool",
        "int8",     "uint8",    "int16",         "uint16",     "int32",   "uint32",
        "int64",    "uint64",   "float8_e4m3fn", "float8_e5m2"};
    return (unsigned)type < DTYPE_COUNT ? names[type] : "an unknown dtype";
}
