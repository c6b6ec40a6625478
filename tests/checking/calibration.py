"""Holds the allowance against the sound kernels: none may fail, and it must not be much wider.

`make accuracy ARGS=checker` runs 100 seeds, rewrites the table in docs/testing.md, and gives every
sound kernel to `verify`.
"""

import functools
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.special

import ascend_ops as ao
from ascend_ops._core.call import Call, Item
from ascend_ops._core.description import describe
from ascend_ops.testing import check, verify
from ascend_ops.testing._allowance import Allowance
from ascend_ops.testing._floats import spacing
from ascend_ops.testing._reference import Reference
from ascend_ops.testing._terms import terms_of

from .collection import sound
from .collection.styles import F32, STYLES

PAGE = Path(__file__).parents[2] / "docs" / "testing.md"
SEEDS = 100
WIDEST = 30  # times the sound kernels' largest error
KINDS = ("flat", "peaked", "near", "far")
SHAPES = ((64, 10), (8, 1000), (2, 5000), (1, 32_000))
LONG_SHAPES = ((1, 50_257), (1, 128_256), (1, 262_144))

# Seeds take each function's options in turn.
OPTIONS = {
    "kl_div": [{}, {"log_target": True}],
    "kl_div_with_logits": [{}, {"temperature": 2}, {"temperature": 0.7}],
    "js_div_with_logits": [{}, {"beta": 0.1}, {"beta": 0.9, "temperature": 3}],
    "cross_entropy_with_logits": [{}, {"label_smoothing": 0.1}, {"temperature": 0.7}],
    "entropy_with_logits": [{}, {"temperature": 0.7}],
    "sparse_kl_div_with_logits": [
        {},
        {"tail": "zero"},
        {"tail": "renormalize"},
        {"temperature": 2},
        {"tail": "zero", "temperature": 0.7},
    ],
    "ndtr": [{}],
    "log_ndtr": [{}],
    "ndtri": [{}],
    "ndtri_exp": [{}],
    "eltwise": [{}, {"coeff": [0.3, -1.7, 2.1, 0.9]}, {"mode": "product"}],
}
CALLS = [(name, options) for name, each in OPTIONS.items() for options in each]
CALLS += [("eltwise", {"mode": "max"}), ("one_hot", {})]


def logits(random, kind, shape):
    """Return a student and a teacher, sometimes with an offset or on bfloat16's coarse grid."""
    teacher = random.normal(0, {"flat": random.choice([0.01, 0.3]), "far": 4}.get(kind, 2), shape)
    if kind == "peaked":
        ranks = random.permuted(np.broadcast_to(np.arange(shape[1]) + 1, shape), axis=1)
        teacher = teacher / 10 - random.uniform(1, 2.5) * np.log(ranks)
    noise = {"flat": 0.01, "peaked": 0.5, "near": 0.01, "far": 4}[kind]
    pair = np.array([teacher + random.normal(0, noise, shape), teacher])
    pair += random.choice([0, 0, 15, -200])
    return pair.astype(ao.bfloat16 if random.random() < 0.25 else F32).astype(F32)


