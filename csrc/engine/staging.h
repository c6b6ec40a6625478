/* Staging presents a tile of any operand to a kernel as contiguous lines of the dtype that it
 * wants: in place where the operand is already held so, else through a small buffer. */
#pragma once

#include "engine/tiling.h"

/* The elements that are staged together: `lines->count` lines of `line->count` elements each. The
 * block `line` covers the axes along a line, and `lines` those from one line to the next. */
struct tile {
    const struct layout *layout;
    const struct block *line, *lines;
};

struct lines {
    char *data;
    ptrdiff_t step; /* bytes from one line to the next */
};

/* `buffer` has room for the tile in the dtype `as`, and `spare` for it in the operand's own.
 * `spare` is free again on return. */
struct lines stage_input(const struct tile *tile, int operand, enum dtype as, char *buffer,
                         char *spare);

/* The same, but lines in `buffer` need not lie end to end. A line that repeats is staged once, with
 * a step of 0. Long lines may be padded, so both buffers need one part in MOST_PADDING_RATIO more
 * room. */
enum { MOST_PADDING_RATIO = 8 };
struct lines stage_loose_input(const struct tile *tile, int operand, enum dtype as, char *buffer,
                               char *spare);

/* Like stage_input, but always into `buffer`, with the lines end to end. */
void gather_input(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare);

/* Where a kernel should write. commit_output then moves the values to the operand if need be. */
struct lines stage_output(const struct tile *tile, int operand, enum dtype as, char *buffer);
void commit_output(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare);

/* Writes to the operand the lines that lie end to end in `buffer`, and may overwrite `buffer`. */
void scatter_output(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare);

/* Whether a kernel that wants `as` can read the operand's elements as they are. */
static inline bool is_held_as(const struct operand *operand, enum dtype as) {
    const bool byte_mask =
        as == DTYPE_BOOL && dtype_is_whole(operand->type) && dtype_size(operand->type) == 1;
    return byte_mask || (operand->type == as && !operand->swapped);
}
