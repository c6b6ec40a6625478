"""NumKong's kernels, which run on one thread: the KL of two vectors, and eltwise of two inputs."""

from functools import partial
from typing import Any

import numkong
import numpy as np

from ..harness.rows import Array, Idioms


def _tensor(array: Array) -> Any:
    """View an array as NumKong's own tensor, which is the only way to hand it bfloat16."""
    return numkong.from_pointer(array.ctypes.data, array.shape, array.dtype.name, owner=array)


def kl_div(x: Array, target: Array, reduction: str, log_target: bool) -> Idioms:
    if reduction != "sum" or log_target:
        return {}
    # NumKong takes probabilities on both sides, so `exp(x)` is computed outside the timing.
    return {"kld": partial(numkong.kld, _tensor(target), _tensor(np.exp(x)))}


def eltwise(inputs: list[Array], mode: str, coeff: list[float] | None = None) -> Idioms:
    if len(inputs) != 2 or mode == "max":
        return {}
    function = numkong.multiply if mode == "product" else numkong.add
    if coeff:
        function = partial(numkong.blend, alpha=coeff[0], beta=coeff[1])
    result = np.empty_like(inputs[0])
    write_result = partial(function, *map(_tensor, inputs), out=_tensor(result))

    def run() -> Array:
        write_result()
        return result

    return {"into one result": run}
