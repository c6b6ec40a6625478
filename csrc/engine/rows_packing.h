/* Packing, for a panel whose rows are the kernel's columns. A kernel takes as long over a vector in
 * which one lane matters as over a full one. So where few rows are wanted, or the panel has only a
 * few, each run of each wanted row is copied to a column of its own in a smaller tile. The runs'
 * sums are joined in their usual order, so packing changes no bit. For rows_pass.c only. */
#pragma once

#include "engine/rows_plan.h"

/* What packing costs for each term and for each row, counted in terms of a tile that is not packed.
 */
enum { COST_PER_PACKED_TERM = 4, COST_PER_PACKED_ROW = 100 };

enum { MOST_PACKED_COLUMNS = PANEL_ROWS / COST_PER_PACKED_TERM };

struct packing {
    ptrdiff_t count; /* of wanted rows, or NOT_PACKED */
    uint16_t rows[MOST_PACKED_COLUMNS];
};

enum { NOT_PACKED = -1 };

void plan_packing(const struct panel *panel, const struct pass *pass, struct packing *packing);

/* Does what pass->kernel(tile) would for the wanted rows. */
void run_packed(const struct pass *pass, const struct packing *packing,
                const struct column_call *tile, struct tile_scratch *scratch);
