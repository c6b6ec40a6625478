"""Each operator's gradients.

A formula takes the call, with NumPy views for operands, and the gradient of its result. It may
answer in the working precision and the broadcast shape: autograd sums and rounds to each input's.

It never answers with a tensor made from a NumPy view of its arguments. Autograd would take that for
the memory's only owner, and accumulate into it.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._ascend_ops import kl_div_with_logits_backward, parse_mode, read_array
from .._enums import EltwiseMode, Reduction
from .._operators import eltwise
from .call import PARAMETERS, Call, argument_of
from .reductions import divisor, reduction_of, summed_axes
from .torch_views import to_numpy, to_tensor

Gradients = dict[str, Tensor]


def gradients(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    """Return the gradients of at least the `wanted` operands."""
    return _FORMULAS[call.name](call, upstream, wanted)


def working_precision(call: Call) -> type[np.floating[Any]]:
    """Return the precision that the inputs call for, letting the extension promote them."""
    stand_ins = [
        # Python numbers stay as they are: as arrays they would promote.
        value
        if isinstance(value, int | float)
        else np.zeros((), read_array(value, name, False).dtype)
        for name, value in call.operands.items()
        if name != "where" and argument_of(name) not in PARAMETERS
    ]
    return np.float64 if eltwise(stand_ins).dtype == np.float64 else np.float32


def _precision(call: Call, upstream: Tensor) -> type[np.floating[Any]]:
    """Return the forward pass's working precision, which a float64 result widens too."""
    return np.float64 if upstream.dtype == torch.float64 else working_precision(call)


def _widen(value: Any, precision: type[np.floating[Any]]) -> Tensor:
    """Return a tensor to read, in the working precision; a view where PyTorch allows one."""
    if isinstance(value, Tensor):
        return value.to(torch.float64 if precision is np.float64 else torch.float32)
    if isinstance(value, np.ndarray) and value.dtype == precision and value.flags.carray:
        return to_tensor(value)
    return to_tensor(eltwise([value], dtype=precision))


def _may_have_overflowed(values: Tensor) -> bool:
    """Tell in one pass: a sum is finite only if all its terms are."""
    return not values.sum().isfinite()


def _multiply_scaled(factors: list[Tensor]) -> Tensor:
    """Multiply mantissas and add exponents, which is slow but overflows only if the result does."""
    mantissas, exponents = zip(*map(torch.frexp, factors), strict=True)
    mantissa, exponent = math.prod(mantissas), sum(exponents)
    with np.errstate(all="ignore"):  # torch.ldexp would form 2**exponent, which can overflow.
        return to_tensor(np.ldexp(np.asarray(mantissa), np.asarray(exponent)))


def _times_exp(exponent: Tensor, power: Tensor, factors: list[Tensor]) -> Tensor:
    """Multiply `factors` by `power`, which is exp(exponent) or has overflowed."""
    product = functools.reduce(torch.mul, factors, power)
    if not _may_have_overflowed(product):
        return product
    # If even the fourth root overflows, no factors are small enough to make up for it.
    rescued = _multiply_scaled([(exponent / 4).exp()] * 4 + factors)
    return torch.where(product.isfinite(), product, rescued)


