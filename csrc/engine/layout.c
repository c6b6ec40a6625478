#include "engine/layout.h"

/* The `origin` of an axis of length 1 that is added to a group of axes that would be empty. */
enum { STAND_IN = -1 };

static void append_axes(struct layout *layout, const struct shape *shape, axis_set chosen) {
    struct axis *first = &layout->axes[layout->axis_count];
    struct axis *next = first;
    first->size = 1;
    first->origin = STAND_IN;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        if (has_axis(chosen, axis) && shape->sizes[axis] != 1) {
            next->size = shape->sizes[axis];
            next++->origin = axis;
        }
    }
    layout->axis_count += (int)larger(next - first, 1);
}

static void clear(struct layout *layout, const struct shape *shape) {
    layout->operand_count = layout->axis_count = layout->row_axes = 0;
    layout->fresh_pages = false;
    layout->ndim = shape->ndim;
}

void layout_begin(struct layout *layout, const struct shape *shape) {
    clear(layout, shape);
    append_axes(layout, shape, ~(axis_set)0);
}

void layout_begin_rows(struct layout *layout, const struct shape *shape, axis_set along_rows) {
    clear(layout, shape);
    append_axes(layout, shape, along_rows);
    layout->row_axes = layout->axis_count;
    append_axes(layout, shape, ~along_rows);
}

static ptrdiff_t stride_along(const struct layout *layout, const ascend_ops_array *array,
                              axis_set lacks, int origin) {
    if (origin == STAND_IN) {
        return dtype_size(dtype_of(array));
    }
    const int own = own_axis(array, lacks, layout->ndim, origin);
    return own < 0 || array->shape[own] == 1 ? 0 : stride_of(array, own);
}

OUT_OF_LINE void set_strides(struct layout *layout, int number, const ascend_ops_array *array,
                             axis_set lacks) {
    for (struct axis *axis = layout->axes; axis < layout->axes + layout->axis_count; axis++) {
        axis->stride[number] = array ? stride_along(layout, array, lacks, axis->origin) : 0;
    }
}

void layout_add(struct layout *layout, const ascend_ops_array *array, axis_set lacks) {
    const int number = layout->operand_count++;
    layout->operands[number] =
        array ? (struct operand){array->data, dtype_of(array), array->flags & ASCEND_OPS_SWAPPED}
              : (struct operand){NULL, NO_DTYPE, false};
    /* Small calls are mostly 1-D, and set_strides would be a tenth of their time. */
    if (array && array->ndim == 1 && layout->ndim == 1 && layout->axis_count == 1 && lacks == 0 &&
        array->shape[0] > 1) {
        layout->axes[0].stride[number] = stride_of(array, 0);
    } else {
        set_strides(layout, number, array, lacks);
    }
}

static void exchange(ptrdiff_t *a, ptrdiff_t *b) {
    const ptrdiff_t old_a = *a;
    *a = *b;
    *b = old_a;
}

void layout_swap_axes(struct layout *layout, int first, int second) {
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no count of axes is negative
    exchange(&layout->axes[first].size, &layout->axes[second].size);
    for (int i = 0; i < layout->operand_count; i++) {
        exchange(&layout->axes[first].stride[i], &layout->axes[second].stride[i]);
    }
}

enum verdict { NO_OPINION, FASTER, NOT_FASTER };

/* Whether axis `a` has a shorter stride than `b` in each of the first `voters` operands. An operand
 * that is broadcast along either axis has no opinion. */
static enum verdict compare_axes(const struct layout *layout, int voters, int a, int b) {
    enum verdict verdict = NO_OPINION;
    for (int i = 0; i < voters; i++) {
        const ptrdiff_t along_a = distance_of(layout->axes[a].stride[i]);
        const ptrdiff_t along_b = distance_of(layout->axes[b].stride[i]);
        if (along_a != 0 && along_b != 0) {
            if (along_a >= along_b) {
                return NOT_FASTER;
            }
            verdict = FASTER;
        }
    }
    return verdict;
}

/* An insertion sort that keeps C order where the operands disagree, as NumPy's iterator does. */
static void sort_axes(struct layout *layout, int voters, int first, int end) {
    for (int axis = first + 1; axis < end; axis++) {
        int place = axis;
        for (int other = axis - 1; other >= first; other--) {
            const enum verdict verdict = compare_axes(layout, voters, axis, other);
            if (verdict == NOT_FASTER) {
                break;
            }
            place = verdict == FASTER ? other : place;
        }
        for (int moving = axis; moving > place; moving--) {
            layout_swap_axes(layout, moving, moving - 1);
        }
    }
}

static bool continues(const struct layout *layout, const struct axis *fast,
                      const struct axis *slow) {
    for (int i = 0; i < layout->operand_count; i++) {
        if (slow->stride[i] != fast->stride[i] * fast->size) {
            return false;
        }
    }
    return true;
}

/* Merges axes [first, end) where it can, and packs them from index `place` on. Returns the index
 * after the last. */
static int merge_axes(struct layout *layout, int first, int end, int place) {
    for (int axis = first; axis < end; axis++) {
        if (axis > first && continues(layout, &layout->axes[place - 1], &layout->axes[axis])) {
            layout->axes[place - 1].size *= layout->axes[axis].size;
        } else if (place++ != axis) {
            layout_swap_axes(layout, place - 1, axis);
        }
    }
    return place;
}

static void sort_and_merge(struct layout *layout, int voters) {
    const int split = layout->row_axes;
    if (split <= 1 && layout->axis_count == split + 1) {
        return;
    }
    sort_axes(layout, voters, 0, split);
    sort_axes(layout, voters, split, layout->axis_count);
    layout->row_axes = merge_axes(layout, 0, split, 0);
    layout->axis_count = merge_axes(layout, split, layout->axis_count, layout->row_axes);
}

void layout_finish(struct layout *layout, enum axis_order order) {
    sort_and_merge(layout, order == MEMORY_ORDER ? layout->operand_count : 0);
}

void layout_finish_rows(struct layout *layout, int inputs) { sort_and_merge(layout, inputs); }
