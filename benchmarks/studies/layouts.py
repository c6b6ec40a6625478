"""Search shapes, strides, broadcasts and axes for calls where NumPy beats us, on one thread.

The cases are seeded, so a number names the same one in every run: `--only 17` times it again.
"""

import argparse
from collections.abc import Callable
from math import prod
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np

import ascend_ops as ao

from .. import runner
from ..harness.results import duration
from ..harness.rows import Array, Idioms
from ..harness.timing import Contender, take_turns
from ..report import tables

_SIDES = (2, 3, 5, 10, 16, 33, 65, 100, 256, 1000, 1024, 4000)
_SIZES = (2**16, 2**19, 2**22)


class Trial(NamedTuple):
    text: str
    ours: Callable[[], Any]
    peers: Idioms


class Laid(NamedTuple):
    array: Array
    text: str


def _shape(random: np.random.Generator, size: int) -> tuple[int, ...]:
    while True:
        sides = [*map(int, random.choice(_SIDES, random.integers(1, 3)))]
        if 2 * prod(sides) <= size:
            sides.insert(int(random.integers(len(sides) + 1)), size // prod(sides))
            return tuple(sides)


def _laid_out(random: np.random.Generator, shape: tuple[int, ...]) -> Laid:
    """Make probabilities of this shape, in any order of axes, and perhaps strided or reversed."""
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    steps = [int(step) for step in random.choice([1, 1, 1, 1, -1, 2], len(shape))]
    stored = [shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    whole = random.random(stored, np.float32) * np.float32(0.9) + np.float32(0.05)
    view = whole[*(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    return Laid(view, f"{tuple(stride // 4 for stride in view.strides)}")


def _beside(random: np.random.Generator, shape: tuple[int, ...], state: list[int]) -> Laid:
    """Make a second operand: laid out like the first, laid out otherwise, or broadcast."""
    manner = random.choice(["alike", "other", "broadcast"])
    if manner == "alike":
        return _laid_out(np.random.default_rng(state), shape)._replace(text="alike")
    if manner == "other":
        return _laid_out(random, shape)
    kept = random.random(len(shape)) < 0.5
    array = _laid_out(random, tuple(np.where(kept, shape, 1))).array.copy()
    return Laid(array, f"of shape {array.shape}")


def _eltwise(x: Array, y: Array, axis: int) -> Trial:
    return Trial("eltwise", lambda: ao.eltwise([x, y], broadcast=True), {"add": lambda: x + y})


def _kl_terms(x: Array, target: Array) -> Array:
    terms = np.log(target) - x
    terms *= target
    return terms


def _kl_div(x: Array, y: Array, axis: int) -> Trial:
    return Trial("kl_div none", lambda: ao.kl_div(x, y, "none"), {"": lambda: _kl_terms(x, y)})


def _kl_sum(x: Array, y: Array, axis: int) -> Trial:
    def ours() -> Any:
        return ao.kl_div(x, y, "sum", axis=axis)

    return Trial(f"kl_div sum, axis {axis}", ours, {"": lambda: _kl_terms(x, y).sum(axis)})


def _logits(x: Array, y: Array, axis: int) -> Trial:
    def log_softmax(logits: Array) -> Array:
        shifted = logits - logits.max(axis, keepdims=True)
        shifted -= np.log(np.exp(shifted).sum(axis, keepdims=True))
        return shifted

    def peer() -> Array:
        log_p = log_softmax(y if y.shape[axis] > 1 else np.broadcast_to(y, x.shape))
        return (np.exp(log_p) * (log_p - log_softmax(x))).sum(axis)

    def ours() -> Any:
        return ao.kl_div_with_logits(x, y, "none", axis=axis)

    return Trial(f"kl_div_with_logits, axis {axis}", ours, {"": peer})


def _one_hot(random: np.random.Generator, size: int) -> Trial:
    depth = int(random.choice(_SIDES[:-1]))
    shape = _shape(random, size // depth)
    x = (_laid_out(random, shape).array * depth).astype(np.int64)
    axis, off = int(random.integers(len(shape) + 1)), float(random.choice([0, 0.1]))
    ignored = 0 if random.random() < 0.5 else None
    table = np.where(np.eye(depth), np.float32(1), np.float32(off))
    if ignored is not None:
        table[ignored] = 0
    classes = np.expand_dims(x, axis)

    def scatter() -> Array:
        result = np.full((*shape[:axis], depth, *shape[axis:]), off, np.float32)
        np.put_along_axis(result, classes, 1, axis)
        if ignored is not None:
            np.moveaxis(result, axis, -1)[x == ignored] = 0
        return result

    def look_up() -> Array:
        return np.ascontiguousarray(np.moveaxis(table.take(x, 0), -1, axis))

    return Trial(
        f"one_hot of {shape}, depth {depth}, axis {axis}, off {off}, ignore_index {ignored}",
        lambda: ao.one_hot(x, depth, 1.0, off, axis, ignore_index=ignored, dtype=np.float32),
        {"scatter": scatter, "look-up": look_up},
    )


def _trial(number: int) -> Trial:
    random = np.random.default_rng(number)
    size = int(random.choice(_SIZES))
    makers = (_eltwise, _kl_div, _kl_sum, _kl_sum, _logits)
    if (kind := number % (len(makers) + 1)) == len(makers):
        return _one_hot(random, size)
    shape, state = _shape(random, size), [number, 1]
    x = _laid_out(np.random.default_rng(state), shape)
    y = _beside(random, shape, state)
    trial = makers[kind](x.array, y.array, int(random.integers(len(shape))))
    return trial._replace(text=f"{trial.text}: {shape}, strides {x.text} and {y.text}")


def _measure(number: int) -> tuple[float, list[str]]:
    trial = _trial(number)
    result = trial.ours()
    for peer in trial.peers.values():  # NumPy's strided float32 sums need the loose tolerance.
        np.testing.assert_allclose(peer(), result, rtol=0.02, atol=1e-3, err_msg=trial.text)
    ours = Contender("ours", "", trial.ours, "ours")
    peers = [Contender("NumPy", *idiom, "peers") for idiom in trial.peers.items()]
    take_turns([ours, *peers], 5)
    own = median(ours.samples)
    ratio = min(median(peer.samples) for peer in peers) / own
    return ratio, [str(number), trial.text, duration(own), f"{ratio:.2f}x"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="how many cases to try")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the cases to try")
    options = parser.parse_args()
    ao.set_num_threads(1)
    runner.settle_allocator()
    rows = sorted(map(_measure, options.only or range(options.count)))
    behind = [cells for ratio, cells in rows if ratio < 1]
    shown = [cells for _, cells in rows] if options.only else behind
    print(tables.table(["number", "case, with strides in elements", "time", "ratio"], shown))
    mean = geometric_mean(ratio for ratio, _ in rows)
    print(f"\n{len(behind)} of {len(rows)} are behind NumPy. The geometric mean is {mean:.2f}x.")
