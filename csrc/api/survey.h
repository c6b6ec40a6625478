/* Reads all of an array before anything is written, to check its values. */
#pragma once

#include "api/arrays.h"

/* Looks at contiguous elements. Returns how many pass before one fails, and may raise `highest`. */
typedef ptrdiff_t value_check(const void *rule, const char *values, ptrdiff_t count,
                              int64_t *highest);

struct survey {
    const struct argument *argument;
    enum dtype as; /* in which `check` sees the elements: DTYPE_INT64 or DTYPE_FLOAT64 */
    value_check *check;
    const void *rule;
    const char *noun;    /* for "x has <noun> 3 at position (0, 2); <allowed>" */
    const char *allowed; /* the rest of that message */
};

/* Fails on the first element in C order that does not pass. `highest` starts at -1. */
bool run_survey(struct call *call, const struct survey *survey, int64_t *highest);

/* Checks that float indices are whole numbers, and that a float mask holds only 0 and 1. */
bool check_floats_as_integers(struct call *call);
