"""Calls that reach every role of a parameter, to be traced by PyTorch and by JAX."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import ascend_ops as ao

DTYPES = [ao.bfloat16, np.float16, np.float32, np.float64]


class Case(NamedTuple):
    function: Callable
    inputs: str  # A letter for each, as in `arrays`. Capitals have gradients.

    def arrays(self, dtype, seed=0, rows=6, classes=5):
        rng = np.random.default_rng(seed)
        makers = {
            "x": lambda: rng.normal(size=(rows, classes)),
            "p": lambda: rng.uniform(0.05, 0.95, size=(rows, classes)),
            "n": lambda: -rng.uniform(0.1, 3, size=(rows, classes)),
            "r": lambda: rng.uniform(0.05, 0.95, size=classes),
            "s": lambda: rng.uniform(0.2, 0.8, size=()),
            "c": lambda: rng.normal(size=2),
            "v": lambda: -rng.uniform(1, 3, size=(rows, 2)),
            "i": lambda: rng.random((rows, classes)).argsort()[:, :2].astype(np.int32),
            "y": lambda: rng.integers(0, classes, size=rows, dtype=np.int32),
            "m": lambda: np.arange(rows) != rng.integers(rows),
            "w": lambda: rng.random((rows, classes)) < 0.7,
        }
        made = [np.asarray(makers[letter.lower()]()) for letter in self.inputs]
        return [each.astype(dtype) if each.dtype.kind == "f" else each for each in made]

    @property
    def learned(self):
        return tuple(place for place, letter in enumerate(self.inputs) if letter.isupper())


CASES = {
    "ndtri": Case(ao.ndtri, "P"),
    "ndtr": Case(lambda x: ao.ndtr(x, dtype=np.float32), "X"),
    "log_ndtr": Case(lambda x: ao.log_ndtr(x, dtype=ao.bfloat16), "X"),
    "ndtri_exp": Case(lambda n: ao.ndtri_exp(n), "N"),
    "kl_div terms": Case(lambda n, p, w: ao.kl_div(n, p, "none", where=w), "NPw"),
    "kl_div of a number": Case(lambda n: ao.kl_div(n, 0.1, ao.Reduction.NONE), "N"),
    "kl_div batchmean": Case(lambda n, r: ao.kl_div(n, r, 3, log_target=1), "NR"),
    "kl_div along axes": Case(lambda n, p: ao.kl_div(n, p, axis=(0,), keepdims=True), "NP"),
    "kl_div along no axis": Case(lambda n, p: ao.kl_div(n, p, "sum", axis=()), "NP"),
    "kl": Case(lambda x, t, m: ao.kl_div_with_logits(x, t, temperature=0.7, where=m), "XXm"),
    "kl at a traced temperature": Case(
        lambda x, t, s: ao.kl_div_with_logits(x, t, "none", axis=0, temperature=s), "XXs"
    ),
    "js": Case(lambda x, r: ao.js_div_with_logits(x, r, "sum", beta=0.3), "XR"),
    "sparse": Case(lambda x, i, v: ao.sparse_kl_div_with_logits(x, i, v, temperature=2), "XiV"),
    "cross_entropy": Case(
        lambda x, y: ao.cross_entropy_with_logits(x, y, label_smoothing=0.1, ignore_index=1), "Xy"
    ),
    "cross_entropy of all": Case(
        lambda x, y: ao.cross_entropy_with_logits(x, y, "none", ignore_index=None), "Xy"
    ),
    "entropy": Case(lambda x: ao.entropy_with_logits(x, "none"), "X"),
    "sum": Case(lambda x, p: ao.eltwise([x, p]), "XP"),
    "weighted sum": Case(lambda x, p: ao.eltwise((x, p), coeff=[0.1, -3]), "XP"),
    "learned weights": Case(lambda x, p, c: ao.eltwise([x, p], "sum", c), "XPC"),
    "one learned weight": Case(lambda x, p, s: ao.eltwise([x, p], coeff=[0.5, s]), "xpS"),
    "broadcast max": Case(lambda x, r: ao.eltwise([x, r, 0], "max", broadcast=True), "XR"),
    "stacked product": Case(lambda x: ao.eltwise(x, ao.EltwiseMode.PRODUCT), "X"),
    "one_hot": Case(lambda i: ao.one_hot(i, 4, axis=1, ignore_index=0, dtype=np.int8), "i"),
    "one_hot of values": Case(lambda y, s: ao.one_hot(y, 7, s, 0.125, out_of_range="raise"), "yS"),
}

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_learned_case = pytest.mark.parametrize(
    "case", [pytest.param(case, id=name) for name, case in CASES.items() if case.learned]
)
