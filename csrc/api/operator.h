/* The one description of an operator. From it come the checks that all operators share, the binding
 * of Python's arguments, and what the adapters and the shared tests know. */
#pragma once

#include "engine/layout.h"

/* What a parameter is for, and so which C type it has in the operator's arguments. The roles up to
 * INTEGER, except DATA_LIST, are a `const ascend_ops_array *`. */
enum role {
    DATA,      /* numbers that promote and broadcast, and have a gradient */
    DATA_LIST, /* an ascend_ops_arrays whose items are DATA */
    INDICES,   /* whole numbers, one for each element */
    /* An entry pairs one class of a row with a number, as in a top-k list. The two ENTRY roles have
     * the data's shape, but any length along the axis of the classes. */
    ENTRY_CLASSES,
    ENTRY_DATA, /* promotes, and has a gradient; PADDING_CEILING or less marks padding */
    LABELS,     /* optional; a class for each row */
    MASK,       /* optional; zero where an element or a row does not count */
    WEIGHTS,    /* optional; a number for each item of the DATA_LIST, with a gradient */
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
    const char *enum_name;               /* the Python enum; NULL if only strings are accepted */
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
    UNARY,       /* elementwise, of one array; the result keeps a pandas index or a NumPy mask */
    ELEMENTWISE, /* elementwise, of several arrays */
    TERMS,       /* elementwise terms, which may be summed */
    ROWS,        /* a value for each row, which may be summed */
    ROW_TABLE,   /* several values for each row, along a new first axis */
    ENCODING,    /* indices spread along a new axis; its result may be an integer or bool */
};

struct call;

/* Each of the functions returns false only by way of FAIL, or if the call is stopped. */
struct operator_description {
    const char *name;
    enum operator_kind kind;
    struct parameter parameters[MOST_OWN_PARAMETERS + 1]; /* the data first, and a blank one last */
    const void *context;                                  /* for a family that shares functions */

    /* Checks what the roles do not, and sets the call's shape and result. */
    bool (*plan)(struct call *call);

    /* May be NULL. Checks the elements for what the roles do not, before either pass. */
    bool (*check_elements)(struct call *call);

    /* `out` has been checked. It overlaps no input, except that an elementwise result may be the
     * very same view as an input. */
    bool (*forward)(struct call *call, const ascend_ops_array *out);

    /* Never called on empty data or for an empty result. `gradients` has a pointer, NULL if not
     * wanted, for each array whose role has a gradient. A data gradient has as many elements as the
     * call's shape: api/backward.c then sums it over any axes along which that data was
     * broadcast. */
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
