"""Dask arrays of any chunking stay lazy, and compute to what NumPy arrays give."""

import inspect
import itertools
import os

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, OPERATORS, each_case
from tests.support.checks import assert_identical
from tests.support.losses import one_of_each
from tests.support.memory import MIB, memory_in_use
from tests.support.processes import linux_only, run_python

from .samples import INDICES, LOG_PROBABILITIES, MASK, PROBABILITIES

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


@pytest.fixture(autouse=True)
def _forbid_computing():
    """Make any compute fail that does not name a scheduler, as those in `compute` below do."""

    def refuse(*args, **kwargs):
        raise AssertionError("computed while the graph was being built")

    with dask.config.set(scheduler=refuse):
        yield


def compute(lazy):
    assert isinstance(lazy, da.Array)
    result = lazy.compute(scheduler="sync")
    assert result.dtype == lazy.dtype
    assert all(np.isnan(a) or a == b for a, b in zip(lazy.shape, result.shape, strict=True))
    return result


def chunked_at_random(seed):
    """Return a function that chunks each array differently, with empty blocks here and there."""
    rng = np.random.default_rng(seed)

    def cut(size):
        edges = np.sort(rng.integers(0, size + 1, rng.integers(0, 3)))
        return tuple(np.diff(edges, prepend=0, append=size).tolist())

    return lambda array: da.from_array(array, chunks=tuple(map(cut, array.shape)))


def assert_agrees_for_any_chunking(call):
    expected = call(np.asarray)
    for seed in range(4):
        actual = compute(call(chunked_at_random(seed)))
        np.testing.assert_allclose(actual, expected, rtol=1e-13, atol=1e-15, strict=True)


def operands(*shapes):
    rng = np.random.default_rng(1)
    return [rng.random(shape) for shape in shapes]


def sums_across_blocks(case):
    reduction = inspect.signature(case.function).parameters.get("reduction")
    return reduction and case.arguments.get("reduction", reduction.default) not in ("none", 0)


@each_case(FORMS)
@pytest.mark.parametrize(("dtype", "options"), [(ao.bfloat16, {}), (np.float32, {"dtype": float})])
def test_unreduced_results_have_the_same_bits(case, dtype, options):
    if sums_across_blocks(case):
        options = options | {"reduction": "none"}
        options |= {"axis": None, "keepdims": False} if case.function is ao.kl_div else {}
    arrays = case.arrays(dtype)
    for seed in range(3):
        actual = compute(case(*map(chunked_at_random(seed), arrays), **options))
        assert_identical(actual, case(*arrays, **options))


@one_of_each
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("axis", [0, -1])
def test_losses_in_any_chunks(loss, axis, reduction):
    logits, teacher = operands((6, 4, 30), (6, 4, 30))
    arrays = [
        np.moveaxis(each, -1, axis) if each.ndim == 3 else np.where(MASK[:, :4], each, -100)
        for each in (logits, *loss.targets(3 * teacher))
    ]
    options = loss.options | {"axis": axis, "where": np.arange(4) != 1}
    lazy = map(da.from_array, arrays, [(4, 3, 10), 2, 3])
    actual = compute(loss.function(*lazy, reduction, **options))
    np.testing.assert_allclose(actual, loss.function(*arrays, reduction, **options), 1e-12)


def test_a_bad_label_raises_at_compute():
    result = ao.cross_entropy_with_logits(PROBABILITIES, da.from_array([0, 1, 2, -1, 0, 0], 2))
    with pytest.raises(ValueError, match=r"class -1 .* within one Dask block"):
        compute(result)


