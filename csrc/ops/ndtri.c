/* A half type has few enough values to tabulate. The tables come from the float64 kernel, whose
 * error is far smaller than any result's distance from a tie, so they are correctly rounded. */
#include "ops/ndtri.h"

#include "runtime/convert.h"
#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/map.h"

#include <pthread.h>
#include <string.h>

enum { HALF_VALUES = 1 << 16, LOOKUP_BATCH = 4 };

static uint16_t tables[2][HALF_VALUES];

static void fill_table(enum dtype type) {
    enum { STEP = 128 };
    uint16_t *table = tables[type];
    for (ptrdiff_t first = 0; first < HALF_VALUES; first += STEP) {
        double values[STEP];
        for (ptrdiff_t bits = first; bits < first + STEP; bits++) {
            table[bits] = (uint16_t)bits;
        }
        convert(type, (char *)(table + first), DTYPE_FLOAT64, (char *)values, STEP);
        const char *input = (char *)values;
        const struct map_call call = {.storage = DTYPE_FLOAT64,
                                      .input_count = 1,
                                      .inputs = &input,
                                      .count = STEP,
                                      .out = (char *)values};
        kernels_for(DTYPE_FLOAT64)->ndtri(&call);
        convert(DTYPE_FLOAT64, (char *)values, type, (char *)(table + first), STEP);
    }
}

static void fill_bfloat16_table(void) { fill_table(DTYPE_BFLOAT16); }
static void fill_float16_table(void) { fill_table(DTYPE_FLOAT16); }

static const uint16_t *table_for(enum dtype type) {
    static pthread_once_t filled[] = {PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT};
    pthread_once(&filled[type], type == DTYPE_BFLOAT16 ? fill_bfloat16_table : fill_float16_table);
    return tables[type];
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
    const char *from = call->inputs[0] + call->first * sizeof *table;
    char *to = call->out;
    const size_t last = (call->count - LOOKUP_BATCH) * sizeof *table;
#pragma GCC unroll 2
    for (size_t at = 0; at < last; at += sizeof(uint64_t)) {
        look_up_word(table, from + at, to + at);
    }
    look_up_word(table, from + last, to + last);
}

bool op_ndtri(struct layout *layout, enum dtype precision) {
    const float_state state = float_state_enter();
    const struct kernels *kernels = kernels_for(precision);
    const enum dtype storage = shared_storage(layout->operands, 2, precision);
    struct map map = {.kernel = kernels->ndtri,
                      .batch = kernels->batch,
                      .storage = precision,
                      .nanoseconds = precision == DTYPE_FLOAT64 ? 2 : 0.6};
    if (dtype_is_half(storage)) {
        map = (struct map){.kernel = look_up,
                           .options = table_for(storage),
                           .batch = LOOKUP_BATCH,
                           .storage = storage,
                           .nanoseconds = 0.3};
    }
    const bool done = map_run(&map, layout);
    float_state_leave(state);
    return done;
}
