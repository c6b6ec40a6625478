"""oneDNN's sum primitive, through its C API. It is set up once, and reuses its result array."""

import ctypes
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from importlib.metadata import files
from typing import Any

import numpy as np

from ..harness.rows import Array, Idioms

# Constants from dnnl_types.h.
_DATA_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3}
_CPU_ENGINE = _IN_ORDER_STREAM = 1
_DESTINATION, _FIRST_SOURCE = 17, 1024
_UNIMPLEMENTED = 3


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


@cache
def _library() -> ctypes.CDLL:
    (path,) = (file for file in files("onednn-cpu-gomp") or [] if file.name == "libdnnl.so")
    return ctypes.CDLL(str(path.locate()))


def _create(name: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    if status := getattr(_library(), f"dnnl_{name}")(byref(handle), *arguments):
        kind = NotImplementedError if status == _UNIMPLEMENTED else RuntimeError
        raise kind(f"dnnl_{name} gave status {status}")
    return handle


@cache
def _engine_and_stream() -> tuple[c_void_p, c_void_p]:
    engine = _create("engine_create", _CPU_ENGINE, c_size_t(0))
    return engine, _create("stream_create", engine, _IN_ORDER_STREAM)


def eltwise(inputs: list[Array], mode: str, coeff: list[float] | None = None) -> Idioms:
    result, count = np.empty_like(inputs[0]), len(inputs)
    if mode != "sum" or result.dtype.name not in _DATA_TYPES:
        return {}
    engine, stream = _engine_and_stream()
    shape, data_type = (c_int64 * 1)(result.size), _DATA_TYPES[result.dtype.name]
    layout = _create("memory_desc_create_with_strides", 1, shape, data_type, None)
    scales = (c_float * count)(*coeff or [1] * count)
    layouts = (c_void_p * count)(*[layout] * count)
    try:
        plan = _create("sum_primitive_desc_create", engine, layout, count, scales, layouts, None)
    except NotImplementedError:  # It has the half types only on some CPUs.
        return {}
    primitive = _create("primitive_create", plan)
    operands = {_DESTINATION: result, **dict(enumerate(inputs, _FIRST_SOURCE))}
    arguments = (_Argument * len(operands))()
    for place, (role, array) in enumerate(operands.items()):
        memory = _create("memory_create", layout, engine, c_void_p(array.ctypes.data))
        arguments[place] = _Argument(role, memory)
    execute = _library().dnnl_primitive_execute

    def run() -> Array:
        execute(primitive, stream, len(operands), arguments)
        return operands[_DESTINATION]

    return {"sum": run}
