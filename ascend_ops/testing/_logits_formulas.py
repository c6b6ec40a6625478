"""The allowances for functions of logits, whose usual kernels start from a log-softmax."""

import functools

import numpy as np

from . import _sparse_formulas as sparse
from ._floats import Array
from ._formula import Formula, Sample, specials_of
from ._softmax import (
    Softmax,
    class_count,
    difference_error,
    gradient_error,
    kl_error,
    option,
    plain_kl,
    plain_pull,
    pull_error,
    row_sum,
    row_summing_error,
    softmax,
    weigh,
)

MODEL, TARGET = 0, 1


def _pair(s: Sample, base: int = TARGET) -> tuple[Softmax, Softmax]:
    """Return q and p for KL(p || q), where p comes from input number `base`."""
    return softmax(s, s.inputs[1 - base]), softmax(s, s.inputs[base])


def _kl(base: int) -> Formula:
    plain = specials_of(lambda s: [plain_kl(s, *_pair(s, base))])
    return Formula(lambda s: kl_error(s, *_pair(s, base)), plain)


def _kl_gradient(base: int, side: int) -> Formula:
    def error(s: Sample) -> Array:
        q, p = _pair(s, base)
        if side == base:
            return gradient_error(s, pull_error(s, q, p), p.probability)
        return gradient_error(s, difference_error(s, q, p))

    def plain(s: Sample) -> list[Array]:
        q, p = _pair(s, base)
        return [
            plain_pull(s, q, p) if side == base else s.upstream * (q.probability - p.probability)
        ]

    return Formula(error, specials_of(plain))


def _mixture(s: Sample) -> tuple[Softmax, list[tuple[float, Softmax]]]:
    """Return the Jensen-Shannon mixture, and each input's share of it and distribution."""
    beta = option(s, "beta")
    parts = [*zip([1 - beta, beta], _pair(s), strict=True)]
    logs = [part.log + np.log(share).item() for share, part in parts]
    log = np.logaddexp(*logs)
    inherited = sum(
        np.where(own > -np.inf, np.exp(own - log) * part.error, 0)
        for own, (_, part) in zip(logs, parts, strict=True)
    )
    return Softmax(log, np.exp(log), inherited + s.u * (3 * np.abs(log) + 4)), parts


def _js_error(s: Sample) -> Array:
    m, parts = _mixture(s)
    return np.asarray(sum(share * kl_error(s, m, part) for share, part in parts))


def _js_plain(s: Sample) -> list[Array]:
    m, parts = _mixture(s)
    return [np.asarray(sum(plain_kl(s, m, part) for _, part in parts))]


def _js_gradient_error(side: int, s: Sample) -> Array:
    m, parts = _mixture(s)
    share, own = parts[side]
    return gradient_error(s, share * pull_error(s, m, own), own.probability)


def _js_gradient_plain(side: int, s: Sample) -> list[Array]:
    m, parts = _mixture(s)
    # Autograd also goes through the mixture, which brings in the other side's NaN.
    return [plain_pull(s, m, parts[side][1]) + 0 * _js_plain(s)[0]]


def _by_beta(at_zero: Formula, between: Formula, at_one: Formula) -> Formula:
    def chosen(s: Sample) -> Formula:
        return {0.0: at_zero, 1.0: at_one}.get(option(s, "beta"), between)

    return Formula(lambda s: chosen(s).error(s), lambda s: chosen(s).others(s))


def _js_gradient(side: int) -> Formula:
    between = Formula(
        functools.partial(_js_gradient_error, side),
        specials_of(functools.partial(_js_gradient_plain, side)),
    )
    return _by_beta(_kl_gradient(TARGET, side), between, _kl_gradient(MODEL, side))


def _smoothed_labels(s: Sample) -> Softmax:
    smoothing, axis = option(s, "label_smoothing"), s.arguments["axis"]
    classes: Array = np.indices(s.inputs[0].shape, sparse=True)[axis]
    shares = (1 - smoothing) * (classes == s.arguments["labels"]) + smoothing / class_count(s)
    return Softmax(np.log(shares), shares, np.array(3 * s.u))


def _cross_entropy_error(s: Sample) -> Array:
    q = softmax(s, s.inputs[0])
    rounding = 6 * s.u + row_summing_error(s) * (option(s, "label_smoothing") > 0)
    return row_sum(s, weigh(_smoothed_labels(s), q.error + rounding * np.abs(q.log)))


def _cross_entropy_plain(s: Sample) -> list[Array]:
    return [-row_sum(s, weigh(_smoothed_labels(s), softmax(s, s.inputs[0]).log))]


def _cross_entropy_gradient_error(s: Sample) -> Array:
    return gradient_error(s, difference_error(s, softmax(s, s.inputs[0]), _smoothed_labels(s)))


def _against_one(s: Sample) -> tuple[Softmax, Softmax]:
    """Return a q of all ones, and the model's p, so that the entropy is -KL(p || q)."""
    zero = np.zeros((), s.inputs[0].dtype)
    return Softmax(zero, zero + 1, zero), softmax(s, s.inputs[0])


def _entropy_gradient_error(s: Sample) -> Array:
    one, q = _against_one(s)
    return gradient_error(s, pull_error(s, one, q), q.probability)


# By operator, and the argument whose gradient it is.
FORMULAS = {
    ("kl_div_with_logits", None): _kl(TARGET),
    ("kl_div_with_logits", "logits"): _kl_gradient(TARGET, MODEL),
    ("kl_div_with_logits", "target_logits"): _kl_gradient(TARGET, TARGET),
    ("js_div_with_logits", None): _by_beta(
        _kl(TARGET), Formula(_js_error, specials_of(_js_plain)), _kl(MODEL)
    ),
    ("js_div_with_logits", "logits"): _js_gradient(MODEL),
    ("js_div_with_logits", "target_logits"): _js_gradient(TARGET),
    ("cross_entropy_with_logits", None): Formula(
        _cross_entropy_error, specials_of(_cross_entropy_plain)
    ),
    ("cross_entropy_with_logits", "logits"): Formula(_cross_entropy_gradient_error),
    ("entropy_with_logits", None): Formula(
        lambda s: kl_error(s, *_against_one(s)),
        specials_of(lambda s: [-plain_kl(s, *_against_one(s))]),
    ),
    ("entropy_with_logits", "logits"): Formula(
        _entropy_gradient_error, specials_of(lambda s: [-plain_pull(s, *_against_one(s))])
    ),
    ("sparse_kl_div_with_logits", None): Formula(sparse.value_error),
    ("sparse_kl_div_with_logits", "logits"): Formula(sparse.logits_error),
    ("sparse_kl_div_with_logits", "target_log_probs"): Formula(sparse.log_probs_error),
}
