"""A call's value or gradient as terms, any piece of which can be computed alone in float64.

A result is those terms, perhaps summed along some axes and divided. In this module a result keeps
every axis, with a length of 1 along the summed ones.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._ascend_ops import divisors, read_array
from .._core.call import Call, Item, Operand, Operands, argument_of
from .._core.description import Kind, Role
from .._core.pieces import PIECE, Index, Shape, shape_of, with_ones
from ._floats import Array, widened


class Terms:
    """The terms of a call's value or, given `operand` and `upstream`, of a gradient."""

    def __init__(self, call: Call, operand: Operand | None = None, upstream: Any = None) -> None:
        self.operator, self.operand = call.operator, operand
        self.plan = plan = call.plan()
        self.wrt = argument_of(operand) if operand else None
        self.item = operand.position if isinstance(operand, Item) else 0
        if upstream is not None:  # One number may have any shape, as CANN's (1,).
            upstream = read_array(upstream, "upstream")
            upstream = upstream.reshape(()) if upstream.size == 1 else upstream
        # Check the whole call, so that an error's position is not relative to a piece.
        call.check(0 if upstream is None else upstream)
        self.call = _unreduced(call)

        self.shape: Shape = self._full_shape() or (1,)
        self.whole = self._whole_axes()  # the axes that no piece may cut
        self.data = {
            name: np.broadcast_to(self._placed(read_array(value, name)), self.shape)
            for name, value in call.operands.items()
            if argument_of(name) in call.operator.data
        }
        self.targets = self._read_targets(call)
        value_shape = with_ones(self.shape, plan.summed + plan.classes)
        self.divisor = np.broadcast_to(1.0, value_shape)
        if plan.sums:
            self.divisor = divisors(call.operator.function, call.values()).reshape(value_shape)
        self.upstream = None
        if operand is None:
            self.summed, self.result_shape = plan.summed, value_shape
            self.given_shape = plan.result_shape
        else:
            self.upstream = np.broadcast_to(upstream, plan.result_shape).reshape(value_shape)
            self.given_shape = np.shape(call.operands[operand])
            own = () if call.is_parameter(operand) else self.given_shape
            self.result_shape = (1,) * (len(self.shape) - len(own)) + own
            unsummed = own if operand in call.operator.entries else self.shape
            self.summed = tuple(
                axis for axis, size in enumerate(unsummed) if size != self.result_shape[axis]
            )

    @property
    def count(self) -> int:
        """The number of terms in each element of the result."""
        return math.prod(self.shape[axis] for axis in self.summed)

    @property
    def is_elementwise(self) -> bool:
        return not self.summed and not self.plan.classes

    def _full_shape(self) -> Shape:
        return self.plan.shape

    def _whole_axes(self) -> Shape:
        return self.plan.classes

    def _placed(self, data: Array) -> Array:
        return data

    def _read_targets(self, call: Call) -> dict[str, Array]:
        """Return any labels, mask and sparse target, each with as many axes as the data."""
        operator, classes = call.operator, self.plan.classes
        targets = {name: read_array(call.operands[name], name) for name in operator.entries}
        rows = [size for axis, size in enumerate(self.shape) if axis not in classes]
        for name in call.operands.keys() & operator.by_row:
            by_row = np.broadcast_to(read_array(call.operands[name], str(name)), rows)
            targets[str(name)] = np.expand_dims(by_row, classes)
        return targets

    def piece_of(self, array: Array, index: Index) -> Array:
        """Take a piece of an array that has the terms' shape, except for axes of length 1."""
        cuts = zip(index, array.shape, strict=True)
        return array[tuple(slice(None) if size == 1 else cut for cut, size in cuts)]

    def upstream_of(
        self, index: Index, select: Callable[[Array], Array] = lambda array: array
    ) -> Array:
        """Return a piece's upstream gradient over its divisor, with `select` applied to both."""
        if self.upstream is None:
            return np.ones(())
        upstream, divisor = (self.piece_of(each, index) for each in (self.upstream, self.divisor))
        return widened(select(upstream)) / select(divisor)

    def targets_of(self, index: Index) -> dict[str, Array]:
        return {name: array[index] for name, array in self.targets.items()}

    def _call_on(self, index: Index, data: Operands) -> Call:
        targets = {
            name: piece.squeeze(self.plan.classes) if name in self.operator.by_row else piece
            for name, piece in self.targets_of(index).items()
        }
        return self.call.with_operands({**targets, **data})

    def counted(self, index: Index) -> Array | None:
        """Return which of a piece's terms or rows are not left out, or None if none can be.

        The operator itself is asked: given NaN for its data, it gives 0 only where it leaves out.
        """
        if self.targets.keys().isdisjoint(self.operator.by_row):
            return None
        nans = np.broadcast_to(np.float32(np.nan), shape_of(index, self.shape))
        call = self._call_on(index, dict.fromkeys(self.data, nans)).with_options(dtype=None)
        return np.expand_dims(np.isnan(call.run()), self.plan.classes)

    def at_label(self, index: Index) -> Array | None:
        """Return which of a piece of a gradient's terms are at their row's label, if it has one."""
        labels = self.operator.named(Role.LABELS)
        if not labels or self.operand is None:
            return None
        classes = np.indices(shape_of(index, self.shape), sparse=True)[self.plan.classes[0]]
        return np.asarray(classes == widened(self.targets[labels[0]][index]))

    def exact(self, index: Index) -> Array:
        """Compute a piece of the terms."""
        data: Operands = {name: array[index] for name, array in self.data.items()}
        if self.operand is not None:  # Float64 inputs are needed for a float64 gradient.
            data |= {
                name: self.targets[name][index] for name in self.operator.named(Role.ENTRY_DATA)
            }
            data = {name: widened(piece) for name, piece in data.items()}
        call = self._call_on(index, data)
        if self.operand is None:
            return np.expand_dims(call.run(), self.plan.classes)
        upstream = self.upstream_of(index)
        if self.wrt in self.operator.named(Role.WEIGHTS):
            return np.where(upstream == 0, 0, upstream * [*data.values()][self.item])
        return np.asarray(call.gradients(upstream.squeeze(self.plan.classes), (self.operand,))[0])


