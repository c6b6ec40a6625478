"""The gradients meet their bounds where the arithmetic is hardest."""

import pytest

from tests.accuracy import gradients
from tests.arrays import each_working


# The digest shows that the other instruction sets give the same bits.
@each_working
@pytest.mark.parametrize(
    ("measure", "size"),
    [(gradients.kl_terms, 5000), (gradients.kl_rows, [3, 131]), (gradients.ndtri, 200)],
)
def test_gradients(measure, size, dtype):
    for errors, inputs in measure(dtype, size):
        assert errors.max() <= 1, inputs
