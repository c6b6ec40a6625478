"""Arrays that know how far a sound kernel's version of them can be off.

A formula is written once, with ordinary operators. Each operation passes on its operands' errors
through its derivative, and adds its own rounding.
"""

import functools
from collections.abc import Callable

import numpy as np

from ._floats import Array, smallest_normal, unit_roundoff
from ._summing import summing_error


class Inexact:
    """A value, with two kinds of error.

    `error` bounds the roundings that are each element's own. These add up and never cancel.
    `shared` holds, by source, the signed effect of each error that reaches a value along several
    paths, as a softmax's denominator does through every class. Those paths may cancel.
    """

    __array_ufunc__ = None  # NumPy then leaves an operator with an array on its left to this class.

    def __init__(
        self,
        value: Array,
        precision: type,
        error: Array | None = None,
        shared: dict[object, Array] | None = None,
    ) -> None:
        self.value, self.precision, self.error, self.shared = value, precision, error, shared or {}
        self.u = unit_roundoff(precision)

    @functools.cached_property
    def size(self) -> Array:
        return np.asarray(np.abs(self.value))

    def bound(self) -> Array:
        """Return the whole error. Shared errors are independent, so their squares add."""
        own = np.zeros_like(self.value) if self.error is None else self.error
        effects = [*self.shared.values()]
        if not effects:
            return own
        if len(effects) == 1 or self.precision is np.float64:  # Its squares could underflow.
            return np.asarray(own + np.abs(functools.reduce(np.hypot, effects)))
        squares = (np.square(effect, dtype=np.float64) for effect in effects)
        return np.asarray(own + np.sqrt(functools.reduce(np.add, squares)).astype(own.dtype))

    def off_by(self, error: Array) -> "Inexact":
        """Return the same value with a further error."""
        error = error if self.error is None else error + self.error
        return Inexact(self.value, self.precision, error, self.shared)

    def rounded(self, times: Array | float = 1) -> "Inexact":
        return self.off_by(times * self.u * self.size)

    def flushed(self, below: float | None = None) -> "Inexact":
        """Allow a value to be taken as zero if it is subnormal, or less than `below`."""
        return self.off_by(self.size.clip(0, below or smallest_normal(self.precision)))

    def reused(self) -> "Inexact":
        """Say that a kernel computes this once, so that every use of it has the same error."""
        shared = self.shared if self.error is None else {**self.shared, object(): self.error}
        return Inexact(self.value, self.precision, None, shared)

    def unshared(self) -> "Inexact":
        """Say that no error will cancel from here on."""
        return Inexact(self.value, self.precision, self.bound())

    def map(self, function: Callable[[Array], Array]) -> "Inexact":
        """Apply a function that only picks, moves or adds up elements."""

        def apply(array: Array) -> Array:
            return function(np.broadcast_to(array, self.value.shape))

        error = None if self.error is None else apply(self.error)
        shared = {source: apply(effect) for source, effect in self.shared.items()}
        return Inexact(function(self.value), self.precision, error, shared)

    def sum(self, axis: int) -> "Inexact":
        total = self.map(lambda array: array.sum(axis, keepdims=True))
        size = self.size.sum(axis, keepdims=True)
        largest = self.size.max(axis, keepdims=True, initial=0)
        count = self.value.shape[axis]
        total.shared[object()] = summing_error(
            [self.value], (axis,), count, size, largest, self.precision
        )
        return total

    def exp(self, flushed_below: float | None = None) -> "Inexact":
        """Model a GPU's exp: the product with log2(e) is rounded, and exp2 is within 2 ULP."""
        value = np.exp(self.value)
        exponent = self.off_by(1.25 * self.u * self.size + 4 * self.u)
        return self._result(value, 0, (exponent, value)).flushed(flushed_below)

    def log(self) -> "Inexact":
        """Model a GPU's log: log2 is within 1 ULP or 2^-22, and is then multiplied by log(2)."""
        result = self._result(np.log(self.value), 3, (self, 1 / self.value))
        return result.off_by(np.full((), 3 * self.u, self.value.dtype))

    def logaddexp(self, other: "Inexact") -> "Inexact":
        """This also covers a kernel that adds the two exponentials and takes the logarithm."""
        higher = np.maximum(self.value, other.value)
        value = higher + np.log1p(np.exp(-np.abs(self.value - other.value)))
        share = np.exp(self.value - value)
        result = self._result(value, 4, (self, share), (other, 1 - share))
        return result.off_by(np.full((), 6 * self.u, value.dtype))

    def __neg__(self) -> "Inexact":
        shared = {source: -effect for source, effect in self.shared.items()}
        return Inexact(-self.value, self.precision, self.error, shared)

    def __add__(self, other: "Inexact | float") -> "Inexact":
        other = self._constant(other)
        return self._result(self.value + other.value, 1, (self, 1), (other, 1))

    def __sub__(self, other: "Inexact | float") -> "Inexact":
        other = self._constant(other)
        return self._result(self.value - other.value, 1, (self, 1), (other, -1))

    def __mul__(self, other: "Inexact | float") -> "Inexact":
        other = self._constant(other)
        return self._result(self.value * other.value, 1, (self, other.value), (other, self.value))

    def __truediv__(self, other: "Inexact | float") -> "Inexact":
        """A kernel may multiply by a reciprocal that is within 1 ULP."""
        other = self._constant(other)
        value = self.value / other.value
        return self._result(value, 3, (self, 1 / other.value), (other, -value / other.value))

    def _constant(self, number: "Inexact | float") -> "Inexact":
        if isinstance(number, Inexact):
            return number
        constant = Inexact(np.full((), number, self.value.dtype), self.precision)
        return constant if number == 1 else constant.rounded()

    def _result(
        self, value: Array, roundings: int, *operands: tuple["Inexact", Array | int]
    ) -> "Inexact":
        """Make an operation's result from its operands, each with the derivative for it."""
        result = Inexact(np.asarray(value), self.precision)
        errors = [roundings * self.u * result.size] if roundings else []
        for operand, slope in operands:
            is_sign = isinstance(slope, int)
            if operand.error is not None:
                errors.append(operand.error if is_sign else np.abs(slope) * operand.error)
            for source, effect in operand.shared.items():
                before = result.shared.get(source)
                result.shared[source] = (
                    slope * effect if before is None else before + slope * effect
                )
        result.error = functools.reduce(np.add, errors) if errors else None
        return result
