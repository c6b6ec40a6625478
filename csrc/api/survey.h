/* Reads all of an array before anything is written, to check its values. */
#pragma once

#include "api/arrays.h"
#include "engine/staging.h"

/* What a scan has seen. */
struct finding {
    int64_t highest;         /* the highest value, for a check that tracks it; starts at -1 */
    ptrdiff_t count;         /* a tally for the check's own use; starts at 0 */
    ptrdiff_t first_failure; /* counted in C order, or ALL_PASSED */
    ptrdiff_t detail;        /* what else the check notes about that failure */
};

static const ptrdiff_t ALL_PASSED = PTRDIFF_MAX;

/* Looks at one block, which is the tile's line. Returns how many positions pass before one fails.
 */
typedef ptrdiff_t block_check(const void *rule, const struct tile *tile, struct scratch *scratch,
                              struct finding *finding);

struct scan {
    block_check *check;
    const void *rule;
    ptrdiff_t block;    /* the most positions in a block */
    double nanoseconds; /* a rough cost per position */
};

/* Runs the check on every block of the scratch's layout, which must be in C order. A failed check
 * shows in `finding`; the result is false only if the call has been stopped. */
bool run_scan(struct call *call, const struct scan *scan, struct finding *finding);

/* Fails with "<argument> has <noun> 3 at position (0, 2); <allowed>". */
bool fail_at(struct call *call, const struct argument *argument, const struct shape *shape,
             ptrdiff_t flat, const char *noun, const char *allowed);

/* Looks at contiguous elements. Returns how many pass before one fails, and may raise `highest`. */
typedef ptrdiff_t value_check(const void *rule, const char *values, ptrdiff_t count,
                              int64_t *highest);

struct survey {
    const struct argument *argument;
    enum dtype as; /* the dtype that `check` sees: DTYPE_INT64 or DTYPE_FLOAT64 */
    value_check *check;
    const void *rule;
    const char *noun, *allowed; /* as for fail_at */
};

/* Fails on the first element in C order that does not pass. `highest` starts at -1. */
bool run_survey(struct call *call, const struct survey *survey, int64_t *highest);
