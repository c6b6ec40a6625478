/* The one description of an operator. The shared checks, the binding of Python's arguments and the
 * adapters for other libraries are all driven by it. */
#pragma once

#include "engine/layout.h"

/* What a parameter is for. Unless its comment names a type, it is a `const ascend_ops_array *` in
 * the operator's arguments. */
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

/* What follows from a role. Code that treats several roles alike asks for a trait, in Python too.
 */
enum trait {
    IS_POINTER = 1 << 0, /* to one array */
    IS_REQUIRED = 1 << 1,
    IS_DATA = 1 << 2,     /* broadcasts to the call's shape */
    IS_ENTRY = 1 << 3,    /* has its own length along the axis of the classes */
    IS_BY_ROW = 1 << 4,   /* lacks the axis of the classes, if the call has one */
    IS_SHARED = 1 << 5,   /* a small array that is the same for every element of the data */
    IS_LIST = 1 << 6,     /* may be given item by item */
    IS_SELECTOR = 1 << 7, /* chooses elements, so a missing value has no meaning */
    IS_FLOAT = 1 << 8,    /* a Python integer is read as a float */
    HAS_GRADIENT = 1 << 9,
    VARIES_BY_POSITION = IS_DATA | IS_ENTRY | IS_BY_ROW,
};

/* Whether the role has any of these traits. */
static inline bool has_trait(enum role role, unsigned traits) {
    static const unsigned short TRAITS[] = {
        [DATA] = IS_POINTER | IS_REQUIRED | IS_DATA | IS_FLOAT | HAS_GRADIENT,
        [DATA_LIST] = IS_REQUIRED | IS_DATA | IS_LIST | IS_FLOAT | HAS_GRADIENT,
        [INDICES] = IS_POINTER | IS_REQUIRED | IS_DATA | IS_SELECTOR,
        [ENTRY_CLASSES] = IS_POINTER | IS_REQUIRED | IS_ENTRY | IS_SELECTOR,
        [ENTRY_DATA] = IS_POINTER | IS_REQUIRED | IS_ENTRY | IS_FLOAT | HAS_GRADIENT,
        [LABELS] = IS_POINTER | IS_BY_ROW | IS_SELECTOR,
        [MASK] = IS_POINTER | IS_BY_ROW | IS_SELECTOR,
        [WEIGHTS] = IS_POINTER | IS_SHARED | IS_LIST | HAS_GRADIENT,
        [VALUE] = IS_POINTER | IS_SHARED | HAS_GRADIENT,
        [SIZE] = IS_POINTER | IS_SHARED,
        [INTEGER] = IS_POINTER,
        [REAL] = IS_SHARED | IS_FLOAT,
        [AXIS] = 0,
        [AXES] = 0,
        [FLAG] = 0,
        [CHOICE] = 0,
    };
    return (TRAITS[role] & traits) != 0;
}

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
    bool is_added; /* after the operator's first release, so stored programs do not pass it */
};

#define PARAMETER(Arguments, member, role) {#member, role, offsetof(Arguments, member), NULL, false}
#define CHOICE_PARAMETER(Arguments, member, choices)                                               \
    {#member, CHOICE, offsetof(Arguments, member), choices, false}
/* For a parameter added to a released operator. It goes last, and zero must keep the old behaviour,
 * since that is what older callers pass. */
#define ADDED_PARAMETER(Arguments, member, role, choices)                                          \
    {#member, role, offsetof(Arguments, member), choices, true}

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

    /* Checks what the parameters' roles do not imply, and sets the call's shape and result. */
    bool (*plan)(struct call *call);

    /* May be NULL. Makes the operator's own checks of the elements, before either pass. */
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

/* What each ascend_ops_plan_* function calls. */
ascend_ops_status plan_call(ascend_ops_call *outer, const struct operator_description *description,
                            const void *args, const ascend_ops_options *options);