@pytest.mark.parametrize(
    "shapes",
    [
        [(4, 3, 5), (4, 3, 5), (4, 3, 5)],
        [(3, 1), (4, 1, 5), (3, 5)],
        [(4, 1, 5), (), (4, 1, 1)],
        [(0, 3, 5), (1, 5), (5,)],
        [(4, 0, 5), (4, 1, 5), ()],
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        {"reduction": "none"},
        {"reduction": "mean"},
        {"reduction": "batchmean", "log_target": True},
        {"reduction": "sum", "axis": (0, -1)},
        {"reduction": "sum", "axis": ()},
        {"reduction": "mean", "axis": 1, "keepdims": True},
    ],
)
def test_kl_div(options, shapes):
    x, target, noise = operands(*shapes)
    assert_agrees_for_any_chunking(lambda wrap: ao.kl_div(wrap(x), wrap(target), **options))
    assert_agrees_for_any_chunking(
        lambda wrap: ao.kl_div(x, wrap(target), where=wrap(np.asarray(noise < 0.7)), **options)
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize(
    ("shapes", "axis"),
    [
        ([(4, 3, 5), (4, 3, 5), (4, 3)], -1),
        ([(4, 3, 5), (3, 1), (5,)], 0),
        ([(4, 1, 5), (3, 5), (4, 1)], 1),
        ([(7,), (7,), ()], 0),
        ([(0, 3), (3,), (0,)], 1),
    ],
)
def test_kl_div_with_logits(shapes, axis, reduction):
    logits, target, noise = operands(*shapes)
    keep = np.asarray(noise < 0.7)
    assert_agrees_for_any_chunking(
        lambda wrap: ao.kl_div_with_logits(
            wrap(logits), wrap(target), reduction, axis=axis, where=wrap(keep)
        )
    )


def test_joining_rows_does_not_grow_the_blocks():
    logits = da.zeros((64, 1000), chunks=(64, 125))
    assert ao.kl_div_with_logits(logits, logits, "none").chunks == ((8,) * 8,)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum", "batchmean"])
def test_scalars(reduction):
    half = np.array(0.5, np.float32)
    assert_agrees_for_any_chunking(lambda wrap: ao.kl_div(-1.0, wrap(half), reduction))


@pytest.mark.parametrize("reduction", ["none", "mean", "sum", "batchmean"])
def test_unknown_sizes(reduction):
    def filtered(array):
        return da.from_array(array, chunks=2)[da.from_array(MASK[:, 0], chunks=2)]

    actual = compute(ao.kl_div(filtered(LOG_PROBABILITIES), filtered(PROBABILITIES), reduction))
    expected = ao.kl_div(LOG_PROBABILITIES[MASK[:, 0]], PROBABILITIES[MASK[:, 0]], reduction)
    np.testing.assert_allclose(actual, expected, rtol=1e-13)


def test_partial_sums_are_kept_in_float64():
    x = da.from_array(np.float32([-(2**30), -1, 2**30]), chunks=1)
    assert_identical(compute(ao.kl_div(x, 1.0, "sum")), np.float32(1))
    large = da.full(40, -60000, dtype=np.float16, chunks=7)
    assert_identical(compute(ao.kl_div(large, 1.0)), np.float16(60000))


def test_a_sum_is_rounded_once():
    x = da.from_array(np.array([-1, -(2**-8), -(2**-40)], ao.bfloat16), chunks=1)
    assert_identical(compute(ao.kl_div(x, 1.0, "sum")), ao.bfloat16(1 + 2**-7))


@pytest.mark.parametrize("operator", [ao.kl_div, ao.kl_div_with_logits])
def test_a_float64_result_is_computed_in_float64(operator):
    x, target = LOG_PROBABILITIES.astype(np.float32), PROBABILITIES.astype(np.float32)
    assert_agrees_for_any_chunking(lambda wrap: operator(wrap(x), wrap(target), dtype=np.float64))


def test_opposite_infinities_give_nan_without_a_warning():
    assert np.isnan(compute(ao.kl_div(da.from_array([np.inf, -np.inf], chunks=1), 1.0)))


def test_parameters_may_be_lazy_too():
    x, two = PROBABILITIES, np.array(2.0)
    for call in [
        lambda wrap: ao.eltwise(x, coeff=wrap(np.arange(6.0))),
        lambda wrap: ao.eltwise([x, x], coeff=[1, wrap(two)]),
        lambda wrap: ao.eltwise([wrap(x)], coeff=wrap(np.empty(0))),
        lambda wrap: ao.one_hot(INDICES, 4, wrap(two)),
        lambda wrap: ao.one_hot(wrap(INDICES), 4, wrap(two[None, None]), wrap(-two[None])),
        lambda wrap: ao.one_hot(wrap(np.array(1)), 3, off_value=wrap(two)),
        lambda wrap: ao.kl_div_with_logits(x, -x, temperature=wrap(two)),
    ]:
        assert_agrees_for_any_chunking(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, two: ao.eltwise([x], coeff=two[None]),
        lambda x, two: ao.eltwise([x, x], coeff=[1, two]),
        lambda x, two: ao.eltwise([x, np.broadcast_to(two, x.shape)]),
        lambda x, two: ao.one_hot(x, two),
        lambda x, two: ao.one_hot(x, 3, two),
        lambda x, two: ao.one_hot(x, 3, off_value=[two]),
        lambda x, two: ao.kl_div(x, two, "sum", where=two > 0),
        lambda x, two: ao.kl_div_with_logits(x, -x, temperature=two),
    ],
)
def test_changing_an_array_after_the_call_changes_nothing(call):
    two = np.array(2)
    expected, lazy = call(INDICES, two), call(da.from_array(INDICES, chunks=3), two)
    two[...] = 0
    np.testing.assert_allclose(compute(lazy), expected, rtol=1e-13, strict=True)


