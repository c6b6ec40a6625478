"""Goldens (expected results) for CANN's test kit, with no PyTorch or TensorFlow.

Pass this file to the kit's `--plugin`. The kit finds each class in `__spec__`, and calls `golden`
with the operator's inputs in order and its attributes by keyword. Each result is computed in
float64 and rounded once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The kit runs this file outside any package, so its imports cannot be relative.
import ascend_ops
from ascend_ops.testing._cann import cann_weights

Array = NDArray[Any]

# The kit parses `__spec__` from the source, and explains a failure to load only if it finds one.
# Python keeps a module's origin under the same name, so an ordinary import restores that.
_origin = __spec__
__spec__ = {  # type: ignore[assignment]
    "kl_div_v2": "KlDivV2TestSpec",
    "kl_div_loss_grad": "KlDivLossGradTestSpec",
    "ndtri": "NdtriTestSpec",
    "eltwise": "EltwiseTestSpec",
    "one_hot": "OneHotTestSpec",
}
if __package__:
    __spec__ = _origin


def _as_output(result: Any, like: Array, context: dict[str, Any]) -> list[Array]:
    dtype = np.dtype(context.get("output_dtypes", [like.dtype])[0])
    rounded = np.asarray(ascend_ops.eltwise([result], dtype=dtype))
    # The kit assigns to a golden through a boolean mask, and expects a scalar in shape (1,).
    return [np.atleast_1d(rounded)]


class KlDivV2TestSpec:
    @staticmethod
    def golden(
        x: Array, target: Array, reduction: Any = "mean", log_target: bool = False, **context: Any
    ) -> list[Array]:
        result = ascend_ops.kl_div(x, target, reduction, log_target, dtype=np.float64)
        return _as_output(result, x, context)


class KlDivLossGradTestSpec:
    """The kernel behind KlDivBackward."""

    @staticmethod
    def golden(
        grad: Array,
        input: Array,
        target: Array,
        reduction: str = "mean",
        log_target: bool = False,
        **context: Any,
    ) -> list[Array]:
        # Unlike `backward`, CANN's kernel broadcasts all three arrays, and does not sum the result
        # back to `input`'s shape. Its divisor still comes from that shape.
        divisors = {"none": 1, "sum": 1, "mean": input.size, "batchmean": len(np.atleast_1d(input))}
        if reduction not in divisors:
            raise ValueError(f"reduction must be one of {', '.join(divisors)}, not {reduction!r}")
        x = np.broadcast_to(0.0, np.broadcast_shapes(grad.shape, input.shape, target.shape))
        found = ascend_ops.backward(ascend_ops.kl_div, grad, x, target, "none", log_target, wrt="x")
        return _as_output(found["x"] / max(divisors[reduction], 1), input, context)


class NdtriTestSpec:
    @staticmethod
    def golden(x: Array, **context: Any) -> list[Array]:
        return _as_output(ascend_ops.ndtri(x, dtype=np.float64), x, context)


class EltwiseTestSpec:
    @staticmethod
    def golden(
        x: Array | Sequence[Array], mode: int = 1, coeff: Sequence[float] = (), **context: Any
    ) -> list[Array]:
        # The kit passes a lone input bare, and `eltwise` would combine its rows.
        inputs = [x] if isinstance(x, np.ndarray) else x
        result = ascend_ops.eltwise(inputs, mode, cann_weights(mode, coeff), dtype=np.float64)
        return _as_output(result, inputs[0], context)


class OneHotTestSpec:
    @staticmethod
    def golden(
        x: Array, depth: Array, on_value: Array, off_value: Array, axis: int = -1, **context: Any
    ) -> list[Array]:
        return [ascend_ops.one_hot(x, depth, on_value, off_value, axis)]
