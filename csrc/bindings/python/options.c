#include "bindings/python/options.h"

#include "bindings/python/errors.h"

bool is_integer(PyObject *value) {
    return PyLong_CheckExact(value) || (PyLong_Check(value) && !PyBool_Check(value)) ||
           (PyArray_IsScalar(value, Integer) && PyIndex_Check(value));
}

/* Values beyond Py_ssize_t saturate, so they fail the range check that follows. */
static Py_ssize_t saturated(PyObject *integer) { return PyNumber_AsSsize_t(integer, NULL); }

bool make_choice_objects(const struct choices *choices, struct choice_objects *objects) {
    for (int i = 0; choices->names[i]; i++) {
        objects->names[i] = PyUnicode_InternFromString(choices->names[i]);
        if (!objects->names[i]) {
            return false;
        }
    }
    if (choices->enum_name) {
        objects->enum_type = PyObject_GetAttrString(imported.enums, choices->enum_name);
    }
    return !choices->enum_name || objects->enum_type;
}

/* Another enum is refused because its number would silently mean something else here. */
static bool is_choice_number(PyObject *value, PyObject *own_enum) {
    return own_enum && is_integer(value) &&
           (!PyLong_Check(value) || PyLong_CheckExact(value) ||
            (PyObject *)Py_TYPE(value) == own_enum);
}

bool read_choice(PyObject *value, const struct parameter *parameter,
                 const struct choice_objects *objects, int *choice) {
    for (*choice = 0; *choice < MOST_CHOICES; ++*choice) {
        if (objects->names[*choice] == value) {
            return true;
        }
    }
    const struct choices *choices = parameter->choices;
    const bool is_number = is_choice_number(value, objects->enum_type);
    if (!is_number && !PyUnicode_Check(value)) {
        return RAISE_VALUE(PyExc_TypeError, parameter->name, choices->allowed, value);
    }
    for (*choice = 0; choices->names[*choice]; ++*choice) {
        if (is_number ? saturated(value) == *choice
                      : PyUnicode_Compare(value, objects->names[*choice]) == 0) {
            return true;
        }
    }
    return RAISE_VALUE(PyExc_ValueError, parameter->name, choices->allowed, value);
}

bool read_flag(PyObject *value, const char *name, bool *flag) {
    if (PyBool_Check(value)) {
        *flag = value == Py_True;
        return true;
    }
    if (!PyArray_IsScalar(value, Bool) &&
        !(is_integer(value) && (saturated(value) == 0 || saturated(value) == 1))) {
        return RAISE_VALUE(PyExc_TypeError, name, "True or False", value);
    }
    *flag = PyObject_IsTrue(value) == 1;
    return true;
}

bool read_axis(PyObject *value, ptrdiff_t *axis) {
    if (!is_integer(value)) {
        return RAISE_VALUE(PyExc_TypeError, "axis", "an integer", value);
    }
    *axis = saturated(value);
    return (*axis != PY_SSIZE_T_MIN && *axis != PY_SSIZE_T_MAX) ||
           RAISE(imported.axis_error, "axis %S is out of bounds for any array", value);
}

bool read_axes(PyObject *value, ptrdiff_t items[MOST_LISTED_AXES], ascend_ops_axes *axes) {
    *axes = (ascend_ops_axes){value == Py_None ? NULL : items, 1};
    if (value == Py_None || is_integer(value)) {
        return value == Py_None || read_axis(value, items);
    }
    if (!PyTuple_Check(value)) {
        return RAISE_VALUE(PyExc_TypeError, "axis", "None, an integer or a tuple of integers",
                           value);
    }
    axes->count = (int)smaller(PyTuple_Size(value), MOST_LISTED_AXES);
    for (int i = 0; i < axes->count; i++) {
        if (!read_axis(PyTuple_GetItem(value, i), &items[i])) {
            return false;
        }
    }
    return true;
}
