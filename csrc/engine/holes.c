#include "engine/holes.h"

#include "engine/convert.h"

#include <math.h>

void holes_begin(struct holes *holes, struct hole *items, ptrdiff_t row_length) {
    holes->items = items;
    holes->row_length = row_length;
    holes->count = holes->shift = 0;
    while (row_length >> holes->shift >= HOLE_BINS) {
        holes->shift++;
    }
    for (int bin = 0; bin < HOLE_BINS; bin++) {
        holes->first[bin] = NO_HOLE;
    }
}

void holes_add(struct holes *holes, const int64_t *positions, ptrdiff_t rows) {
    struct hole *items = holes->items;
    const int shift = holes->shift;
    int32_t count = holes->count;
    for (int32_t row = 0; row < rows; row++) {
        if (positions[row] >= 0) {
            int32_t *first = &holes->first[positions[row] >> shift];
            items[count] = (struct hole){positions[row], row, *first};
            *first = count++;
        }
    }
    holes->count = count;
}

INLINE void punch_one(ptrdiff_t size, struct hole hole, struct punched_tile tile,
                      const char *filling) {
    const ptrdiff_t position = hole.position - tile.first_position;
    if (position >= 0 && position < tile.positions) {
        memcpy(tile.data + position * tile.position_step + hole.row * tile.row_step, filling, size);
    }
}

INLINE void punch(ptrdiff_t size, const struct holes *holes, struct punched_tile tile,
                  const char *filling) {
    const struct hole *items = holes->items;
    if (tile.positions == holes->row_length) {
        /* The tile has whole rows, and so every hole. Going through them in order avoids the
         * mispredicted branch at the end of each bin's list. */
        for (int32_t i = 0, count = holes->count; i < count; i++) {
            punch_one(size, items[i], tile, filling);
        }
        return;
    }
    const ptrdiff_t last = (tile.first_position + tile.positions - 1) >> holes->shift;
    for (ptrdiff_t bin = tile.first_position >> holes->shift; bin <= last; bin++) {
        for (int32_t i = holes->first[bin]; i != NO_HOLE; i = items[i].next) {
            punch_one(size, items[i], tile, filling);
        }
    }
}

void punch_holes(const struct holes *holes, const struct punched_tile *tile) {
    const double lowest = -INFINITY;
    char filling[sizeof lowest];
    convert(DTYPE_FLOAT64, (const char *)&lowest, tile->type, filling, 1);
    WITH_CONSTANT_SIZE(punch, dtype_size(tile->type), holes, *tile, filling);
}
