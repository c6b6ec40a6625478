"""The operators behind uniform signatures, for testing the rules that they share."""

import numpy as np
import pytest

import ascend_ops
from ascend_ops import (
    cross_entropy_with_logits,
    eltwise,
    entropy_with_logits,
    js_div_with_logits,
    kl_div,
    kl_div_with_logits,
    sparse_kl_div_with_logits,
)
from ascend_ops._description import Kind, Role, describe
from tests.arrays import uniform

_EXPORTS = [getattr(ascend_ops, name) for name in ascend_ops.__all__]
OPERATORS = {each.__name__: describe(each) for each in _EXPORTS if type(each) is type(kl_div)}
UNARY = [name for name, each in OPERATORS.items() if each.kind is Kind.UNARY]


def _of_first(function):
    return lambda a, b, **options: function(a, **options)


def _cross_entropy(a, b, **options):
    labels = np.broadcast_to(np.shape(a)[-1] - 1, np.shape(a)[:-1])
    return cross_entropy_with_logits(a, labels, "none", ignore_index=-1, **options)


def _sparse_kl(a, b, **options):
    """The teacher lists the first three classes along the first axis."""
    listed = np.asanyarray(b)[:3]
    indices = np.broadcast_to(np.indices(listed.shape, sparse=True)[0], listed.shape)
    return sparse_kl_div_with_logits(a, indices, listed, "none", tail="zero", axis=0, **options)


# Functions of two float arrays of one shape.
ELEMENTWISE = {
    **{name: _of_first(OPERATORS[name].function) for name in UNARY},
    "kl_div": lambda a, b, **options: kl_div(a, b, "none", **options),
    "kl_div_log_target": lambda a, b, **options: kl_div(a, b, "none", True, **options),
    "product": lambda a, b, **options: eltwise([a, b], "product", **options),
    "sum": lambda a, b, **options: eltwise([a, b, a], "sum", **options),
    "weighted_sum": lambda a, b, **options: eltwise([a, b, a], "sum", [0.3, -2, 7], **options),
    "max": lambda a, b, **options: eltwise([a, b], "max", **options),
}
REDUCING = {
    "kl_div_mean": lambda a, b, **options: kl_div(a, b, **options),
    "kl_div_rows": lambda a, b, **options: kl_div(a, b, "sum", axis=-1, **options),
    "kl_div_columns": lambda a, b, **options: kl_div(a, b, "mean", axis=0, **options),
    "logits_mean": lambda a, b, **options: kl_div_with_logits(a, b, **options),
    "logits_rows": lambda a, b, **options: kl_div_with_logits(a, b, "none", **options),
    "logits_columns": lambda a, b, **options: kl_div_with_logits(a, b, "none", axis=0, **options),
    "js": lambda a, b, **options: js_div_with_logits(a, b, "none", **options),
    "entropy": lambda a, b, **options: entropy_with_logits(a, "none", axis=0, **options),
    "cross_entropy": _cross_entropy,
    "sparse_kl": _sparse_kl,
}
CALLS = ELEMENTWISE | REDUCING


def each_call(*names):
    """Parametrise `call` over the named calls, or over all of them."""
    names = names or list(CALLS)
    return pytest.mark.parametrize("call", [CALLS[name] for name in names], ids=names)


_MATRIX = np.full((2, 3), 0.25, np.float32)
_BY_ROLE = {
    Role.DATA: _MATRIX,
    Role.DATA_LIST: _MATRIX,
    Role.INDICES: np.array([0, 2]),
    Role.LABELS: np.array([0, 2]),
    Role.ENTRY_CLASSES: np.array([[0, 2], [2, 1]]),
    Role.ENTRY_DATA: np.full((2, 2), -1.5, np.float32),
    Role.SIZE: 3,
}
GOOD_CALLS = {
    name: {parameter: _BY_ROLE[role] for parameter, role in each.roles.items() if role in _BY_ROLE}
    for name, each in OPERATORS.items()
}


def call_with(operator, **changes):
    """Make the operator's good call, with some arguments replaced or added."""
    arguments = GOOD_CALLS[operator] | changes
    first = arguments.pop(next(iter(arguments)))
    return getattr(ascend_ops, operator)(first, **arguments)


def varied_call(operator, dtype):
    """Return the good call's arguments with random floats. Logarithms are below -1."""
    return [
        (uniform(value.shape, seed=seed) - 2 * ("log_p" in name)).astype(dtype)
        if np.asarray(value).dtype.kind == "f"
        else value
        for seed, (name, value) in enumerate(GOOD_CALLS[operator].items())
    ]
