"""Every sound kernel of the collection passes, and `verify` finds every faulty one unaided.

tests/libraries/test_verify_frameworks.py does the same for their gradients.
"""

import functools

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import _verify, cases, verify

from . import calibration
from .calibration import CALLS
from .collection import faulty, sound
from .collection.styles import GPU, STYLES

DTYPES = ("float32", "bfloat16", "float16")


@pytest.mark.parametrize("name", calibration.OPTIONS)
def test_the_allowance_covers_the_sound_kernels_and_is_not_much_wider(name):
    assert calibration.complaints(calibration.calibrate([name], range(2))) == []


@pytest.mark.parametrize("position", range(len(CALLS)), ids=[f"{n}-{o}" for n, o in CALLS])
def test_a_sound_kernel_passes_the_cases(position):
    """The calls take the styles and the dtypes in turn; `make accuracy` tries all with all."""
    name, options = CALLS[position]
    style = [*STYLES.values()][position % len(STYLES)]
    dtype = ("float32", "bfloat16", "float32", "float16", "float32")[position % 5]
    kernel = functools.partial(getattr(sound, name), style)
    for case in cases(getattr(ao, name), dtypes=[dtype], **options):
        if not options or np.size(case.args[0]) < 10_000:  # Each function meets long rows once.
            case.verify(kernel).assert_passed()


def test_a_kernel_may_round_to_its_inputs_dtype_or_give_integers():
    def in_dtype(x, target, **options):
        return sound.kl_div(GPU, x, target, **options).astype(x.dtype)

    verify(ao.kl_div, in_dtype, reduction="none", dtypes=["float16", "bfloat16"]).assert_passed()
    verify(ao.one_hot, functools.partial(sound.one_hot_by_scatter, GPU)).assert_passed()


def test_the_guide_counts_the_faulty_kernels():
    count = len(faulty.VALUES) + len(faulty.GRADIENTS)
    assert f"{count} faulty" in calibration.PAGE.read_text("utf-8")


remembered_cases = functools.lru_cache(4)(cases)  # Neighbours share an operator.


@pytest.mark.parametrize(
    "name", sorted(faulty.VALUES, key=lambda n: faulty.VALUES[n].function.__name__)
)
def test_a_faulty_kernel_is_found(name, monkeypatch):
    function, kernel, options = faulty.VALUES[name]
    monkeypatch.setattr(_verify, "cases", remembered_cases)
    # These are the default cases, but most of them need not be made.
    reports = (verify(function, kernel, dtypes=(dtype,), **options) for dtype in DTYPES)
    report = next((each for each in reports if not each.passed), None)
    assert report is not None
    assert " raised " not in str(report)  # That would be a bug that was not meant.
