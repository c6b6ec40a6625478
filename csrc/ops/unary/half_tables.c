#include "ops/unary/half_tables.h"

#include "engine/convert.h"
#include "ops/unary/kernels.h"

#include <stdlib.h>

enum { HALF_VALUES = 1 << 16, LOOKUP_BATCH = 4 };

/* Rounding the float64 kernel's result to a half type is correct, because the kernel's error is far
 * smaller than any result's distance from a tie. The exception is log_ndtr of a large negative x,
 * which is -x^2 / 2 less a term too small for float64, where -x^2 / 2 can be an exact tie. Scaling
 * by 1 + 2^-52 stands in for the lost term, and changes no other rounded result. */
static void fill_table(int function, enum dtype type, uint16_t *table) {
    enum { STEP = 128 };
    for (ptrdiff_t first = 0; first < HALF_VALUES; first += STEP) {
        double values[STEP];
        for (ptrdiff_t bits = first; bits < first + STEP; bits++) {
            table[bits] = (uint16_t)bits;
        }
        convert(type, (char *)(table + first), DTYPE_FLOAT64, (char *)values, STEP);
        char *const data[] = {(char *)values, (char *)values};
        const struct map_call call = {
            .storage = DTYPE_FLOAT64, .inputs = 1, .data = data, .count = STEP};
        unary_kernels(DTYPE_FLOAT64)->functions[function].values(&call);
        for (int i = 0; i < STEP; i++) {
            values[i] *= 1 + 0x1p-52;
        }
        convert(DTYPE_FLOAT64, (char *)values, type, (char *)(table + first), STEP);
    }
}

/* Threads that race here each fill a table, and the first to finish is kept. A lock would stay
 * locked in a child that was forked meanwhile. */
static const uint16_t *table_for(int function, enum dtype type) {
    static uint16_t *_Atomic tables[UNARY_FUNCTIONS][2];
    uint16_t *_Atomic *kept = &tables[function][type == DTYPE_FLOAT16];
    uint16_t *table = *kept ? NULL : malloc(HALF_VALUES * sizeof *table);
    if (table) {
        fill_table(function, type, table);
        uint16_t *none = NULL;
        if (!atomic_compare_exchange_strong(kept, &none, table)) {
            free(table);
        }
    }
    return *kept;
}

INLINE void look_up_word(const uint16_t *table, const char *from, char *to) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    word = table[word & 0xffff] | (uint64_t)table[word >> 16 & 0xffff] << 16 |
           (uint64_t)table[word >> 32 & 0xffff] << 32 | (uint64_t)table[word >> 48] << 48;
    memcpy(to, &word, sizeof word);
}

/* Plain loads, four to a word, because gather instructions are microcoded on many CPUs. */
static void look_up(const struct map_call *call) {
    const uint16_t *table = call->options;
    const char *from = call->data[0];
    char *to = call->data[1];
    const size_t last = (call->count - LOOKUP_BATCH) * sizeof *table;
#pragma GCC unroll 2
    for (size_t at = 0; at < last; at += sizeof(uint64_t)) {
        look_up_word(table, from + at, to + at);
    }
    look_up_word(table, from + last, to + last);
}

bool look_up_in_table(int function, enum dtype type, struct map *map) {
    *map = (struct map){.kernel = look_up,
                        .options = table_for(function, type),
                        .batch = LOOKUP_BATCH,
                        .storage = type,
                        .inputs = 1,
                        .nanoseconds = 0.3};
    return map->options != NULL;
}
