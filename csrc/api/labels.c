#include "api/labels.h"

#include "api/rules.h"
#include "api/survey.h"
#include "engine/convert.h"

#include <stdio.h>

bool read_ignored_index(struct call *call, const ascend_ops_array *ignore_index,
                        const ascend_ops_array *indices, struct ignored_index *ignored) {
    *ignored = (struct ignored_index){false, 0};
    if (!ignore_index || !check_one_integer(call, ignore_index, "ignore_index")) {
        return !ignore_index;
    }
    /* A number that no index can equal ignores nothing. */
    if (!(ignore_index->flags & LONG_INTEGER)) {
        read_element(ignore_index, 0, DTYPE_INT64, &ignored->bits);
        ignored->given = ignored->bits >= 0 || (dtype_of(ignore_index) == DTYPE_UINT64) ==
                                                   (dtype_of(indices) == DTYPE_UINT64);
    }
    return true;
}

bool plan_labels(struct call *call, const ascend_ops_array *ignore_index) {
    if (!call->labels) {
        return true;
    }
    const ascend_ops_array *labels = call->labels->array;
    struct shape rows;
    shape_without(&call->shape, call->row_axis, false, &rows);
    if (!has_shape(labels, rows.ndim, rows.sizes)) {
        return FAIL(call, BAD_VALUE,
                    "%s has shape %s; it must have one class for each row, in the shape %s",
                    name_text(call->labels).chars, shape_text(labels).chars,
                    tuple_text(rows.ndim, rows.sizes).chars);
    }
    return read_ignored_index(call, ignore_index, labels, &call->ignored_label);
}

enum { LABELS_OPERAND, MASK_OPERAND, BLOCK_ROWS = 2048 };

struct label_block {
    int64_t labels[BLOCK_ROWS];
    double spare[BLOCK_ROWS];
    uint8_t inside[BLOCK_ROWS];
};

static ptrdiff_t count_good_labels(const void *rule, const struct tile *tile,
                                   struct scratch *scratch, struct finding *finding) {
    const struct call *call = rule;
    const uint64_t classes = size_along(&call->shape, call->row_axis);
    const struct ignored_index ignored = call->ignored_label;
    const ptrdiff_t rows = tile->line->count;
    struct label_block *block = (struct label_block *)scratch->tiles;
    gather_input(tile, LABELS_OPERAND, DTYPE_INT64, (char *)block->labels, (char *)block->spare);
    memset(block->inside, 1, rows);
    if (call->mask) {
        gather_input(tile, MASK_OPERAND, DTYPE_BOOL, (char *)block->inside, (char *)block->spare);
    }
    ptrdiff_t counted = 0;
    for (ptrdiff_t row = 0; row < rows; row++) {
        const bool counts = (block->inside[row] != 0) & !is_ignored(ignored, block->labels[row]);
        if ((uint64_t)block->labels[row] >= classes && counts && !call->spoils_bad_rows) {
            return row;
        }
        counted += counts;
    }
    finding->count += counted;
    return rows;
}

bool check_labels(struct call *call) {
    struct shape rows;
    shape_without(&call->shape, call->row_axis, false, &rows);
    call->labelled_rows = 0;
    if (shape_size(&rows) == 0) {
        return true;
    }
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &rows);
    layout_add(layout, call->labels->array, 0);
    layout_add(layout, mask_of(call), 0);
    layout_finish(layout, C_ORDER);
    struct finding finding;
    if (!run_scan(call, &(struct scan){count_good_labels, call, BLOCK_ROWS, 1}, &finding)) {
        return false;
    }
    call->labelled_rows = finding.count;
    if (finding.first_failure == ALL_PASSED) {
        return true;
    }
    char allowed[sizeof(struct text)];
    snprintf(allowed, sizeof allowed, "it must be in [0, %td), or equal ignore_index",
             size_along(&call->shape, call->row_axis));
    return fail_at(call, call->labels, &rows, finding.first_failure, "the class", allowed);
}
