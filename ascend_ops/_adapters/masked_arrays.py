"""NumPy's masked arrays: a unary function keeps the mask, and the other operators refuse them."""

from typing import Any, NoReturn

import numpy as np

from .._core.call import Call, Operand
from .._core.screening import refuse_units
from .adapter import Adapter


class _MaskedArrays(Adapter):
    library = "numpy"

    def to_numpy(self, name: Operand, value: Any) -> NoReturn:
        raise TypeError(
            f"{name} is a masked array, which only a function of one array takes, with no out; "
            "fill it with .filled(value), and leave elements out with where= if the call has that"
        )

    def run_unary(self, call: Call, name: Operand, value: Any) -> Any:
        refuse_units(name, value)
        values = call.with_operands({name: np.asarray(value)}).run()
        result = np.ma.MaskedArray(values, np.ma.getmask(value).copy(), hard_mask=value.hardmask)
        return result if result.ndim else result[()]


ADAPTER = _MaskedArrays()