def loss_arguments(name, options, random, kind, shape):
    student, teacher = logits(random, kind, shape)
    log_q, log_p = (scipy.special.log_softmax(x.astype(float), -1) for x in (student, teacher))
    if name == "kl_div":
        return F32(log_q), F32(log_p if options.get("log_target") else np.exp(log_p))
    if name == "cross_entropy_with_logits":
        anywhere = random.integers(0, shape[1], shape[0])
        return student, np.where(random.random(shape[0]) < 0.5, teacher.argmax(-1), anywhere)
    if name == "sparse_kl_div_with_logits":
        # The top class is not listed, so that no bucket is lost in the rounding of 1 - sum.
        order = np.argsort(-student, axis=-1)[:, 1 : 1 + min(shape[1] // 2, 20)]
        return student, order, F32(np.take_along_axis(log_p, order, -1) + np.log(0.99))
    return (student,) if name == "entropy_with_logits" else (student, teacher)


def inputs(name, seed):
    """Yield arguments and options. A seed has a short row of each kind, and one long row."""
    random = np.random.default_rng([seed, *name.encode()])
    options = OPTIONS[name][seed % len(OPTIONS[name])]
    tail = np.exp(-random.uniform(0, 80, 1000))
    elementwise = {
        "ndtr": random.uniform(-13, 8, 2000),
        "log_ndtr": random.uniform(-40, 12, 2000),
        "ndtri": np.r_[random.uniform(0.001, 0.999, 1000), tail / 2],
        "ndtri_exp": -np.r_[random.uniform(0, 5, 1000), tail, random.uniform(5, 200, 500)],
    }
    if name in elementwise:
        yield (F32(elementwise[name]),), options
    elif name == "eltwise":
        yield ([*F32(random.normal(0, 1, (4, 2000)))],), options
    else:
        shapes = [*random.permutation(SHAPES), LONG_SHAPES[random.integers(3)]]
        for kind, shape in zip([*KINDS, KINDS[seed % 4]], shapes, strict=True):
            yield loss_arguments(name, options, random, kind, tuple(shape)), options


def allowances(function, args, options, operand=None, upstream=None):
    """Return the float64 result and each element's allowance, for a float32 result."""
    reference = Reference(terms_of(Call.bind(function, *args, **options), operand, upstream))
    exact, allowed = np.empty((2, *reference.terms.result_shape))
    for index, piece in reference.pieces():
        errors = Allowance(reference, index, piece, F32).errors(np.arange(piece.size))
        exact[index], allowed[index] = piece, errors.reshape(piece.shape) + spacing(piece, F32) / 2
    return exact.ravel(), allowed.ravel()


class Tally:
    def __init__(self):
        self.margin, self.failures, self._widths = 0, [], []

    def add(self, results, exact, allowed, judge, where):
        """`results` are the styles', and `judge` gives the report on one of them."""
        errors = np.abs([np.ravel(result) - exact for result in results])
        # The public verdict is taken on the style that comes nearest to failing.
        nearest = int(np.nan_to_num(errors / allowed, nan=np.inf).max(1).argmax())
        report = judge(results[nearest])
        self.margin = max(self.margin, report.margin)
        if not report.passed:
            self.failures.append(f"{where}, {[*STYLES][nearest]}: {report}")
        # Where every kernel is exact, or the result underflows, there is no error to compare with.
        largest = errors.max(0)
        counts = (largest > 0) & (np.abs(exact) > 1e-30)
        if counts.any():
            allowed, largest = allowed[counts], largest[counts]
            self._widths.append([np.median(allowed) / largest.max(), np.median(allowed / largest)])

    def widths(self):
        """Return the median allowance over an input's largest error, and over each element's."""
        return np.median(self._widths, axis=0)


def unreduced(function):
    return {"reduction": "none"} if "reduction" in describe(function).names else {}


def _calibrate_call(tallies, name, args, options, seed):
    function, where = getattr(ao, name), f"seed {seed}, {np.shape(args[0])}, {options}"
    by_element = options | unreduced(function)

    def add_value(label, named):
        results = [getattr(sound, name)(style, *args, **named) for style in STYLES.values()]

        def judge(result):
            return check(function, result, *args, **named)

        tallies[name, label].add(results, *allowances(function, args, named), judge, where)
        return results[0]

    shape = add_value("value", by_element).shape
    if name == "kl_div":
        add_value("sum", options | {"reduction": "sum"})
    upstream = F32(np.random.default_rng(seed).normal(0, 1, shape))
    kernel = getattr(sound, f"{name}_gradients")
    gradients = [kernel(style, upstream, *args, **options) for style in STYLES.values()]
    names = ao.backward(function, upstream, *args, **by_element)
    for wrt, results in zip(names, zip(*gradients, strict=True), strict=True):
        operands = [Item(wrt, item) for item in range(len(args[0]))] if name == "eltwise" else [wrt]
        found = [allowances(function, args, by_element, each, upstream) for each in operands]

        def judge(result, wrt=wrt):
            return check(ao.backward, result, function, upstream, *args, wrt=wrt, **by_element)

        tallies[name, f"gradient for `{wrt}`"].add(results, *np.hstack(found), judge, where)


def calibrate(names, seeds):
    """Return a `Tally` for each function's value and for each of its gradients."""
    tallies = defaultdict(Tally)
    with np.errstate(all="ignore"):
        for name in names:
            for seed in seeds:
                for args, options in inputs(name, seed):
                    _calibrate_call(tallies, name, args, options, seed)
    return tallies


def complaints(tallies):
    found = [failure for tally in tallies.values() for failure in tally.failures]
    return found + [
        f"{name}'s {label}: the allowance is {tally.widths()[0]:.1f} times the largest error"
        for (name, label), tally in tallies.items()
        if tally.widths()[0] > WIDEST
    ]


def table(tallies):
    rows = [["function", "result", "largest margin", "width", "width by element"], ["---"] * 5]
    rows += [
        [f"`{name}`", label, f"{tally.margin:.2f}", *(f"{w:.2g}" for w in tally.widths())]
        for (name, label), tally in tallies.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def failures_under_verify():
    """Give every sound kernel to `verify`."""
    for name, options in CALLS:
        for label, style in STYLES.items():
            kernel = functools.partial(getattr(sound, name), style)
            if not (report := verify(getattr(ao, name), kernel, **options)):
                yield f"{label}, {options}: {report}"


def run():
    """Rewrite the table, and return what is wrong."""
    tallies = calibrate(OPTIONS, range(SEEDS))
    print(table(tallies))
    text = PAGE.read_text("utf-8")
    PAGE.write_text(re.sub(r"\| function \| result \|.*\n(\|.*\n)*", table(tallies), text), "utf-8")
    return [*complaints(tallies), *failures_under_verify()]