class EncodingTerms(Terms):
    """The terms of `one_hot`, which lie along the axes of its result, not of its indices."""

    def _full_shape(self) -> Shape:
        return self.plan.result_shape

    def _whole_axes(self) -> Shape:
        # A very long row is cut into ranges of classes by shifting the indices. That is valid only
        # if no index can raise, wrap or be ignored.
        options = self.call.options
        is_plain = options["out_of_range"] == "off" and options["ignore_index"] is None
        return () if is_plain and self.shape[self._axis] > PIECE else (self._axis,)

    @property
    def _axis(self) -> int:
        return self.plan.new_axis or 0

    def _placed(self, data: Array) -> Array:
        return np.expand_dims(data, self._axis)

    def exact(self, index: Index) -> Array:
        ((name, indices),) = self.data.items()
        classes = range(self.shape[self._axis])[index[self._axis]]
        indices = indices[index][(slice(None),) * self._axis + (0, ...)]
        if classes.start:
            indices = widened(indices) - classes.start
        call = self.call.with_operands({name: indices, "depth": len(classes)})
        if self.operand is None:
            return np.asarray(call.run())
        values = {name: float(name == self.operand) for name in self.operator.named(Role.VALUE)}
        return np.where(call.with_operands(values).run() != 0, self.upstream_of(index), 0)


def terms_of(call: Call, operand: Operand | None = None, upstream: Any = None) -> Terms:
    kind = EncodingTerms if call.operator.kind is Kind.ENCODING else Terms
    return kind(call, operand, upstream)


def _unreduced(call: Call) -> Call:
    """Return the call that gives the terms: in float64, unless they are integers."""
    operator, dtype = call.operator, call.options["dtype"]
    is_whole = dtype is not None and np.dtype(dtype).kind in "biu"
    changes = {"dtype": dtype if is_whole else np.float64}
    changes |= dict.fromkeys(operator.named(Role.AXES))
    changes |= {"reduction": "none", "keepdims": False}
    return call.with_options(**{name: changes[name] for name in changes if name in call.options})