def test_changing_a_list_after_the_call_changes_nothing():
    x, values = da.ones(1, dtype=int), [2]
    results = [
        ao.one_hot(x, values, values),
        ao.eltwise([values], coeff=x),
        ao.eltwise([x], 1, values),
    ]
    values[0] = 3
    assert [compute(lazy).tolist() for lazy in results] == [[[0, 2]], [2], [2]]


def test_graphs_are_named_by_all_their_arguments():
    x = da.from_array(PROBABILITIES, chunks=3)

    def names():
        sums = [ao.eltwise([x, x], coeff=[1, factor]) for factor in (1, 2)]
        divergences = [ao.kl_div(value, x, how) for value in (0.0, 1.0) for how in ("sum", "mean")]
        return [result.name for result in itertools.chain(sums, divergences)]

    assert names() == names()
    assert len(set(names())) == 6


def test_masked_blocks():
    masked = da.from_array(np.ma.MaskedArray(PROBABILITIES, MASK), chunks=4)
    assert_identical(compute(ao.ndtri(masked)).mask, MASK)
    with pytest.raises(TypeError, match="target is a masked array"):
        ao.kl_div(0.0, masked)
    for nested in ([np.ma.masked_all(5)], [[np.ma.masked_all(5)]]):
        with pytest.raises(TypeError, match="x holds a masked array"):
            ao.kl_div(nested, da.ones(5))


def test_lists_are_read_as_beside_numpy_arrays():
    assert compute(ao.kl_div(da.ones(0), 1.0, "sum", where=[])) == 0
    assert compute(ao.one_hot([], 3, da.ones(()))).shape == (0, 3)
    with pytest.raises(ValueError, match="target cannot be read as an array"):
        ao.kl_div(da.ones(2), [[1], [1, 2]])


@pytest.mark.parametrize("reduction", ["sum", "mean"])
@pytest.mark.parametrize("axis", [0, -1])
def test_a_scalar_takes_an_axis(reduction, axis):
    assert compute(ao.kl_div(da.full((), -2.0), 1.0, reduction, axis=axis)) == 2


def rows_kept(*keep):
    return da.from_array(PROBABILITIES[:4], chunks=(2, -1))[da.from_array(np.bool(keep), chunks=2)]


@pytest.mark.parametrize(
    ("names", "call"),
    [
        ("x and target", lambda a, b: ao.kl_div(a, b, "sum")),
        ("x and target", lambda a, b: ao.kl_div(a, b, "none")),
        ("x and where", lambda a, b: ao.kl_div(a, 1.0, where=b > 0)),
        ("logits and target_logits", ao.kl_div_with_logits),
        (
            "logits and where",
            lambda a, b: ao.kl_div_with_logits(a.T, a.T, axis=0, where=b[:, 0] > 0),
        ),
        (r"inputs\[0\] and inputs\[1\]", lambda a, b: ao.eltwise([a, b])),
    ],
)
def test_blocks_of_unknown_size_never_broadcast(names, call):
    first, second = rows_kept(1, 0, 1, 1), rows_kept(1, 1, 0, 1)
    with pytest.raises(ValueError, match=f"{names} must have equal blocks"):
        compute(call(first, second))
    expected = call(compute(first), compute(first))
    np.testing.assert_allclose(compute(call(first, rows_kept(1, 0, 1, 1))), expected, rtol=1e-13)


def test_a_known_size_of_one_broadcasts_against_an_unknown_size():
    x, target = rows_kept(1, 0, 1, 1), PROBABILITIES[:1]
    assert_identical(compute(ao.kl_div(x, target, "none")), ao.kl_div(compute(x), target, "none"))


