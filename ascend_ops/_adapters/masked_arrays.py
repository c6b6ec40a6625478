"""NumPy's masked arrays: ndtri keeps the mask, and nothing reads past one."""

from typing import Any

import numpy as np

from .call import Call


def run(call: Call) -> Any:
    name, array = next(iter(call.operands_of("numpy").items()))
    if call.name != "ndtri":
        advice = "fill it with .filled(value)"
        if "where" in call.operands or "where" in call.options:
            advice += ", and leave elements out with where="
        raise TypeError(f"{name} is a masked array, which {call.name} does not take; {advice}")
    if call.options["out"] is not None:
        raise TypeError(f"out must be None when {name} is a masked array: it cannot hold the mask")
    values = call.with_operands({name: array.data}).run()
    result = np.ma.MaskedArray(values, np.ma.getmask(array).copy(), hard_mask=array.hardmask)
    return result if result.ndim else result[()]
