"""What is kept of the failures, in a fixed amount of memory however many there are.

What a diagnosis states comes from summaries of all the failures. A random sample of them, and of
the elements beside them, serves only to tell a pattern from chance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.pieces import Shape
from ._floats import Array, are_same, rounded, spacing, widened

# Failures' positions are noted modulo these, which shows any period that divides one of them.
MODULI = (2**16, 5040)


class Elements(NamedTuple):
    positions: Array  # flat
    actual: Array
    expected: Array
    inputs: list[Array]
    is_left_out: Array  # by a mask or by `ignore_index`
    is_at_label: Array


class Worst(NamedTuple):
    excess: float  # the element's error divided by the error that is allowed
    allowed: float
    batch: Elements
    place: int  # in the batch


def _is_rounded_to(name: str) -> Callable[[Elements], Array]:
    def test(e: Elements) -> Array:
        actual, dtype = widened(e.actual), np.dtype(name).type
        is_near: Array = np.abs(actual - e.expected) <= 2 * spacing(widened(e.expected), dtype)
        return is_near & are_same(widened(rounded(actual, dtype)), e.actual)

    return test


_TRAITS: dict[str, Callable[[Elements], Array]] = {
    "left out": lambda e: e.is_left_out,
    "at label": lambda e: e.is_at_label,
    "NaN expected": lambda e: np.isnan(e.expected),
    "opposite infinity": lambda e: np.isinf(e.expected) & (e.actual == -e.expected),
    "special expected": lambda e: ~np.isfinite(e.expected),
    "special": lambda e: ~np.isfinite(e.actual) & np.isfinite(e.expected),
    "zero": lambda e: e.actual == 0,
    "too high": lambda e: e.actual > e.expected,
    "too low": lambda e: e.actual < e.expected,
    "too near zero": lambda e: np.abs(e.actual) < np.abs(e.expected),
    "too far from zero": lambda e: np.abs(e.actual) > np.abs(e.expected),
    **{dtype: _is_rounded_to(dtype) for dtype in ("bfloat16", "float16", "float32")},
}


class Span:
    """The least and the greatest of the values seen; NaN if one was NaN."""

    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf

    def add(self, values: Array) -> None:
        self.low = float(np.minimum(self.low, values.min()))
        self.high = float(np.maximum(self.high, values.max()))


class InputValues(Span):
    """The values of one input at the failures."""

    def __init__(self) -> None:
        super().__init__()
        self.specials: Array | None = np.empty(0)  # None once any is neither 0, infinite nor NaN
        self._is_seen = np.zeros(2**16, bool)  # by a float32's leading bits

    def add(self, values: Array) -> None:
        super().add(values)
        self._is_seen[values.astype(np.float32).view(np.uint32) >> 16] = True
        if self.specials is not None and np.all(~np.isfinite(values) | (values == 0)):
            self.specials = np.union1d(self.specials, values)
        else:
            self.specials = None

    def gaps(self) -> tuple[Array, Array]:
        """Return the ends of the gaps between the values seen."""
        leading = np.flatnonzero(self._is_seen).astype(np.uint32) << 16
        ends = np.array([leading, leading | 0xFFFF], np.uint32).view(np.float32)
        lows, highs = np.sort(np.fmin(*ends)), np.sort(np.fmax(*ends))
        return np.nextafter(highs[:-1], np.inf), np.nextafter(lows[1:], -np.inf)


class RandomSample:
    """A uniform sample of a stream of elements: those that drew the lowest random keys."""

    SIZE = 4096

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._table: Array | None = None  # a key and an element in each column
        self._highest_key = 1.0

    def offer(self, elements: Elements) -> None:
        keys = self._random.random(len(elements.positions))
        drawn = np.flatnonzero(keys < self._highest_key)
        rows = [keys, elements.positions, elements.actual, *elements.inputs]
        table = np.array([row[drawn] for row in rows], dtype=np.float64)
        if self._table is not None:
            # Batches can differ in their number of inputs: the gradient of a broadcast item has
            # none.
            count = min(len(table), len(self._table))
            table = np.hstack([self._table[:count], table[:count]])
        if table.shape[1] > self.SIZE:
            table = table[:, np.argpartition(table[0], self.SIZE)[: self.SIZE]]
            self._highest_key = table[0].max()
        self._table = table

    def columns(self) -> tuple[Array, Array, list[Array]]:
        """Return the positions, the kernel's values and the inputs."""
        _, positions, actual, *inputs = np.empty((3, 0)) if self._table is None else self._table
        return positions.astype(np.int64), actual, inputs


class Evidence:
    def __init__(self, shape: Shape) -> None:
        self.shape, self.count = shape, 0
        self.worst: Worst | None = None
        self.positions = Span()
        self.places = [Span() for _ in shape]  # along each axis
        self.residues = {modulus: np.zeros(modulus, bool) for modulus in MODULI}
        self.traits = [*_TRAITS]  # those that every failure has
        self.inputs: list[InputValues] = []
        # Every failure would pass if the reference were multiplied by any number between these.
        self.factors = (-np.inf, np.inf)
        self.failures = RandomSample()
        self.neighbours = RandomSample()  # elements that passed, from pieces where others failed

    def add(self, failures: Elements, excess: Array, allowed: Array) -> None:
        if not self.count:
            self.inputs = [InputValues() for _ in failures.inputs]
        self.count += len(excess)
        worst = int(excess.argmax())
        if self.worst is None or excess[worst] > self.worst.excess:
            self.worst = Worst(excess[worst], allowed[worst], failures, worst)
        self._add_positions(failures.positions)
        del self.inputs[len(failures.inputs) :]
        for seen, values in zip(self.inputs, failures.inputs, strict=False):
            seen.add(values)
        failures = failures._replace(
            actual=widened(failures.actual), expected=widened(failures.expected)
        )
        self.traits = [name for name in self.traits if _TRAITS[name](failures).all()]
        if self.factors[0] <= self.factors[1]:
            ratios, slack = failures.actual / failures.expected, allowed / np.abs(failures.expected)
            slack *= np.maximum(np.abs(ratios), 1)
            self.factors = (
                float(np.maximum(self.factors[0], (ratios - slack).max())),
                float(np.minimum(self.factors[1], (ratios + slack).min())),
            )
        self.failures.offer(failures)

    def _add_positions(self, positions: Array) -> None:
        self.positions.add(positions)
        for modulus, is_seen in self.residues.items():
            is_seen[positions - positions // modulus * modulus] = True  # faster than %
        for span, size in zip(self.places[::-1], self.shape[::-1], strict=True):
            outer = positions // size
            span.add(positions - outer * size)
            positions = outer
