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


def seams(name, dtype, count):
    """The neighbours of each place where a kernel changes its formula or its piece of a table."""
    info = np.finfo(dtype)
    masses, rarities = _edges(-18, -1, 2), _edges(3, 19, 2)
    sizes = [0, info.smallest_normal, info.max / 2]
    if name == "ndtri":
        sizes += [*masses, *(1 - masses), *np.exp(-rarities), 1]
    elif name == "ndtri_exp":
        sizes += [*-np.log(masses), *-np.log1p(-masses), *rarities, *np.exp(-rarities)]
        sizes += [*np.log(2) * np.arange(0.5, 24, 0.5), 2**19 - 1, 2**40, 2**70]
    else:
        sizes += [
            *abs(_edges(1, 5, 8) - 2),
            *abs(_edges(1, 5, 4) - 3),
            *np.arange(1, 33) / 8,
            12.95,
            37.52,
            38.5,
        ]
        sizes += [14.25, 29, 44, np.sqrt(info.max) * 2**0.5, 2**40]
    values = neighbours(sizes, count, dtype)
    return np.unique(_inside(name, np.r_[values, -values]))


def samples(name, count, seed=0):
    """Float64 values inside the domain: `count` of each kind, and about as many at the seams."""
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
    return _inside(name, np.concatenate([*kinds, seams(name, np.float64, count // 500 + 1)]))
