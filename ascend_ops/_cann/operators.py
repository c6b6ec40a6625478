"""CANN's four operators, as a case list names them and their inputs and attributes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._core.call import Call
from .._normal import ndtri
from .._operators import eltwise, kl_div, one_hot
from ..testing._cann import cann_weights

Arrays = list[NDArray[Any]]


class CannOperator(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    attributes: tuple[str, ...]
    takes_list: bool = False  # its one input is any number of tensors

    def call(self, arrays: Arrays, attributes: dict[str, Any], dtype: Any) -> Call:
        if not self.takes_list:
            return Call.bind(self.function, *arrays, **attributes, dtype=dtype)
        if (count := attributes.get("N", len(arrays))) != len(arrays):
            raise ValueError(f"N is {count!r}; expected the number of inputs, {len(arrays)}")
        mode = attributes.get("mode", "sum")
        coeff = cann_weights(mode, attributes.get("coeff"))
        return Call.bind(self.function, arrays, mode, coeff, dtype=dtype)


_OPERATORS = {
    "kldivv2": CannOperator(kl_div, ("x", "target"), ("reduction", "log_target")),
    "ndtri": CannOperator(ndtri, ("x",), ()),
    "eltwise": CannOperator(eltwise, ("x",), ("mode", "coeff", "N"), takes_list=True),
    "onehot": CannOperator(one_hot, ("x", "depth", "on_value", "off_value"), ("axis",)),
}
NAMES = "kl_div_v2, ndtri, eltwise or one_hot"


def find_operator(name: str) -> CannOperator | None:
    """Accept the spelling of CANN's test kit, `kl_div_v2`, or the operator's own, `KLDivV2`."""
    return _OPERATORS.get(name.replace("_", "").lower())


def usual_range(
    operator: CannOperator, name: str, attributes: dict[str, Any]
) -> tuple[float, float]:
    """Return the range of an input for which the case list gives none.

    The test kit's default, (-2, 2), would test little for a probability or for `one_hot`'s inputs.
    """
    if operator.function is one_hot:
        depth = attributes.get("depth")
        while isinstance(depth, list | tuple) and depth:  # It is a tensor of one element.
            depth = depth[0]
        highest = depth if isinstance(depth, int | float) else 2
        return {"on_value": (1, 2), "off_value": (-2, 0)}.get(name, (-1, highest))
    is_target = operator.function is kl_div and name == "target"
    is_probability = operator.function is ndtri or (is_target and not attributes.get("log_target"))
    return (0, 1) if is_probability else (-2, 2)
