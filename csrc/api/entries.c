#include "api/entries.h"

#include "api/rules.h"
#include "api/selectors.h"
#include "api/survey.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The limit for one row. A thread holds all of a row's entries at once, at some fifty bytes each,
 * and cannot be interrupted within a row. */
enum { MOST_ENTRIES = 1 << 22 };

bool plan_entries(struct call *call) {
    if (!call->entries) {
        return true;
    }
    const struct argument *classes = &call->entries[0];
    const struct argument *numbers = &call->entries[1];
    const int axis = class_axis(call);
    struct shape expected = call->shape;
    expected.sizes[axis] = classes->array->ndim == expected.ndim ? entries_per_row(call) : 0;
    if (!has_shape(classes->array, expected.ndim, expected.sizes)) {
        return FAIL(call, BAD_VALUE,
                    "%s has shape %s; it must have the shape of %s, %s, but for any length along "
                    "axis %d",
                    name_text(classes).chars, shape_text(classes->array).chars,
                    name_text(call->arguments).chars, shape_text(data_of(call, 0)).chars, axis);
    }
    if (!has_shape(numbers->array, expected.ndim, expected.sizes)) {
        return FAIL(call, BAD_VALUE, "%s has shape %s; it must have the shape of %s, %s",
                    name_text(numbers).chars, shape_text(numbers->array).chars,
                    name_text(classes).chars, shape_text(classes->array).chars);
    }
    return entries_per_row(call) <= MOST_ENTRIES ||
           FAIL(call, BAD_VALUE, "%s has %td entries for each row; it must have at most %d",
                name_text(classes).chars, entries_per_row(call), MOST_ENTRIES);
}

struct entry_lines {
    struct axis axis;
    struct block block;
};

/* A tile whose lines run along the entries of an array, which is the layout's `operand`. */
static struct tile tile_of(const struct call *call, const struct entry_rows *entries, int operand,
                           const ascend_ops_array *array, struct entry_lines *lines) {
    lines->axis.size = lines->block.piece = lines->block.count = entries_per_row(call);
    lines->axis.stride[operand] = stride_of(array, class_axis(call));
    lines->block.axes = &lines->axis;
    lines->block.cut = 0;
    lines->block.offset[operand] = 0;
    return (struct tile){entries->layout, entries->rows, &lines->block};
}

static void read_array(const struct call *call, const struct entry_rows *entries, int which,
                       enum dtype as, void *to) {
    struct entry_lines lines;
    const int operand = entries->operand + which;
    const struct tile tile = tile_of(call, entries, operand, call->entries[which].array, &lines);
    gather_input(&tile, operand, as, to, entries->spare);
}

void read_entries(const struct call *call, const struct entry_rows *entries) {
    const ptrdiff_t count = entries->rows->count * entries_per_row(call);
    if (count == 0) {
        return;
    }
    if (dtype_is_whole(dtype_of(call->entries->array))) {
        read_array(call, entries, 0, DTYPE_INT64, entries->classes);
    } else {
        read_array(call, entries, 0, DTYPE_FLOAT64, entries->numbers);
        const double first_inexact = first_inexact_index(dtype_of(call->entries->array));
        for (ptrdiff_t i = 0; i < count; i++) {
            const double index = entries->numbers[i];
            entries->classes[i] = is_exact_index(index, first_inexact) ? (int64_t)index : -1;
        }
    }
    read_array(call, entries, 1, DTYPE_FLOAT64, entries->numbers);
}

void write_entry_gradients(const struct call *call, const struct entry_rows *entries,
                           const ascend_ops_array *gradient, double *values) {
    if (entries_per_row(call) > 0) {
        struct entry_lines lines;
        const struct tile tile = tile_of(call, entries, entries->operand + 2, gradient, &lines);
        scatter_output(&tile, entries->operand + 2, DTYPE_FLOAT64, (char *)values, entries->spare);
    }
}

/* The classes seen so far in some rows, in a hash table. A class's key is row * classes + class, so
 * what an earlier row left counts as empty, and the table need not be cleared between rows. One row
 * fills at most a quarter of it. */
struct seen {
    int bits;
    int64_t *cells;
};

/* A table that is larger than a row needs has fewer collisions, whose branches are costly. */
static int bits_of_table(ptrdiff_t per_row, ptrdiff_t rows) {
    return 64 - __builtin_clzll(larger(4 * per_row, per_row * rows / 2) - 1);
}

static void clear_table(struct seen seen) {
    memset(seen.cells, -1, sizeof *seen.cells << seen.bits);
}

static bool is_new(struct seen seen, int64_t first_key, int64_t index) {
    static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    const int64_t key = first_key + index;
    uint64_t cell = (uint64_t)index * GOLDEN_RATIO >> (64 - seen.bits);
    while (seen.cells[cell] >= first_key && seen.cells[cell] != key) {
        cell = (cell + 1) & (((uint64_t)1 << seen.bits) - 1);
    }
    const bool was_empty = seen.cells[cell] < first_key;
    seen.cells[cell] = key;
    return was_empty;
}

