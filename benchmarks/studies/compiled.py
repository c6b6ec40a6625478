"""Time our operators inside torch.compile and jax.jit.

The first table has a distillation loss with its backward pass, beside the framework's own formulas,
compiled too. The second compares a jitted call with an eager one.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import prod
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

import ascend_ops as ao

from .. import runner
from ..harness import ours
from ..harness.results import duration
from ..harness.rows import Array, Case, Idioms
from ..harness.timing import Contender, take_turns
from ..peers import jax_jit, pytorch
from ..report import tables
from ..suites import cases
from ..suites.targets import FLOATS, MEDIUM, ONE_OF_EACH, TOKENS

_HARD_SHARE = 0.3
_ROUNDS = 25


def _our_loss(logits: Any, labels: Any, indices: Any, log_p: Any) -> Any:
    hard = ao.cross_entropy_with_logits(logits, labels)
    soft = ao.sparse_kl_div_with_logits(logits, indices, log_p)
    return _HARD_SHARE * hard + (1 - _HARD_SHARE) * soft


def _native_loss(
    library: Any, pick: Callable[[Any], Any], labels: Any, indices: Any, log_p: Any
) -> Any:
    """`pick` gives the student's log-probabilities of some classes. Both terms share its work."""
    log_q, p = pick(indices), library.exp(log_p)
    rest, model_rest = ((1 - each.sum(1)).clip(min=1e-30) for each in (p, library.exp(log_q)))
    soft = (p * (log_p - log_q)).sum(1) + rest * library.log(rest / model_rest)
    return -_HARD_SHARE * pick(labels[:, None]).mean() + (1 - _HARD_SHARE) * soft.mean()


def _losses(
    library: Any, functions: Any, take: Callable[..., Any], widen: Callable[[Any], Any]
) -> dict[str, Callable[..., Any]]:
    def from_log_softmax(logits: Any, *targets: Any) -> Any:
        log_q = functions.log_softmax(widen(logits), 1)
        return _native_loss(library, lambda classes: take(log_q, classes, 1), *targets)

    def from_log_sum(logits: Any, *targets: Any) -> Any:
        log_sum = functions.logsumexp(widen(logits), 1)[:, None]
        return _native_loss(library, lambda classes: take(logits, classes, 1) - log_sum, *targets)

    return {"ours": _our_loss, "log_softmax": from_log_softmax, "log-sum-exp": from_log_sum}


def _in_pytorch(arrays: list[Array]) -> Idioms:
    torch.compiler.reset()  # after a few shapes of one function, it would fall back to eager
    logits, *targets = map(pytorch.tensor, arrays)
    logits.requires_grad_()

    def step(loss: Callable[..., Any]) -> Callable[[], Any]:
        compiled = torch.compile(loss, fullgraph=True, dynamic=False)
        return lambda: pytorch.as_numpy(torch.autograd.grad(compiled(logits, *targets), logits)[0])

    losses = _losses(torch, torch, lambda x, at, axis: x.gather(axis, at), torch.Tensor.float)
    return {name: step(loss) for name, loss in losses.items()}


def _in_jax(arrays: list[Array]) -> Idioms:
    def step(loss: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *inputs: jax.value_and_grad(loss)(*inputs)[::-1]

    losses = _losses(jnp, jax.nn, jnp.take_along_axis, lambda x: x.astype(np.float32))
    inputs = jax_jit.on_device(arrays, arrays[0].size)
    steps = {name: jax.jit(step(loss)) for name, loss in losses.items()}
    return {
        name: lambda run=run: run(*inputs)[0].block_until_ready() for name, run in steps.items()
    }


def _seconds(idioms: Idioms) -> dict[str, float]:
    contenders = [Contender(name, "", run, race=name) for name, run in idioms.items()]
    take_turns(contenders, _ROUNDS)
    return {each.library: median(each.samples) for each in contenders}


def _distillation(shape: tuple[int, int], dtype: str) -> list[str]:
    hard, soft = (
        cases.of_logits(f"{name}_with_logits", shape).build(dtype, prod(shape)).arrays
        for name in ("cross_entropy", "sparse_kl_div")
    )
    line = [f"{shape[0]} x {shape[1]}", dtype]
    for prepare in (_in_pytorch, _in_jax):
        idioms = prepare([*hard, *soft[1:]])
        own, *others = (np.asarray(run(), np.float32) for run in idioms.values())
        for other in others:
            np.testing.assert_allclose(own, other, atol=0.02 * abs(own).max())
        own_seconds, *native = _seconds(idioms).values()
        line.append(f"{duration(own_seconds)}, {min(native) / own_seconds:.2f}x")
    return line


def _jitted(case: Case) -> list[str]:
    call = case.build("float32", MEDIUM)
    inputs = jax_jit.on_device(call.arrays, MEDIUM)

    def traced(*arrays: Any) -> Any:
        return ours.bind(case.operator, cases.with_arrays(call, [*arrays]))()

    def ready(function: Callable[..., Any]) -> Any:
        return function(*inputs).block_until_ready()

    idioms = {
        "jitted": partial(ready, jax.jit(traced)),
        "eager": ours.bind(case.operator, call),
        "dispatch": partial(ready, jax.jit(lambda *arrays: sum(a.ravel()[0] for a in arrays))),
    }
    jitted, eager, _ = (run() for run in idioms.values())
    np.testing.assert_array_equal(jitted, eager)
    # Run in turn, dispatch and kernel evict each other from the caches, as in a jitted call.
    idioms["both"] = lambda: (idioms["dispatch"](), idioms["eager"]())[1]
    jitted, eager, dispatch, both = _seconds(idioms).values()
    return [
        case.name,
        *map(duration, (jitted, eager, dispatch)),
        f"{(jitted - dispatch) / eager:.2f}x",
        f"{jitted / both:.2f}x",
    ]


if __name__ == "__main__":
    runner.settle_allocator()
    rows = product([TOKENS, (256, 1000), (32, 10)], FLOATS[::2])
    header = ["logits", "dtype", "`torch.compile`", "`jax.jit`"]
    print(tables.table(header, [_distillation(*row) for row in rows]), end="\n\n")
    header = ["case", "jitted", "eager", "JAX's dispatch", "jitted less dispatch, over eager"]
    header += ["jitted over eager and dispatch in turn"]
    print(tables.table(header, map(_jitted, ONE_OF_EACH)))
