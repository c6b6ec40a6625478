#include "engine/staging.h"

#include "engine/convert.h"
#include "engine/copy.h"

static char *first_element(const struct tile *tile, int operand) {
    return tile->layout->operands[operand].data + tile->line->offset[operand] +
           tile->lines->offset[operand];
}

/* Whether the block's elements, taken in order, are all `stride` bytes apart in the operand. */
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

/* Copies between the operand and contiguous lines of its own dtype. */
static void transfer(const struct tile *tile, int operand, struct lines buffer, bool to_operand) {
    const ptrdiff_t element_size = dtype_size(tile->layout->operands[operand].type);
    struct copy_axis axes[MAX_AXES];
    int count = 0;
    const struct block *blocks[] = {tile->line, tile->lines};
    for (int i = 0; i < 2; i++) {
        ptrdiff_t buffer_stride = i == 0 ? element_size : buffer.step;
        for (int axis = 0; axis <= blocks[i]->cut; axis++) {
            const ptrdiff_t size = block_size(blocks[i], axis);
            const ptrdiff_t stride = blocks[i]->axes[axis].stride[operand];
            if (size > 1) {
                axes[count++] = to_operand ? (struct copy_axis){size, buffer_stride, stride}
                                           : (struct copy_axis){size, stride, buffer_stride};
            }
            buffer_stride *= size;
        }
    }
    char *strided = first_element(tile, operand);
    copy_box(to_operand ? buffer.data : strided, to_operand ? strided : buffer.data, element_size,
             axes, count);
}

static struct lines dense_lines(const struct tile *tile, enum dtype type, char *buffer) {
    return (struct lines){buffer, tile->line->count * dtype_size(type)};
}

/* A transposition writes to many lines at once. If their step is a multiple of a large power of
 * two, they fall in the same cache sets and evict each other, so such a step is lengthened. */
static struct lines padded_lines(const struct tile *tile, enum dtype type, char *buffer) {
    struct lines lines = dense_lines(tile, type, buffer);
    if (tile->lines->count > 1 && lines.step % ((ptrdiff_t)MOST_PADDING_RATIO * CACHE_LINE) == 0) {
        lines.step += CACHE_LINE;
    }
    return lines;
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

static struct lines stage(const struct tile *tile, int operand, enum dtype as, bool padded,
                          char *buffer, char *spare) {
    const struct operand *array = &tile->layout->operands[operand];
    const bool same_elements = array->type == as || is_held_as(array, as);
    struct lines source = own_lines(tile, operand);
    if (!has_own_lines(tile, operand)) {
        source = (padded ? padded_lines : dense_lines)(tile, array->type,
                                                       same_elements ? buffer : spare);
        transfer(tile, operand, source, false);
        for (ptrdiff_t line = 0; array->swapped && line < tile->lines->count; line++) {
            swap_bytes(source.data + line * source.step, dtype_size(array->type),
                       tile->line->count);
        }
    }
    if (same_elements) {
        return source;
    }
    const struct lines converted = dense_lines(tile, as, buffer);
    convert_lines(tile, array->type, source, as, converted);
    return converted;
}

struct lines stage_input(const struct tile *tile, int operand, enum dtype as, char *buffer,
                         char *spare) {
    return stage(tile, operand, as, false, buffer, spare);
}

struct lines stage_loose_input(const struct tile *tile, int operand, enum dtype as, char *buffer,
                               char *spare) {
    if (tile->lines->count > 1 && is_evenly_spaced(tile->lines, operand, 0)) {
        struct block first = UNIT_BLOCK;
        first.offset[operand] = tile->lines->offset[operand];
        const struct tile top = {tile->layout, tile->line, &first};
        return (struct lines){stage(&top, operand, as, true, buffer, spare).data, 0};
    }
    return stage(tile, operand, as, true, buffer, spare);
}

void gather_input(const struct tile *tile, int operand, enum dtype as, char *buffer, char *spare) {
    if (stage_input(tile, operand, as, buffer, spare).data != buffer) {
        transfer(tile, operand, dense_lines(tile, as, buffer), false);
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
        transfer(tile, operand, dense_lines(tile, array->type, dense), true);
    }
}

void scatter_output(const struct tile *tile, int operand, enum dtype as, char *buffer,
                    char *spare) {
    if (stage_output(tile, operand, as, buffer).data == buffer) {
        commit_output(tile, operand, as, buffer, spare);
    } else {
        convert_lines(tile, as, dense_lines(tile, as, buffer), as, own_lines(tile, operand));
    }
}
