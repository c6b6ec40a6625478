#include "ops/one_hot/indices.h"

#include "api/labels.h"
#include "api/selectors.h"
#include "api/survey.h"
#include "engine/convert.h"
#include "ops/one_hot/kernels.h"

#include <stdio.h>

struct index_rule {
    struct ignored_index ignored;
    bool is_unsigned;
    bool is_limited;
    uint64_t depth;
};

static ptrdiff_t count_in_range(const void *context, const char *indices, ptrdiff_t count,
                                int64_t *highest) {
    const struct index_rule rule = *(const struct index_rule *)context;
    int64_t so_far = *highest;
    for (ptrdiff_t i = 0; i < count; i++) {
        const int64_t bits = index_at(indices, i);
        if (is_ignored(rule.ignored, bits)) {
            continue;
        }
        if (rule.is_limited && (uint64_t)bits >= rule.depth) {
            return i;
        }
        const int64_t value = rule.is_unsigned && bits < 0 ? INT64_MAX : bits;
        so_far = value > so_far ? value : so_far;
    }
    *highest = so_far;
    return count;
}

static bool survey_indices(struct call *call, const struct one_hot *one_hot, bool is_limited,
                           int64_t *highest) {
    const struct index_rule rule = {one_hot->ignored, dtype_of(data_of(call, 0)) == DTYPE_UINT64,
                                    is_limited, is_limited ? one_hot->depth : 0};
    char allowed[sizeof(struct text)] = "";
    if (is_limited) {
        snprintf(allowed, sizeof allowed, "with out_of_range='raise' it must be in [0, %td)",
                 one_hot->depth);
    }
    const struct survey survey = {call->arguments, DTYPE_INT64, count_in_range,
                                  &rule,           "index",     allowed};
    return run_survey(call, &survey, highest);
}

bool check_index_range(struct call *call, const struct one_hot *one_hot) {
    int64_t unused = 0;
    return survey_indices(call, one_hot, true, &unused);
}

static bool find_depth(struct call *call, struct one_hot *one_hot) {
    /* Reading this many would take minutes, only to find that the result fits no memory. */
    static const ptrdiff_t TOO_MANY_INDICES = (ptrdiff_t)1 << 38;
    const ptrdiff_t indices = shape_size(&call->shape);
    if (indices >= TOO_MANY_INDICES) {
        return FAIL(call, NO_MEMORY, "x has shape %s, which is too large for any result",
                    shape_text(data_of(call, 0)).chars);
    }
    int64_t highest = -1;
    if (!check_usable(call, data_of(call, 0), "x") || !begin_work(call, indices) ||
        !end_work(call, check_selectors(call) && survey_indices(call, one_hot, false, &highest))) {
        return false;
    }
    if (highest >= PTRDIFF_MAX) {
        return FAIL(call, NO_MEMORY,
                    "depth=None means max(x) + 1, which is too large for any result");
    }
    one_hot->depth = (ptrdiff_t)highest + 1;
    return true;
}

bool settle_depth(struct call *call, struct one_hot *one_hot) {
    const ascend_ops_array *given = ((const ascend_ops_one_hot_args *)call->args)->depth;
    if (!given) {
        return find_depth(call, one_hot);
    }
    if (!check_one_integer(call, given, "depth")) {
        return false;
    }
    int64_t depth = 0;
    read_element(given, 0, DTYPE_INT64, &depth);
    if (depth >= PTRDIFF_MAX || (depth < 0 && dtype_of(given) == DTYPE_UINT64)) {
        return FAIL(call, NO_MEMORY, "depth %s is too large for any result",
                    element_text(given, 0).chars);
    }
    one_hot->depth = (ptrdiff_t)depth;
    return depth >= 0 ||
           FAIL(call, BAD_VALUE, "depth must be 0 or more, not %s", element_text(given, 0).chars);
}
