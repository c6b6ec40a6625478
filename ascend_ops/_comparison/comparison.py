"""The result of `compare_logits`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import statistics, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ARRAYS = ("kl", "reverse_kl", "same_top", "nll", "target_nll")


@dataclass(frozen=True, eq=False, repr=False)
class LogitsComparison:
    """What `compare_logits` found. Each array has an entry for each row that counts, in C order.

    Comparisons of batches join with ``+`` or `sum`. `print` and Jupyter show a table.

    Attributes
    ----------
    kl, reverse_kl : array
        KL(reference || model) and KL(model || reference), in nats.
    same_top : array of bool
        Whether both have the same top class (the first, in a tie). False for a row that gives NaN.
    nll, target_nll : array or None
        With labels, minus the log-probability that the model and the reference give the label.
    """

    kl: NDArray[Any]
    reverse_kl: NDArray[Any]
    same_top: NDArray[np.bool_]
    nll: NDArray[Any] | None = None
    target_nll: NDArray[Any] | None = None
    # How the rows were measured, if not as documented above.
    _notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __add__(self, other: "LogitsComparison") -> "LogitsComparison":
        return join([self, other]) if isinstance(other, LogitsComparison) else NotImplemented

    def __radd__(self, other: int) -> "LogitsComparison":
        """Let `sum` start from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def summary(self) -> dict[str, Any]:
        """Return the statistics of the table, as a dict that is strict JSON.

        Each statistic is over the rows in which its quantity is finite, and is None if there are
        too few. ``"non_finite"`` counts the rows that were left out, if there are any.
        """
        found = statistics.summarise(
            self.kl, self.reverse_kl, self.same_top, self.nll, self.target_nll
        )
        return found | ({"note": " ".join(self._notes)} if self._notes else {})

    def plot(self) -> "Figure":
        """Draw the distribution of KL and, with labels, of the change in p(label)."""
        from .plot import draw

        return draw(self)

    def __str__(self) -> str:
        return table.as_text(self.summary())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return table.as_html(self.summary())


def join(parts: Sequence[LogitsComparison]) -> LogitsComparison:
    if len({part.nll is None for part in parts}) > 1:
        raise ValueError("a comparison with labels cannot join one without; give labels to both")
    columns = ([getattr(part, name) for part in parts] for name in _ARRAYS)
    arrays = [np.concatenate(column) for column in columns if column[0] is not None]
    notes = dict.fromkeys(note for part in parts for note in part._notes)
    return LogitsComparison(*arrays, _notes=(*notes,))
