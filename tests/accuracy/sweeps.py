"""The measurements behind docs/accuracy.md. Each sweep yields batches of errors."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import ml_dtypes
import numpy as np

import ascend_ops
from ascend_ops.testing import ulp_error
from tests.accuracy import (
    gradients,
    hard_rows,
    hard_terms,
    hard_values,
    harness,
    losses,
    peers,
)
from tests.accuracy.results import OURS
from tests.support import exact_normal, references
from tests.support.arrays import FLOATS, WORKING, from_bits, to_bits
from tests.support.catalogue import UNARY, max_ulp

CHUNK = 2**16  # small enough that the temporaries stay in cache
PEER_STRIDE = 101
_ENDS = {"ndtri": [1], "ndtri_exp": [-np.inf]}  # Each domain runs from 0 to this end.


class Batch(NamedTuple):
    library: str
    count: int  # inputs tried, of which `errors` may hold only the worst
    errors: np.ndarray
    inputs: Callable[[int], dict]  # the arguments that gave errors[i]
    positions: np.ndarray | None = None  # on the plot's horizontal axis


@dataclass(frozen=True)
class Sweep:
    title: str
    unit: str
    bound: float
    batches: Callable[[], Iterator[Batch]]


def _every_value(first, last, dtype, stride=1):
    """Chunks of the values between two of one sign, both included."""
    start, end = to_bits(np.array([first, last], dtype)).tolist()
    for low in range(start, end + 1, CHUNK * stride):
        high = min(low + CHUNK * stride, end + 1)
        yield from_bits(np.arange(low, high, stride, np.uint32), dtype)


def _worst_of(library, name, inputs, result, exact):
    """The one input whose result is the most ULPs from exact."""
    with np.errstate(invalid="ignore"):
        distances = np.abs(result - exact)
    distances[result == exact] = 0
    magnitudes = np.abs(exact)
    worst = np.argmax(distances)
    # Within one binade the largest distance is the most ULPs, and is ten times quicker to find.
    smallest, largest = magnitudes.min(), magnitudes.max()
    one_binade = 0 < smallest <= largest < np.inf and np.ptp(np.frexp([smallest, largest])[1]) == 0
    if distances[worst] != 0 and not (one_binade and np.isfinite(distances[worst])):
        worst = np.argmax(ulp_error(result, exact))
    errors = ulp_error(result[[worst]], exact[[worst]])
    arguments = {name: float(inputs[worst])}
    return Batch(library, inputs.size, errors, lambda _: arguments, magnitudes[[worst]])


def _normal_batch(library, name, x, result, close):
    """Find the worst input by the quick reference `close`, and measure its error with mpmath."""
    worst = x == _worst_of(library, "x", x, result, close).inputs(0)["x"]
    x, result, count = x[worst][:1], result[worst][:1], x.size
    batch = _worst_of(
        library, hard_values.argument_of(name), x, result, exact_normal.exact(name, x)
    )
    return batch._replace(count=count)


def _peers_batches(name, x, close):
    """Measure the other libraries, only where input and result are both normal floats."""
    info = ml_dtypes.finfo(x.dtype)
    sizes = np.abs([references.widen(x), close])
    tried = ((sizes >= float(info.smallest_normal)) & (sizes <= float(info.max))).all(0)
    padded = np.resize(x, CHUNK)  # JAX compiles anew for each size.
    for library, result in peers.of_normal(name, padded).items() if tried.any() else ():
        yield _normal_batch(library, name, x[tried], result[: x.size][tried], close[tried])


def normal_everywhere(name, dtype):
    function = getattr(ascend_ops, name)
    for end in _ENDS.get(name, [np.inf, -np.inf]):
        best = -1
        for x in _every_value(np.copysign(0, end), end, dtype):
            result, close = function(x), function(x, dtype=float)
            batch = _worst_of(OURS, hard_values.argument_of(name), x, result, close)
            if batch.errors[0] > best:  # mpmath is slow, so it checks only a new worst error.
                best, batch = batch.errors[0], _normal_batch(OURS, name, x, result, close)
            yield batch
        stride = PEER_STRIDE if dtype is np.float32 else 1
        for x in _every_value(np.copysign(0, end), end, dtype, stride):
            yield from _peers_batches(name, x, function(x, dtype=float))


def normal_sampled(name):
    for x in np.array_split(np.sort(hard_values.samples(name, 1_500_000)), 600):
        result = getattr(ascend_ops, name)(x)
        close = harness.in_long_double(name, x, result)
        yield _normal_batch(OURS, name, x, result, close)
        yield from _peers_batches(name, x, close)


def _largest_fall(name, x):
    """Measure, in ULP, each decrease of the result between neighbours of the sorted `x`."""
    result = getattr(ascend_ops, name)(x)
    falls = np.flatnonzero(~(result[1:] >= result[:-1]))
    errors = np.append(ulp_error(result[falls + 1], result[falls]), 0)
    inputs = x[np.append(falls, 0)].tolist()
    return Batch(OURS, x.size - 1, errors, lambda i: {hard_values.argument_of(name): inputs[i]})


def falls_everywhere(name):
    """Look for decreases over every float32, in sorted chunks that overlap by one value."""
    for end in _ENDS.get(name, [np.inf, -np.inf]):
        last = np.float32([-np.copysign(0, end)])
        for chunk in _every_value(np.copysign(0, end), end, np.float32):
            yield _largest_fall(name, np.append(last, chunk)[:: 1 if end > 0 else -1])
            last = chunk[-1:]


def falls_sampled(name):
    for x in hard_values.runs_of_neighbours(name, np.float64, 100_000, 200):
        yield _largest_fall(name, x)


def log_everywhere():
    info = np.finfo(np.float32)
    for x in _every_value(info.smallest_subnormal, info.max, np.float32):
        yield _worst_of(OURS, "x", x, harness.log(x), np.log(x, dtype=float))


def exp_everywhere(sign):
    for x in _every_value(sign * 0.0, sign * np.inf, np.float32):
        with np.errstate(over="ignore"):
            exact = np.exp(x, dtype=float)
        yield _worst_of(OURS, "x", x, harness.exp(x), exact)


def _share_of_bound(result, exact, bound):
    return np.nan_to_num(np.abs(result - exact) / bound, nan=np.inf, posinf=np.inf).astype(float)


def kl_terms(dtype, log_target, ordinary):
    """Long double finds the worst term of each thousand, and mpmath measures it."""
    for name, x, target in hard_terms.terms(dtype, log_target, 1_000_000):
        if (name == "ordinary") != ordinary:
            continue
        close, bound = references.kl_terms(x, target, log_target, dtype)
        results = {OURS: ascend_ops.kl_div(x, target, "none", log_target)}
        results |= peers.kl_terms(x, target, log_target) if ordinary else {}
        for library, result in results.items():
            runs = _share_of_bound(result, close, bound).reshape(-1, 1000)
            worst = runs.argmax(1) + np.arange(0, x.size, 1000)
            exact = references.kl_terms_exact(x[worst], target[worst], log_target)
            errors = _share_of_bound(result[worst], exact, bound[worst])
            inputs = [{"x": float(x[i]), "target": float(target[i])} for i in worst]
            yield Batch(library, x.size, errors, inputs.__getitem__)


def kl_rows_near_equal(dtype):
    rng, count = np.random.default_rng(0), 1500
    target = rng.normal(0, 2, (count, 50))
    noise = rng.normal(
        0, np.logspace(-np.finfo(dtype).precision, 0.5, count)[:, None], target.shape
    )
    logits, target = (target + noise).astype(dtype), target.astype(dtype)
    exact = references.kl_rows_exact(logits, target)
    results = {OURS: ascend_ops.kl_div_with_logits(logits, target, "none")}
    for library, result in (results | peers.kl_rows(logits, target)).items():
        errors = _share_of_bound(result, exact, references.kl_rows_bound(exact, dtype))
        yield Batch(library, count, errors, lambda i: {"KL": float(exact[i])}, np.log10(exact))


def kl_rows_hard(dtype):
    for seed, length in enumerate([2, 3, 4, 7, 10, 17, 33, 195, 1000, 50_257]):
        for family in hard_rows.FAMILIES:
            for *pair, temperature, exact in hard_rows.batches(family, dtype, length, seed):
                result = ascend_ops.kl_div_with_logits(*pair, "none", temperature=temperature)
                errors = _share_of_bound(
                    result, exact, references.kl_rows_bound(exact, result.dtype.type)
                )
                inputs = {"family": family, "length": length, "seed": seed}
                yield Batch(OURS, exact.size, errors, lambda _, inputs=inputs: inputs)


def gradient_batches(measure, *arguments):
    for errors, inputs in measure(*arguments):
        yield Batch(OURS, errors.size, errors, lambda _, inputs=inputs: inputs)


def _all_sweeps():
    for function, dtype in itertools.product(UNARY, FLOATS):
        name, bound = np.dtype(dtype).name, max_ulp(function, dtype)
        batches = partial(normal_everywhere, function, dtype)
        batches = partial(normal_sampled, function) if dtype is np.float64 else batches
        yield f"{function}-{name}", Sweep(f"`{function}`, {name}", "ULP", bound, batches)
    for function in UNARY:
        for name, batches in {"float32": falls_everywhere, "float64": falls_sampled}.items():
            title = f"`{function}`, {name}: fall from one input to the next"
            yield f"falls-{function}-{name}", Sweep(title, "ULP", 0, partial(batches, function))

    yield "log", Sweep("kernels' log, float32", "ULP", harness.LOG_MAX_ULP, log_everywhere)
    for name, sign in [("negative", -1), ("positive", 1)]:
        title, batches = f"kernels' exp, float32, {name}", partial(exp_everywhere, sign)
        yield f"exp-{name}", Sweep(title, "ULP", harness.EXP_MAX_ULP, batches)

    for dtype in WORKING:
        name = np.dtype(dtype).name
        for log_target, form in [(False, ""), (True, "-log_target")]:
            for kind in ("ordinary", "hard"):
                title = f"`kl_div`, {name}{form.replace('-', ', ')}, {kind}"
                batches = partial(kl_terms, dtype, log_target, kind == "ordinary")
                yield f"terms-{name}{form}-{kind}", Sweep(title, "bounds", 1, batches)
    for dtype in WORKING:
        name = np.dtype(dtype).name
        for kind, rows in [("ordinary", kl_rows_near_equal), ("hard", kl_rows_hard)]:
            title = f"`kl_div_with_logits`, {name}, {kind}"
            yield f"rows-{name}-{kind}", Sweep(title, "bounds", 1, partial(rows, dtype))
    for operator, measure, size in [
        ("kl_div", gradients.kl_terms, 500_000),
        ("kl_div_with_logits", gradients.kl_rows, [2, 3, 4, 7, 10, 17, 33, 195, 1000]),
        *((name, partial(gradients.of_normal, name), 3000) for name in UNARY),
    ]:
        for dtype in WORKING:
            name, batches = np.dtype(dtype).name, partial(gradient_batches, measure, dtype, size)
            title = f"gradients of `{operator}`, {name}"
            yield f"gradients-{operator}-{name}", Sweep(title, "bounds", 1, batches)
    for operator in "cross_entropy", "entropy", "js_div", "sparse_kl_div":
        function = getattr(ascend_ops, f"{operator}_with_logits")
        for dtype in WORKING:
            name, lengths = np.dtype(dtype).name, [4, 7, 33, 195, 1000]
            batches = partial(gradient_batches, losses.errors, function, dtype, lengths)
            title = f"`{function.__name__}` and its gradients, {name}"
            yield f"losses-{operator}-{name}", Sweep(title, "bounds", 1, batches)


SWEEPS = dict(_all_sweeps())
