/* The one description of an operator. From it come the checks that all operators share, the binding
 * of Python's arguments, and what the adapters and the shared tests know. */
#pragma once

#include "engine/layout.h"

/* What a parameter is for, and so which C type it has in the operator's arguments. Those up to
 * INTEGER are a `const ascend_ops_array *`, but for DATA_LIST. */
enum role {
    DATA,      /* numbers that promote and broadcast, and have a gradient */
    DATA_LIST, /* an ascend_ops_arrays of such */
    INDICES,   /* whole numbers, one for each element */
    /* An entry is a class of a row, with a number for it. These two have the data's shape, but as
     * many entries as they like along the rows. */
    ENTRY_CLASSES,
    ENTRY_DATA, /* promotes, and has a gradient; -inf marks an entry as padding */
    LABELS,     /* optional; a class for each row */
    MASK,       /* optional; zero where an element or a row does not count */
    WEIGHTS,    /* optional; a number for each item of the list, with a gradient */
    VALUE,      /* optional; one number, with a gradient */
    SIZE,       /* optional; the length of the result's new axis */
    INTEGER,    /* optional; one integer */
    REAL,       /* double */
    AXIS,       /* ptrdiff_t */
    AXES,       /* ascend_ops_axes */
    FLAG,       /* bool */
    CHOICE,     /* an enum */
};

enum { MOST_CHOICES = 4, MOST_OWN_PARAMETERS = 10, LARGEST_ARGUMENTS_BYTES = 128 };

struct choices {
    const char *names[MOST_CHOICES + 1]; /* in the order of their values, then NULL */
    const char *enum_name;               /* in ascend_ops; NULL if only the names are taken */
    const char *allowed;                 /* for error messages */
};

struct parameter {
    const char *name; /* in Python and in messages */
    enum role role;
    size_t offset; /* in the operator's arguments */
    const struct choices *choices;
};

#define PARAMETER(Arguments, member, role) {#member, role, offsetof(Arguments, member), NULL}
#define CHOICE_PARAMETER(Arguments, member, choices)                                               \
    {#member, CHOICE, offsetof(Arguments, member), choices}

enum operator_kind {
    UNARY,       /* an elementwise function of one array, whose labels and mask the result keeps */
    ELEMENTWISE, /* of several */
    TERMS,       /* elementwise terms, which may be summed */
    ROWS,        /* a value for each row, which may be summed */
    ROW_TABLE,   /* several values for each row, along a new first axis */
    ENCODING,    /* indices spread along a new axis; its result may be an integer or bool */
};

struct call;

/* Each of the three functions returns false only by way of FAIL. */
struct operator_description {
    const char *name;
    enum operator_kind kind;
    struct parameter parameters[MOST_OWN_PARAMETERS + 1]; /* the data first, and a blank one last */
    const void *context;                                  /* for a family that shares functions */

    /* Checks what the roles do not, and sets the call's shape and result. */
    bool (*plan)(struct call *call);

    /* `out` has been checked. It overlaps no input, unless the result is elementwise and it is one
     * exactly. */
    bool (*forward)(struct call *call, const ascend_ops_array *out);

    /* Only for a call that has elements. There is an entry, perhaps NULL, for each array that has a
     * gradient. One for data has as many elements as the call's shape; any sum over the axes along
     * which that data was broadcast follows afterwards. */
    bool (*backward)(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients);
};

static inline bool is_data(enum role role) { return role <= INDICES; }
static inline bool varies_by_position(enum role role) { return role <= MASK; }
static inline bool is_required(enum role role) { return role <= ENTRY_DATA; }
static inline bool has_gradient(enum role role) {
    return role == DATA || role == DATA_LIST || role == ENTRY_DATA || role == WEIGHTS ||
           role == VALUE;
}

/* What each ascend_ops_plan_* function calls. */
ascend_ops_status plan_call(ascend_ops_call *outer, const struct operator_description *description,
                            const void *args, const ascend_ops_options *options);
