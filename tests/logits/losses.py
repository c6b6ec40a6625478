"""The four losses behind one signature, and the check that holds each to its bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from scipy.special import log_softmax

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp
from tests import references

from . import exact


class Loss(NamedTuple):
    function: Callable[..., Any]
    exact: Callable[..., Any]
    targets: Callable[..., Any]  # its arguments after the logits, from a teacher's logits
    options: dict[str, Any]

    def __call__(self, logits, teacher, reduction="none", **options):
        return self.function(logits, *self.targets(teacher), reduction, **self.options, **options)

    def gradients(self, upstream, logits, teacher, reduction="none", **options):
        arguments = logits, *self.targets(teacher), reduction
        return ao.backward(self.function, upstream, *arguments, **self.options, **options)


def likeliest(teacher):
    return [teacher.astype(float).argmax(-1)]


def top_k(teacher, k=3):
    wide = teacher.astype(float)
    indices = np.argsort(-wide, kind="stable")[..., :k]
    with np.errstate(all="ignore"):
        log_probs = np.take_along_axis(log_softmax(wide, -1), indices, -1)
        return indices, log_probs.astype(references.working_precision(teacher.dtype))


def _cross_entropy(targets=likeliest, **options):
    return Loss(ao.cross_entropy_with_logits, exact.cross_entropy, targets, options)


def _js(beta):
    return Loss(ao.js_div_with_logits, exact.js_div, lambda teacher: [teacher], {"beta": beta})


def _sparse(tail):
    return Loss(ao.sparse_kl_div_with_logits, exact.sparse_kl_div, top_k, {"tail": tail})


LOSSES = {
    "cross_entropy": _cross_entropy(),
    "smoothed": _cross_entropy(label_smoothing=0.1),
    "entropy": Loss(ao.entropy_with_logits, exact.entropy, lambda teacher: [], {}),
    "js": _js(0.5),
    "js_0.3": _js(0.3),
    "js_near_0": _js(1e-6),
    "js_near_1": _js(0.999),
    **{tail: _sparse(tail) for tail in ("bucket", "zero", "renormalize")},
}


def each_loss(*names):
    names = names or list(LOSSES)
    return pytest.mark.parametrize("loss", [LOSSES[name] for name in names], ids=names)


one_of_each = each_loss("cross_entropy", "entropy", "js", "bucket")


def bound(function, losses, working):
    if function is ao.sparse_kl_div_with_logits:
        return 1e-12 * losses + 1e-14 if working is np.float64 else 1e-5 * losses + 1e-8
    return references.kl_rows_bound(losses, working)


def gradient_bound(name, losses, gradients, working):
    """For an upstream gradient of T."""
    error, _ = references.kl_rows_gradient_bounds(0, 1, working)
    return error * (1 + losses[:, None] + np.abs(gradients) if name == "target_log_probs" else 1)


def exact_rows(loss, logits, targets, temperature):
    rows = [
        loss.exact(*row, temperature=temperature, **loss.options)
        for row in zip(logits, *targets, strict=True)
    ]
    gradients = {name: np.array([row[name] for _, row in rows]) for name in rows[0][1]}
    return np.array([value for value, _ in rows]), gradients


def check_rows(loss, logits, targets, temperature=1.0, expected=None):
    """Check the values and the gradients of a matrix of rows, in both memory orders."""
    working = references.working_precision(logits.dtype)
    losses, gradients = expected or exact_rows(loss, logits, targets, working(temperature))
    options = loss.options | {"temperature": temperature}
    for order in "CF":
        arguments = [np.asarray(array, order=order) for array in (logits, *targets)]
        result = loss.function(*arguments, "none", **options)
        assert result.dtype == working
        assert_within_ulp(result, losses, 0, atol=bound(loss.function, losses, working))
        assert not np.signbit(result).any()
        finite = np.isfinite(result)
        found = ao.backward(loss.function, temperature, *arguments, "none", **options)
        assert found.keys() == gradients.keys()
        for name, values in gradients.items():
            atol = gradient_bound(name, losses[finite], values[finite], working)
            assert_within_ulp(found[name][finite], values[finite], 0.5, atol=atol)
