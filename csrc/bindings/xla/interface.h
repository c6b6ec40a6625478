/* The parts of XLA's foreign function interface that the handler uses, so that building needs no
 * JAX. XLA's structs may have more members after those declared here. tests/native/xla_interface.c
 * checks each offset and number against jaxlib's own header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR_VERSION = 0, XLA_METADATA_QUERY = 1 };
enum { XLA_INVALID_ARGUMENT = 3, XLA_RESOURCE_EXHAUSTED = 8 };
enum { XLA_SCALAR = 3, XLA_STRING = 4 };

/* Expands to X(our name of a dtype, XLA's name, XLA's number). */
#define FOR_EACH_XLA_DTYPE(X)                                                                      \
    X(BOOL, PRED, 1)                                                                               \
    X(INT8, S8, 2)                                                                                 \
    X(INT16, S16, 3)                                                                               \
    X(INT32, S32, 4)                                                                               \
    X(INT64, S64, 5)                                                                               \
    X(UINT8, U8, 6)                                                                                \
    X(UINT16, U16, 7)                                                                              \
    X(UINT32, U32, 8)                                                                              \
    X(UINT64, U64, 9)                                                                              \
    X(FLOAT16, F16, 10)                                                                            \
    X(FLOAT32, F32, 11)                                                                            \
    X(FLOAT64, F64, 12)                                                                            \
    X(BFLOAT16, BF16, 16)                                                                          \
    X(FLOAT8_E5M2, F8E5M2, 19)                                                                     \
    X(FLOAT8_E4M3FN, F8E4M3FN, 20)

struct xla_extension {
    size_t size;
    int type;
    struct xla_extension *next;
};

/* Most structs start with this. */
struct xla_header {
    size_t size;
    struct xla_extension *extension;
};

struct xla_version {
    struct xla_header header;
    int major, minor;
};

struct xla_metadata {
    size_t size;
    struct xla_version version;
    uint32_t traits;
};

struct xla_metadata_query {
    struct xla_extension extension;
    struct xla_metadata *answer;
};

struct xla_error_request {
    struct xla_header header;
    const char *message;
    int code;
};

struct xla_runtime {
    struct xla_header header;
    struct xla_version version;
    const void *internals;
    void *(*create_error)(struct xla_error_request *request);
};

/* Its elements lie side by side, in C order. */
struct xla_buffer {
    struct xla_header header;
    int dtype;
    void *data;
    int64_t ndim;
    const int64_t *shape;
};

struct xla_buffers {
    struct xla_header header;
    int64_t count;
    const int *types;
    const struct xla_buffer *const *items;
};

/* Not null-terminated. */
struct xla_string {
    const char *chars;
    size_t length;
};

struct xla_scalar {
    int dtype;
    void *value;
};

struct xla_attributes {
    struct xla_header header;
    int64_t count;
    const int *types;
    const struct xla_string *const *names;
    const void *const *values;
};

struct xla_frame {
    struct xla_header header;
    const struct xla_runtime *runtime;
    void *context;
    int stage;
    struct xla_buffers inputs, outputs;
    struct xla_attributes attributes;
};
