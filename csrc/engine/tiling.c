#include "engine/tiling.h"

static const struct axis UNIT_AXIS = {.size = 1};

const struct block UNIT_BLOCK = {.axes = &UNIT_AXIS, .piece = 1, .count = 1};

struct tiling tiling_of(const struct layout *layout, int first_axis, int axis_count,
                        ptrdiff_t capacity) {
    struct tiling tiling = {
        .axes = axis_count > 0 ? layout->axes + first_axis : &UNIT_AXIS,
        .axis_count = axis_count > 0 ? axis_count : 1,
        .operand_count = layout->operand_count,
        .whole = 1,
    };
    const struct axis *axes = tiling.axes;
    while (tiling.cut + 1 < tiling.axis_count && tiling.whole * axes[tiling.cut].size <= capacity) {
        tiling.whole *= axes[tiling.cut++].size;
    }
    const ptrdiff_t size = axes[tiling.cut].size;
    tiling.piece = tiling.whole * size <= capacity ? size : capacity / tiling.whole;
    tiling.pieces = divide_up(size, tiling.piece);
    tiling.blocks =
        tiling.pieces * element_count(axes + tiling.cut + 1, tiling.axis_count - tiling.cut - 1);
    return tiling;
}

void tiling_block(const struct tiling *tiling, ptrdiff_t index, struct block *block) {
    const struct axis *cut = tiling->axes + tiling->cut;
    const bool slowest = tiling->cut + 1 == tiling->axis_count;
    const ptrdiff_t start = (slowest ? index : index % tiling->pieces) * tiling->piece;
    block->axes = tiling->axes;
    block->cut = tiling->cut;
    block->piece = smaller(tiling->piece, cut->size - start);
    block->count = tiling->whole * block->piece;
    for (int operand = 0; operand < tiling->operand_count; operand++) {
        block->offset[operand] = start * cut->stride[operand];
    }
    ptrdiff_t rest = slowest ? 0 : index / tiling->pieces;
    for (const struct axis *axis = cut + 1; rest > 0; rest /= axis->size, axis++) {
        for (int operand = 0; operand < tiling->operand_count; operand++) {
            block->offset[operand] += rest % axis->size * axis->stride[operand];
        }
    }
}

bool pair_with_transposed_axis(struct layout *layout, int axes) {
    /* A tile of fewer elements would take longer to set up than it saves. */
    enum { SMALLEST_PAIR = 512 };
    for (int operand = 0; operand < layout->operand_count; operand++) {
        int fastest = 0;
        for (int axis = 1; axis < axes; axis++) {
            const ptrdiff_t stride = distance_of(layout->axes[axis].stride[operand]);
            const bool is_large = layout->axes[0].size * layout->axes[axis].size >= SMALLEST_PAIR;
            if (is_large && stride != 0 &&
                stride < distance_of(layout->axes[fastest].stride[operand])) {
                fastest = axis;
            }
        }
        if (fastest > 0) {
            layout_swap_axes(layout, 1, fastest);
            return true;
        }
    }
    return false;
}
