"""Standard errors and p-values of a mean over rows that are not independent.

The tokens of one text are hard or easy together. So rows are grouped, and only the groups are taken
to be independent.
"""

import math
from typing import NamedTuple

import numpy as np

from .measured import Array, within_sequences

# The numbers of blocks into which rows are cut when there are few sequences. Many blocks give a
# steady error, but too low a one if they split related rows, so the larger error is used.
_BLOCKS = (20, 8)
# Fewer sequences than this often agree by chance, so the rows are also grouped in blocks.
_ENOUGH_SEQUENCES = 8


class Estimate(NamedTuple):
    mean: float
    sem: float
    degrees_of_freedom: float

    @property
    def p(self) -> float:
        """The chance of a mean at least this far from 0, either way, if the true one is 0."""
        if self.sem == 0:  # All groups agree: take the chance that as many coins fall alike.
            return 0.5**self.degrees_of_freedom if self.mean else 1.0
        return two_sided_p(self.mean / self.sem, self.degrees_of_freedom)


class Groups:
    def __init__(self, positions: Array) -> None:
        rows, positions = len(positions), within_sequences(positions)
        starts_sequence = np.ones(rows, bool)
        starts_sequence[1:] = (positions[1:, :-1] != positions[:-1, :-1]).any(-1)
        sequences = np.flatnonzero(starts_sequence)
        # Each way of grouping, as the first row of each group.
        self._ways: dict[str, Array] = {}
        if len(sequences) > 1:
            self._ways[f"{len(sequences):,} sequences"] = sequences
        if len(sequences) < _ENOUGH_SEQUENCES and rows > 1:
            for count in (min(rows, most) for most in _BLOCKS):
                self._ways[f"{count} blocks"] = np.arange(count) * rows // count

    def describe(self) -> str:
        if not self._ways:
            return "There are too few rows for standard errors."
        ways = " or ".join(self._ways)
        ways += " of consecutive rows" * ways.endswith("blocks")
        choice = ", whichever gives more" * (len(self._ways) > 1)
        return f"Standard errors are clustered by {ways}{choice}."

    def estimate(self, values: Array) -> Estimate:
        """Return the mean and its standard error, with NaN for either if it is undefined."""
        with np.errstate(all="ignore"):
            mean = float(values.mean(dtype=np.float64)) if len(values) else math.nan
            if not self._ways or not math.isfinite(mean):
                return Estimate(mean, math.nan, math.nan)
            residuals = values.astype(np.float64) - mean
            errors = (_clustered(residuals, starts) for starts in self._ways.values())
            return Estimate(mean, *max(errors))


def _clustered(residuals: Array, starts: Array) -> tuple[float, float]:
    """Return the standard error of the mean, and its degrees of freedom."""
    rows = len(residuals)
    shares = np.diff(starts, append=rows) / rows
    # A group pulls the mean towards itself by its share of the rows, which shrinks its residual.
    # This undoes that (Bell and McCaffrey's correction). With equal groups it is the usual n - 1.
    variance = np.sum((np.add.reduceat(residuals, starts) / rows) ** 2 / (1 - shares))
    # Groups of unequal size are worth fewer equal ones.
    return math.sqrt(variance), max(float(1 / np.sum(shares**2)) - 1, 1)


def two_sided_p(t: float, degrees_of_freedom: float) -> float:
    """Return the mass of Student's distribution that is further from 0 than `t`."""
    # On points that are evenly spaced in their logarithm, a plain sum integrates the density
    # almost exactly. Dividing by the same sum from 0 takes care of its constant factor.
    offsets = np.exp(np.arange(-40, 60, 0.1))
    with np.errstate(all="ignore"):
        squares = (np.array([[abs(t)], [0]]) + offsets) ** 2
        logs = -(degrees_of_freedom + 1) / 2 * np.log1p(squares / degrees_of_freedom)
        beyond, whole = (np.exp(logs) * offsets).sum(-1)
        return float(np.minimum(beyond / whole, 1))
