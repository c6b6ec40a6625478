"""What the checker must know of an operator: how far a sound kernel's terms can be off."""

import functools
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._floats import Array, format_of

Choice = TypeVar("Choice", bound=IntEnum)

# The most additions in a row that a sound kernel is taken to make, in a block or over the blocks.
_LONGEST_RUN = 2**14


class Sample(NamedTuple):
    """Some of a call's terms. The arrays have one shape, but for a row's axis, which is whole."""

    inputs: list[Array]
    exact: Array
    upstream: Array  # over any divisor; a lone 1 for a value
    item: int  # the position in its list of the argument whose gradient this is
    arguments: dict[str, Any]  # Labels and entries are those of these rows, with every axis.
    precision: type  # of the kernel's arithmetic

    @property
    def u(self) -> float:
        """The unit roundoff. A 1-ULP function is within 2u."""
        return unit_roundoff(self.precision)

    @property
    def tiny(self) -> float:
        """The smallest normal number, below which a kernel may flush a value to zero."""
        return float(format_of(self.precision).smallest_normal)

    def flushed(self, *factors: Array) -> Array:
        """Return what a product loses if it or one of its factors is flushed to zero."""
        is_lost = functools.reduce(np.logical_or, [np.abs(each) < self.tiny for each in factors])
        return np.where(is_lost, np.abs(self.exact), 0) + self.tiny


class Formula(NamedTuple):
    """One operator's value, or one of its gradients."""

    # The most that a term can be off before its last rounding, from inputs in float64.
    error: Callable[[Sample], Array]
    # Quite other terms that a sound kernel may give. Each is `exact` where it has no other.
    others: Callable[[Sample], list[Array]] = lambda sample: []


def specials_of(plain: Callable[[Sample], list[Array]]) -> Callable[[Sample], list[Array]]:
    """Allow the NaNs and infinities that usual formulas give in the kernel's precision."""

    def others(s: Sample) -> list[Array]:
        inputs: list[Array] = [array.astype(s.precision) for array in s.inputs]
        found = plain(s._replace(inputs=inputs, upstream=s.upstream.astype(s.precision)))
        return [np.where(np.isfinite(terms), s.exact, terms) for terms in found]

    return others


def overflows_of_sum(exact: Array, gains: Array, losses: Array, precision: type) -> list[Array]:
    """Return what a sum may give in some order, from the totals of its terms of each sign."""
    largest = format_of(precision).largest
    up, down = np.where(gains > largest, np.inf, 0), np.where(losses < -largest, -np.inf, 0)
    return [exact + up, exact + down, exact + up + down]


def unit_roundoff(precision: type) -> float:
    # In float64 the reference errs as much as the kernel.
    return 2.0**-52 if precision is np.float64 else 2.0**-24


def summing_error(count: int) -> float:
    """Return how far a sum of `count` terms can be off, in `u` times the sum of their sizes.

    The roundings of n additions in a row walk at random, with a standard deviation of up to
    sqrt(n) / 4. Five of those are allowed, and one rounding for each level of a pairwise sum.
    """
    walk = 1.25 * math.sqrt(min(count, _LONGEST_RUN))
    return min(count - 1, 8 + math.log2(count) + walk) if count else 0


def drift_error(count: int, smallest: Array, largest: Array) -> Array:
    """Return the further error, in the same unit, of terms so close that all round alike."""
    run = min(count, _LONGEST_RUN)
    return np.where(largest - smallest <= largest * run * 2.0**-23, run / 2, 0)


def choice(kind: type[Choice], value: Any) -> Choice:
    """Read an argument that the operator has accepted as a name or a number."""
    return kind[value.upper()] if isinstance(value, str) else kind(value)
