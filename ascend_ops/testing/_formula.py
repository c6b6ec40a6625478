"""What the checker must know of an operator: how far a sound kernel's terms can be off.

A sound kernel is a correct one that uses the plain formula; `check` has the full definition.
"""

import functools
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._floats import Array, format_of

Choice = TypeVar("Choice", bound=IntEnum)

# The most sequential additions that a sound kernel is assumed to make, within a block or across the
# blocks.
_LONGEST_RUN = 2**14


class Sample(NamedTuple):
    """Some of a call's terms, in whole rows. The arrays differ in shape only along the rows."""

    inputs: list[Array]
    exact: Array
    upstream: Array  # divided by the reduction's divisor; a 0-d 1 unless the terms are a gradient's
    item: int  # the position in its list of the argument whose gradient this is
    # Labels and sparse targets are cut to these rows, and have every axis of the data.
    arguments: dict[str, Any]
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
    # Wholly different values that a sound kernel may give, such as NaN after an overflow. Each
    # array equals `exact` at the terms that have no such alternative.
    others: Callable[[Sample], list[Array]] = lambda sample: []


def specials_of(plain: Callable[[Sample], list[Array]]) -> Callable[[Sample], list[Array]]:
    """Allow the NaNs and infinities that usual formulas give in the kernel's precision."""

    def others(s: Sample) -> list[Array]:
        inputs: list[Array] = [array.astype(s.precision) for array in s.inputs]
        found = plain(s._replace(inputs=inputs, upstream=s.upstream.astype(s.precision)))
        return [np.where(np.isfinite(terms), s.exact, terms) for terms in found]

    return others


def overflows_of_sum(exact: Array, gains: Array, losses: Array, precision: type) -> list[Array]:
    """Return the infinities and NaN that a sum may overflow to, in some order of addition.

    `gains` and `losses` are the totals of its positive and its negative terms.
    """
    largest = format_of(precision).largest
    up, down = np.where(gains > largest, np.inf, 0), np.where(losses < -largest, -np.inf, 0)
    return [exact + up, exact + down, exact + up + down]


def unit_roundoff(precision: type) -> float:
    # In float64 the reference errs as much as the kernel, so the roundoff is doubled.
    return 2.0**-52 if precision is np.float64 else 2.0**-24


def summing_error(count: int) -> float:
    """Bound the error of a sum of `count` terms, in units of `u * sum(abs(terms))`.

    The rounding errors of n sequential additions are a random walk, with a standard deviation of up
    to sqrt(n) / 4. The bound allows five standard deviations, and one rounding for each level of a
    pairwise sum.
    """
    walk = 1.25 * math.sqrt(min(count, _LONGEST_RUN))
    return min(count - 1, 8 + math.log2(count) + walk) if count else 0


def drift_error(count: int, smallest: Array, largest: Array) -> Array:
    """Return what to add to `summing_error` if the terms are so close that all round one way."""
    run = min(count, _LONGEST_RUN)
    return np.where(largest - smallest <= largest * run * 2.0**-23, run / 2, 0)


def choice(kind: type[Choice], value: Any) -> Choice:
    """Read an argument that the operator has accepted as a name or a number."""
    return kind[value.upper()] if isinstance(value, str) else kind(value)
