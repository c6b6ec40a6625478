"""Both divergences meet their bounds against mpmath where the arithmetic is hardest."""

import functools

import numpy as np
import pytest

from ascend_ops import bfloat16, kl_div, kl_div_with_logits
from ascend_ops.testing import assert_within_ulp
from tests import references
from tests.accuracy import hard_rows, hard_terms, results
from tests.arrays import each_half, each_working, from_bits
from tests.checks import check_kl_div


@functools.cache
def exact_terms(dtype, log_target):
    _, x, target = zip(*hard_terms.terms(dtype, log_target, 500), strict=True)
    sweep = f"terms-{np.dtype(dtype).name}{'-log_target' * log_target}"
    worst = [
        results.load()[f"{sweep}-{kind}"][results.OURS]["inputs"] for kind in ("ordinary", "hard")
    ]
    x = np.concatenate([*x, [inputs["x"] for inputs in worst]], dtype=dtype)
    target = np.concatenate([*target, [inputs["target"] for inputs in worst]], dtype=dtype)
    return x, target, references.kl_terms_exact(x, target, log_target)


@pytest.mark.usefixtures("isa")
@each_working
@pytest.mark.parametrize("log_target", [False, True])
def test_terms(dtype, log_target):
    x, target, exact = exact_terms(dtype, log_target)
    _, bound = references.kl_terms(x, target, log_target, dtype)
    assert_within_ulp(kl_div(x, target, "none", log_target), exact, 0, atol=bound)


@pytest.mark.usefixtures("isa")
@each_half
def test_terms_for_every_half_precision_probability(dtype):
    target = from_bits(np.arange(1, np.array(1, dtype).view(np.uint16) + 1), dtype)
    x = np.log(target.astype(float)).astype(dtype)
    check_kl_div(x, target, "none")
    check_kl_div(x, target, "none", dtype=np.float32)


def check_rows(dtype, family, length, seed=0):
    for logits, target, temperature, exact in hard_rows.batches(family, dtype, length, seed):
        bound = references.kl_rows_bound(exact, references.working_precision(dtype))
        for order in "CF":
            pair = (np.asarray(rows, order=order) for rows in (logits, target))
            result = kl_div_with_logits(*pair, "none", temperature=temperature)
            assert_within_ulp(result, exact, 0, atol=bound)
            assert np.all(result >= 0)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("family", hard_rows.FAMILIES)
@pytest.mark.parametrize(
    ("dtype", "length"),
    [(np.float32, 3), (np.float32, 195), (np.float64, 3), (np.float64, 195), (bfloat16, 10)],
)
def test_rows(family, dtype, length):
    check_rows(dtype, family, length)


@each_working
@pytest.mark.parametrize("family", hard_rows.FAMILIES)
def test_rows_long_enough_to_be_split(family, dtype):
    check_rows(dtype, family, 40_001)


@each_working
def test_the_worst_rows_found(dtype):
    check_rows(dtype, **results.load()[f"rows-{np.dtype(dtype).name}-hard"][results.OURS]["inputs"])
