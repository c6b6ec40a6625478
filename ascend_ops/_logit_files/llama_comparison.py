"""Compares rows as `llama-perplexity --kl-divergence` does.

llama.cpp's file floors each row's log-probabilities at their maximum less 16, so the probabilities
add up to more than 1. Instead of renormalising, llama.cpp leaves out the classes to which the
reference gives log p <= -16.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._comparison import LogitsComparison
from .._core.call import cast
from .._logits import cross_entropy_with_logits
from .._operators import kl_div

Array = NDArray[Any]

_LEFT_OUT = -16
NOTE = (
    "As in llama.cpp, both KLs leave out the classes to which the reference gives log p <= -16, "
    "and nothing is renormalised, so they can be a little below 0. Its files floor a row's "
    "log-probabilities at their maximum less 16."
)


def log_softmax(logits: Array) -> Array:
    logits = cast(logits, np.float32)
    tops = logits.argmax(-1)
    with np.errstate(all="ignore"):
        logits -= np.take_along_axis(logits, tops[:, None], -1)
        logits -= cross_entropy_with_logits(logits, tops, "none")[:, None]
    return logits


def compare_log_probs(
    logits: Array, target_logits: Array, labels: Array, where: Array | None = None
) -> LogitsComparison:
    """Compare rows of log-probabilities as they are."""
    log_q, log_p = logits, target_logits
    # Over flat rows, whose loss is log(classes), this checks the labels and finds those that count.
    flat = np.broadcast_to(np.float32(0), log_q.shape)
    counts = cross_entropy_with_logits(flat, labels, "none", where=where) > 0
    if not counts.all():
        log_q, log_p, labels = log_q[counts], log_p[counts], labels[counts]
    kept = ~(log_p <= _LEFT_OUT)  # Unlike `>`, this keeps a NaN, which then shows in the result.
    kl, reverse_kl = (
        kl_div(*pair, "sum", log_target=True, axis=-1, where=kept)
        for pair in ((log_q, log_p), (log_p, log_q))
    )
    same_top = (log_q.argmax(-1) == log_p.argmax(-1)) & ~np.isnan(kl)
    nlls = (-np.take_along_axis(each, labels[:, None], -1)[:, 0] for each in (log_q, log_p))
    return LogitsComparison(kl, reverse_kl, same_top, *nlls, _notes=(NOTE,))
