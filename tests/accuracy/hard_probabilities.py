"""Inputs on which `ndtri` could miss its bound."""

import numpy as np

from tests.arrays import from_bits, neighbours, to_bits


def branch_points(dtype, count):
    """The neighbours of each place where the kernel changes formula or its logarithm's binade."""
    variances = 2.0 ** -np.arange(2, 13, 0.5)
    lower = 0.5 - np.sqrt(0.25 - variances)  # where p (1 - p) is each of those
    info = np.finfo(dtype)
    p = neighbours([*lower, *(1 - lower), 0.25, 0, info.smallest_normal, 1], count, dtype)
    return np.unique(p[(p > 0) & (p < 1)])


def samples(count, seed=0):
    """Float64 values inside (0, 1): `count` of each kind, and about as many at branch points."""
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [
            rng.uniform(2**-60, 1, count),
            from_bits(rng.integers(1, to_bits(np.float64(1)), count), np.float64),
            2 ** rng.uniform(-14, -1, count),
            2 ** rng.uniform(-60, -10, count),
            1 - 2 ** rng.uniform(-53, -1, count),
            0.5 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-54, -2, count),
            branch_points(np.float64, count // 96 + 1),
        ]
    )
