"""Each release's golden folder, reports and exported programs still serve."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from ascend_ops._cli import main
from tests.stored import program
from tests.support.processes import output_of

HERE = Path(__file__).parent
CASES = str(HERE / "cases.csv")

pytestmark = [
    pytest.mark.usefixtures("_in_a_folder"),
    pytest.mark.parametrize("release", [*HERE.glob("[0-9]*")], ids=lambda folder: folder.name),
]


def keys_in(report, path=()):
    if isinstance(report, list):
        return set().union(*(keys_in(item, path) for item in report))
    if isinstance(report, dict):
        return {path}.union(*(keys_in(item, (*path, key)) for key, item in report.items()))
    return {path}


def assert_has_every_key_of(stored):
    old, new = (json.loads(path.read_text()) for path in (stored, Path("report.json")))
    assert new["format"] == old["format"]
    assert keys_in(new) >= keys_in(old)


def test_a_golden_folder_is_checked_and_the_report_keeps_its_keys(release, capsys):
    for path in release.glob("golden/*/golden_*"):
        shutil.copy(path, f"{path.parent.name}.bin")
    check = ["check", CASES, "--data", str(release / "golden"), "--outputs", "."]
    assert main([*check, "--json", "report.json"]) == 0
    assert "5 passed" in capsys.readouterr().out
    assert_has_every_key_of(release / "check.json")
    np.fromfile("blend.bin", np.float16)[::-1].tofile("blend.bin")
    assert main(check) == 1


def test_a_golden_folder_can_be_written_again(release):
    shutil.copytree(release / "golden", "data")
    assert main(["golden", CASES, "--data", "data", "--seed", "5"]) == 0


def test_the_report_of_a_comparison_keeps_its_keys(release):
    x, p, *_ = program.inputs()
    for name, array in {"model": x, "reference": 3 * p, "labels": [5, 6]}.items():
        np.save(name, array)
    files = ["model.npy", "--reference", "reference.npy", "--labels", "labels.npy"]
    assert main(["compare", *files, "--json", "report.json"]) == 0
    assert_has_every_key_of(release / "compare.json")


def test_a_pytorch_program_has_the_results_and_gradients_of_eager_calls(release):
    torch = pytest.importorskip("torch")

    def outcome(function):
        inputs = [*map(torch.tensor, program.inputs())]
        learned = [each.requires_grad_() for each in inputs[: program.LEARNED]]
        results = function(inputs)
        gradients = [
            torch.autograd.grad(each.sum(), learned, materialize_grads=True) for each in results
        ]
        return results, gradients

    stored = outcome(torch.export.load(release / "pytorch.pt2").module())
    eager = outcome(lambda inputs: program.every_operator(*inputs))
    torch.testing.assert_close(stored, eager, rtol=0, atol=0)


def test_pytorchs_operators_keep_the_shapes_that_compiled_code_asserts(release):
    torch = pytest.importorskip("torch")
    module = torch.export.load(release / "pytorch.pt2").module()
    interpreter = torch.fx.Interpreter(module, garbage_collect_values=False)
    interpreter.run([*map(torch.tensor, program.inputs())])
    ours = [node for node in module.graph.nodes if "ascend_ops" in str(node.target)]
    assert ours
    for node in ours:
        found, stored = interpreter.env[node], node.meta["val"]
        assert [each.shape for each in found] == [each.shape for each in stored]


def test_a_jax_program_has_the_results_and_gradients_of_a_new_one(release):
    jax = pytest.importorskip("jax")
    pytest.importorskip("flatbuffers")
    inputs = program.inputs()

    def outcome(function):
        def of_learned(*learned):
            return function(*learned, *inputs[program.LEARNED :])

        results, pull_back = jax.vjp(of_learned, *inputs[: program.LEARNED])
        return results, pull_back([*map(jax.numpy.ones_like, results)])

    results, gradients = outcome(jax.jit(program.every_operator))
    stored = outcome(jax.export.deserialize(bytearray((release / "jax.bin").read_bytes())).call)
    for found, expected in zip(stored[0], results, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    # XLA may add up the operators' gradients in another order.
    for found, expected in zip(stored[1], gradients, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("imports", ["ascend_ops, jax", "jax, ascend_ops"])
def test_a_jax_program_runs_in_a_process_that_has_traced_nothing(release, imports):
    pytest.importorskip("jax")
    pytest.importorskip("flatbuffers")
    printed = output_of(f"""
import {imports}
from tests.stored.program import inputs
with open({str(release / "jax.bin")!r}, "rb") as file:
    print(jax.export.deserialize(bytearray(file.read())).call(*inputs())[0][0, 0])
""")
    assert printed == "0.5"
