#include "python/options.h"

#include "python/errors.h"

bool is_integer(PyObject *value) {
    return PyLong_CheckExact(value) || (PyLong_Check(value) && !PyBool_Check(value)) ||
           (PyArray_IsScalar(value, Integer) && PyIndex_Check(value));
}

/* Values beyond Py_ssize_t saturate, so they fail the range check that follows. */
static Py_ssize_t saturated(PyObject *integer) { return PyNumber_AsSsize_t(integer, NULL); }

int find_choice(PyObject *string, struct choices *choices) {
    for (int i = 0; choices->names[i]; i++) {
        if (choices->last_seen[i] == string) {
            return i;
        }
    }
    for (int i = 0; choices->names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(string, choices->names[i]) == 0) {
            if (PyUnicode_CheckExact(string)) {
                Py_XDECREF(choices->last_seen[i]);
                choices->last_seen[i] = Py_NewRef(string);
            }
            return i;
        }
    }
    return -1;
}

/* Another enum is refused because its number would silently mean something else here. */
static int parse_enum(PyObject *value, const char *name, struct choices *choices, int count,
                      PyObject *own_enum, const char *allowed) {
    Py_ssize_t choice = -1;
    if (PyUnicode_Check(value)) {
        choice = find_choice(value, choices);
    } else if (is_integer(value) && (!PyLong_Check(value) || PyLong_CheckExact(value) ||
                                     (PyObject *)Py_TYPE(value) == own_enum)) {
        choice = saturated(value);
    } else {
        raise_value(PyExc_TypeError, name, allowed, value);
        return -1;
    }
    if (choice < 0 || choice >= count) {
        raise_value(PyExc_ValueError, name, allowed, value);
        return -1;
    }
    return (int)choice;
}

static bool parse_any_reduction(PyObject *value, const char *allowed,
                                enum reduction_kind *reduction) {
    static struct choices names = {.names = {"none", "mean", "sum", "batchmean"}};
    const int choice = parse_enum(value, "reduction", &names, 4, imported.reduction_enum, allowed);
    *reduction = choice < 0 ? REDUCE_NONE : (enum reduction_kind)choice;
    return choice >= 0;
}

bool parse_reduction(PyObject *value, enum reduction_kind *reduction) {
    return parse_any_reduction(value, "'none', 'mean', 'sum', 'batchmean', 0 to 3 or a Reduction",
                               reduction);
}

bool parse_row_reduction(PyObject *value, enum reduction_kind *reduction) {
    return parse_any_reduction(value, "'none', 'mean', 'sum', 0 to 2 or a Reduction", reduction) &&
           (*reduction != REDUCE_BATCHMEAN ||
            FAIL(PyExc_ValueError, "reduction must be 'none', 'mean' or 'sum', not 'batchmean': "
                                   "'mean' already averages over rows"));
}

bool parse_mode(PyObject *value, enum eltwise_mode *mode) {
    static struct choices names = {.names = {"product", "sum", "max"}};
    const int choice = parse_enum(value, "mode", &names, 3, imported.mode_enum,
                                  "'product', 'sum', 'max', 0 to 2 or an EltwiseMode");
    *mode = choice < 0 ? ELTWISE_SUM : (enum eltwise_mode)choice;
    return choice >= 0;
}

bool parse_flag(PyObject *value, const char *name, bool *flag) {
    if (PyBool_Check(value)) {
        *flag = value == Py_True;
        return true;
    }
    if (!PyArray_IsScalar(value, Bool) &&
        !(is_integer(value) && (saturated(value) == 0 || saturated(value) == 1))) {
        return FAIL_VALUE(PyExc_TypeError, name, "True or False", value);
    }
    *flag = PyObject_IsTrue(value) == 1;
    return true;
}

bool parse_axis(PyObject *value, int ndim, int *axis) {
    if (!is_integer(value)) {
        return FAIL_VALUE(PyExc_TypeError, "axis", "an integer", value);
    }
    const Py_ssize_t given = saturated(value);
    if (ndim == 0) {
        return FAIL(imported.axis_error, "axis %S is out of bounds: 0-d arrays have no axes",
                    value);
    }
    if (given < -ndim || given >= ndim) {
        return FAIL(imported.axis_error, "axis %S is out of bounds: it must be from %d to %d",
                    value, -ndim, ndim - 1);
    }
    *axis = (int)(given < 0 ? given + ndim : given);
    return true;
}

bool parse_axes(PyObject *value, int ndim, axis_set *axes) {
    int axis = 0;
    *axes = all_axes(ndim);
    if (value == Py_None) {
        return true;
    }
    if (is_integer(value)) {
        /* As in np.sum, a 0-d array takes 0 and -1. */
        const bool valid = parse_axis(value, ndim > 0 ? ndim : 1, &axis);
        *axes &= only_axis(axis);
        return valid;
    }
    if (!PyTuple_Check(value)) {
        return FAIL_VALUE(PyExc_TypeError, "axis", "None, an integer or a tuple of integers",
                          value);
    }
    *axes = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(value); i++) {
        if (!parse_axis(PyTuple_GetItem(value, i), ndim, &axis)) {
            return false;
        }
        if (has_axis(*axes, axis)) {
            return FAIL_VALUE(PyExc_ValueError, "axis", "free of duplicates", value);
        }
        *axes |= only_axis(axis);
    }
    return true;
}
