#include "engine/gather.h"

#include "engine/convert.h"

/* Elements are converted this many at a time, on the stack. */
enum { STEP = 128 };

void block_offsets(const struct block *block, int operand, ptrdiff_t *offsets) {
    offsets[0] = block->offset[operand];
    ptrdiff_t count = 1;
    for (int axis = 0; axis <= block->cut; axis++) {
        const ptrdiff_t stride = block->axes[axis].stride[operand];
        const ptrdiff_t size = block_size(block, axis);
        for (ptrdiff_t i = 0; i < count; i++) {
            const ptrdiff_t first = offsets[i];
            for (ptrdiff_t position = 1; position < size; position++) {
                offsets[position * count + i] = first + position * stride;
            }
        }
        count *= size;
    }
}

INLINE void copy_in(ptrdiff_t size, const char *data, const ptrdiff_t *offsets, ptrdiff_t count,
                    char *to) {
    static const char zero[sizeof(double)];
    for (ptrdiff_t i = 0; i < count; i++) {
        memcpy(to + i * size, offsets[i] == NOWHERE ? zero : data + offsets[i], size);
    }
}

INLINE void copy_out(ptrdiff_t size, char *data, const ptrdiff_t *offsets, ptrdiff_t count,
                     const char *from) {
    for (ptrdiff_t i = 0; i < count; i++) {
        if (offsets[i] != NOWHERE) {
            memcpy(data + offsets[i], from + i * size, size);
        }
    }
}

void gather_elements(const struct operand *operand, const ptrdiff_t *offsets, ptrdiff_t count,
                     double *values) {
    const ptrdiff_t size = dtype_size(operand->type);
    char elements[STEP * sizeof(double)];
    for (ptrdiff_t done = 0; done < count; done += STEP) {
        const ptrdiff_t length = smaller(count - done, STEP);
        WITH_CONSTANT_SIZE(copy_in, size, operand->data, offsets + done, length, elements);
        if (operand->swapped) {
            swap_bytes(elements, size, length);
        }
        convert(operand->type, elements, DTYPE_FLOAT64, (char *)(values + done), length);
    }
}

void scatter_elements(const struct operand *operand, const ptrdiff_t *offsets, ptrdiff_t count,
                      const double *values) {
    const ptrdiff_t size = dtype_size(operand->type);
    char elements[STEP * sizeof(double)];
    for (ptrdiff_t done = 0; done < count; done += STEP) {
        const ptrdiff_t length = smaller(count - done, STEP);
        convert(DTYPE_FLOAT64, (const char *)(values + done), operand->type, elements, length);
        if (operand->swapped) {
            swap_bytes(elements, size, length);
        }
        WITH_CONSTANT_SIZE(copy_out, size, operand->data, offsets + done, length, elements);
    }
}
