"""Write this release's golden folder, reports and exported programs beside the earlier ones."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import jax
import numpy as np
import torch

import ascend_ops as ao
from ascend_ops._cli import main
from tests.stored import program

HERE = Path(__file__).parent


class Model(torch.nn.Module):
    def forward(self, inputs):
        return program.every_operator(*inputs)


def write_golden_folder_and_reports(folder):
    cases, data = str(HERE / "cases.csv"), str(folder / "golden")
    assert main(["golden", cases, "--data", data]) == 0
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for path in Path(data).glob("*/golden_*"):
            shutil.copy(path, f"{path.parent.name}.bin")
        report = str(folder / "check.json")
        assert main(["check", cases, "--data", data, "--outputs", ".", "--json", report]) == 0
        x, p, *_ = program.inputs()
        for name, array in {"model": x, "reference": 3 * p, "labels": [5, 6]}.items():
            np.save(name, array)
        files = ["model.npy", "--reference", "reference.npy", "--labels", "labels.npy"]
        assert main(["compare", *files, "--json", str(folder / "compare.json")]) == 0


def write_programs(folder):
    """Both frameworks would record the paths of this machine's source files."""
    exported = torch.export.export(Model(), ([*map(torch.tensor, program.inputs())],))
    for node in exported.graph.nodes:
        node.meta.pop("stack_trace", None)
    exported.example_inputs = None
    torch.export.save(exported, folder / "pytorch.pt2")

    jax.config.update("jax_traceback_in_locations_limit", 0)
    checks = [jax.export.DisabledSafetyCheck.custom_call("ascend_ops")]
    export = jax.export.export(jax.jit(program.every_operator), disabled_checks=checks)
    (folder / "jax.bin").write_bytes(export(*program.inputs()).serialize(vjp_order=1))


if __name__ == "__main__":
    release = HERE / ao.__version__
    release.mkdir()
    write_golden_folder_and_reports(release)
    write_programs(release)
