#include "engine/map_lines.h"

#include "engine/copy.h"
#include "simd/streaming.h"

struct line_scratch {
    char batches[MAX_OPERANDS][LARGEST_BATCH_BYTES];
    char constant[LARGEST_BATCH_BYTES];
    struct workspace workspace;
    char *data[MAX_OPERANDS];
};

_Static_assert(sizeof(struct line_scratch) <= SCRATCH_ROW_BYTES, "it must fit the scratch");

typedef void line_runner(const struct map *map, const struct map_call *line, int operands,
                         struct line_scratch *scratch);

INLINE void run_directly(const struct map *map, const struct map_call *line, int operands,
                         struct line_scratch *scratch) {
    (void)operands;
    (void)scratch;
    map->kernel(line);
}

static ptrdiff_t element_size(const struct map *map, int operand) {
    return dtype_size(operand_type(map->storage, map->mask, operand));
}

static void run_one_batch(const struct map *map, const struct map_call *line, char *const *data) {
    struct map_call batch = *line;
    batch.data = data;
    batch.count = map->batch;
    map->kernel(&batch);
}

static void fill_batch(char *batch, const char *element, ptrdiff_t size) {
    const uint64_t pattern = repeat_in_word(element, size);
    for (ptrdiff_t at = 0; at < LARGEST_BATCH_BYTES; at += sizeof pattern) {
        memcpy(batch + at, &pattern, sizeof pattern);
    }
}

/* A line shorter than one batch is padded with copies of its first element. */
static void run_padded(const struct map *map, const struct map_call *line, int operands,
                       struct line_scratch *scratch) {
    for (int i = 0; i < operands; i++) {
        char *padded = scratch->data[i] = line->data[i] ? scratch->batches[i] : NULL;
        if (padded && i < map->inputs) {
            fill_batch(padded, line->data[i], element_size(map, i));
            memcpy(padded, line->data[i], line->count * element_size(map, i));
        }
    }
    run_one_batch(map, line, scratch->data);
    for (int i = map->inputs; i < operands; i++) {
        if (line->data[i]) {
            memcpy(line->data[i], scratch->batches[i], line->count * element_size(map, i));
        }
    }
}

/* For an output that is also an input, and a line that is not whole batches. The last batch
 * overlaps the one before, which would overwrite its inputs, so it runs first, into scratch. */
static void run_in_place(const struct map *map, const struct map_call *line, int operands,
                         struct line_scratch *scratch) {
    const int output = operands - 1;
    const ptrdiff_t last = line->count - map->batch;
    for (int i = 0; i < output; i++) {
        const ptrdiff_t skipped = is_constant(line->constant, i) ? 0 : last * element_size(map, i);
        scratch->data[i] = line->data[i] ? line->data[i] + skipped : NULL;
    }
    scratch->data[output] = scratch->batches[output];
    run_one_batch(map, line, scratch->data);
    struct map_call rest = *line;
    rest.count &= -map->batch;
    map->kernel(&rest);
    const ptrdiff_t size = element_size(map, output);
    memcpy(line->data[output] + last * size, scratch->batches[output], map->batch * size);
}

INLINE void run_each_line(line_runner *run, const struct map *map, struct map_lines *lines,
                          struct line_scratch *scratch) {
    const struct map_call line = {.storage = map->storage,
                                  .options = map->options,
                                  .inputs = map->inputs,
                                  .data = lines->data,
                                  .count = lines->length,
                                  .streams = lines->streams,
                                  .constant = lines->constant,
                                  .workspace = &scratch->workspace};
    const int operands = lines->operands;
    struct lines values = {NULL, 0};
    if (lines->constant) {
        const int input = __builtin_ctz(lines->constant);
        values = (struct lines){lines->data[input], lines->steps[input]};
        lines->data[input] = scratch->constant;
        lines->steps[input] = 0;
        fill_batch(scratch->constant, values.data, dtype_size(map->storage));
    }
    run(map, &line, operands, scratch);
    if (lines->count == 1) {
        return;
    }
    const ptrdiff_t bytes = lines->length * dtype_size(map->storage);
    /* A streamed output is meant to stay out of the cache, so it is not prefetched. */
    const int prefetched = lines->streams ? map->inputs : operands;
    bool scattered = false;
    for (int i = 0; i < prefetched; i++) {
        scattered |= are_scattered(bytes, lines->steps[i]);
    }
    for (ptrdiff_t done = 1; done < lines->count; done++) {
        for (int i = 0; i < operands; i++) {
            lines->data[i] = lines->data[i] ? lines->data[i] + lines->steps[i] : NULL;
            if (scattered && i < prefetched) {
                prefetch_line(lines->data[i], bytes, lines->steps[i]);
            }
        }
        if (values.step != 0) {
            fill_batch(scratch->constant, values.data + done * values.step,
                       dtype_size(map->storage));
        }
        run(map, &line, operands, scratch);
    }
}

static bool is_in_place(const struct map *map, const struct map_lines *lines) {
    bool in_place = false;
    for (int i = 0; i < map->inputs && lines->operands == map->inputs + 1; i++) {
        in_place |= lines->data[i] == lines->data[map->inputs];
    }
    return in_place;
}

void run_map_lines(const struct map *map, struct map_lines *lines, struct scratch *scratch) {
    struct line_scratch *own = (struct line_scratch *)scratch->rows;
    const bool ragged = (lines->length & (map->batch - 1)) != 0;
    const bool split = ragged && is_in_place(map, lines);
    own->workspace.memo = lines->memoises && !split ? MEMO_EMPTY : NO_MEMO;
    /* Streaming an overlapping last batch would send its cache lines to memory twice. */
    lines->streams = lines->streams && !ragged;
    if (lines->length < map->batch) {
        run_each_line(run_padded, map, lines, own);
    } else if (split) {
        run_each_line(run_in_place, map, lines, own);
    } else {
        run_each_line(run_directly, map, lines, own);
    }
    if (lines->streams) {
        finish_streaming();
    }
}
