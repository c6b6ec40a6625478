#include "bindings/xla/node.h"

#include "api/arrays.h"
#include "ops/operators.h"

_Static_assert(sizeof(ptrdiff_t) == sizeof(int64_t), "XLA's shapes are used as they are");

struct reader {
    struct node *node;
    const struct xla_frame *frame;
    const struct xla_string *packed;
    uint64_t weak, wanted;
    int outputs_read;
};

static enum dtype from_xla_dtype(int number) {
#define CASE(ours, theirs, their_number)                                                           \
    case their_number:                                                                             \
        return DTYPE_##ours;
    switch (number) {
        FOR_EACH_XLA_DTYPE(CASE)
    default:
        return NO_DTYPE;
    }
}

static bool spells(const struct xla_string *string, const char *text) {
    return string && string->length == strlen(text) &&
           memcmp(string->chars, text, string->length) == 0;
}

static const void *find_attribute(const struct reader *reader, const char *name, int type) {
    const struct xla_attributes *attributes = &reader->frame->attributes;
    for (int64_t i = 0; i < attributes->count; i++) {
        if (attributes->types[i] == type && spells(attributes->names[i], name)) {
            return attributes->values[i];
        }
    }
    return NULL;
}

/* NULL unless the attribute is an int64 or a uint64. */
static const struct xla_scalar *find_integer(const struct reader *reader, const char *name) {
    const struct xla_scalar *scalar = find_attribute(reader, name, XLA_SCALAR);
    const enum dtype type = scalar ? from_xla_dtype(scalar->dtype) : NO_DTYPE;
    return type == DTYPE_INT64 || type == DTYPE_UINT64 ? scalar : NULL;
}

static int64_t integer_or_zero(const struct reader *reader, const char *name) {
    const struct xla_scalar *scalar = find_integer(reader, name);
    return scalar ? *(const int64_t *)scalar->value : 0;
}

static enum dtype packed_dtype(char letter) {
    return letter == 'f'   ? DTYPE_FLOAT64
           : letter == 'i' ? DTYPE_INT64
           : letter == 'u' ? DTYPE_UINT64
                           : NO_DTYPE;
}

/* NULL if there is no such buffer, or it does not fit the batch. */
static ascend_ops_array *add_buffer(struct node *node, const struct xla_buffers *list,
                                    int64_t number, const struct parameter *parameter,
                                    enum dtype packed) {
    if (number >= list->count || node->buffer_count == MOST_BUFFERS) {
        return NULL;
    }
    const struct xla_buffer *given = list->items[number];
    const ptrdiff_t *shape = (const ptrdiff_t *)given->shape;
    const int64_t ndim = given->ndim - (packed != NO_DTYPE);
    const enum dtype type = from_xla_dtype(given->dtype);
    bool fits = ndim >= node->batch_ndim && ndim <= MAX_AXES &&
                (packed != NO_DTYPE ? type == DTYPE_UINT32 && shape[ndim] == 2 : type != NO_DTYPE);
    for (int axis = 0; fits && axis < node->batch_ndim; axis++) {
        fits = shape[axis] == 1 || shape[axis] == node->batch_shape[axis];
    }
    if (!fits) {
        return NULL;
    }
    node->buffers[node->buffer_count] = (struct buffer){given->data, shape, parameter};
    ascend_ops_array *array = &node->arrays[node->buffer_count++];
    *array = (ascend_ops_array){.dtype = (ascend_ops_dtype)(packed ? packed : type),
                                .ndim = (int)ndim - node->batch_ndim,
                                .shape = shape + node->batch_ndim};
    return array;
}

static bool add_operands(struct reader *reader, const struct parameter *parameter, int64_t count) {
    struct node *node = reader->node;
    for (int64_t i = 0; i < count; i++) {
        const int number = node->operand_count++;
        ascend_ops_array *array = number < MOST_ARGUMENTS && (size_t)number < reader->packed->length
                                      ? add_buffer(node, &reader->frame->inputs, number, parameter,
                                                   packed_dtype(reader->packed->chars[number]))
                                      : NULL;
        if (!array || (parameter->role == REAL && array->ndim > 0)) {
            return false;
        }
        array->flags = reader->weak >> number & 1 ? ASCEND_OPS_WEAK : 0;
    }
    return true;
}

static bool read_choice(const struct reader *reader, const struct parameter *parameter,
                        int *choice) {
    const struct xla_string *given = find_attribute(reader, parameter->name, XLA_STRING);
    for (*choice = 0; parameter->choices->names[*choice]; ++*choice) {
        if (spells(given, parameter->choices->names[*choice])) {
            return true;
        }
    }
    return false;
}

