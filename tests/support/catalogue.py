"""One record for each operator. The tests of the rules that operators share are driven by it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.cases import (
    INDICES,
    INDICES_AS_WIDE,
    LABELS,
    LOG_P,
    LOG_Q,
    MASK,
    NUMBER,
    ROW,
    ROW_MASK,
    TOP_CLASSES,
    TOP_LOG_P,
    TWO_WEIGHTS,
    Case,
    P,
    X,
    Y,
)


@dataclass(frozen=True)
class Operator:
    """How to test one operator. Each named call lists only its changes to `arguments`."""

    function: Callable
    parameters: str  # as the manual gives them
    arguments: dict  # the plainest call

    # A call down each main path of the C code, by the kind of result.
    elementwise: dict = field(default_factory=dict)
    reducing: dict = field(default_factory=dict)
    encoding: dict = field(default_factory=dict)

    # Calls that between them give each parameter in every form, for the adapters and the tracers.
    forms: dict = field(default_factory=dict)

    # For a loss of logits: the options that change its formula. See losses.py.
    formulas: dict = field(default_factory=dict)

    # For a function of one array: its bound in float32 and float64, in ULP. See exact_normal.py.
    max_ulp: int | None = None

    @property
    def plain(self):
        return Case(self.function, self.arguments)


def _unary(function, argument, values, max_ulp, **form):
    name, parameters = function.__name__, f"{argument}, /, *, dtype=None, out=None"
    return Operator(
        function,
        parameters,
        {argument: values},
        elementwise={name: {}},
        forms={name: form},
        max_ulp=max_ulp,
    )


_OF_ROWS = "axis=-1, temperature=1.0, where=None, dtype=None, out=None"
_NONE = {"reduction": "none"}

_RECORDS = [
    _unary(ao.ndtri, "p", P, max_ulp=1),
    _unary(ao.ndtr, "x", X, max_ulp=2, dtype=np.float32),
    _unary(ao.log_ndtr, "x", X, max_ulp=3, dtype=ao.bfloat16),
    _unary(ao.ndtri_exp, "log_p", LOG_P, max_ulp=3),
    Operator(
        ao.kl_div,
        "x, target, reduction='mean', log_target=False, *, axis=None, keepdims=False, where=None, "
        "dtype=None, out=None",
        arguments={"x": LOG_Q, "target": P},
        elementwise={
            "kl_div": _NONE,
            "kl_div_log_target": _NONE | {"target": LOG_P, "log_target": True},
        },
        reducing={
            "kl_div_mean": {},
            "kl_div_rows": {"reduction": "sum", "axis": -1},
            "kl_div_columns": {"axis": 0},
            "kl_div_masked": {"axis": -1, "where": MASK},
        },
        forms={
            "kl_div terms": _NONE | {"where": MASK},
            "kl_div of a number": {"target": 0.1, "reduction": ao.Reduction.NONE},
            "kl_div batchmean": {"target": ROW, "reduction": 3, "log_target": 1},
            "kl_div along axes": {"axis": (0,), "keepdims": True},
            "kl_div along no axis": {"reduction": "sum", "axis": ()},
        },
    ),
    Operator(
        ao.eltwise,
        "inputs, mode='sum', coeff=None, *, broadcast=False, dtype=None, out=None",
        arguments={"inputs": X},
        elementwise={
            "product": {"inputs": [X, Y], "mode": "product", "broadcast": True},
            "sum": {"inputs": [X, Y], "broadcast": True},
            "sum_of_three": {"inputs": [X, Y, X], "broadcast": True},
            "weighted_sum": {"inputs": [X, Y], "coeff": [0.3, -2], "broadcast": True},
            "weighted_three": {"inputs": [X, Y, X], "coeff": [0.3, -2, 7], "broadcast": True},
            "max": {"inputs": [X, Y], "mode": "max", "broadcast": True},
        },
        forms={
            "sum": {"inputs": [X, P]},
            "weighted sum": {"inputs": (X, P), "coeff": [0.1, -3]},
            "learned weights": {"inputs": [X, P], "coeff": TWO_WEIGHTS},
            "one learned weight": {"inputs": [X.fixed(), P.fixed()], "coeff": [0.5, NUMBER]},
            "broadcast max": {"inputs": [X, ROW, 0], "mode": "max", "broadcast": True},
            "stacked product": {"mode": ao.EltwiseMode.PRODUCT},
        },
    ),
    Operator(
        ao.one_hot,
        "x, depth=None, on_value=None, off_value=None, axis=-1, *, out_of_range='off', "
        "ignore_index=None, dtype=None, out=None",
        arguments={"x": LABELS, "depth": 3},
        encoding={
            "one_hot_last": {"x": INDICES_AS_WIDE, "depth": None, "on_value": NUMBER},
            "one_hot_first": {"x": INDICES_AS_WIDE, "on_value": NUMBER, "off_value": 2, "axis": 0},
        },
        forms={
            "one_hot": {"x": INDICES, "depth": 2, "axis": 1, "ignore_index": 0, "dtype": np.int8},
            "one_hot of values": {
                "x": INDICES,
                "on_value": NUMBER,
                "off_value": 0.125,
                "out_of_range": "raise",
            },
        },
    ),
    Operator(
        ao.kl_div_with_logits,
        f"logits, target_logits, reduction='mean', *, {_OF_ROWS}",
        arguments={"logits": X, "target_logits": Y},
        reducing={
            "logits_mean": {},
            "logits_rows": _NONE,
            "logits_columns": _NONE | {"axis": 0},
            "logits_masked": {"axis": 0, "where": ROW_MASK},
        },
        forms={
            "kl": {"temperature": 0.7, "where": ROW_MASK},
            "kl at an array's temperature": _NONE | {"axis": 0, "temperature": NUMBER.fixed()},
        },
        formulas={"kl": {}},
    ),
    Operator(
        ao.js_div_with_logits,
        f"logits, target_logits, reduction='mean', *, beta=0.5, {_OF_ROWS}",
        arguments={"logits": X, "target_logits": Y},
        reducing={"js": _NONE},
        forms={"js": {"target_logits": ROW, "reduction": "sum", "beta": 0.3}},
        formulas={
            "js": {"beta": 0.5},
            "js_0.3": {"beta": 0.3},
            "js_near_0": {"beta": 1e-6},
            "js_near_1": {"beta": 0.999},
        },
    ),
    Operator(
        ao.cross_entropy_with_logits,
        f"logits, labels, reduction='mean', *, label_smoothing=0.0, ignore_index=-100, {_OF_ROWS}",
        arguments={"logits": X, "labels": LABELS},
        reducing={"cross_entropy": _NONE},
        forms={
            "cross_entropy": {"label_smoothing": 0.1, "ignore_index": 1},
            "cross_entropy of all": _NONE | {"ignore_index": None},
        },
        formulas={"cross_entropy": {}, "smoothed": {"label_smoothing": 0.1}},
    ),
    Operator(
        ao.entropy_with_logits,
        f"logits, reduction='mean', *, {_OF_ROWS}",
        arguments={"logits": X},
        reducing={"entropy": _NONE | {"axis": 0}},
        forms={"entropy": _NONE},
        formulas={"entropy": {}},
    ),
    Operator(
        ao.sparse_kl_div_with_logits,
        f"logits, target_indices, target_log_probs, reduction='mean', *, tail='bucket', {_OF_ROWS}",
        arguments={"logits": X, "target_indices": TOP_CLASSES, "target_log_probs": TOP_LOG_P},
        reducing={"sparse_kl": _NONE | {"tail": "zero", "axis": 0}},
        forms={"sparse": _NONE | {"temperature": 2}},
        formulas={tail: {"tail": tail} for tail in ("bucket", "zero", "renormalize")},
    ),
]

OPERATORS = {record.function.__name__: record for record in _RECORDS}
UNARY = [name for name, record in OPERATORS.items() if record.max_ulp]


def _cases(group):
    return {
        name: Case(record.function, record.arguments | changes)
        for record in _RECORDS
        for name, changes in getattr(record, group).items()
    }


ELEMENTWISE, REDUCING, FORMS = _cases("elementwise"), _cases("reducing"), _cases("forms")
FLOAT_PATHS = ELEMENTWISE | REDUCING
PATHS = FLOAT_PATHS | _cases("encoding")


def each_case(cases, only=lambda case: True):
    """Parametrise `case` over those of a group that `only` accepts."""
    chosen = {name: case for name, case in cases.items() if only(case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def is_unary(case):
    return case.function.__name__ in UNARY


def has_two_floats(case):
    return len(case.learned) == 2


def array_arguments(operator):
    """Give the arrays of the operator's plainest call, by name, for data of shape (2, 3)."""
    case = OPERATORS[operator].plain
    return dict(zip(case.arguments, case.arrays(shape=(2, 3)), strict=False))


def call_with(operator, **changes):
    """Make the operator's plainest call, with some arguments replaced or added."""
    return OPERATORS[operator].plain(*array_arguments(operator).values(), **changes)


def max_ulp(name, dtype):
    return 0.5 if np.dtype(dtype).itemsize == 2 else OPERATORS[name].max_ulp
