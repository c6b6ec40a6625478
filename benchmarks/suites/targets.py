"""Which cases are timed at which dtypes and sizes, and the ratio that each must reach."""

from collections.abc import Iterable
from itertools import product
from math import prod

import ascend_ops

from ..harness.results import SPECIALISTS
from ..harness.rows import Case, Row, Suite
from . import cases

FLOATS = ("bfloat16", "float16", "float32", "float64")
SMALL, MEDIUM, LARGE = SIZES = (2**10, 2**18, 2**24)
TOKENS = (333, cases.VOCABULARY)

NDTRI = cases.ndtri()
KL_TERMS = cases.kl_div("none")
KL_SUM = cases.kl_div("sum")
ADD = cases.eltwise("sum", 2)
ONE_HOT = cases.one_hot(16)
ONE_OF_EACH = (NDTRI, KL_TERMS, KL_SUM, cases.logits(1024), ADD, ONE_HOT)

# Every library then runs as on a CPU that lacks AVX-512.
ALL_ON_AVX2 = {
    "ASCEND_OPS_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def _rows(
    chosen: Iterable[Case], dtypes: Iterable[str], sizes: Iterable[int], target: float = 1.0
) -> list[Row]:
    return [Row(*row, target) for row in product(chosen, dtypes, sizes)]


def _main() -> list[Row]:
    rows = _rows([NDTRI], FLOATS[:3], SIZES, 4) + _rows([NDTRI], ["float64"], SIZES, 3)
    for reduction in ("none", "sum"):
        logarithmic = cases.kl_div(reduction, "log_target", "log-probabilities")
        rows += _rows([cases.kl_div(reduction), logarithmic], FLOATS, SIZES, 2.5)
    rows += _rows([cases.logits(cases.VOCABULARY)], FLOATS, [prod(TOKENS)], 3)
    for mode, count in product(("product", "sum", "weighted sum", "max"), (2, 8, 32)):
        for dtype, size in product(FLOATS, SIZES):
            target = 1 if (count, size) == (2, SMALL) else 2
            rows.append(Row(cases.eltwise(mode, count), dtype, size, target))
    encodings = [cases.one_hot(*how) for how in product((16, 1024), (-1, 0), (True, False))]
    return rows + _rows(encodings, (*FLOATS, "uint8", "int64"), SIZES, 2)


def _shapes() -> list[Row]:
    along_last = [(10**6, 3), (10**6, 10), TOKENS, (1, LARGE)]
    along_first = [(10, 10**6), TOKENS[::-1]]
    rows = []
    for shape, axis in [*product(along_last, [-1]), *product(along_first, [0])]:
        chosen = [cases.kl_div_along(shape, axis, masked) for masked in (False, True)]
        rows += _rows(chosen, FLOATS[::2], [prod(shape)])
    return rows


