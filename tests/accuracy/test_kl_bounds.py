"""`kl_div`'s terms meet their bound against mpmath where the arithmetic is hardest."""

import numpy as np
import pytest

from ascend_ops import kl_div
from ascend_ops.testing import assert_within_ulp
from tests.accuracy import hard_terms, results
from tests.support import references
from tests.support.arrays import each_half, each_working, from_bits
from tests.support.checks import check_kl_div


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
