"""NumPy's masked arrays: a unary function keeps the mask, and the other operators refuse them."""

from typing import Any, NoReturn

import numpy as np

from .._description import Kind
from .._screening import refuse_units
from .call import Call


def run(call: Call) -> Any:
    if call.operator.kind is not Kind.UNARY:
        unwrap(call)
    ((name, array),) = call.operands.items()
    if call.options["out"] is not None:
        raise TypeError(f"out must be None when {name} is a masked array: it cannot hold the mask")
    refuse_units(name, array)
    values = call.with_operands({name: np.asarray(array)}).run()
    result = np.ma.MaskedArray(values, np.ma.getmask(array).copy(), hard_mask=array.hardmask)
    return result if result.ndim else result[()]


def unwrap(call: Call) -> NoReturn:
    name = next(iter(call.operands_of("numpy")))
    taker = "backward" if "upstream" in call.operands else call.name
    advice = "".join(f", and leave elements out with {mask}=" for mask in call.operator.masks)
    raise TypeError(
        f"{name} is a masked array, which {taker} does not take; "
        f"fill it with .filled(value){advice}"
    )
