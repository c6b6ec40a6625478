#include "runtime/copy.h"

#include "runtime/layout.h"
#include "runtime/transpose.h"

#include <string.h>

enum { SHORT_SPAN = 8 };

INLINE void copy_line(const char *restrict from, char *restrict to, ptrdiff_t size,
                      struct span line) {
    if (line.to_stride == size && line.from_stride == size) {
        memcpy(to, from, line.size * size);
    } else if (line.to_stride == size && line.from_stride == 0) {
        for (ptrdiff_t i = 0; i < line.size; i++) {
            memcpy(to + i * size, from, size);
        }
    } else {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < line.size; i++) {
            memcpy(to + i * line.to_stride, from + i * line.from_stride, size);
        }
    }
}

INLINE void copy_plane(ptrdiff_t size, const char *from, char *to, struct span line,
                       struct span lines) {
    for (ptrdiff_t i = 0; i < lines.size; i++) {
        if (line.from_stride == size) {
            prefetch_line(from + i * lines.from_stride, line.size * size, lines.from_stride);
        }
        copy_line(from + i * lines.from_stride, to + i * lines.to_stride, size, line);
    }
}

static void copy_elements(const char *from, char *to, ptrdiff_t size, struct span line,
                          struct span lines) {
    WITH_CONSTANT_SIZE(copy_plane, size, from, to, line, lines);
}

/* `read` is contiguous in the source, and `written` in the destination. */
static void copy_transposed(const char *from, char *to, ptrdiff_t size, struct span read,
                            struct span written) {
    const ptrdiff_t side = TRANSPOSE_BYTES / size;
    struct span read_edge = read;
    struct span written_edge = written;
    read_edge.size %= side;
    written_edge.size %= side;
    read.size -= read_edge.size;
    const ptrdiff_t whole_written = written.size - written_edge.size;
    transpose(from, written.from_stride, whole_written, to, read.to_stride, read.size, size);
    if (read_edge.size > 0) {
        copy_elements(from + read.size * size, to + read.size * read.to_stride, size, written,
                      read_edge);
    }
    if (written_edge.size > 0) {
        copy_elements(from + whole_written * written.from_stride, to + whole_written * size, size,
                      read, written_edge);
    }
}

static void copy_spans(const char *from, char *to, ptrdiff_t size, const struct span *spans,
                       int count) {
    if (count > 2) {
        const struct span *slowest = spans + count - 1;
        for (ptrdiff_t i = 0; i < slowest->size; i++) {
            copy_spans(from + i * slowest->from_stride, to + i * slowest->to_stride, size, spans,
                       count - 1);
        }
        return;
    }
    const struct span line = count > 0 ? spans[0] : (struct span){1, 1, 1};
    const struct span lines = count > 1 ? spans[1] : (struct span){1, 0, 0};
    const bool has_squares = size > 1 && smaller(line.size, lines.size) * size >= TRANSPOSE_BYTES;
    if (has_squares && line.from_stride == size && lines.to_stride == size) {
        copy_transposed(from, to, size, line, lines);
    } else if (has_squares && lines.from_stride == size && line.to_stride == size) {
        copy_transposed(from, to, size, lines, line);
    } else {
        copy_elements(from, to, size, line, lines);
    }
}

/* Lower is a better innermost loop: a long one, with no long jumps on either side. */
static ptrdiff_t inner_cost(struct span span) {
    const ptrdiff_t jump = larger(distance_of(span.from_stride), distance_of(span.to_stride));
    return span.size < SHORT_SPAN ? PTRDIFF_MAX - span.size : jump;
}

void copy_box(const char *from, char *to, ptrdiff_t element_size, struct span *spans, int count) {
    for (int i = 1; i < count; i++) {
        for (int j = i; j > 0 && inner_cost(spans[j]) < inner_cost(spans[j - 1]); j--) {
            const struct span better = spans[j];
            spans[j] = spans[j - 1];
            spans[j - 1] = better;
        }
    }
    copy_spans(from, to, element_size, spans, count);
}
