#include "bindings/python/description.h"

#include "bindings/python/function.h"

#define NAME(name) [name] = #name

static const char *const KINDS[] = {NAME(UNARY), NAME(ELEMENTWISE), NAME(TERMS),
                                    NAME(ROWS),  NAME(ROW_TABLE),   NAME(ENCODING)};

static const char *const ROLES[] = {
    NAME(DATA), NAME(DATA_LIST), NAME(INDICES), NAME(ENTRY_CLASSES), NAME(ENTRY_DATA), NAME(LABELS),
    NAME(MASK), NAME(WEIGHTS),   NAME(VALUE),   NAME(SIZE),          NAME(INTEGER),    NAME(REAL),
    NAME(AXIS), NAME(AXES),      NAME(FLAG),    NAME(CHOICE)};

/* The fields of ascend_ops/_core/description.py's Operator that list parameters by their traits. */
static const struct {
    const char *field;
    unsigned traits;
} GROUPS[] = {
    {"arrays", VARIES_BY_POSITION | IS_SHARED},
    {"data", IS_DATA},
    {"entries", IS_ENTRY},
    {"by_row", IS_BY_ROW},
    {"parameters", IS_SHARED},
    {"lists", IS_LIST},
    {"selectors", IS_SELECTOR},
    {"floats", IS_FLOAT},
    {"differentiable", HAS_GRADIENT},
};

/* Takes over the reference to `value`, which may be NULL after an error. */
static bool put(PyObject *dict, const char *key, PyObject *value) {
    const bool is_put = value && PyDict_SetItemString(dict, key, value) == 0;
    Py_XDECREF(value);
    return is_put;
}

/* With no traits, lists the parameters that were added after the first release. */
static PyObject *names_with(const struct function *function, unsigned traits) {
    PyObject *names[MOST_OWN_PARAMETERS];
    int count = 0;
    for (int i = 0; i < function->count - 2; i++) {
        const struct parameter *parameter = &function->description->parameters[i];
        if (traits ? has_trait(parameter->role, traits) : parameter->is_added) {
            names[count++] = function->names[i];
        }
    }
    return new_tuple(names, count);
}

static bool put_parameter(const struct function *function, int slot, PyObject *roles,
                          PyObject *choices) {
    const struct parameter *parameter = &function->description->parameters[slot];
    int count = 0;
    while (parameter->choices && parameter->choices->names[count]) {
        count++;
    }
    return put(roles, parameter->name, PyUnicode_FromString(ROLES[parameter->role])) &&
           put(choices, parameter->name, new_tuple(function->choices[slot].names, count));
}

PyObject *py_fields_of(PyObject *module, PyObject *object) {
    (void)module;
    const struct function *function = as_function(object);
    PyObject *fields =
        function ? Py_BuildValue("{sss{}s{}sN}", "kind", KINDS[function->description->kind],
                                 "roles", "choices", "added", names_with(function, 0))
                 : NULL;
    bool is_whole = fields != NULL;
    for (int slot = 0; is_whole && slot < function->count - 2; slot++) {
        is_whole = put_parameter(function, slot, PyDict_GetItemString(fields, "roles"),
                                 PyDict_GetItemString(fields, "choices"));
    }
    for (size_t i = 0; is_whole && i < sizeof GROUPS / sizeof *GROUPS; i++) {
        is_whole = put(fields, GROUPS[i].field, names_with(function, GROUPS[i].traits));
    }
    if (!is_whole) {
        Py_CLEAR(fields);
    }
    return fields;
}
