/* Cuts a group of axes into blocks of bounded size.
 *
 * A block is a box of elements: all of the fastest axes, a piece of the next axis, and one position
 * along each of the rest. The cuts depend on shape and capacity alone, never on the thread
 * count. */
#pragma once

#include "engine/layout.h"

struct tiling {
    const struct axis *axes;
    int axis_count;
    int operand_count;
    int cut;          /* the axis taken in pieces */
    ptrdiff_t whole;  /* elements in the axes before it */
    ptrdiff_t piece;  /* positions along it in every piece but the last */
    ptrdiff_t pieces; /* along it */
    ptrdiff_t blocks;
};

struct block {
    const struct axis *axes;
    int cut;
    ptrdiff_t piece;
    ptrdiff_t count;                /* elements */
    ptrdiff_t offset[MAX_OPERANDS]; /* bytes from each operand's start to the first element */
};

/* Blocks hold at most `capacity` elements. With no axes there is one block of one element. */
struct tiling tiling_of(const struct layout *layout, int first_axis, int axis_count,
                        ptrdiff_t capacity);

void tiling_block(const struct tiling *tiling, ptrdiff_t index, struct block *block);

/* Looks among the first `axes` for one along which some operand has a shorter stride than along
 * axis 0. If there is one, makes it axis 1 and returns true: a tile over axes 0 and 1 then uses
 * whole cache lines of that operand too. */
bool pair_with_transposed_axis(struct layout *layout, int axes);

/* A block of a single element, with offsets of 0. */
extern const struct block UNIT_BLOCK;

static inline ptrdiff_t block_size(const struct block *block, int axis) {
    return axis == block->cut ? block->piece : block->axes[axis].size;
}

/* How many elements come before block `index`, counting along the fastest axis first. */
static inline ptrdiff_t block_start(const struct tiling *tiling, ptrdiff_t index) {
    const ptrdiff_t laps = index / tiling->pieces;
    const ptrdiff_t along_cut = index % tiling->pieces * tiling->piece;
    return (laps * tiling->axes[tiling->cut].size + along_cut) * tiling->whole;
}
