"""Rows of logits on which a function of logits could miss its bound.

Each family takes a generator and the `finfo` of the logits, and yields (logits, target_logits,
temperature). Rows have CLASSES entries, and any unusual ones are the first two. A longer row
repeats the others, so that it costs mpmath no more.
"""

import itertools
from collections import defaultdict

import ml_dtypes
import numpy as np

from tests.support import references

CLASSES = 7
FLAT = np.zeros(CLASSES)
# Around each place where exp leaves float32 or float64, and where the kernel changes its formula.
GAPS = [1e-6, 0.01, 0.35, 1, 5, 12, 19.5, 20.5, 23, 40, 86, 89, 103, 110, 700, 712, 750, 1e4]


def _noise(rng, scale=1.0):
    return scale * rng.standard_normal(CLASSES)


def _with(row, *first):
    return np.concatenate([first, row[len(first) :]])


def near_equal(rng, info):
    for spread, digits, temperature in itertools.product([0.1, 3, 30], range(0, 17, 2), [1, 0.7]):
        target = _noise(rng, spread)
        yield target + _noise(rng, 10.0**-digits), target, temperature


def shifted(rng, info):
    for shift, noise in itertools.product(
        [0.3, -1e2, 4090, 4100, 1e4, -1e7, 1e14, 1e30], [0, 1e-12, 1e-6, 1e-3, 1]
    ):
        target = _noise(rng, 3)
        logits = target + shift + _noise(rng, noise)
        yield logits, target, 1
        yield target, logits, 0.7
        yield logits + shift, target + shift, 3


def level_beside_uneven(rng, info):
    """One row is flat and large, so subtracting the other loses more than the rows differ by."""
    for level, noise in itertools.product([30, -4090, 4100, 1e9], [1e-8, 1e-5, 1e-3]):
        yield FLAT + level, _noise(rng, noise), 1
        yield _noise(rng, noise), FLAT + level, 1


def far_apart(rng, info):
    for spread in [3, 10, 30, 100, 1e3, 1e6, 1e10, 1e30, float(info.max) / 20]:
        yield _noise(rng, spread), _noise(rng, spread), 1
        yield _noise(rng, spread), _noise(rng), 0.7
        yield _noise(rng), _noise(rng, spread), 0.7


def one_outlier(rng, info):
    for gap, sign in itertools.product([*GAPS, 2**30 - 64, 2**30 + 128, 1e30], [1, -1]):
        outlier = _with(FLAT, sign * gap)
        yield outlier, FLAT, 1
        yield FLAT, outlier, 1
        yield _with(FLAT, sign * gap * 1.001), outlier, 0.7
        yield _with(FLAT, 0, sign * gap), outlier, 1


def rare_class(rng, info):
    """The rows agree but for a class that the teacher finds unlikely."""
    for rarity in GAPS[4:]:
        row = _noise(rng)
        lifts = [1, 19.9, 20.1, rarity / 2, rarity - 12, rarity, -30, -1e4, -(2.0**30), -1e30]
        for lift in [*lifts, float(info.min) / 2]:
            yield _with(row, lift - rarity), _with(row, -rarity), 0.7


def top_k_teacher(rng, info):
    for gap, noise, mask in itertools.product(
        [-100, -5, 0, 8, 25, 60, 1e3], [0, 1e-4], [-np.inf, -1e9]
    ):
        row = _noise(rng, 2)
        logits = row + _noise(rng, noise) + 7
        yield _with(logits, 7 - gap), _with(row, mask), 1
        yield _with(logits - gap, *logits[:2]), _with(FLAT + mask, *row[:2]), 0.7


def masked_vocabulary(rng, info):
    masks = [-np.inf, -1e9, float(info.min)]
    for (mask, target_mask), noise, temperature in itertools.product(
        itertools.combinations_with_replacement(masks, 2), [1e-5, 1], [1, 0.01, 1e3]
    ):
        if np.isinf(mask):
            mask, target_mask = target_mask, mask
        target = _noise(rng, 3)
        logits = target + 5 + _noise(rng, noise)
        yield _with(logits, mask), _with(target, target_mask), temperature
        yield _with(FLAT + mask, *logits[:2]), _with(FLAT + target_mask, *target[:2]), temperature


def extreme_temperature(rng, info):
    tiny, huge = float(info.smallest_subnormal), float(info.max)
    for temperature in [tiny, 77 * tiny, float(info.smallest_normal), 1e-30, 1e30, huge / 3, huge]:
        for noise, scale in itertools.product([1e-4, 1], [0.3, 3]):
            target = _noise(rng, scale)
            with np.errstate(over="ignore"):
                pair = np.array([target + _noise(rng, noise), target]) * temperature
            yield *pair.clip(-huge, huge), temperature
    for temperature in [1e-30, 1e-6, 1e-2, 1e3, 1e6, 1e30, huge]:
        yield _noise(rng), _noise(rng), temperature


FAMILIES = {
    family.__name__: family
    for family in (
        near_equal,
        shifted,
        level_beside_uneven,
        far_apart,
        one_outlier,
        rare_class,
        top_k_teacher,
        masked_vocabulary,
        extreme_temperature,
    )
}


def pairs(family, dtype, length, seed=0):
    """Yield (logits, target_logits, temperature, classes), for rows of CLASSES entries.

    `classes` indexes those entries, to make a row of `length`.
    """
    rng = np.random.default_rng([seed, length])
    by_temperature = defaultdict(list)
    for logits, target, temperature in FAMILIES[family](rng, ml_dtypes.finfo(dtype)):
        by_temperature[references.working_precision(dtype)(temperature)].append((logits, target))

    classes = rng.permutation(np.append([0, 1], 2 + np.arange(length - 2) % (CLASSES - 2)))
    for temperature, rows in by_temperature.items():
        yield *np.array(rows).astype(dtype).transpose(1, 0, 2), temperature, classes


def long_rows(family, dtype, length, seed=0):
    """Yield (logits, target_logits, temperature) for rows of `length`."""
    for *pair, temperature, classes in pairs(family, dtype, length, seed):
        yield *(side.take(classes, axis=-1) for side in pair), temperature


def batches(family, dtype, length, seed=0):
    """Yield what `long_rows` does, followed by the rows' exact divergences."""
    for *pair, temperature, classes in pairs(family, dtype, length, seed):
        repeats = np.bincount(classes)
        distinct = (side[:, : len(repeats)] for side in pair)
        exact = references.kl_rows_exact(*distinct, -1, temperature, repeats)
        yield *(side.take(classes, axis=-1) for side in pair), temperature, exact
