#include "python/one_hot_values.h"

#include "python/errors.h"
#include "runtime/convert.h"
#include "runtime/float_state.h"

/* In the order in which Python numbers promote. */
enum python_kind { OMITTED, PYTHON_BOOL, PYTHON_INT, PYTHON_FLOAT };

enum { LARGEST_FLOAT16 = 65504 };

struct value {
    const char *name;
    PyObject *number; /* a Python bool, int or float */
    enum python_kind kind;
};

/* `array` is left absent unless the value has a NumPy dtype. */
static bool read_value(PyObject *given, long if_omitted, struct value *value, struct array *array) {
    if (given == Py_None) {
        value->number = PyLong_FromLong(if_omitted);
    } else if (PyLong_Check(given) || PyFloat_CheckExact(given)) {
        value->number = Py_NewRef(given);
        value->kind = PyBool_Check(given)   ? PYTHON_BOOL
                      : PyLong_Check(given) ? PYTHON_INT
                                            : PYTHON_FLOAT;
    } else if (read_reals(given, value->name, array)) {
        if (PyArray_SIZE(array->object) != 1) {
            return FAIL_VALUE(PyExc_ValueError, value->name, "a scalar or a one-element array",
                              given);
        }
        value->kind = PYTHON_FLOAT;
        value->number = PyArray_GETITEM(array->object, PyArray_DATA(array->object));
    }
    return value->number != NULL;
}

static bool fail_to_fit(const struct value *value, enum dtype type) {
    PyErr_Clear();
    PyArray_Descr *descr = new_descr(type);
    PyErr_Format(PyExc_ValueError, "%s is %R, which %S %s", value->name, value->number, descr,
                 dtype_is_float(type) ? "cannot hold: it overflows" : "cannot hold exactly");
    Py_DECREF(descr);
    return false;
}

/* An integer beyond 2^53 is rounded to odd, so that rounding it again equals rounding it once. */
static bool mark_if_inexact(PyObject *integer, double *nearest) {
    PyObject *rounded = PyFloat_FromDouble(*nearest);
    if (!rounded) {
        return false;
    }
    const int above = PyObject_RichCompareBool(integer, rounded, Py_GT);
    const int below = PyObject_RichCompareBool(integer, rounded, Py_LT);
    Py_DECREF(rounded);
    uint64_t bits;
    memcpy(&bits, nearest, sizeof bits);
    if (above != below && bits % 2 == 0) {
        *nearest = nextafter(*nearest, above ? INFINITY : -INFINITY);
    }
    return above >= 0 && below >= 0;
}

static bool store_float(const struct value *value, enum dtype type, char *to) {
    double number = PyLong_Check(value->number) ? PyLong_AsDouble(value->number)
                                                : PyFloat_AsDouble(value->number);
    if (number == -1 && PyErr_Occurred()) {
        return fail_to_fit(value, type);
    }
    if (PyLong_Check(value->number) && type != DTYPE_FLOAT64 && fabs(number) >= 0x1p53 &&
        !mark_if_inexact(value->number, &number)) {
        return false;
    }
    /* Such a value overflows no dtype, and parse_one_hot_values has set the rounding mode. */
    if (fabs(number) <= LARGEST_FLOAT16) {
        convert(DTYPE_FLOAT64, (const char *)&number, type, to, 1);
        return true;
    }
    return round_scalar(number, type, to) != OVERFLOWED || fail_to_fit(value, type);
}

#define STORE_CASE(dtype, Integer)                                                                 \
    case dtype: {                                                                                  \
        const Integer narrowed = (Integer)bits;                                                    \
        memcpy(to, &narrowed, sizeof narrowed);                                                    \
        return (uint64_t)narrowed == bits;                                                         \
    }

static bool store_bits(uint64_t bits, enum dtype type, char *to) {
    switch (type) {
        FOR_EACH_INTEGER_DTYPE(STORE_CASE)
    default:
        *to = (char)bits;
        return bits <= 1;
    }
}

static bool store_integer(const struct value *value, enum dtype type, char *to) {
    PyObject *integer = PyNumber_Long(value->number);
    bool fits = integer && PyObject_RichCompareBool(integer, value->number, Py_EQ) == 1;
    if (fits) {
        const uint64_t bits = type == DTYPE_UINT64 ? PyLong_AsUnsignedLongLong(integer)
                                                   : (uint64_t)PyLong_AsLongLong(integer);
        fits = !PyErr_Occurred() && store_bits(bits, type, to);
    }
    Py_XDECREF(integer);
    return fits || fail_to_fit(value, type);
}

static bool choose_type(const struct value values[2], const struct array arrays[2],
                        enum dtype *type) {
    static const enum dtype by_kind[] = {DTYPE_FLOAT32, DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT32};
    for (int i = 0; i < 2; i++) {
        if (arrays[i].object && !arrays[i].python_scalar) {
            return promote(arrays, 2, type);
        }
    }
    *type = by_kind[values[0].kind > values[1].kind ? values[0].kind : values[1].kind];
    return true;
}

static bool store(const struct value *value, enum dtype type, char *to) {
    return dtype_is_float(type) ? store_float(value, type, to) : store_integer(value, type, to);
}

bool parse_one_hot_values(PyObject *on_value, PyObject *off_value, struct result *result, char *on,
                          char *off) {
    struct value values[] = {{"on_value", NULL, OMITTED}, {"off_value", NULL, OMITTED}};
    struct array arrays[2] = {0};
    const float_state state = float_state_enter();
    const bool parsed = read_value(on_value, 1, &values[0], &arrays[0]) &&
                        read_value(off_value, 0, &values[1], &arrays[1]) &&
                        (result->typed || choose_type(values, arrays, &result->type)) &&
                        store(&values[0], result->type, on) &&
                        (off_value == Py_None || store(&values[1], result->type, off));
    float_state_leave(state);
    for (int i = 0; i < 2; i++) {
        Py_XDECREF(values[i].number);
        Py_XDECREF((PyObject *)arrays[i].object);
    }
    return parsed;
}
