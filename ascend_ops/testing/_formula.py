"""What the checker must know of an operator: how far a sound kernel's terms can be off."""

import functools
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._floats import Array

Choice = TypeVar("Choice", bound=IntEnum)

# The most additions in a row that a sound kernel is taken to make, in a block or over the blocks.
_LONGEST_RUN = 2**14


class Sample(NamedTuple):
    """Some of a call's terms. The arrays have one shape, but for a row's axis, which is whole."""

    inputs: list[Array]
    exact: Array
    upstream: Array  # over any divisor; a lone 1 for a value
    item: int  # the position in its list of the argument whose gradient this is
    arguments: dict[str, Any]
    u: float  # the unit roundoff of the kernel's arithmetic; a 1-ULP function is within 2u
    tiny: float  # its smallest normal number, below which it may flush a value to zero

    def flushed(self, *factors: Array) -> Array:
        """Return what a product loses if it or one of its factors is flushed to zero."""
        is_lost = functools.reduce(np.logical_or, [np.abs(each) < self.tiny for each in factors])
        return np.where(is_lost, np.abs(self.exact), 0) + self.tiny


class Formula(NamedTuple):
    """One operator's value, or one of its gradients."""

    # The most that a term can be off before its last rounding, from inputs in float64.
    error: Callable[[Sample], Array]
    # The terms as usual kernels write them, from inputs in the kernel's precision. Where one of
    # these is NaN or infinite and ours is not the same, either passes.
    plain: Callable[[Sample], list[Array]] = lambda sample: []


def summing_error(count: int) -> float:
    """Return how far a sum of `count` terms can be off, in `u` times the sum of their sizes.

    The roundings of n additions in a row walk at random, with a standard deviation of up to
    sqrt(n) / 4. Five of those are allowed, and one rounding for each level of a pairwise sum.
    """
    walk = 1.25 * math.sqrt(min(count, _LONGEST_RUN))
    return min(count - 1, 8 + math.log2(count) + walk) if count else 0


def choice(kind: type[Choice], value: Any) -> Choice:
    """Read an argument that the operator has accepted as a name or a number."""
    return kind[value.upper()] if isinstance(value, str) else kind(value)
