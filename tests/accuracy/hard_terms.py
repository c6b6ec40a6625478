"""Inputs on which a `kl_div` term could miss its bound."""

import numpy as np


def _log_targets(rng, count, info):
    lowest = np.log(float(info.smallest_subnormal))
    # log splits its argument at about sqrt(1/2) or 2/3 times a power of two, exp half-way between.
    steps = rng.integers(lowest / np.log(2), 0, count) * rng.integers(0, 2, count)
    seams = np.log(2) * steps + np.log(rng.choice([1, 0.5**0.5, 2 / 3, 0.75], count))
    return {
        "ordinary": np.log(rng.random(count)) * 3,
        "every_binade": rng.uniform(lowest, np.log(float(info.max)) - 12, count),
        "subnormal": rng.uniform(lowest, np.log(float(info.smallest_normal)) + 2, count),
        "near_one": rng.standard_normal(count) * 10 ** rng.uniform(-17, -1, count),
        "seams": np.maximum(seams + rng.integers(-9, 10, count) * float(info.eps), lowest),
    }


def terms(dtype, log_target, count, seed=0):
    """Yield (name, x, target), with x from equal to the target's logarithm to far from it."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    for name, log_p in _log_targets(rng, count, info).items():
        target = (log_p if log_target else np.exp(log_p)).astype(dtype)
        gap = rng.standard_normal(count) * 10 ** rng.uniform(-np.sqrt(info.nmant) * 2, 3, count)
        yield name, (log_p + gap).astype(dtype), target
    if log_target:
        # The probability underflows, but a huge gap can bring the term back into range.
        target = np.log(float(info.smallest_subnormal)) * rng.uniform(0.8, 2.2, count)
        yield (
            "underflow",
            (-(float(info.max) ** rng.random(count))).astype(dtype),
            target.astype(dtype),
        )
