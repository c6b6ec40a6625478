#include "runtime/staging.h"

#include "runtime/convert.h"
#include "runtime/copy.h"

static char *first_element(const struct tile *tile, int operand) {
    return tile->layout->operands[operand].data + tile->line->offset[operand] +
           tile->lines->offset[operand];
}

/* Whether the block's elements are `stride` bytes apart in the operand. */
static bool is_evenly_spaced(const struct block *block, int operand, ptrdiff_t stride) {
    for (int axis = 0; axis <= block->cut; axis++) {
        const ptrdiff_t size = block_size(block, axis);
        if (size > 1 && block->axes[axis].stride[operand] != stride) {
            return false;
        }
        stride *= size;
    }
    return true;
}

/* Whether the operand holds the tile as contiguous, evenly spaced, native-endian lines. */
static bool has_own_lines(const struct tile *tile, int operand) {
    const struct operand *array = &tile->layout->operands[operand];
    return !array->swapped && is_evenly_spaced(tile->line, operand, dtype_size(array->type)) &&
           is_evenly_spaced(tile->lines, operand, tile->lines->axes[0].stride[operand]);
}

static struct lines own_lines(const struct tile *tile, int operand) {
    return (struct lines){first_element(tile, operand), tile->lines->axes[0].stride[operand]};
}

/* Copies between the operand and a dense buffer of its own dtype, in the tile's order. */
static void transfer(const struct tile *tile, int operand, char *dense, bool to_operand) {
    const ptrdiff_t element_size = dtype_size(tile->layout->operands[operand].type);
    struct span spans[MAX_AXES];
    int count = 0;
    ptrdiff_t dense_stride = element_size;
    const struct block *blocks[] = {tile->line, tile->lines};
    for (int i = 0; i < 2; i++) {
        for (int axis = 0; axis <= blocks[i]->cut; axis++) {
            const ptrdiff_t size = block_size(blocks[i], axis);
            const ptrdiff_t stride = blocks[i]->axes[axis].stride[operand];
            if (size > 1) {
                spans[count++] = to_operand ? (struct span){size, dense_stride, stride}
                                            : (struct span){size, stride, dense_stride};
            }
            dense_stride *= size;
        }
    }
    char *strided = first_element(tile, operand);
    copy_box(to_operand ? dense : strided, to_operand ? strided : dense, element_size, spans,
             count);
}

static struct lines dense_lines(const struct tile *tile, enum dtype type, char *buffer) {
    return (struct lines){buffer, tile->line->count * dtype_size(type)};
}

static void convert_lines(const struct tile *tile, enum dtype from_type, struct lines from,
                          enum dtype to_type, struct lines to) {
    const ptrdiff_t length = tile->line->count;
    if (from.step == length * dtype_size(from_type) && to.step == length * dtype_size(to_type)) {
        convert(from_type, from.data, to_type, to.data, length * tile->lines->count);
        return;
    }
    for (ptrdiff_t line = 0; line < tile->lines->count; line++) {
        convert(from_type, from.data + line * from.step, to_type, to.data + line * to.step, length);
    }
}

struct lines stage_input(const struct tile *tile, int operand, enum dtype as, char *buffer,
                         char *spare) {
    const struct operand *array = &tile->layout->operands[operand];
    const bool same_elements = array->type == as || is_held_as(array, as);
    struct lines source = own_lines(tile, operand);
    if (!has_own_lines(tile, operand)) {
        source = dense_lines(tile, array->type, same_elements ? buffer : spare);
        transfer(tile, operand, source.data, false);
        if (array->swapped) {
            swap_bytes(source.data, dtype_size(array->type),
                       tile->line->count * tile->lines->count);
        }
    }
    if (same_elements) {
        return source;
    }
    const struct lines converted = dense_lines(tile, as, buffer);
    convert_lines(tile, array->type, source, as, converted);
    return converted;
}

void gather_input(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare) {
    if (stage_input(tile, operand, as, buffer, spare).data != buffer) {
        transfer(tile, operand, buffer, false);
    }
}

struct lines stage_output(const struct tile *tile, int operand, enum dtype as, char *buffer) {
    const bool in_place =
        tile->layout->operands[operand].type == as && has_own_lines(tile, operand);
    return in_place ? own_lines(tile, operand) : dense_lines(tile, as, buffer);
}

void commit_output(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare) {
    const struct operand *array = &tile->layout->operands[operand];
    const bool direct = has_own_lines(tile, operand);
    char *dense = buffer;
    if (array->type != as) {
        dense = spare;
        convert_lines(tile, as, dense_lines(tile, as, buffer), array->type,
                      direct ? own_lines(tile, operand) : dense_lines(tile, array->type, spare));
    }
    if (!direct) {
        if (array->swapped) {
            swap_bytes(dense, dtype_size(array->type), tile->line->count * tile->lines->count);
        }
        transfer(tile, operand, dense, true);
    }
}
