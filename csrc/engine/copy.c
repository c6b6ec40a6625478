#include "engine/copy.h"

#include "engine/layout.h"
#include "engine/transpose.h"

#include <string.h>

enum { SHORT_AXIS = 8 };

/* Given constant steps, the compiler moves whole vectors. */
INLINE void copy_by_steps(const char *restrict from, ptrdiff_t from_step, char *restrict to,
                          ptrdiff_t to_step, ptrdiff_t size, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        memcpy(to + i * to_step, from + i * from_step, size);
    }
}

INLINE void copy_line(const char *restrict from, char *restrict to, ptrdiff_t size,
                      struct copy_axis line) {
    if (line.to_stride == size && line.from_stride == size) {
        memcpy(to, from, line.size * size);
    } else if (line.to_stride == size && line.from_stride == 0) {
        copy_by_steps(from, 0, to, size, size, line.size);
    } else if (line.to_stride == size && line.from_stride == -size) {
        copy_by_steps(from, -size, to, size, size, line.size);
    } else if (line.to_stride == -size && line.from_stride == size) {
        copy_by_steps(from, size, to, -size, size, line.size);
    } else if (line.to_stride == size && line.from_stride == 2 * size) {
        copy_by_steps(from, 2 * size, to, size, size, line.size);
    } else {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < line.size; i++) {
            memcpy(to + i * line.to_stride, from + i * line.from_stride, size);
        }
    }
}

INLINE void copy_plane(ptrdiff_t size, const char *from, char *to, struct copy_axis line,
                       struct copy_axis lines) {
    for (ptrdiff_t i = 0; i < lines.size; i++) {
        if (line.from_stride == size) {
            prefetch_line(from + i * lines.from_stride, line.size * size, lines.from_stride);
        }
        copy_line(from + i * lines.from_stride, to + i * lines.to_stride, size, line);
    }
}

static void copy_elements(const char *from, char *to, ptrdiff_t size, struct copy_axis line,
                          struct copy_axis lines) {
    WITH_CONSTANT_SIZE(copy_plane, size, from, to, line, lines);
}

/* `read` is contiguous in the source, and `written` in the destination. */
static void copy_transposed(const char *from, char *to, ptrdiff_t size, struct copy_axis read,
                            struct copy_axis written) {
    const ptrdiff_t side = TRANSPOSE_BYTES / size;
    struct copy_axis read_edge = read;
    struct copy_axis written_edge = written;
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

static void copy_axes(const char *from, char *to, ptrdiff_t size, const struct copy_axis *axes,
                      int count) {
    if (count > 2) {
        const struct copy_axis *slowest = axes + count - 1;
        for (ptrdiff_t i = 0; i < slowest->size; i++) {
            copy_axes(from + i * slowest->from_stride, to + i * slowest->to_stride, size, axes,
                      count - 1);
        }
        return;
    }
    const struct copy_axis line = count > 0 ? axes[0] : (struct copy_axis){1, 1, 1};
    const struct copy_axis lines = count > 1 ? axes[1] : (struct copy_axis){1, 0, 0};
    const bool has_squares = size > 1 && smaller(line.size, lines.size) * size >= TRANSPOSE_BYTES;
    if (has_squares && line.from_stride == size && lines.to_stride == size) {
        copy_transposed(from, to, size, line, lines);
    } else if (has_squares && lines.from_stride == size && line.to_stride == size) {
        copy_transposed(from, to, size, lines, line);
    } else {
        copy_elements(from, to, size, line, lines);
    }
}

/* The axis of lowest cost becomes the innermost loop. It should not be short, and should have small
 * strides in both source and destination. */
static ptrdiff_t inner_cost(struct copy_axis axis) {
    const ptrdiff_t jump = larger(distance_of(axis.from_stride), distance_of(axis.to_stride));
    return axis.size < SHORT_AXIS ? PTRDIFF_MAX - axis.size : jump;
}

void copy_box(const char *from, char *to, ptrdiff_t element_size, struct copy_axis *axes,
              int count) {
    for (int i = 1; i < count; i++) {
        for (int j = i; j > 0 && inner_cost(axes[j]) < inner_cost(axes[j - 1]); j--) {
            const struct copy_axis better = axes[j];
            axes[j] = axes[j - 1];
            axes[j - 1] = better;
        }
    }
    copy_axes(from, to, element_size, axes, count);
}
