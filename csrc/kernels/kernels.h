/* What the rest of the core sees of the kernels: one table per instruction set and precision.
 *
 * A call has one `storage` dtype for all its float operands: the table's own precision or, in a
 * float32 table, a half type. runtime/staging.h copies operands that are held otherwise. */
#pragma once

#include "kernels/dtype.h"
#include "simd/compiler.h"

#include <stdint.h>
#include <string.h>

/* Working memory for an elementwise kernel. */
enum { MEMO_ELEMENTS = 1024, WORKSPACE_BYTES = 5 * sizeof(double) * MEMO_ELEMENTS };
enum memo_state { NO_MEMO, MEMO_EMPTY, MEMO_FILLED };
struct workspace {
    _Alignas(CACHE_LINE) char bytes[WORKSPACE_BYTES];
    /* The caller sets MEMO_EMPTY before a series of calls whose last input is one and the same
     * line, of at most MEMO_ELEMENTS. The kernel may then keep in `bytes` what it works out from
     * that. */
    enum memo_state memo;
};

/* Elementwise work on elements [first, first + count) of each contiguous input. A last batch that
 * is incomplete moves back to overlap the one before. */
struct map_call {
    enum dtype storage;
    const void *options;
    int input_count;
    const char *const *inputs;
    ptrdiff_t first;
    ptrdiff_t count; /* at least the table's `batch`, and a multiple of it if `out` is an input */
    char *out;       /* where element `first` goes */
    bool streams; /* the kernel may write `out` with v_stream, and the caller finishes streaming */
    struct workspace *workspace;
};
typedef void map_kernel(const struct map_call *call);

enum { LARGEST_BATCH_BYTES = 256 };

enum { COLUMN_OPERANDS = 4 };

/* Work down the columns of matrices whose lines are contiguous. Every reduction takes this form,
 * and each column is summed in an order that depends only on `depth` and `extra`, so the width of
 * the vectors cannot change a bit. */
struct column_call {
    enum dtype storage;
    const void *options;
    char *data[COLUMN_OPERANDS];     /* NULL for an operand that is absent */
    ptrdiff_t step[COLUMN_OPERANDS]; /* bytes from one line to the next */
    ptrdiff_t ahead[2]; /* bytes from each float input to memory that will be wanted soon */
    ptrdiff_t width;
    ptrdiff_t depth;
    ptrdiff_t extra;          /* elements in one more, incomplete line */
    ptrdiff_t pitch;          /* width rounded up to COLUMN_GROUP, or more */
    const double *parameters; /* parameter k of a column is at [k * pitch + column] */
    double *totals;           /* likewise; a sum takes two places, for its high and low part */
};
typedef void column_kernel(const struct column_call *call);

enum {
    COLUMN_GROUP = 16, /* the most lanes that any back end has */
    RUN_LINES = 16,    /* a kernel crosses the whole width before it moves down this far */
};

/* kl_div. The mask, if there is one, has a byte for each term. */
enum { KL_X, KL_TARGET, KL_MASK };
enum { KL_SUM, KL_COUNT };
struct kl_div_options {
    bool log_target;
};

/* eltwise. The values are CANN's. */
enum eltwise_mode { ELTWISE_PRODUCT, ELTWISE_SUM, ELTWISE_MAX };
enum { ELTWISE_MAX_INPUTS = 32 };
struct eltwise_options {
    enum eltwise_mode mode;
    const double *coefficients; /* NULL for all ones */
};

/* one_hot. Indices are contiguous int64. */
enum { SHALLOW_ROW_BYTES = 128 };
struct one_hot_values {
    ptrdiff_t depth;
    ptrdiff_t size;   /* of an element of the result */
    uint64_t on, off; /* each filled with copies of one element */
};

static inline int64_t index_at(const char *indices, ptrdiff_t i) {
    int64_t index;
    memcpy(&index, indices + i * sizeof index, sizeof index);
    return index;
}

/* kl_div_with_logits. logits.h explains the quantities. */
enum { LOGITS_MODEL, LOGITS_TARGET, LOGITS_MODEL_GRADIENT, LOGITS_TARGET_GRADIENT };
enum { ROW_MODEL_MAX, ROW_TARGET_MAX, ROW_CENTRE, ROW_KL, ROW_GRADIENT_SCALE, ROW_PARAMETERS };
enum { SUM_WEIGHT, SUM_FIRST, SUM_SECOND, LOGITS_SUMS };
struct logits_options {
    double temperature;
    bool recentred; /* some ROW_CENTRE may be other than 0 */
};

/* For each row that is `pending`, turns its sums into ROW_KL, moves ROW_CENTRE to where the two
 * distributions have equal mass, and leaves it pending only if the KL lost too many digits. */
struct logits_finish_call {
    ptrdiff_t rows;
    ptrdiff_t pitch;
    const double *totals;
    double *parameters;
    uint8_t *pending;
};

struct kernels {
    ptrdiff_t batch;

    /* Contiguous conversions between this precision and an integer or narrower float dtype. The
     * float64 table leaves the half types to the float32 one, by way of float32. */
    void (*widen)(enum dtype type, const void *from, void *to, ptrdiff_t count);
    void (*narrow)(enum dtype type, const void *from, void *to, ptrdiff_t count);

    /* Repeats eight bytes, which hold copies of one element, over whole elements. */
    void (*fill)(char *to, ptrdiff_t bytes, uint64_t word);
    /* Narrows indices to bytes. Any outside [0, depth) becomes `depth`. */
    void (*one_hot_classes)(const char *indices, ptrdiff_t count, uint8_t depth, uint8_t *classes);
    /* Writes adjacent rows of at most SHALLOW_ROW_BYTES. */
    void (*one_hot_rows)(const struct one_hot_values *values, const uint8_t *classes,
                         ptrdiff_t count, char *to);
    /* Writes adjacent elements, which are on where `classes` has `class`. They are 1 or 2 bytes, or
     * of the table's precision. */
    void (*one_hot_stripe)(const struct one_hot_values *values, const uint8_t *classes,
                           ptrdiff_t count, uint8_t class, char *to);

    map_kernel *ndtri;
    map_kernel *eltwise;
    map_kernel *kl_div_terms;
    column_kernel *kl_div_sums;
    column_kernel *logits_maxima;
    column_kernel *logits_sums;
    void (*logits_finish)(const struct logits_finish_call *call);
    column_kernel *logits_gradients;
};
