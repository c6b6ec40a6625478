"""Compares rows as `llama-perplexity --kl-divergence` does.

llama.cpp's file floors each row's log-probabilities, so the probabilities add up to more than 1.
Instead of renormalising, llama.cpp leaves out the classes to which the reference gives
log p <= -16. So does ik_llama.cpp, whose floor is lower.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._comparison import LogitsComparison
from .._core.call import cast
from .._logits import cross_entropy_with_logits
from .._operators import kl_div
from .sources import Batch, Source

Array = NDArray[Any]

_LEFT_OUT = -16
NOTE = (
    "As in llama.cpp, both KLs leave out the classes to which the reference gives log p <= -16, "
    "and nothing is renormalised, so they can be a little below 0."
)


class LogProbs(NamedTuple):
    values: Array
    floors: Array  # for each row; -inf if it has none


def log_probs_of(source: Source, batch: Batch, classes: int) -> LogProbs:
    rows = batch.rows[:, :classes]
    if not source.llama:
        return LogProbs(_log_softmax(rows), np.full(len(rows), -np.inf, np.float32))
    floors = source.llama.floors(batch.first, len(rows))
    if classes == source.classes:
        return LogProbs(rows, floors)
    # The classes that are kept share out the mass of the others, as a softmax of them would.
    with np.errstate(all="ignore"):
        rise = np.log(np.exp(batch.rows).sum(-1) / np.exp(rows).sum(-1))
        return LogProbs(rows + rise[:, None], floors + rise)


def _log_softmax(logits: Array) -> Array:
    logits = cast(logits, np.float32)
    tops = logits.argmax(-1)
    with np.errstate(all="ignore"):
        logits -= np.take_along_axis(logits, tops[:, None], -1)
        logits -= cross_entropy_with_logits(logits, tops, "none")[:, None]
    return logits


def compare_log_probs(
    models: list[LogProbs], reference: LogProbs, labels: Array, where: Array | None = None
) -> Iterator[LogitsComparison]:
    """Compare rows of log-probabilities as they are."""
    # Cross-entropy checks the labels and the mask for us. On constant logits its loss is above 0 in
    # exactly the rows that are not left out.
    flat = np.broadcast_to(np.float32(0), reference.values.shape)
    counts = cross_entropy_with_logits(flat, labels, "none", where=where) > 0
    chosen = slice(None) if counts.all() else counts
    log_p, labels = reference.values[chosen], labels[chosen]
    kept = ~(log_p <= _LEFT_OUT)  # Unlike `>`, this keeps a NaN, which then shows in the result.
    tops = log_p.argmax(-1)
    for model in models:
        log_q = model.values[chosen]
        kl, reverse_kl = (
            kl_div(*pair, "sum", log_target=True, axis=-1, where=kept)
            for pair in ((log_q, log_p), (log_p, log_q))
        )
        yield LogitsComparison(
            kl,
            reverse_kl,
            (log_q.argmax(-1) == tops) & ~np.isnan(kl),
            *(-np.take_along_axis(each, labels[:, None], -1)[:, 0] for each in (log_q, log_p)),
            _shapes=(counts.shape,),
            _indices=np.flatnonzero(counts),
            _nll_caps=-np.column_stack([model.floors, reference.floors])[chosen],
            _notes=(NOTE,),
        )
