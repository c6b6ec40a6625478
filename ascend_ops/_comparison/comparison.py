"""The result of `compare_logits`. The modules that report on it are imported on first use."""

from typing import TYPE_CHECKING, Any

from .measured import MeasuredRows, joined_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .ranking import Ranked


class LogitsComparison(MeasuredRows):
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
    positions : array of int
        Each row's index in the input, of shape (rows, axes other than the classes). Joined batches
        go on counting along the first axis, or as flat rows if they differ in rank.
    """

    def summary(self) -> dict[str, Any]:
        """Return the statistics, as a dict that is strict JSON.

        Every row counts, and one that is NaN or infinite is the worst. A statistic is None if it
        is not finite, or has too few rows. Standard errors are clustered by sequence.
        """
        from .statistics import summarise

        return summarise(self)

    def versus(self, other: "LogitsComparison") -> dict[str, Any]:
        """Pair this model with another, compared with the same reference on the same rows.

        For ``"kl"``, ``"same_top"`` and, if both have labels, ``"nll"``, the dict has the
        ``"mean"`` of this model's value less the other's, its standard error ``"sem"``, and a
        two-sided ``"p"``. Pairing cancels what is due to the text, so it tells close models apart.
        """
        from .ranking import versus

        if not isinstance(other, LogitsComparison):
            raise TypeError(f"other must be a LogitsComparison; got {type(other).__name__}")
        return versus(self, other)

    def plot(self) -> "Figure":
        """Draw the tail of the KL, with its mean and 99th percentile, and the KL by position."""
        from .plot import draw

        return draw(self._ranked())

    def __str__(self) -> str:
        from .table import as_text

        return as_text(self._ranked())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from .table import as_html

        return as_html(self._ranked())

    def _ranked(self) -> "list[Ranked]":
        from .ranking import rank

        return rank(["model"], [self])

    # A sum only notes its two terms, and joins their arrays when one is first read. Copying them at
    # each `+` would make `sum` quadratic.

    def __add__(self, other: "LogitsComparison") -> "LogitsComparison":
        if not isinstance(other, LogitsComparison):
            return NotImplemented
        if self._lacks_labels() != other._lacks_labels():
            raise ValueError(
                "a comparison with labels cannot join one without; give labels to both"
            )
        total = object.__new__(LogitsComparison)
        vars(total).update({"nll": None} if self._lacks_labels() else {}, _terms=(self, other))
        return total

    def __radd__(self, other: int) -> "LogitsComparison":
        """Let `sum` start from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def _lacks_labels(self) -> bool:
        return vars(self).get("nll", ...) is None

    def _join_terms(self) -> None:
        if "_terms" not in vars(self):
            return
        parts, waiting = [], [self]
        while waiting:  # A loop, as a long sum is deeper than Python lets a function recurse.
            if terms := vars(part := waiting.pop()).get("_terms"):
                waiting += reversed(terms)
            else:
                parts.append(part)
        vars(self).update(joined_fields(parts))
        vars(self).pop("_terms", None)

    def __getstate__(self) -> dict[str, Any]:
        self._join_terms()
        return vars(self)

    if not TYPE_CHECKING:  # With `__getattr__`, a type checker would allow any attribute.

        def __getattr__(self, name: str) -> Any:
            self._join_terms()
            return object.__getattribute__(self, name)
