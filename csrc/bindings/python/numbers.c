#include "bindings/python/numbers.h"

#include "bindings/python/errors.h"

#include <math.h>

/* Of the two doubles around an integer, the one whose last bit is set. */
static bool round_to_odd(PyObject *integer, double nearest, double *odd) {
    PyObject *rounded = PyFloat_FromDouble(nearest);
    if (!rounded) {
        return false;
    }
    const int above = PyObject_RichCompareBool(integer, rounded, Py_GT);
    const int below = above < 0 ? -1 : PyObject_RichCompareBool(integer, rounded, Py_LT);
    Py_DECREF(rounded);
    uint64_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    const bool moves = above != below && bits % 2 == 0;
    *odd = moves ? nextafter(nearest, above ? INFINITY : -INFINITY) : nearest;
    return below >= 0;
}

/* Converting an integer, or even comparing a float, may raise a floating-point flag, and the
 * caller's flags must not change. */
static bool read_double(PyObject *value, const char *name, double *number) {
    if (!is_python_int(value)) {
        *number = PyFloat_AsDouble(value);
        return true;
    }
    const float_state state = float_state_enter();
    *number = PyLong_AsDouble(value);
    float_state_leave(state);
    return !PyErr_Occurred() || RAISE_WITH_CONTEXT(name, "overflows every float");
}

static bool read_long_integer(PyObject *value, const char *name, enum role role, int sign,
                              union number *number, ascend_ops_array *array) {
    number->integer = (int64_t)PyLong_AsUnsignedLongLong(value);
    array->dtype = ASCEND_OPS_UINT64;
    if (!PyErr_Occurred()) {
        return true;
    }
    PyErr_Clear();
    array->dtype = ASCEND_OPS_FLOAT64;
    array->flags |= LONG_INTEGER;
    if (read_double(value, name, number->floats)) {
        const float_state state = float_state_enter();
        const bool rounded = round_to_odd(value, number->floats[0], &number->floats[1]);
        float_state_leave(state);
        return rounded;
    }
    if (role == VALUE) {
        return false;
    }
    /* The integer overflows a double. For an index or a size, any value far out of range will
     * do. */
    PyErr_Clear();
    number->floats[0] = number->floats[1] = sign * 0x1p1023;
    return true;
}

bool read_number(PyObject *value, const char *name, enum role role, union number *number,
                 ascend_ops_array *array) {
    *array = (ascend_ops_array){
        .data = number, .dtype = ASCEND_OPS_FLOAT64, .flags = ASCEND_OPS_WEAK | WELL_FORMED};
    if (has_trait(role, IS_FLOAT) || !is_python_int(value)) {
        return read_double(value, name, number->floats);
    }
    if (PyBool_Check(value)) {
        array->dtype = ASCEND_OPS_BOOL;
        number->truth = value == Py_True;
        return true;
    }
    int overflow = 0;
    array->dtype = ASCEND_OPS_INT64;
    number->integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    return overflow == 0 || read_long_integer(value, name, role, overflow, number, array);
}
