"""One call of each operator, to be made with any library's arrays."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.calls import UNARY
from tests.checks import assert_same_bits

_rng = np.random.default_rng(0)
PROBABILITIES = _rng.dirichlet(np.ones(5), size=6)
LOG_PROBABILITIES = np.log(_rng.dirichlet(np.ones(5), size=6))
INDICES = _rng.integers(0, 4, size=(6, 5))
MASK = _rng.random((6, 5)) < 0.7


def _unary_call(function, values):
    return lambda wrap, **options: function(wrap(values), **options)


def _calls(x, p):
    return {
        "kl_div": lambda wrap, **options: ao.kl_div(
            wrap(x), wrap(p), "none", where=wrap(MASK), **options
        ),
        "kl_div_with_logits": lambda wrap, **options: ao.kl_div_with_logits(
            wrap(x), wrap(p), "none", temperature=2, **options
        ),
        "js_div_with_logits": lambda wrap, **options: ao.js_div_with_logits(
            wrap(x), wrap(p), "none", beta=0.3, **options
        ),
        "entropy_with_logits": lambda wrap, **options: ao.entropy_with_logits(
            wrap(x), "none", axis=0, **options
        ),
        "cross_entropy_with_logits": lambda wrap, **options: ao.cross_entropy_with_logits(
            wrap(x), wrap(INDICES[:, 0]), "none", ignore_index=1, **options
        ),
        "sparse_kl_div_with_logits": lambda wrap, **options: ao.sparse_kl_div_with_logits(
            wrap(p), wrap(MASK.argsort()[:, :2]), wrap(x[:, :2]), "none", **options
        ),
        **{name: _unary_call(getattr(ao, name), x if name == "ndtri_exp" else p) for name in UNARY},
        "eltwise": lambda wrap, **options: ao.eltwise(
            [wrap(x), wrap(p)], "sum", [0.25, -3], **options
        ),
        "eltwise_stacked": lambda wrap, **options: ao.eltwise(wrap(x), "max", **options),
        "one_hot": lambda wrap, **options: ao.one_hot(
            wrap(INDICES), 4, x.dtype.type(0.75), axis=1, **options
        ),
    }


def for_each_call(*dtypes, skip=()):
    """Give a test `call(wrap, **options)`, which passes each of its arrays through `wrap`."""
    return pytest.mark.parametrize(
        "call",
        [
            pytest.param(call, id=f"{name}-{np.dtype(dtype).name}")
            for dtype in dtypes
            for name, call in _calls(
                LOG_PROBABILITIES.astype(dtype), PROBABILITIES.astype(dtype)
            ).items()
            if name not in skip
        ],
    )


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    assert_same_bits(actual, expected)
