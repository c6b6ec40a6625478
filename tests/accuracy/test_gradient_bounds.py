"""The gradients meet their bounds where the arithmetic is hardest."""

from functools import partial

import pytest

from tests.accuracy import gradients
from tests.support.arrays import each_working
from tests.support.catalogue import UNARY


# One instruction set is enough: test_same_bits.py shows that the others give the same bits.
@each_working
@pytest.mark.parametrize(
    ("measure", "size"),
    [
        (gradients.kl_terms, 5000),
        *((partial(gradients.of_normal, name), 60) for name in UNARY),
    ],
)
def test_gradients(measure, size, dtype):
    for errors, inputs in measure(dtype, size):
        assert errors.max() <= 1, inputs
