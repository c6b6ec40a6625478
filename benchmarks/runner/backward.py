"""Rows that time a forward and a backward pass together, on PyTorch's tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import ascend_ops

from ..harness import data, floor, reference
from ..harness.binding import bound
from ..harness.rows import Array, Call, Case, Idioms
from ..peers import pytorch_autograd
from ..peers.pytorch import tensor


def _each_array(convert: Callable[[Array], Tensor], argument: Any) -> Any:
    if isinstance(argument, list):
        return [_each_array(convert, item) for item in argument]
    return convert(argument) if isinstance(argument, np.ndarray) else argument


def _in_float64(array: Array) -> Tensor:
    return tensor(array if array.dtype.kind == "i" else array.astype(float))


class Step:
    """A call's arguments as tensors, and the upstream gradient of its result."""

    def __init__(self, case: Case, call: Call, convert: Callable[[Array], Tensor] = tensor) -> None:
        self.case, self.call = case, call
        self.result = np.asarray(getattr(ascend_ops, case.operator)(*call.args, **call.options))
        values = data.sample("near one", self.result.dtype.name, self.result.size, stream=7)
        self.upstream = values.reshape(self.result.shape)
        self.upstream_tensor = convert(self.upstream)
        self.args = [_each_array(convert, argument) for argument in call.args]
        learned = [self.args[position] for position in case.learned]
        self.leaves = learned[0] if isinstance(learned[0], list) else learned
        for leaf in self.leaves:
            leaf.requires_grad_()

    def _with_gradients(self, forward: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Wrap `forward` in a call that computes every gradient and returns the first."""
        leaves, upstream = self.leaves, self.upstream_tensor
        return lambda: torch.autograd.grad(forward(), leaves, upstream)[0]

    def ours(self) -> Callable[[], Tensor]:
        function = getattr(ascend_ops, self.case.operator)
        return self._with_gradients(bound(function, *self.args, **self.call.options))

    def peers(self) -> Idioms:
        idioms = getattr(pytorch_autograd, self.case.operator)(*self.args, **self.call.options)
        return {name: self._with_gradients(forward) for name, forward in idioms.items()}

    @property
    def gradient_bytes(self) -> int:
        return sum(leaf.nbytes for leaf in self.leaves)

    def floors(self) -> Idioms:
        """Return floor loops that move as many bytes as both passes must."""
        # Labels and top-k teachers are left out, being small beside their logits.
        arrays = self.call.arrays
        inputs = [array.reshape(-1) for array in arrays if array.shape == arrays[0].shape]
        reread = inputs[: self.case.reread] + [self.upstream.reshape(-1)] * (self.upstream.ndim > 0)
        forward = floor.idioms(inputs, self.result.nbytes)
        if self.case.passes_upstream:
            return forward
        # Each gradient is an array of its own, but the inputs are read only once.
        first, *others = [leaf.nbytes for leaf in self.leaves]
        passes = [forward, floor.idioms(reread, first)]
        passes += [floor.idioms([reread[0][:64]], size) for size in others]
        # A pass that does not stream runs on every thread instead.
        plain = floor.on_threads(ascend_ops.get_num_threads())
        names = dict.fromkeys(name for each in passes for name in each)
        return {
            name: partial(_in_turn, [each.get(name, each[plain]) for each in passes])
            for name in names
        }

    def expected(self) -> reference.Expected:
        """Return the first gradient as PyTorch computes it in float64."""
        in_float64 = Step(self.case, self.call, _in_float64).peers()
        return reference.sampled(next(iter(in_float64.values()))().numpy())


def _in_turn(passes: list[Callable[[], Any]]) -> list[Any]:
    return [run() for run in passes]