/* How many of a row's entries pass before one fails. Rows must come in order. */
static ptrdiff_t count_good_entries(const struct entry_rows *entries, ptrdiff_t row,
                                    ptrdiff_t per_row, uint64_t classes, struct seen seen) {
    const int64_t first_key = row * (int64_t)classes;
    for (ptrdiff_t entry = 0; entry < per_row; entry++) {
        const ptrdiff_t i = entry * entries->rows->count + row;
        if (!is_padding(entries->numbers[i]) && ((uint64_t)entries->classes[i] >= classes ||
                                                 !is_new(seen, first_key, entries->classes[i]))) {
            return entry;
        }
    }
    return per_row;
}

bool spoil_bad_entries(const struct call *call, const struct entry_rows *entries) {
    const ptrdiff_t rows = entries->rows->count;
    const ptrdiff_t per_row = entries_per_row(call);
    const uint64_t classes = size_along(&call->shape, call->row_axis);
    const int bits = bits_of_table(larger(per_row, 1), rows);
    const struct seen seen = {bits, malloc(sizeof *seen.cells << bits)};
    if (!seen.cells) {
        return false;
    }
    clear_table(seen);
    for (ptrdiff_t row = 0; row < rows; row++) {
        if (count_good_entries(entries, row, per_row, classes, seen) < per_row) {
            for (ptrdiff_t entry = 0; entry < per_row; entry++) {
                entries->classes[entry * rows + row] = 0;
                entries->numbers[entry * rows + row] = entry == 0 ? NAN : -INFINITY;
            }
        }
    }
    free(seen.cells);
    return true;
}

enum { MASK_OPERAND, CLASSES_OPERAND };

/* `finding->detail` is the position of the bad entry in its row, or OUT_OF_MEMORY. */
enum { OUT_OF_MEMORY = -1 };

static ptrdiff_t count_good_rows(const void *rule, const struct tile *tile, struct scratch *scratch,
                                 struct finding *finding) {
    const struct call *call = rule;
    const ptrdiff_t rows = tile->line->count;
    const ptrdiff_t per_row = entries_per_row(call);
    const ptrdiff_t count = rows * per_row;
    const int bits = bits_of_table(per_row, rows);
    int64_t *memory =
        scratch_borrow(scratch, (2 * count + larger(count, (ptrdiff_t)1 << bits)) * sizeof *memory);
    finding->detail = OUT_OF_MEMORY;
    if (!memory) {
        return 0;
    }
    char *inside = scratch->tiles;
    memset(inside, 1, rows);
    if (call->mask) {
        gather_input(tile, MASK_OPERAND, DTYPE_BOOL, inside, inside + ENTRIES_AT_A_TIME);
    }
    const struct entry_rows entries = {
        tile->layout,      tile->line, CLASSES_OPERAND, memory, (double *)(memory + count),
        memory + 2 * count};
    read_entries(call, &entries);
    const struct seen seen = {bits, entries.spare};
    clear_table(seen);
    const uint64_t classes = size_along(&call->shape, call->row_axis);
    ptrdiff_t row = 0;
    for (; row < rows; row++) {
        finding->detail =
            inside[row] ? count_good_entries(&entries, row, per_row, classes, seen) : per_row;
        if (finding->detail < per_row) {
            break;
        }
    }
    scratch_give_back(scratch, memory);
    return row;
}

bool check_entries(struct call *call) {
    if (array_size(call->entries->array) == 0) {
        return true;
    }
    struct shape shape;
    shape_without(&call->shape, call->row_axis, true, &shape);
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &shape);
    layout_add(layout, mask_of(call), call->row_axis);
    layout_add(layout, call->entries[0].array, 0);
    layout_add(layout, call->entries[1].array, 0);
    layout_finish(layout, C_ORDER);
    const ptrdiff_t per_row = entries_per_row(call);
    const struct scan scan = {count_good_rows, call, rows_at_a_time(call), 8 * (double)per_row};
    struct finding finding;
    if (!run_scan(call, &scan, &finding)) {
        return false;
    }
    if (finding.first_failure == ALL_PASSED || finding.detail == OUT_OF_MEMORY) {
        return finding.first_failure == ALL_PASSED || fail_for_lack_of_memory(call);
    }
    shape.sizes[class_axis(call)] = per_row;
    const ptrdiff_t faster = size_along(&shape, ~all_axes(class_axis(call) + 1));
    const ptrdiff_t row = finding.first_failure;
    const enum dtype type = dtype_of(call->entries->array);
    const double classes = (double)size_along(&call->shape, call->row_axis);
    const bool skips_classes = !dtype_is_whole(type) && first_inexact_index(type) < classes;
    char allowed[sizeof call->outer->message];
    snprintf(allowed, sizeof allowed,
             "it must be a whole number in [0, %.0f)%s, and not repeated in its row, unless %s is "
             "%d or less there, which marks padding",
             skips_classes ? first_inexact_index(type) : classes,
             skips_classes ? ", since its float dtype rounds larger integers" : "",
             call->entries[1].parameter->name, PADDING_CEILING);
    return fail_at(call, call->entries, &shape,
                   (row / faster * per_row + finding.detail) * faster + row % faster, "the class",
                   allowed);
}
