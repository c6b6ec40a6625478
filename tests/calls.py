"""The operators behind uniform signatures, for testing the rules that they share."""

import numpy as np
import pytest

import ascend_ops
from ascend_ops import eltwise, kl_div, kl_div_with_logits
from ascend_ops._description import Kind, Role, describe

_EXPORTS = [getattr(ascend_ops, name) for name in ascend_ops.__all__]
OPERATORS = {each.__name__: describe(each) for each in _EXPORTS if type(each) is type(kl_div)}
UNARY = [name for name, each in OPERATORS.items() if each.kind is Kind.UNARY]


def _of_first(function):
    return lambda a, b, **options: function(a, **options)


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
