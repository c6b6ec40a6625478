#include "engine/rows_packing.h"

#include "engine/accumulators.h"
#include "engine/copy.h"
#include "engine/kernels.h"

/* A pass that is packed reads at most two operands and writes none, so the other two operands'
 * buffers are free. */
enum { PACKED_INPUTS = COLUMN_OPERANDS / 2 };

/* Fewer rows than this leave lanes idle even in an AVX2 vector, and are packed however many are
 * wanted, if they have at least two runs to put side by side. */
enum { NARROW_ROWS = WIDEST_VECTOR / 2 };

_Static_assert(NARROW_ROWS *SHORT_ROW_OF_SEVERAL_PASSES <= MOST_PACKED_COLUMNS * RUN_LINES &&
                   TILE_TERMS / COST_PER_PACKED_TERM <= MOST_PACKED_COLUMNS * RUN_LINES,
               "each run of a wanted row must have a column");
_Static_assert((MOST_PARAMETERS + 2 * MOST_ACCUMULATORS) * MOST_PACKED_COLUMNS <= PADDED_TILE_TERMS,
               "the packed parameters and totals must fit the spare buffer");

static bool can_be_packed(const struct panel *panel, const struct pass *pass) {
    /* A packed column does not know its position in the row, which a FIRST_MAXIMUM records. */
    bool has_positions = false;
    for (int k = 0; k < MOST_ACCUMULATORS; k++) {
        has_positions |= pass->accumulators[k] == FIRST_MAXIMUM;
    }
    return panel->plan->strategy == ROWS_AS_COLUMNS && pass->wanted && !pass->writes &&
           pass->reads >> PACKED_INPUTS == 0 && !has_positions;
}

void plan_packing(const struct panel *panel, const struct pass *pass, struct packing *packing) {
    packing->count = NOT_PACKED;
    if (!can_be_packed(panel, pass)) {
        return;
    }
    const ptrdiff_t rows = panel->rows.count;
    uint16_t wanted = 0;
    for (ptrdiff_t row = 0; row < rows; row++) {
        wanted += pass->wanted[row] != 0;
    }
    const ptrdiff_t depth = panel->plan->terms.whole * panel->plan->terms.piece;
    const bool is_narrow =
        rows < NARROW_ROWS && depth / RUN_LINES >= 2 && depth <= SHORT_ROW_OF_SEVERAL_PASSES;
    if (wanted * (COST_PER_PACKED_TERM * depth + COST_PER_PACKED_ROW) <= rows * depth ||
        is_narrow) {
        packing->count = 0;
        for (ptrdiff_t row = 0; packing->count < wanted; row++) {
            packing->rows[packing->count] = (uint16_t)row;
            packing->count += pass->wanted[row] != 0;
        }
    }
}

/* Some consecutive runs of a tile, all with the same number of lines. */
struct runs {
    ptrdiff_t first_line, count, lines;
};

/* Columns beyond the last real one repeat it, to fill a vector. */
static void pack_input(const struct packing *packing, struct runs runs, struct lines from,
                       const struct column_call *packed, int input) {
    const ptrdiff_t size = dtype_size(packed->storage);
    const ptrdiff_t step = packed->step[input];
    const char *first = from.data + runs.first_line * from.step;
    char *to = packed->data[input];
    for (ptrdiff_t k = 0; k < packing->count; k++, to += runs.count * size) {
        struct copy_axis axes[] = {{runs.lines, from.step, step},
                                   {runs.count, RUN_LINES * from.step, size}};
        copy_box(first + packing->rows[k] * size, to, size, axes, 1 + (runs.count > 1));
    }
    const ptrdiff_t spare_columns = packed->width - packing->count * runs.count;
    if (spare_columns > 0) {
        struct copy_axis axes[] = {{runs.lines, step, step}, {spare_columns, 0, size}};
        copy_box(to - size, to, size, axes, 2);
    }
}

static void pack_parameter(const struct packing *packing, struct runs runs, const double *from,
                           double *to, ptrdiff_t width) {
    ptrdiff_t column = 0;
    for (ptrdiff_t k = 0; k < packing->count; k++) {
        for (ptrdiff_t run = 0; run < runs.count; run++) {
            to[column++] = from[packing->rows[k]];
        }
    }
    for (; column < width; column++) {
        to[column] = to[column - 1];
    }
}

static void run_runs(const struct pass *pass, const struct packing *packing, struct runs runs,
                     const struct column_call *tile, struct tile_scratch *scratch) {
    const enum dtype storage = tile->storage;
    const ptrdiff_t lanes = engine_kernels(storage)->lanes;
    struct column_call packed = *tile;
    packed.width = round_up(packing->count * runs.count, lanes);
    packed.depth = runs.lines;
    packed.pitch = round_up(packed.width, WIDEST_VECTOR);
    packed.parameters = scratch->spare;
    packed.totals = scratch->spare + pass->parameters * packed.pitch;
    for (int i = 0; i < PACKED_INPUTS; i++) {
        if (tile->data[i]) {
            packed.data[i] = (char *)scratch->buffers[PACKED_INPUTS + i];
            packed.step[i] = packed.width * dtype_size(storage);
            packed.ahead[i] = 0;
            pack_input(packing, runs, (struct lines){tile->data[i], tile->step[i]}, &packed, i);
        }
    }
    for (int k = 0; k < pass->parameters; k++) {
        pack_parameter(packing, runs, tile->parameters + k * tile->pitch,
                       scratch->spare + k * packed.pitch, packed.width);
    }
    clear_totals(pass, storage, packed.totals, packed.pitch);
    pass->kernel(&packed);
    const double *column = packed.totals;
    for (ptrdiff_t k = 0; k < packing->count; k++) {
        for (ptrdiff_t run = 0; run < runs.count; run++) {
            join_totals(pass, storage, tile->totals + packing->rows[k], tile->pitch, column++,
                        packed.pitch, 1);
        }
    }
}

void run_packed(const struct pass *pass, const struct packing *packing,
                const struct column_call *tile, struct tile_scratch *scratch) {
    const ptrdiff_t whole = tile->depth / RUN_LINES;
    const ptrdiff_t rest = tile->depth % RUN_LINES;
    if (packing->count > 0 && whole > 0) {
        run_runs(pass, packing, (struct runs){0, whole, RUN_LINES}, tile, scratch);
    }
    if (packing->count > 0 && rest > 0) {
        run_runs(pass, packing, (struct runs){whole * RUN_LINES, 1, rest}, tile, scratch);
    }
}