def _row_lengths() -> list[Row]:
    shapes = [((10**6, 3), -1), ((10**6, 10), -1)]
    shapes += [((2**22 // length, length), -1) for length in (32, 64, 100, 256, 4096)]
    shapes += [((8192, 1024), -1), ((1, 128), -1), ((1, 256), -1)]
    shapes += [((1, LARGE), -1), ((10, 10**6), 0), (TOKENS[::-1], 0)]
    ways = [(*way, False) for way in shapes] + [((10**6, 10), -1, True), (TOKENS, -1, True)]
    return [
        row
        for way in ways
        for row in _rows([cases.logits_along(*way)], FLOATS[::2], [prod(way[0])], 2.5)
    ]


def _logits() -> list[Row]:
    targets = {
        (name, TOKENS): ratio
        for name, ratio in zip(cases.LOSSES_OF_LOGITS, (3, 8, 6, 3), strict=True)
    }
    targets["js_div_with_logits", (4096, 1000)] = 1.5
    shapes = [(TOKENS, -1), ((4096, 1000), -1), ((10**6, 10), -1), ((32, 10), -1), ((1, LARGE), -1)]
    shapes += [(TOKENS[::-1], 0), ((10, 10**6), 0)]
    rows = []
    for name, (shape, axis) in product(cases.LOSSES_OF_LOGITS, shapes):
        case = cases.of_logits(name, shape, axis)
        rows += _rows([case], FLOATS[::2], [prod(shape)], targets.get((name, shape), 1))
    return rows


def _normal(dtypes: Iterable[str], sizes: Iterable[int]) -> list[Row]:
    rows = []
    for name, target in {"ndtri": 4, "ndtr": 2.5, "log_ndtr": 4, "ndtri_exp": 20}.items():
        rows += _rows([cases.of_normal(name)], dtypes, sizes, target)
        rows += _rows([cases.of_normal(name, tails=True)], FLOATS[2:], [MEDIUM])
    return rows


def _beside_mkl() -> list[Row]:
    return [
        row
        for name, (tails, target) in product(("ndtri", "ndtr"), {False: 1.3, True: 1}.items())
        for row in _rows([cases.of_normal(name, tails)], FLOATS[2:], [MEDIUM], target)
    ]


def _beside_specialists() -> list[Row]:
    blends = [cases.eltwise("weighted sum", count) for count in (2, 8)]
    chosen = [NDTRI, KL_TERMS, KL_SUM, cases.kl_div("sum", "log_target", "log-probabilities")]
    chosen += [cases.eltwise(*how) for how in product(("product", "sum", "max"), (2, 8))]
    chosen += [*blends, cases.eltwise("weighted sum", 32)]
    chosen += [cases.one_hot(*how, zero_off=False) for how in product((16, 1024), (-1, 0))]
    rows = _rows(chosen, ["float32"], SIZES)
    rows += _rows([KL_SUM, *blends], ("bfloat16", "float16", "float64"), SIZES)
    for shape in (TOKENS, (4096, 1024), (10**6, 10)):
        case = cases.logits_along(shape, -1, masked=False)
        rows += _rows([case], ["float32"], [prod(shape)], 3 if shape == TOKENS else 1)
    return rows


def _cliffs() -> list[Row]:
    values = [
        cases.ndtri("tails", "tails"),
        cases.kl_div("sum", "half of targets zero", "half zero"),
        cases.kl_div("sum", "half of targets subnormal", "half subnormal in {dtype}"),
    ]
    pairs = [KL_TERMS, KL_SUM, ADD]
    layouts = {
        "transposed": [NDTRI, *pairs],
        "one transposed": pairs,
        "sliced": [NDTRI, *pairs],
        "broadcast": [KL_TERMS, KL_SUM],
        "first input float16": pairs,
        "out": [NDTRI, KL_TERMS, ADD, ONE_HOT],
        "in place": [ADD],
    }
    laid_out = [cases.laid_out(case, layout) for layout in layouts for case in layouts[layout]]
    sizes = (MEDIUM, 2**22)
    return _rows(values, FLOATS[2:], sizes) + _rows(laid_out, ["float32"], sizes)


def _gradients() -> list[Row]:
    # On tiny tensors the time is autograd's own, and a node written in Python pays more of it.
    targets = {TOKENS: 4.0, (256, 1000): 2.0, (32, 10): 0.8}
    return [
        row
        for shape, target in targets.items()
        for row in _rows(cases.with_backward(shape[1]), FLOATS[::2], [prod(shape)], target)
    ]


def suites() -> list[Suite]:
    """Return the suites that this machine can run."""
    overview = _rows([*ONE_OF_EACH, cases.eltwise("sum", 8)], ["float32"], (MEDIUM, 2**22))
    # Beyond LARGE the peers would take minutes to show the same time per element.
    sweep = [
        Row(case, "float32", 2**power, with_peers=2**power <= LARGE)
        for case, power in product(ONE_OF_EACH, range(1, 28))
    ]
    # PJRT_NPROC sizes JAX's pool.
    pools = ("ASCEND_OPS_NUM_THREADS", "OMP_NUM_THREADS", "PJRT_NPROC", "NUMBA_NUM_THREADS")
    comparison = cases.of_logits("compare_logits", TOKENS)
    found = [
        Suite("main", _main(), against_floor=True),
        Suite("shapes", _shapes()),
        Suite("row-lengths", _row_lengths()),
        Suite("normal", _normal(FLOATS, [MEDIUM, LARGE]), against_floor=True),
        Suite("logits", _logits()),
        Suite("comparison", _rows([comparison], FLOATS, [prod(TOKENS)]), against_kl=True),
        Suite(
            "specialists",
            _beside_specialists(),
            only_peers=SPECIALISTS,
            against_floor=True,
            floor_margin=1.1,
        ),
        Suite("cliffs", _cliffs()),
        Suite("tiny", _rows(ONE_OF_EACH, ["float32"], [8]), against_np_add=True),
        Suite("sweep", sweep, against_one_thread=True),
        Suite("one-thread", overview, environment=dict.fromkeys(pools, "1")),
        Suite("alternating", overview, after_pytorch=True),
        Suite("gradient", _gradients(), against_floor=True, peak_memory=True),
    ]
    isas = ascend_ops.runtime_info()["available_isas"]
    for isa in [isa for isa in isas if isa.startswith("avx")]:
        environment = {"ASCEND_OPS_NUM_THREADS": "1", "ASCEND_OPS_ISA": isa}
        found.append(Suite(f"mkl-{isa}", _beside_mkl(), environment, only_peers=("MKL",)))
    if "avx512" in isas:
        found.append(Suite("avx2", overview, environment={"ASCEND_OPS_ISA": "avx2"}))
        found.append(Suite("normal-avx2", _normal(FLOATS[2:], [MEDIUM]), environment=ALL_ON_AVX2))
    # The target is 0 because this row tests memory, not speed: most of its time goes on reading.
    return [*found, Suite("dask", [Row(cases.kl_div("sum"), "float32", 2**28, target=0)])]
