/* Two elements overlap if the distance between them is small. That distance is a sum of strides,
 * each times a difference of indices, so the search looks for such differences. */
#include "engine/overlap.h"

enum {
    /* Limits on the search. A false alarm between two arrays usually costs only a copy, but one
     * within an array makes the call fail. */
    STEPS_FOR_TWO_ARRAYS = 1000,
    STEPS_FOR_ONE_ARRAY = 1000000,
};

/* A positive stride, times any integer from `lowest` to `highest`. */
struct term {
    ptrdiff_t stride, lowest, highest;
};

struct search {
    int count;
    struct term terms[2 * MAX_AXES]; /* the longest stride first */
    ptrdiff_t least, most;           /* the range of the terms' sum */
    ptrdiff_t steps_left;
};

static void add_term(struct search *search, ptrdiff_t stride, ptrdiff_t lowest, ptrdiff_t highest) {
    if (stride == 0 || (lowest == 0 && highest == 0)) {
        return;
    }
    const struct term term = stride > 0 ? (struct term){stride, lowest, highest}
                                        : (struct term){-stride, -highest, -lowest};
    search->least += term.stride * term.lowest;
    search->most += term.stride * term.highest;
    struct term *place = search->terms;
    struct term *end = place + search->count;
    while (place < end && place->stride > term.stride) {
        place++;
    }
    if (place < end && place->stride == term.stride) {
        place->lowest += term.lowest;
        place->highest += term.highest;
    } else {
        memmove(place + 1, place, (end - place) * sizeof *place);
        *place = term;
        search->count++;
    }
}

static ptrdiff_t divide_down(ptrdiff_t a, ptrdiff_t b) { return a / b - (a % b < 0); }

/* Whether the terms from `next` on, which span [least, most], may add up to within [low, high]. */
static bool may_reach(struct search *search, int next, ptrdiff_t least, ptrdiff_t most,
                      ptrdiff_t low, ptrdiff_t high) {
    if (most < low || least > high) {
        return false;
    }
    if (next == search->count) {
        return true;
    }
    const struct term term = search->terms[next];
    least -= term.stride * term.lowest;
    most -= term.stride * term.highest;
    const ptrdiff_t last = smaller(term.highest, divide_down(high - least, term.stride));
    for (ptrdiff_t i = larger(term.lowest, -divide_down(most - low, term.stride)); i <= last; i++) {
        const ptrdiff_t moved = i * term.stride;
        if (--search->steps_left < 0 ||
            may_reach(search, next + 1, least, most, low - moved, high - moved)) {
            return true;
        }
    }
    return false;
}

struct bounds {
    uintptr_t start, end;
};

/* An empty array has empty bounds. */
static struct bounds bounds_of(const ascend_ops_array *array) {
    const uintptr_t data = (uintptr_t)array->data;
    struct bounds bounds = {data, data + dtype_size(dtype_of(array))};
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 0) {
            return (struct bounds){0, 0};
        }
        const ptrdiff_t reach = (array->shape[axis] - 1) * stride_of(array, axis);
        *(reach < 0 ? &bounds.start : &bounds.end) += reach;
    }
    return bounds;
}

bool arrays_may_overlap(const ascend_ops_array *a, const ascend_ops_array *b) {
    const struct bounds of_a = bounds_of(a);
    const struct bounds of_b = bounds_of(b);
    if (of_a.start >= of_b.end || of_b.start >= of_a.end) {
        return false;
    }
    struct search search;
    search.count = 0;
    search.least = search.most = 0;
    search.steps_left = STEPS_FOR_TWO_ARRAYS;
    for (int axis = 0; axis < a->ndim; axis++) {
        add_term(&search, stride_of(a, axis), 0, a->shape[axis] - 1);
    }
    for (int axis = 0; axis < b->ndim; axis++) {
        add_term(&search, stride_of(b, axis), 1 - b->shape[axis], 0);
    }
    const ptrdiff_t apart = (ptrdiff_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return may_reach(&search, 0, search.least, search.most, apart - dtype_size(dtype_of(a)) + 1,
                     apart + dtype_size(dtype_of(b)) - 1);
}

bool array_may_overlap_itself(const ascend_ops_array *array) {
    if (!array->strides || bounds_of(array).end == 0) {
        return false;
    }
    const ptrdiff_t near = dtype_size(dtype_of(array)) - 1;
    struct search search;
    search.steps_left = STEPS_FOR_ONE_ARRAY;
    /* Two different elements have a first axis along which they differ. */
    for (int first = 0; first < array->ndim; first++) {
        if (array->shape[first] == 1) {
            continue;
        }
        search.count = 0;
        search.least = search.most = 0;
        for (int axis = first; axis < array->ndim; axis++) {
            const ptrdiff_t last = array->shape[axis] - 1;
            add_term(&search, array->strides[axis], axis == first ? 1 : -last, last);
        }
        if (may_reach(&search, 0, search.least, search.most, -near, near)) {
            return true;
        }
    }
    return false;
}
