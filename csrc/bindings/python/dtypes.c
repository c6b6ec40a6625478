#include "bindings/python/dtypes.h"

enum dtype classify_dtype(PyArray_Descr *descr) {
    const int number = descr->type_num;
    if (PyTypeNum_ISINTEGER(number)) {
        const int log_size = __builtin_ctz((unsigned)PyDataType_ELSIZE(descr));
        return (enum dtype)(DTYPE_INT8 + 2 * log_size + PyTypeNum_ISUNSIGNED(number));
    }
    switch (number) {
    case NPY_BOOL:
        return DTYPE_BOOL;
    case NPY_HALF:
        return DTYPE_FLOAT16;
    case NPY_FLOAT:
        return DTYPE_FLOAT32;
    case NPY_DOUBLE:
        return DTYPE_FLOAT64;
    default:
        return number == imported.bfloat16->type_num        ? DTYPE_BFLOAT16
               : number == imported.float8_e4m3fn->type_num ? DTYPE_FLOAT8_E4M3FN
               : number == imported.float8_e5m2->type_num   ? DTYPE_FLOAT8_E5M2
                                                            : NO_DTYPE;
    }
}

PyArray_Descr *new_descr(enum dtype type) {
    static const int numbers[] = {
        [DTYPE_FLOAT16] = NPY_HALF,  [DTYPE_FLOAT32] = NPY_FLOAT, [DTYPE_FLOAT64] = NPY_DOUBLE,
        [DTYPE_BOOL] = NPY_BOOL,     [DTYPE_INT8] = NPY_INT8,     [DTYPE_UINT8] = NPY_UINT8,
        [DTYPE_INT16] = NPY_INT16,   [DTYPE_UINT16] = NPY_UINT16, [DTYPE_INT32] = NPY_INT32,
        [DTYPE_UINT32] = NPY_UINT32, [DTYPE_INT64] = NPY_INT64,   [DTYPE_UINT64] = NPY_UINT64,
    };
    return type == DTYPE_BFLOAT16 ? (PyArray_Descr *)Py_NewRef((PyObject *)imported.bfloat16)
                                  : PyArray_DescrFromType(numbers[type]);
}
