"""Inputs on which the normal distribution's functions could miss their bounds."""

import numpy as np

from tests.support.arrays import from_bits, neighbours, to_bits
from tests.support.catalogue import OPERATORS


def argument_of(name):
    """Give the name under which results.json records a function's input."""
    (argument,) = OPERATORS[name].arguments
    return argument


def _edges(first, last, per_binade):
    return np.outer(
        2.0 ** np.arange(first, last + 1), 1 + np.arange(per_binade) / per_binade
    ).ravel()


def _inside(name, values):
    low, high = {"ndtri": (0, 1), "ndtri_exp": (-np.inf, 0)}.get(name, (-np.inf, np.inf))
    return values[(values > low) & (values < high)]


def _around(name, sizes, count, dtype):
    values = neighbours(sizes, count, dtype)
    return np.unique(_inside(name, np.r_[values, -values]))


def seams(name, dtype, count):
    """The neighbours of each place where a kernel changes its formula."""
    info = np.finfo(dtype)
    sizes = [0, info.smallest_normal, info.max / 2]
    if name == "ndtri":
        sizes += [2**-17, 0.25, 0.5, 1 - 2**-17, 1]
    elif name == "ndtri_exp":
        sizes += [2**-60, 2**-17, np.log(2), 2**15, 2**40, 2**70]
    else:
        sizes += [6, 8 - 2**-6, 12.95, 14.25 - 2**-8, 14.25, 37.52, 38.5, 39, 2**40]
        sizes += [np.sqrt(info.max) * 2**0.5]
    return _around(name, sizes, count, dtype)


def piece_edges(name, dtype, count):
    """The neighbours of each edge between pieces of a table, a logarithm or an exponential."""
    if name in ("ndtr", "log_ndtr"):
        sizes = [np.arange(1, 3650) / 256, _edges(1, 5, 32) - 2, np.arange(9, 2200, 2) ** 0.5]
        sizes[-1] *= np.log(2) ** 0.5
    else:
        masses = np.r_[np.exp(-_edges(3, 9, 32)), 2.0 ** -np.arange(17.5, 1074)]
        edges = _edges(-17, -2 if name == "ndtri" else 14, 32)
        sizes = [masses, edges, 1 - edges[edges < 1]]
    return _around(name, np.concatenate(sizes), count, dtype)


def runs_of_neighbours(name, dtype, count, length):
    """Yield sorted runs of adjacent floats, around every seam, piece edge and sample."""
    yield np.union1d(seams(name, dtype, 50 * length), piece_edges(name, dtype, length))
    with np.errstate(over="ignore"):
        starts = np.abs(samples(name, count).astype(dtype))
    for some in np.array_split(starts[np.isfinite(starts)], count // 1000 + 1):
        yield _around(name, some, length, dtype)


def samples(name, count, seed=0):
    """Float64 values inside the domain: `count` of each kind, as many at edges, and the seams."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], count)

    def powers(low, high):
        return 2 ** rng.uniform(low, high, count)

    def any_below(limit):
        return from_bits(rng.integers(1, to_bits(np.float64(limit)), count), np.float64)

    if name == "ndtri":
        kinds = [rng.random(count), any_below(1), powers(-18, -1), powers(-60, -16)]
        kinds += [1 - powers(-53, -1), 0.5 + signs * powers(-54, -2)]
    elif name == "ndtri_exp":
        kinds = [np.log(rng.random(count)), -any_below(np.inf), -powers(-20, 4), -powers(3, 24)]
        kinds += [-powers(-60, -16), -np.log(2) + signs * powers(-54, -1)]
    else:
        kinds = [rng.normal(size=count), rng.uniform(-46, 40, count), rng.uniform(-8, 8, count)]
        kinds += [signs * any_below(np.inf), signs * powers(-56, 1), -powers(5, 30)]
    kinds += [rng.choice(piece_edges(name, np.float64, 2), count)]
    return _inside(name, np.concatenate([*kinds, seams(name, np.float64, count // 500 + 1)]))
