/* The steps around the map driver that elementwise operators share. */
#pragma once

#include "api/arrays.h"
#include "engine/map.h"

/* Starts a layout over the call's shape, with its data as the first operands. */
static inline struct layout *begin_map(struct call *call) {
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &call->shape);
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, data_of(call, i), 0);
    }
    return layout;
}

/* Runs the map once every operand has been added. `out` is the map's output if it has just one, and
 * otherwise NULL. */
static inline void finish_map(struct call *call, const struct map *map,
                              const ascend_ops_array *out) {
    struct layout *layout = &call->scratch->layout;
    if (element_count(layout->axes, layout->axis_count) > 0) {
        layout->fresh_pages = !out || (out->flags & FRESH_PAGES);
        layout_finish(layout, MEMORY_ORDER);
        map_run(map, call->scratch);
    }
}
