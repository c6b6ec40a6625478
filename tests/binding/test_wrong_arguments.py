"""Any argument is accepted, or gives a clear error and no write."""

import inspect
import itertools
import random

import numpy as np
import pytest

import ascend_ops
from ascend_ops import EltwiseMode, Reduction, bfloat16
from tests.support.arrays import IS_NUMPY_1, MOST_AXES
from tests.support.catalogue import OPERATORS, call_with
from tests.support.checks import assert_same_bits


class Hostile:
    """Fails at every conversion, with an error that no operator would raise itself."""

    def fail(self, *args, **kwargs):
        raise ZeroDivisionError

    __array__ = __index__ = __float__ = __bool__ = __len__ = __iter__ = fail


DEEPEST, TEXT = (1,) * MOST_AXES, "U" if IS_NUMPY_1 else "T"
ANYTHING = [
    *(None, ..., object(), Hostile(), float, {}, {1}, b"sum", "", "sum", "wrap", "\ud800"),
    *(True, 0, -1, 2, 65, 2**63, -(2**63) - 1, 10**400, 0.5, np.nan, -np.inf, 1j),
    *(Reduction.NONE, EltwiseMode.MAX, np.uint64(2**64 - 1), np.longdouble(1), bfloat16(1)),
    *((), [], [[]], [None], [1, [2]], (0, 0), (0,) * 70, ["a", "b"], [Hostile()] * 2, range(2)),
    *(np.ones(shape, dtype) for shape in [(), 0, 1, 2, (2, 3), DEEPEST] for dtype in "?ifDO"),
    *(
        np.ma.masked,
        np.zeros(2, "i4,f4"),
        np.array(["a"], TEXT),
        np.dtype("i4,f4"),
        np.datetime64(1, "s"),
    ),
]


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_wrong_argument_and_some_pairs_raise_cleanly_or_are_accepted(operator):
    names = list(inspect.signature(getattr(ascend_ops, operator)).parameters)
    names.remove("out")
    singles, choose = [*itertools.product(names, ANYTHING)], random.Random(0).sample
    shape = np.shape(call_with(operator))
    for changes in map(dict, [*zip(singles), *(choose(singles, 2) for _ in range(200))]):
        out = np.full(shape, 9, np.float32)
        try:
            call_with(operator, **changes, out=out)
        except (TypeError, ValueError, MemoryError, ZeroDivisionError):
            assert np.all(out == 9), changes
        else:
            assert_same_bits(out, call_with(operator, **changes | {"dtype": np.float32}))
