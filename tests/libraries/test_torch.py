"""Tensors go in and come out without copies."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.arrays import each_float
from tests.support.catalogue import FORMS, each_case
from tests.support.checks import assert_identical
from tests.support.memory import bytes_allocated_with_pytorch
from tests.support.processes import run_python

from .samples import PROBABILITIES
from .tensors import tensor

torch = pytest.importorskip("torch")


def assert_equals_array(actual, expected):
    torch.testing.assert_close(actual, tensor(np.asarray(expected)), rtol=0, atol=0)


@each_case(FORMS)
@each_float
def test_results_are_tensors_with_the_same_values(case, dtype):
    assert_equals_array(case.through(tensor, dtype), case.through(np.asarray, dtype))


@each_case(FORMS)
def test_dtype_may_be_a_torch_dtype(case):
    arrays = case.arrays()
    found = case(*map(tensor, arrays), dtype=torch.bfloat16)
    assert_equals_array(found, case(*arrays, dtype=ao.bfloat16))


@each_case(FORMS)
@pytest.mark.parametrize("dtype", [ao.bfloat16, np.float32])
def test_out_is_written_in_place_and_its_version_bumped(case, dtype):
    arrays = case.arrays(dtype)
    expected = case(*arrays)
    out = tensor(np.zeros_like(expected))
    version, address = out._version, out.data_ptr()
    assert case(*arrays, out=out) is out
    assert_equals_array(out, expected)
    assert (out._version, out.data_ptr()) == (version + 1, address)


def test_a_numpy_out_is_returned_as_it_is():
    out = np.empty_like(PROBABILITIES)
    assert ao.ndtri(tensor(PROBABILITIES), out=out) is out
    assert_identical(out, ao.ndtri(PROBABILITIES))


def test_one_tensor_anywhere_gives_a_tensor():
    ones, two = np.ones(2, np.float32), torch.tensor(2)
    assert_equals_array(ao.kl_div(-ones, torch.ones(2)), np.float32(1))
    assert_equals_array(ao.kl_div(-ones, 1.0, "sum", where=torch.tensor([1, 0])), np.float32(1))
    assert_equals_array(ao.eltwise([ones], coeff=[two]), 2 * ones)
    assert_equals_array(ao.eltwise([ones], coeff=torch.tensor([2.0])), 2 * ones)
    assert_equals_array(ao.one_hot([1], two, torch.tensor(7)), np.int64([[0, 7]]))
    assert_equals_array(ao.kl_div_with_logits(ones, ones, temperature=two), np.float32(0))


def test_a_parameter_list_is_a_sequence_of_inputs():
    inputs = torch.nn.ParameterList([torch.ones(2), torch.ones(2)])
    ao.eltwise(inputs, coeff=[2, 3]).sum().backward()
    assert [parameter.grad.tolist() for parameter in inputs] == [[2, 2], [3, 3]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_nothing_is_copied_either_way(dtype):
    p = torch.full((1024, 2048), 0.5, dtype=dtype).T[::2]
    ao.ndtri(p[:1])
    assert p.nbytes <= bytes_allocated_with_pytorch(lambda: ao.ndtri(p)) < 1.25 * p.nbytes


def test_a_pending_negation_is_honoured():
    negated = torch.tensor([-0.25j]).conj().imag
    assert negated.is_neg()
    assert_equals_array(ao.ndtri(negated), ao.ndtri(np.float32([0.25])))
    with pytest.raises(ValueError, match="out must not have its negative bit set"):
        ao.ndtri(torch.tensor([0.5]), out=negated)


def test_inference_mode():
    with torch.inference_mode():
        p = torch.tensor([0.5])
        assert ao.ndtri(p, out=p).item() == 0


def test_tensors_that_cannot_be_viewed_are_named():
    cpu, meta = torch.ones(2), torch.ones(2, device="meta")
    for message, call in [
        ("target must be on the CPU.*'meta'", lambda: ao.kl_div(cpu, meta)),
        (r"inputs\[1\] must be on the CPU.*'meta'", lambda: ao.eltwise([cpu, meta])),
        ("out must be on the CPU.*'meta'", lambda: ao.ndtri(cpu, out=meta)),
        ("p must be a dense.*sparse_coo", lambda: ao.ndtri(cpu.to_sparse())),
        ("p must be a dense.*float8_e5m2fnuz", lambda: ao.ndtri(cpu.to(torch.float8_e5m2fnuz))),
        ("dtype must be.*float8_e5m2", lambda: ao.ndtri(cpu, dtype=torch.float8_e5m2)),
        ("complex64", lambda: ao.ndtri(cpu * 1j)),
    ]:
        with pytest.raises(TypeError, match=message):
            call()


def test_an_old_pytorch_is_refused_by_version():
    process = run_python(
        "import torch; torch.__version__ = '2.3.1+cpu'; import ascend_ops as ao; print(ao.ndtr(0));"
        "ao.ndtri(torch.ones(1))"
    )
    assert "needs PyTorch 2.4 or later to take tensors; found 2.3.1+cpu" in process.stderr
    assert process.stdout == "0.5\n"


def test_a_call_leaves_its_tensors_resizable():
    x, coeff, out = torch.ones(2, 3), torch.ones(2, requires_grad=True), torch.empty(3)
    upstream = torch.ones(3)
    ao.eltwise(x, coeff=coeff).backward(upstream)
    ao.ndtr(x[0], out=out)
    ao.backward(ao.ndtr, 1.0, x)
    tail = x[1:]
    for each in x, coeff, out, upstream:
        each.untyped_storage().resize_(0)
    for freed in x, tail:
        with pytest.raises((TypeError, RuntimeError)):
            ao.ndtr(freed)
