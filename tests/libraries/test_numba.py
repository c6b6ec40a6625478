"""The unary functions on scalars in compiled code."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.accuracy import hard_values
from tests.support.arrays import special_values
from tests.support.catalogue import UNARY
from tests.support.checks import assert_same_bits
from tests.support.processes import output_of

numba = pytest.importorskip("numba")


@pytest.fixture(params=UNARY, scope="module")
def compiled(request):
    function = getattr(ao, request.param)

    @numba.njit
    def loop(x, out):
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    return function, loop


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scalars_have_the_bits_of_arrays(compiled, dtype):
    function, loop = compiled
    with np.errstate(over="ignore"):
        x = np.r_[hard_values.samples(function.__name__, 500).astype(dtype), special_values(dtype)]
    assert_same_bits(loop(x, np.empty(len(x))), function(x).astype(float))


def test_result_types_follow_the_array_functions():
    call = numba.njit(lambda x: ao.ndtr(x))
    for x in 1, True, np.int8(-1), 0.5, np.float32(0.5):
        assert call(x) == ao.ndtr(x)
        assert str(call.nopython_signatures[-1].return_type) == ao.ndtr(x).dtype.name


def test_a_number_that_might_have_been_none():
    @numba.njit
    def maybe(x):
        value = x if x > 0 else None
        return ao.ndtr(value) if value is not None else 0.0

    assert [maybe(1.0), maybe(-1.0)] == [ao.ndtr(1.0), 0]


@pytest.mark.parametrize("x", [np.zeros(2), 1j])
def test_anything_else_is_refused(x):
    with pytest.raises(numba.TypingError, match="ndtr takes one real number"):
        numba.njit(lambda x: ao.ndtr(x))(x)


@pytest.mark.parametrize("imports", ["numba, ascend_ops", "ascend_ops, numba"])
def test_a_cached_function_runs_in_another_process(imports, tmp_path):
    (tmp_path / "model.py").write_text(
        f"import {imports}\n"
        "@numba.njit(cache=True)\n"
        "def quantile(p):\n"
        "    return ascend_ops.ndtri(p)\n"
    )
    code = "from model import quantile as q; print(q(0.975), len(q.stats.cache_hits))"
    printed = [output_of(code, PYTHONPATH=str(tmp_path)) for _ in range(2)]
    assert printed == [f"{ao.ndtri(0.975)} {hits}" for hits in (0, 1)]
