"""Which of some bugs each of CANN's standards lets pass.

`python -m tests.checking.standards_table` prints the table in docs/cann.md.
"""

import functools
from typing import NamedTuple

import numpy as np
import scipy.special

import ascend_ops as ao
from ascend_ops.testing import check
from tests.support.arrays import from_bits, kl_inputs, normal, to_bits, uniform

BLOCK = 256
F32 = np.float32


def round_as_cann(values, dtype):
    """Round from float32 with ties away from zero, as CANN's Eltwise does."""
    even = values.astype(dtype)
    further = from_bits(to_bits(even) + 1, dtype)
    is_tie = (even.astype(float) + further.astype(float)) / 2 == values
    return np.where(is_tie & (even != values), further, even)


def kl_terms(x, p, epsilon=0.0):
    x, p = x.astype(F32), p.astype(F32)
    with np.errstate(all="ignore"):
        return p * (np.log(np.where(p == 0, 1, p + F32(epsilon))) - x)


def in_turn(values, dtype=F32):
    return functools.reduce(np.add, values.astype(dtype))  # accumulate crashes ml_dtypes 0.5


def sum_in_blocks(terms, dtype=F32):
    padded = np.pad(terms.ravel(), (0, -terms.size % BLOCK))
    return in_turn(padded.reshape(-1, BLOCK).sum(axis=1), dtype)


def weighted_sum(inputs, coeff, dtype=F32):
    products = [(x.astype(F32) * F32(c)).astype(dtype) for x, c in zip(inputs, coeff, strict=True)]
    return functools.reduce(np.add, products)


class Trial(NamedTuple):
    """A call, a sound result for it and a buggy one."""

    function: object
    args: tuple
    sound: np.ndarray
    buggy: np.ndarray

    def check(self, result):
        return check(self.function, result, *self.args)


def _kl_trial(dtype, shape, reduction, bug):
    x, p = kl_inputs(shape, dtype)
    reduce = {"none": lambda t: t, "sum": np.sum, "mean": np.mean}[reduction]
    sound, buggy = reduce(kl_terms(x, p)), bug(x, p)
    return Trial(ao.kl_div, (x, p, reduction), sound.astype(dtype), buggy.astype(dtype))


def _without_tail(values, kept=0):
    values = values.copy()
    values.flat[values.size // BLOCK * BLOCK + kept :] = 0
    return values


def skipped_tail(dtype, shape):
    """`kl_div`'s terms: the last, incomplete block is skipped"""
    return _kl_trial(dtype, shape, "none", lambda x, p: _without_tail(kl_terms(x, p)))


def skipped_tail_of_sum(dtype, shape):
    """`kl_div`'s mean: the same"""
    return _kl_trial(dtype, shape, "mean", lambda x, p: _without_tail(kl_terms(x, p)).mean())


def truncated_tail(dtype, shape):
    """`ndtri`: the last block is cut to a multiple of 16"""
    p = uniform(shape, dtype)
    sound = scipy.special.ndtri(p.astype(F32)).astype(dtype)
    return Trial(ao.ndtri, (p,), sound, _without_tail(sound, p.size % BLOCK // 16 * 16))


def half_accumulator(dtype, shape):
    """`kl_div`'s sum: blocks are added up in half precision"""
    half = np.float16 if dtype is F32 else dtype
    return _kl_trial(dtype, shape, "sum", lambda x, p: sum_in_blocks(kl_terms(x, p), half))


def half_steps(dtype, shape):
    """`eltwise`: each step is rounded to half precision"""
    inputs, coeff = [normal(shape, dtype, seed) for seed in range(4)], [0.5, -1.25, 2, 0.3]
    buggy = weighted_sum(inputs, coeff, np.float16 if dtype is F32 else dtype).astype(dtype)
    return Trial(ao.eltwise, (inputs, 1, coeff), weighted_sum(inputs, coeff).astype(dtype), buggy)


def epsilon_in_log(dtype, shape):
    """`kl_div`'s terms: `log(p + 1e-6)`"""
    return _kl_trial(dtype, shape, "none", lambda x, p: kl_terms(x, p, 1e-6))


def lost_nan(dtype, shape):
    """`eltwise`'s max: a NaN is lost"""
    a, b = normal(shape, dtype, 1), normal(shape, dtype, 2)
    a.flat[::97] = np.nan
    wide = a.astype(F32), b.astype(F32)
    results = (maximum(*wide).astype(dtype) for maximum in (np.maximum, np.fmax))
    return Trial(ao.eltwise, ([a, b], "max"), *results)


def wrong_divisor(dtype, shape):
    """`kl_div`'s mean: the divisor counts the padding of each row"""
    padded = shape[0] * (shape[1] + -shape[1] % 16)
    return _kl_trial(dtype, shape, "mean", lambda x, p: kl_terms(x, p).sum() / F32(padded))


def wrong_stride(dtype, shape):
    """`kl_div`'s terms: the target's rows are read one element too far apart"""

    def bug(x, p):
        rows, columns = np.indices(shape)
        return kl_terms(x, p.take(rows * (shape[1] + 1) + columns, mode="wrap"))

    return _kl_trial(dtype, shape, "none", bug)


BUGS = [
    skipped_tail,
    skipped_tail_of_sum,
    truncated_tail,
    half_accumulator,
    half_steps,
    epsilon_in_log,
    lost_nan,
    wrong_divisor,
    wrong_stride,
]


def table_of_misses():
    dtypes = (np.float16, ao.bfloat16, F32)
    lines = [["bug", *(np.dtype(dtype).name for dtype in dtypes)], ["---"] * 4]
    for bug in BUGS:
        lines.append([bug.__doc__])
        for dtype in dtypes:
            trial = bug(dtype, (37, 1001))
            trial.check(trial.sound).assert_passed()
            report = trial.check(trial.buggy)
            verdicts = {"bound": report.passed, **report.verdicts}
            lines[-1].append(
                ", ".join(f"`{name}`" for name in verdicts if verdicts[name]) or "none"
            )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    print(table_of_misses())