def _kl_div(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    precision = _precision(call, upstream)
    x, target = call.operands["x"], _widen(call.operands["target"], precision)
    where, reduction = call.operands.get("where"), reduction_of(call)
    shape = np.broadcast_shapes(np.shape(x), target.shape)
    weight = _widen(upstream, precision)
    if reduction != Reduction.NONE:
        axes = summed_axes(call.options["axis"], len(shape))
        weight = weight.reshape([1 if axis in axes else size for axis, size in enumerate(shape)])
        weight = weight / _widen(divisor(reduction, shape, axes, where), precision)

    log_target = call.options["log_target"]
    probability = target.exp() if log_target else target
    # Selected away, not multiplied by zero: these terms may hold NaN or infinity.
    unused = probability == 0
    if where is not None:
        unused = unused | to_tensor(np.equal(where, 0))
    results = {}
    if "x" in wanted and log_target:
        results["x"] = _times_exp(target, probability, [-weight])
    elif "x" in wanted:
        results["x"] = probability * -weight
    if "target" in wanted and log_target:
        # Cleared early, so that the infinite slopes of masked classes do not look like overflow.
        slope = (target - _widen(x, precision)).add_(1).masked_fill_(unused, 0)
        results["target"] = _times_exp(target, probability, [slope, weight])
    elif "target" in wanted:
        results["target"] = (target.log() - _widen(x, precision)).add_(1).mul_(weight)
    return {name: value.masked_fill(unused, 0).expand(shape) for name, value in results.items()}


def _kl_div_with_logits(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    logits, target_logits = call.operands["logits"], call.operands["target_logits"]
    where, axis = call.operands.get("where"), call.options["axis"]
    shape = np.broadcast_shapes(np.shape(logits), np.shape(target_logits))
    weight = to_numpy("the gradient", upstream)
    if reduction_of(call) == Reduction.MEAN:
        rows = list(shape)
        del rows[axis]
        count = divisor(Reduction.MEAN, tuple(rows), summed_axes(None, len(rows)), where)
        # Not left in float64, which would make the kernel work in float64.
        weight = np.asarray(float(weight) / np.maximum(count, 1), _precision(call, upstream))

    def allocate(operand: Any) -> Any:
        # Autograd has yet to sum a broadcast input's gradient, or to round a float8 input's.
        if operand.shape != shape or operand.itemsize == 1:
            return np.empty(shape, _precision(call, upstream))
        return np.empty_like(operand)

    # NumPy allocates, because it asks for huge pages and page faults rival the arithmetic.
    results = {name: allocate(call.operands[name]) for name in wanted}
    kl_div_with_logits_backward(
        logits,
        target_logits,
        weight,
        axis,
        call.operands["temperature"],
        where,
        results.get("logits"),
        results.get("target_logits"),
    )
    return {name: to_tensor(value) for name, value in results.items()}


def _ndtri(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    precision = _precision(call, upstream)
    # Computed again, since a result in half precision is too coarse to exponentiate.
    score = to_tensor(call.with_options(dtype=precision).run())
    # The slope is sqrt(tau) * exp(score**2 / 2). That overflows in the far tail, where its product
    # with a small upstream gradient need not, so it is applied as two square roots.
    root = score.square_().mul_(0.25).exp_().mul_(math.tau**0.25)
    return {"p": (root * _widen(upstream, precision)).mul_(root)}


def _eltwise(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    precision = _precision(call, upstream)
    arguments = call.arguments()
    inputs, coeff, mode = arguments["inputs"], arguments["coeff"], parse_mode(arguments["mode"])
    weight = _widen(upstream, precision)
    if mode == EltwiseMode.PRODUCT:
        results = _product([_widen(item, precision) for item in inputs], weight)
    elif mode == EltwiseMode.MAX:
        maximum = to_tensor(call.with_options(dtype=precision).run())
        results = _max([_widen(item, precision) for item in inputs], maximum, weight)
    elif coeff is None or len(coeff) == 0:
        results = [weight] * len(inputs)
    else:
        results = [weight * float(factor) for factor in coeff]
    if "inputs" in wanted:
        return {"inputs": torch.stack(results)}
    return {f"inputs[{position}]": result for position, result in enumerate(results)}


def _product(factors: list[Tensor], weight: Tensor) -> list[Tensor]:
    """Multiply the factors before and after each one: dividing it out would fail at zero."""
    results = list(itertools.accumulate(factors[:-1], torch.mul, initial=weight))
    after = itertools.accumulate(factors[:0:-1], torch.mul)
    for position, product in zip(range(len(factors) - 2, -1, -1), after, strict=True):
        results[position] = results[position] * product
    for position, result in enumerate(results):
        if _may_have_overflowed(result):
            rescued = _multiply_scaled([weight, *factors[:position], *factors[position + 1 :]])
            results[position] = torch.where(result.isfinite(), result, rescued)
    return results


def _max(candidates: list[Tensor], maximum: Tensor, weight: Tensor) -> list[Tensor]:
    """Give each element's weight to the first input that holds the maximum, or a NaN."""
    results = []
    undecided = torch.ones_like(maximum, dtype=torch.bool)
    sign = maximum.signbit()
    for candidate in candidates:
        is_maximum = (candidate == maximum) & (candidate.signbit() == sign)
        wins = (is_maximum | candidate.isnan()) & undecided
        undecided ^= wins
        results.append(torch.where(wins, weight, 0))
    return results


def _one_hot(call: Call, upstream: Tensor, wanted: list[str]) -> Gradients:
    results = {}
    for name in wanted:
        marks = {"on_value": name == "on_value", "off_value": name == "off_value"}
        holds_value = to_tensor(call.with_operands(marks).with_options(dtype=bool).run())
        total = upstream[holds_value].sum(dtype=torch.float64)
        results[name] = total.reshape(call.operands[name].shape)
    return results


_FORMULAS: dict[str, Callable[[Call, Tensor, list[str]], Gradients]] = {
    "kl_div": _kl_div,
    "kl_div_with_logits": _kl_div_with_logits,
    "ndtri": _ndtri,
    "eltwise": _eltwise,
    "one_hot": _one_hot,
}
