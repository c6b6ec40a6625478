"""What the checker must know of an operator: the formula that a sound kernel follows."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._floats import Array, widened
from ._inexact import Inexact

Choice = TypeVar("Choice", bound=IntEnum)


class Sample(NamedTuple):
    """Some of a call's terms, in whole rows. The arrays differ in shape only along the rows."""

    inputs: list[Array]
    exact: Array
    upstream: Array  # divided by the reduction's divisor; a 0-d 1 unless the terms are a gradient's
    item: int  # the position in its list of the argument whose gradient this is
    # Labels and sparse targets are cut to these rows, and have every axis of the data.
    arguments: dict[str, Any]
    precision: type  # of the kernel's arithmetic

    def given(self, value: Array) -> Inexact:
        """Return a value that the kernel has with no error."""
        return Inexact(value, self.precision)

    def number(self, name: str) -> float:
        return float(widened(self.arguments[name]))

    def choice(self, name: str, kind: type[Choice]) -> Choice:
        """Read an argument that the operator has accepted as a name or a number."""
        value = self.arguments[name]
        return kind[value.upper()] if isinstance(value, str) else kind(value)

    def times_upstream(self, slope: Inexact) -> Inexact:
        # The upstream gradient may have been multiplied by the reciprocal of a mean's divisor.
        upstream = self.given(np.asarray(self.upstream, slope.value.dtype))
        return slope.unshared() * upstream.rounded(3).flushed()


# An operator's value, or one of its gradients, as a kernel computes it.
Formula = Callable[[Sample], Inexact]
