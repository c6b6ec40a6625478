"""One row from start to finish: build the inputs, gather the contenders, check them, time them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..harness import data, floor, memory, ours, reference
from ..harness.results import (
    BASELINE,
    FLOOR,
    FLOOR_FROM_SIZE,
    NP_ADD,
    ONE_THREAD,
    OUR_KL,
    OURS,
    SPECIALISTS,
    Result,
)
from ..harness.rows import Array, Call, Idioms, Row, Suite
from ..harness.timing import SLOW_SECONDS, Contender, take_turns, wait_for_spinning_workers

_MODULES = {
    "NumPy": "numpy_scipy",
    "PyTorch": "pytorch",
    "JAX": "jax_jit",
    "torch.compile": "torch_compile",
    "Numba": "numba_parallel",
    "MKL": "mkl_vector_math",
    "NumKong": "numkong_vectors",
    "oneDNN": "onednn_sum",
    "ONNX Runtime": "onnx_runtime",
}
_SCRATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Settings:
    libraries: tuple[str, ...]
    rounds: int
    baseline: Path | None = None


def _peer(library: str) -> Any:
    return import_module(f"..peers.{_MODULES[library]}", __package__)


def _contenders(operator: str, call: Call, libraries: tuple[str, ...]) -> list[Contender]:
    contenders = [Contender(OURS, "", ours.bind(operator, call), race=OURS)]
    for library in libraries:
        if prepare := getattr(_peer(library), operator, None):
            # A specialist has its own column in the report, so trailing a peer must not stop it.
            race = library if library in SPECIALISTS else "peers"
            idioms = prepare(*call.args, **call.options)
            contenders += [Contender(library, *idiom, race) for idiom in idioms.items()]
    return contenders


def _as_numpy(result: Any) -> Array:
    if hasattr(result, "reverse_kl"):
        return np.stack([result.kl, result.reverse_kl, result.nll, result.target_nll])
    is_tensor = hasattr(result, "detach")
    return _peer("PyTorch").as_numpy(result) if is_tensor else np.asarray(result)


def _check(row: Row, call: Call, contenders: list[Contender], expected: reference.Expected) -> int:
    """Check each contender's first call, and return the bytes in our result."""
    out = call.options.get("out")
    initial = None if out is None else out.copy()
    result_bytes = 0
    for contender in contenders:
        if out is not None:
            out[...] = initial
        # A long call needs no warm-up, so this one counts as a sample, unless it may compile.
        may_count = row.size >= 2**22 and contender.library in ("NumPy", "PyTorch")
        with contender.conditions():
            if may_count:
                wait_for_spinning_workers()
            start = time.perf_counter()
            result = contender.run()
            elapsed = time.perf_counter() - start
        if may_count and elapsed > SLOW_SECONDS:
            contender.samples.append(elapsed)
        result = _as_numpy(result)
        who = f"{row.case.name}, {row.dtype}, {row.size}: {contender.library} {contender.idiom}"
        strict = contender.library in (OURS, ONE_THREAD)
        reference.check(who.strip(), result, expected, row.dtype, strict)
        result_bytes = result_bytes or result.nbytes
        del result
    return result_bytes


def _in_sequence(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    first()
    return second()


def _floors(suite: Suite, row: Row, idioms: Callable[[], Idioms]) -> list[Contender]:
    wanted = suite.against_floor and row.size >= FLOOR_FROM_SIZE
    return [Contender(FLOOR, *idiom, FLOOR) for idiom in idioms().items()] if wanted else []


def _forward(suite: Suite, row: Row, settings: Settings) -> tuple[list[Contender], int]:
    """Return a row's checked contenders, and the bytes that our call has to allocate."""
    operator = row.case.operator
    call = row.case.build(row.dtype, row.size)
    libraries = settings.libraries if row.with_peers else ()
    contenders = _contenders(operator, call, libraries and (suite.only_peers or libraries))
    if suite.against_one_thread:
        contenders.insert(1, Contender(ONE_THREAD, "", contenders[0].run, OURS, ours.one_thread))
    if settings.baseline and hasattr(package := ours.other_build(settings.baseline), operator):
        contenders.insert(1, Contender(BASELINE, "", ours.bind(operator, call, package), BASELINE))
    if suite.after_pytorch:
        operand = _peer("PyTorch").tensor(data.sample("near one", "float32", 2**18))
        for contender in contenders:
            contender.run = partial(_in_sequence, operand.exp, contender.run)

    result_bytes = _check(row, call, contenders, reference.expect(operator, call))

    if suite.against_np_add:
        addend = data.sample("near one", row.dtype, row.size)
        contenders.append(Contender(NP_ADD, "", partial(np.add, addend, addend), NP_ADD))
    if suite.against_kl:
        kl = ours.bind("kl_div_with_logits", Call(*call.args[:2], "none", **call.options))
        contenders.append(Contender(OUR_KL, "", kl, OUR_KL))
    floors = _floors(suite, row, partial(floor.idioms, call.arrays, result_bytes))
    return contenders + floors, result_bytes


def _with_backward(suite: Suite, row: Row, settings: Settings) -> tuple[list[Contender], int]:
    from .backward import Step  # PyTorch takes seconds to import

    step = Step(row.case, row.case.build(row.dtype, row.size))
    contenders = [Contender(OURS, "", step.ours(), OURS)]
    if "PyTorch" in settings.libraries:
        contenders += [Contender("PyTorch", *idiom, "peers") for idiom in step.peers().items()]
    _check(row, step.call, contenders, step.expected())
    return contenders + _floors(suite, row, step.floors), step.result.nbytes + step.gradient_bytes


def measure(suite: Suite, row: Row, settings: Settings) -> Result:
    case = row.case
    contenders, needed_bytes = (_with_backward if case.learned else _forward)(suite, row, settings)
    take_turns(contenders, settings.rounds)

    result = Result(suite.name, case.operator, case.name, row.dtype, row.size, row.target, {})
    result.floor_margin = suite.floor_margin
    for contender in contenders:
        result.samples.setdefault(contender.library, {})[contender.idiom] = contender.samples
    if suite.peak_memory and needed_bytes > _SCRATCH_BYTES:
        result.allowed_bytes = needed_bytes + _SCRATCH_BYTES
        for library in result.samples.keys() - {FLOOR}:
            runs = [contender.run for contender in contenders if contender.library == library]
            result.peak_bytes[library] = min(map(memory.growth_during, runs))
    return result