static ascend_ops_axes list_axes(axis_set axes, ptrdiff_t *items) {
    int count = 0;
    for (int axis = 0; axis < MAX_AXES; axis++) {
        if (has_axis(axes, axis)) {
            items[count++] = axis;
        }
    }
    return (ascend_ops_axes){items, count};
}

static bool read_parameter(struct reader *reader, int slot) {
    struct node *node = reader->node;
    const struct parameter *parameter = &node->description->parameters[slot];
    void *member = node->args.bytes + parameter->offset;
    if (parameter->role == CHOICE) {
        return read_choice(reader, parameter, member);
    }
    const struct xla_scalar *given = find_integer(reader, parameter->name);
    if (!given) {
        return true;
    }
    const int64_t number = *(const int64_t *)given->value;
    const ascend_ops_array *next_operand = &node->arrays[node->buffer_count];
    switch (parameter->role) {
    case SIZE:
    case INTEGER:
        node->integers[slot] = (ascend_ops_array){
            .data = given->value, .dtype = (ascend_ops_dtype)from_xla_dtype(given->dtype)};
        *(const ascend_ops_array **)member = &node->integers[slot];
        return true;
    case AXIS:
        *(ptrdiff_t *)member = number;
        return true;
    case AXES:
        *(ascend_ops_axes *)member = list_axes((axis_set)number, node->axes);
        return true;
    case FLAG:
        *(bool *)member = number != 0;
        return true;
    case REAL: /* A real may differ between examples, so handler.c reads it for each. */
        return add_operands(reader, parameter, 1);
    case DATA_LIST:
        *(ascend_ops_arrays *)member = (ascend_ops_arrays){next_operand, (int)number};
        return add_operands(reader, parameter, number);
    default:
        *(const ascend_ops_array **)member = next_operand;
        return add_operands(reader, parameter, 1);
    }
}

/* The C API wants an entry even for a parameter that is None. */
static bool add_gradients(struct reader *reader) {
    struct node *node = reader->node;
    int operand = 0;
    for (const struct parameter *each = node->description->parameters; each->name; each++) {
        const int first = operand;
        for (; operand < node->operand_count && node->buffers[operand].parameter == each;
             operand++) {
            if (reader->wanted >> operand & 1) {
                node->gradients[node->gradient_count] = add_buffer(
                    node, &reader->frame->outputs, reader->outputs_read++, each, NO_DTYPE);
                if (!has_trait(each->role, HAS_GRADIENT) ||
                    !node->gradients[node->gradient_count]) {
                    return false;
                }
            }
            node->gradient_count += has_trait(each->role, HAS_GRADIENT);
        }
        node->gradient_count += has_trait(each->role, HAS_GRADIENT) && operand == first;
    }
    return true;
}

static bool read_operator(const struct reader *reader) {
    const struct xla_string *given = find_attribute(reader, "operator", XLA_STRING);
    char name[64] = "";
    if (given && given->length < sizeof name) {
        memcpy(name, given->chars, given->length);
    }
    reader->node->description = find_operator(name);
    return reader->node->description != NULL;
}

static bool read_batch(const struct reader *reader) {
    const struct xla_buffers *outputs = &reader->frame->outputs;
    const int64_t own_ndim = integer_or_zero(reader, "ndim");
    if (outputs->count < 1 || own_ndim < 0 || own_ndim > outputs->items[0]->ndim) {
        return false;
    }
    reader->node->batch_ndim = (int)(outputs->items[0]->ndim - own_ndim);
    reader->node->batch_shape = (const ptrdiff_t *)outputs->items[0]->shape;
    return true;
}

bool read_node(struct node *node, const struct xla_frame *frame) {
    struct reader reader = {.node = node, .frame = frame};
    reader.packed = find_attribute(&reader, "packed", XLA_STRING);
    reader.weak = (uint64_t)integer_or_zero(&reader, "weak");
    reader.wanted = (uint64_t)integer_or_zero(&reader, "wanted");
    bool is_read = reader.packed && read_operator(&reader) && read_batch(&reader);
    for (int slot = 0; is_read && node->description->parameters[slot].name; slot++) {
        is_read = read_parameter(&reader, slot);
    }
    if (!is_read) {
        return false;
    }
    node->is_backward = reader.wanted != 0;
    node->may_not_fail = integer_or_zero(&reader, "may_not_fail") != 0;
    const struct xla_buffers *list = node->is_backward ? &frame->inputs : &frame->outputs;
    const int first = node->is_backward ? node->operand_count : 0;
    node->result = add_buffer(node, list, first, NULL, NO_DTYPE);
    node->summary = add_buffer(node, list, first + 1, NULL, DTYPE_FLOAT64);
    return node->result && node->summary && add_gradients(&reader);
}
