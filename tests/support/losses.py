"""The losses of logits behind one signature, and the check that holds each to its bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from scipy.special import log_softmax

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp
from tests.support import exact_losses, references
from tests.support.cache import once_a_run
from tests.support.catalogue import OPERATORS


class Loss(NamedTuple):
    function: Callable[..., Any]
    options: dict[str, Any]

    def targets(self, teacher):
        """Give the arguments that follow the logits, from a teacher's logits."""
        arguments = OPERATORS[self.function.__name__].arguments
        if "labels" in arguments:
            return [teacher.astype(float).argmax(-1)]
        if "target_indices" in arguments:
            return top_k(teacher)
        return [teacher] if "target_logits" in arguments else []

    def __call__(self, logits, teacher, reduction="none", **options):
        return self.function(logits, *self.targets(teacher), reduction, **self.options, **options)

    def gradients(self, upstream, logits, teacher, reduction="none", **options):
        arguments = logits, *self.targets(teacher), reduction
        return ao.backward(self.function, upstream, *arguments, **self.options, **options)


def top_k(teacher, k=3):
    wide = teacher.astype(float)
    indices = np.argsort(-wide, kind="stable")[..., :k]
    with np.errstate(all="ignore"):
        log_probs = np.take_along_axis(log_softmax(wide, -1), indices, -1)
        return indices, log_probs.astype(references.working_precision(teacher.dtype))


LOSSES = {
    name: Loss(record.function, options)
    for record in OPERATORS.values()
    for name, options in record.formulas.items()
}


def each_loss(*names):
    names = names or list(LOSSES)
    return pytest.mark.parametrize("loss", [LOSSES[name] for name in names], ids=names)


one_of_each = each_loss("kl", "cross_entropy", "entropy", "js", "bucket")


def bound(function, losses, working):
    if function is ao.sparse_kl_div_with_logits:
        return 1e-12 * losses + 1e-14 if working is np.float64 else 1e-5 * losses + 1e-8
    return references.kl_rows_bound(losses, working)


def gradient_bound(function, name, losses, gradients, working):
    """Return the error allowed in a gradient, for an upstream gradient of T."""
    error, of_target = references.kl_rows_gradient_bounds(losses[:, None], 1, working)
    if name == "target_log_probs":
        return of_target + error * np.abs(gradients)
    is_kl_target = function is ao.kl_div_with_logits and name == "target_logits"
    return np.broadcast_to(of_target if is_kl_target else error, gradients.shape)


@once_a_run
def exact_rows(loss, logits, targets, temperature):
    exact = getattr(exact_losses, loss.function.__name__)
    rows = [
        exact(*row, temperature=temperature, **loss.options)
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
            atol = gradient_bound(loss.function, name, losses[finite], values[finite], working)
            assert_within_ulp(found[name][finite], values[finite], 0.5, atol=atol)
