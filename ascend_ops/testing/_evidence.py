"""What is kept of the failures, in a fixed amount of memory however many there are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ._floats import Array


class Elements(NamedTuple):
    positions: Array  # flat
    actual: Array
    expected: Array
    inputs: list[Array]


class Worst(NamedTuple):
    excess: float  # the element's error divided by the error that is allowed
    element: Elements
    allowed: float


class RandomSample:
    """Keeps the elements that drew the lowest random keys, so that each has the same chance."""

    SIZE = 4096

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._table: Array | None = None  # a key and an element in each column
        self._highest_key = 1.0

    def offer(self, candidates: Array, fetch: Callable[[Array], Elements]) -> None:
        keys = self._random.random(len(candidates))
        drawn = keys < self._highest_key
        if not drawn.any():
            return
        *columns, inputs = fetch(candidates[drawn])
        table = np.array([keys[drawn], *columns, *inputs], dtype=np.float64)
        if self._table is not None:
            # The gradients of a list's items differ in their inputs if only some were broadcast.
            rows = min(len(table), len(self._table))
            table = np.hstack([self._table[:rows], table[:rows]])
        if table.shape[1] > self.SIZE:
            table = table[:, np.argpartition(table[0], self.SIZE)[: self.SIZE]]
            self._highest_key = table[0].max()
        self._table = table

    def elements(self) -> Elements:
        _, positions, actual, expected, *inputs = (
            np.empty((4, 0)) if self._table is None else self._table
        )
        return Elements(positions.astype(np.int64), actual, expected, inputs)


class Evidence:
    def __init__(self) -> None:
        self.count = 0
        self.first, self.last = np.iinfo(np.int64).max, -1
        self.failures = RandomSample()
        self.neighbours = RandomSample()  # elements that passed, from pieces where others failed
        self.worst: Worst | None = None

    def add(
        self,
        failed: Array,
        excess: Array,
        allowed: Array,
        size: int,
        fetch: Callable[[Array], Elements],
    ) -> None:
        """Note the failures in a piece of `size` elements, whose details `fetch` gives."""
        self.count += len(failed)
        first, last = fetch(failed[[0, -1]]).positions
        self.first, self.last = min(self.first, int(first)), max(self.last, int(last))
        worst = int(excess.argmax())
        if self.worst is None or excess[worst] > self.worst.excess:
            self.worst = Worst(excess[worst], fetch(failed[[worst]]), allowed[worst])
        self.failures.offer(failed, fetch)
        spread = np.linspace(0, size - 1, min(size, 997), dtype=np.intp)
        self.neighbours.offer(spread[~np.isin(spread, failed, assume_unique=True)], fetch)