def test_errors_on_unknown_sizes_show_the_true_shapes():
    x = rows_kept(1, 0, 1, 1)
    for call in [
        lambda other: ao.kl_div(x, other),
        lambda other: ao.kl_div(x, x, where=other > 0),
        lambda other: ao.kl_div_with_logits(x, other),
        lambda other: ao.eltwise([x, other]),
    ]:
        with pytest.raises(ValueError, match=r"\(nan, 5\).*\(3, 5\); call compute_chunk_sizes"):
            call(PROBABILITIES[:3])
    with pytest.raises(ValueError, match="median"):
        ao.kl_div(x, x, "median")


def test_an_index_out_of_range_raises_at_compute():
    lazy = ao.one_hot(da.from_array([0, 1, 2, 9], chunks=2), 3, out_of_range="raise")
    with pytest.raises(ValueError, match=r"9.*block of x that starts at \(2,\)"):
        compute(lazy)


def test_bad_arguments_raise_while_the_graph_is_built():
    x = da.ones((10**6, 10**5), chunks=(10**5, -1))
    for error, message, call in [
        (ValueError, r"\(1000000, 100000\).*\(7,\)", lambda: ao.kl_div(x, da.ones(7))),
        (ValueError, r"\(100000, 1000000\)", lambda: ao.eltwise([x, x.T])),
        (ValueError, "1000000", lambda: ao.eltwise(x)),
        (ValueError, "where", lambda: ao.kl_div_with_logits(x, x, where=x[0] > 0)),
        (ValueError, "reduction", lambda: ao.kl_div(x, x, "median")),
        (ValueError, "temperature", lambda: ao.kl_div_with_logits(x, x, temperature=0)),
        (ValueError, "depth must be given", lambda: ao.one_hot(x.astype(int))),
        (ValueError, "depth must be given", lambda: ao.one_hot([0], da.ones((), dtype=int))),
        (np.exceptions.AxisError, "axis", lambda: ao.kl_div(x, x, axis=2)),
        (TypeError, "complex", lambda: ao.ndtri(x.astype(complex))),
        (TypeError, "out must be", lambda: ao.ndtri(x, out=x)),
        (TypeError, "out must be None", lambda: ao.ndtri(x, out=np.empty(1))),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_tensors_do_not_mix_with_dask():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="cannot mix Dask arrays with PyTorch"):
        ao.kl_div(torch.ones(2), da.ones(2))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


@pytest.mark.parametrize("name", OPERATORS)
def test_on_a_cluster_of_two_processes(client, name):
    case = OPERATORS[name].plain
    lazy = case.through(chunked_at_random(0), ao.bfloat16)
    assert_identical(client.compute(lazy).result(), compute(lazy))


@pytest.mark.parametrize("operator", [ao.kl_div, ao.kl_div_with_logits])
def test_a_reduction_gathers_from_both_workers(client, operator):
    # Hashed keys would repeat between cases, and race with the release of the previous ones.
    rows = [
        client.scatter(PROBABILITIES[None, n], workers=[w], hash=False)
        for n, w in enumerate(client.ncores())
    ]
    target = da.concatenate([da.from_delayed(row, (1, 5), float) for row in rows])
    actual = client.compute(operator(LOG_PROBABILITIES[:2], target)).result()
    assert actual == pytest.approx(operator(LOG_PROBABILITIES[:2], PROBABILITIES[:2]), rel=1e-13)


def growth_of_a_large_task():
    before = memory_in_use("VmRSS")
    ao.eltwise([np.broadcast_to(1.0, 8 * MIB)])
    return memory_in_use("VmRSS") - before


@linux_only
def test_a_task_leaves_nothing_kept(client):
    assert client.submit(growth_of_a_large_task).result() < 16 * MIB


def test_all_of_this_holds_with_query_planning():
    """Dask chooses its implementation at import, so this file runs again in a new process."""
    # That mode has no boolean indexing to make unknown sizes, and no from_delayed to place blocks.
    # Its rechunk fails when it takes several steps.
    selection = "not (query_planning or unknown_size or both_workers or losses_in_any_chunks)"
    arguments = [__file__, "-q", "-k", selection, "-W", "error::FutureWarning"]
    process = run_python(
        "import dask.array, pytest\n"
        "assert dask.array.array_expr_enabled()\n"
        f"raise SystemExit(pytest.main({arguments!r}))",
        DASK_ARRAY__QUERY_PLANNING="True",
        ASCEND_OPS_ISA=ao.runtime_info()["isa"],
    )
    assert process.returncode == 0, process.stdout + process.stderr
