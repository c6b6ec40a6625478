/* Error messages. They name the argument, show its value, and say what is allowed. */
#pragma once

#include "api/call.h"

__attribute__((format(printf, 3, 4), cold)) void
set_status(struct call *call, ascend_ops_status status, const char *format, ...);

/* Sets the status and the message, and evaluates to false. */
#define FAIL(call, status, ...) (set_status(call, ASCEND_OPS_##status, __VA_ARGS__), false)

static inline bool fail_for_lack_of_memory(struct call *call) {
    return FAIL(call, NO_MEMORY, "no memory for the working space of %s", call->description->name);
}

/* Returned by value, so that several can stand in one FAIL. Longer text is truncated. */
struct text {
    char chars[160];
};

/* As Python writes a tuple: "(2, 3)". */
struct text tuple_text(int count, const ptrdiff_t *items);
struct text shape_text(const ascend_ops_array *array);

/* "x", or "inputs[2]". */
struct text name_text(const struct argument *argument);

/* The fewest digits that tell a value from its neighbours in `type`. */
struct text number_text(double value, enum dtype type);
struct text element_text(const ascend_ops_array *array, ptrdiff_t offset);

/* A lone number's value, or else the array's dtype and shape. */
struct text array_text(const ascend_ops_array *array);

/* As NumPy names it. */
const char *dtype_name(enum dtype type);
