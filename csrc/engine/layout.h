/* A layout describes the operands of one job, which are its input and output arrays, as the drivers
 * (map.h, rows.h) see them: pointers, and strides along shared axes. */
#pragma once

#include "engine/dtype.h"
#include "simd/compiler.h"

#include <string.h>

enum {
    MAX_AXES = ASCEND_OPS_MAX_DIMS,
    /* The longest list of inputs, a gradient for each, and the upstream gradient. */
    MAX_OPERANDS = 2 * ASCEND_OPS_MAX_INPUTS + 1,
};

/* Bit i stands for axis i. */
typedef uint64_t axis_set;

static inline axis_set only_axis(int axis) { return (axis_set)1 << axis; }
static inline axis_set all_axes(int ndim) { return ndim == 0 ? 0 : ~(axis_set)0 >> (64 - ndim); }
static inline bool has_axis(axis_set axes, int axis) { return (axes >> axis & 1) != 0; }

/* The shape to which the arrays of a job broadcast. */
struct shape {
    int ndim;
    ptrdiff_t sizes[MAX_AXES];
};

struct operand {
    char *data; /* NULL for an optional operand that is absent */
    enum dtype type;
    bool swapped; /* in the other byte order */
};

struct axis {
    ptrdiff_t size;
    int origin;                     /* which axis of the shape this is, until axes merge */
    ptrdiff_t stride[MAX_OPERANDS]; /* in bytes; 0 where an operand is broadcast or absent */
};

/* Axes are listed from the fastest (innermost) to the slowest. None has size 0: a caller with no
 * elements must not run a driver. */
struct layout {
    int operand_count;
    struct operand operands[MAX_OPERANDS];
    bool fresh_pages; /* the result lies on pages that nothing has touched */
    int ndim;         /* of the shape */
    int axis_count;   /* at least 1 */
    int row_axes;     /* for the row driver: the first this many axes are reduced */
    struct axis axes[MAX_AXES + 1];
};

/* To build a layout: one of these two, then layout_add for each operand, then layout_finish. */
void layout_begin(struct layout *layout, const struct shape *shape);
void layout_begin_rows(struct layout *layout, const struct shape *shape, axis_set along_rows);

/* The array, which may be NULL, must broadcast to the shape with the axes in `lacks` removed. */
void layout_add(struct layout *layout, const ascend_ops_array *array, axis_set lacks);

/* layout_finish merges neighbouring axes that every operand can walk with a single stride.
 * MEMORY_ORDER first sorts the axes by their strides. */
enum axis_order { MEMORY_ORDER, C_ORDER };
void layout_finish(struct layout *layout, enum axis_order order);

/* The same after layout_begin_rows, in the memory order of the first `inputs` operands. The others
 * have no say: a small result could otherwise make a panel use a fraction of each cache line. */
void layout_finish_rows(struct layout *layout, int inputs);

void layout_swap_axes(struct layout *layout, int first, int second);

static inline enum dtype dtype_of(const ascend_ops_array *array) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): fault_of refuses any other
    return (enum dtype)array->dtype;
}

static inline ptrdiff_t stride_of(const ascend_ops_array *array, int axis) {
    if (array->strides) {
        return array->strides[axis];
    }
    ptrdiff_t stride = dtype_size(dtype_of(array));
    for (int faster = axis + 1; faster < array->ndim; faster++) {
        stride *= array->shape[faster];
    }
    return stride;
}

/* Which of the array's axes matches `axis` of a shape with `ndim` axes; negative if none does. As
 * in broadcasting, axes are matched from the last. */
static inline int own_axis(const ascend_ops_array *array, axis_set lacks, int ndim, int axis) {
    if (lacks == 0) {
        return array->ndim - (ndim - axis);
    }
    return has_axis(lacks, axis)
               ? -1
               : array->ndim - __builtin_popcountll((all_axes(ndim) & ~lacks) >> axis);
}

static inline ptrdiff_t distance_of(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

/* divide_up counts pieces, so it gives at least 1, even if `a` is 0. */
static inline ptrdiff_t divide_up(ptrdiff_t a, ptrdiff_t b) { return a <= b ? 1 : (a - 1) / b + 1; }
static inline ptrdiff_t round_up(ptrdiff_t a, ptrdiff_t b) { return divide_up(a, b) * b; }

/* Where share `index` starts, if `count` things are cut into `shares` nearly equal shares. */
static inline ptrdiff_t share_start(ptrdiff_t count, ptrdiff_t shares, ptrdiff_t index) {
    if (index == 0 || index == shares) {
        return index == 0 ? 0 : count;
    }
    return count / shares * index + smaller(index, count % shares);
}

#define REPEAT_IN_WORD(Element)                                                                    \
    Element value;                                                                                 \
    memcpy(&value, element, sizeof value);                                                         \
    return value * (UINT64_MAX / (Element) - 1)

/* Eight bytes that hold copies of one element. */
static inline uint64_t repeat_in_word(const char *element, ptrdiff_t size) {
    if (size == 4) {
        REPEAT_IN_WORD(uint32_t);
    }
    if (size == 2) {
        REPEAT_IN_WORD(uint16_t);
    }
    if (size == 1) {
        REPEAT_IN_WORD(uint8_t);
    }
    REPEAT_IN_WORD(uint64_t);
}

static inline ptrdiff_t element_count(const struct axis *axes, int count) {
    ptrdiff_t elements = 1;
    for (int i = 0; i < count; i++) {
        elements *= axes[i].size;
    }
    return elements;
}

/* Operand 0 is never a mask, so a struct whose `mask` is left at 0 has none. */
enum { NO_MASK = 0 };

/* The dtype in which a kernel sees an operand, if operand number `mask` is read as bytes. */
static inline enum dtype operand_type(enum dtype storage, int mask, int operand) {
    return mask != NO_MASK && operand == mask ? DTYPE_BOOL : storage;
}

/* The dtype in which a kernel should see the float operands [0, count): their own if they agree,
 * so that they need no copy, else the working precision. */
static inline enum dtype shared_storage(const struct layout *layout, int count,
                                        enum dtype precision) {
    const struct operand *operands = layout->operands;
    bool agree = precision == DTYPE_FLOAT32 && dtype_is_half(operands[0].type);
    for (int i = 1; agree && i < count; i++) {
        agree = !operands[i].data || operands[i].type == operands[0].type;
    }
    return agree ? operands[0].type : precision;
}
