"""A run as JSON: the command, the machine, and every sample of every row."""

import json
import platform
import re
import sys
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import ascend_ops

from ..harness.results import Result

_PACKAGES = (
    "numpy",
    "scipy",
    "ml_dtypes",
    "torch",
    "jax",
    "numba",
    "dask",
    "numkong",
    "onnxruntime",
)


@dataclass
class Run:
    command: str
    machine: str
    versions: dict[str, str]
    results: list[Result]


def _machine() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    cpu = fields.get("model name", platform.machine())
    if "cpu family" in fields:  # a virtual machine's model name can hide the generation
        cpu += f" (family {fields['cpu family']}, model {fields['model']})"
    info = ascend_ops.runtime_info()
    return f"{cpu}, {info['threads']} threads, {info['isa']} kernels, {platform.system()}"


def save(path: Path, command: str, results: list[Result]) -> None:
    versions = {"Python": platform.python_version(), "ascend_ops": ascend_ops.__version__}
    versions |= {name: version(name) for name in _PACKAGES if name in sys.modules}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(asdict(Run(command, _machine(), versions, results))))


def load(path: Path) -> Run:
    fields = json.loads(path.read_text())
    return Run(**fields | {"results": [Result(**result) for result in fields["results"]]})
