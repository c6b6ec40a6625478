#include "runtime/map_lines.h"

#include "runtime/copy.h"
#include "simd/streaming.h"

struct line_scratch {
    char batches[MAX_OPERANDS * LARGEST_BATCH_BYTES];
    struct workspace workspace;
};

_Static_assert(sizeof(struct line_scratch) <= SCRATCH_ROW_BYTES, "it must fit the scratch");

typedef void line_runner(const struct map *map, const struct map_call *line, char *spare);

// NOLINTNEXTLINE(readability-non-const-parameter): it is a line_runner
INLINE void run_directly(const struct map *map, const struct map_call *line, char *spare) {
    (void)spare;
    map->kernel(line);
}

/* A line shorter than one batch is padded with copies of its first element. */
static void run_padded(const struct map *map, const struct map_call *line, char *padded) {
    const char *inputs[MAX_OPERANDS];
    for (int i = 0; i < line->input_count; i++, padded += LARGEST_BATCH_BYTES) {
        const ptrdiff_t size = dtype_size(operand_type(map->storage, map->mask, i));
        const uint64_t pattern = repeat_in_word(line->inputs[i], size);
        for (ptrdiff_t at = 0; at < LARGEST_BATCH_BYTES; at += sizeof pattern) {
            memcpy(padded + at, &pattern, sizeof pattern);
        }
        inputs[i] = memcpy(padded, line->inputs[i], line->count * size);
    }
    struct map_call whole = *line;
    whole.inputs = inputs;
    whole.count = map->batch;
    whole.out = padded;
    map->kernel(&whole);
    memcpy(line->out, padded, line->count * dtype_size(line->storage));
}

/* The overlapping last batch must read its inputs before the rest overwrites them. */
static void run_in_place(const struct map *map, const struct map_call *line, char *spare) {
    const ptrdiff_t size = dtype_size(line->storage);
    struct map_call last = *line;
    last.first = line->count - map->batch;
    last.count = map->batch;
    last.out = spare;

    map->kernel(&last);
    struct map_call rest = *line;
    rest.count &= -map->batch;
    map->kernel(&rest);
    memcpy(line->out + last.first * size, spare, map->batch * size);
}

INLINE void run_each_line(line_runner *run, const struct map *map, struct map_lines *lines,
                          struct line_scratch *scratch) {
    const int inputs = lines->input_count;
    const ptrdiff_t bytes = lines->length * dtype_size(map->storage);
    struct map_call line = {.storage = map->storage,
                            .options = map->options,
                            .input_count = inputs,
                            .inputs = lines->inputs,
                            .count = lines->length,
                            .out = lines->out.data,
                            .streams = lines->streams,
                            .workspace = &scratch->workspace};
    bool scattered = false;
    for (int i = 0; i < inputs && lines->count > 1; i++) {
        scattered |= are_scattered(bytes, lines->steps[i]);
    }
    const bool out_scattered = !lines->streams && are_scattered(bytes, lines->out.step);
    run(map, &line, scratch->batches);
    for (ptrdiff_t done = 1; done < lines->count; done++) {
        for (int i = 0; i < inputs; i++) {
            lines->inputs[i] += lines->steps[i];
            if (scattered) {
                prefetch_line(lines->inputs[i], bytes, lines->steps[i]);
            }
        }
        line.out += lines->out.step;
        if (out_scattered) {
            prefetch_line(line.out, bytes, lines->out.step);
        }
        run(map, &line, scratch->batches);
    }
}

static bool is_in_place(const struct map_lines *lines) {
    bool in_place = false;
    for (int i = 0; i < lines->input_count; i++) {
        in_place |= lines->inputs[i] == lines->out.data;
    }
    return in_place;
}

void run_map_lines(const struct map *map, struct map_lines *lines, struct scratch *scratch) {
    struct line_scratch *own = (struct line_scratch *)scratch->rows;
    const bool ragged = (lines->length & (map->batch - 1)) != 0;
    const bool split = ragged && is_in_place(lines);
    own->workspace.memo = lines->memoises && !split ? MEMO_EMPTY : NO_MEMO;
    /* An overlapping last batch would send its cache lines to memory twice. */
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
