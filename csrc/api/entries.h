/* Entries, which list a few classes of each row with a number for each, as a top-k teacher does. */
#pragma once

#include "api/arrays.h"
#include "engine/kernel_calls.h"
#include "engine/tiling.h"

/* An entry whose number is this or less is padding. Writers pad with -inf, -1e9, the dtype's lowest
 * value or -1e4, which bfloat16 rounds to -9984. No real log-probability comes near. */
enum { PADDING_CEILING = -9000 };
static inline bool is_padding(double number) { return number <= PADDING_CEILING; }

/* Checks the shapes of the call's entries, if it has any. `shape` and `row_axis` must be set. */
bool plan_entries(struct call *call);

/* Fails on the first class that is out of range or repeated, in a row inside the mask. */
bool check_entries(struct call *call);

static inline int class_axis(const struct call *call) { return __builtin_ctzll(call->row_axis); }

static inline ptrdiff_t entries_per_row(const struct call *call) {
    return call->entries->array->shape[class_axis(call)];
}

/* How many rows to take at a time, so that a few arrays of their entries fit the scratch. */
enum { ENTRIES_AT_A_TIME = 5120 };
static inline ptrdiff_t rows_at_a_time(const struct call *call) {
    const ptrdiff_t rows = larger(ENTRIES_AT_A_TIME / larger(entries_per_row(call), 1), 1);
    return rows > WIDEST_VECTOR ? rows - rows % WIDEST_VECTOR : rows;
}

/* The entries of some rows. Entry j of row i is at [j * rows->count + i] in each array. */
struct entry_rows {
    const struct layout *layout;
    const struct block *rows;
    int operand; /* the classes' operand; the numbers and their gradient are the next two */
    int64_t *classes;
    double *numbers;
    void *spare; /* working space as large as `numbers` */
};

/* Fills `classes` and `numbers`. The classes are not range-checked, so the caller must check each
 * before using it. A float class that is not exact is read as -1. */
void read_entries(const struct call *call, const struct entry_rows *entries);

/* For a call that spoils bad rows: gives each of them one entry, of NaN. False if memory ran out.
 */
bool spoil_bad_entries(const struct call *call, const struct entry_rows *entries);

/* `values` has the layout of `entries->numbers`, and may be overwritten. */
void write_entry_gradients(const struct call *call, const struct entry_rows *entries,
                           const ascend_ops_array *gradient, double *values);
