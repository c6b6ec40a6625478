"""What each operator should give, worked out without the library.

Long double serves for arrays: its 11 or more extra bits are enough to judge a float64 result.
mpmath serves where they are not, and checks the long double formulas in accuracy/.
"""

import ml_dtypes
import mpmath
import numpy as np
import pytest

from tests.support.cache import once_a_run

EXACT_BITS = 170


def skip_unless_long_double_is_wider_than(dtype):
    """Skip where the reference is no wider than `dtype`: long double may be just float64."""
    if np.dtype(dtype).name == np.dtype(np.longdouble).name:
        pytest.skip("needs a long double that is wider than float64")


def widen(values, dtype=np.longdouble):
    """Convert exactly, by way of float64, the one wide type that bfloat16 always casts to."""
    values = np.asarray(values)
    with np.errstate(invalid="ignore"):
        return (values if values.dtype == np.longdouble else values.astype(float)).astype(dtype)


def round_to(values, dtype):
    """Round to nearest even in one step; ml_dtypes takes two from float64."""
    info = ml_dtypes.finfo(dtype)
    values = widen(values)
    with np.errstate(all="ignore"):
        last_place = np.maximum(np.frexp(values)[1] - 1, info.minexp) - info.nmant
        rounded = np.ldexp(np.rint(np.ldexp(values, -last_place)), last_place)
        return rounded.astype(np.float64).astype(dtype)


def promote(*inputs):
    """The dtype that a float operator gives these inputs."""
    dtypes = [np.asarray(x).dtype for x in inputs if type(x) not in (bool, int, float)]
    floats = {np.dtype(d.type) for d in dtypes if d.kind not in "biu"}
    if not floats:
        return np.dtype(np.float64)
    # NumPy widens a float until it holds the integer, and stops at float64.
    size = max(min(2 * d.itemsize, 8) if d.kind in "biu" else d.itemsize for d in dtypes)
    if size == 2 and len(floats) == 1:
        return floats.pop()
    return np.dtype(np.float64 if size == 8 else np.float32)


def working_precision(*dtypes):
    return np.float64 if any(np.dtype(d).itemsize == 8 for d in dtypes) else np.float32


def to_long_double(number):
    if not mpmath.isfinite(number):
        return np.longdouble(float(number))
    mantissa, exponent = mpmath.frexp(number)
    head = float(mantissa)
    return np.ldexp(np.longdouble(head) + float(mantissa - head), max(exponent, -(2**20)))


def eltwise(inputs, mode, working):
    """The NumPy loop in the working precision, with +0 above -0 in a maximum."""
    result, *rest = (widen(x, working) for x in inputs)
    with np.errstate(all="ignore"):
        for x in rest:
            if mode == "max":
                result = np.where((result == 0) & (x == 0), result + x, np.maximum(result, x))
            else:
                result = result + x if mode == "sum" else result * x
    return result


@once_a_run
def weighted_sum(inputs, coeff, working):
    """A product, then one fused multiply-add for each further input; for normal numbers only."""
    weights = [float(working(c)) for c in coeff]
    columns = np.stack([widen(x, np.float64) for x in inputs], axis=-1)
    result = np.empty(columns.shape[:-1], working)
    with mpmath.workprec(np.finfo(working).nmant + 1):
        for index in np.ndindex(result.shape):
            total = 0
            for weight, x in zip(weights, columns[index].tolist(), strict=True):
                total = mpmath.fadd(mpmath.fmul(weight, x, exact=True), total)
            result[index] = float(total)
    return result


def one_hot(x, depth, on=1, off=0, axis=-1, *, dtype=np.float32, wrap=False, ignore_index=None):
    x = np.asarray(x)[..., None]
    hot = x == np.arange(depth)
    if wrap:
        hot |= x == np.arange(-depth, 0)
    result = np.where(hot, np.array(on, dtype), np.array(off, dtype))
    if ignore_index is not None:
        result[x[..., 0].astype(object) == ignore_index] = 0
    return np.moveaxis(result, -1, axis)


def kl_terms(x, target, log_target, working):
    """Each term, and the error that the library's bound allows it."""
    x, target = np.broadcast_arrays(widen(x), widen(target))
    info = np.finfo(working)
    with np.errstate(all="ignore"):
        p, log_p = (np.exp(target), target) if log_target else (target, np.log(target))
        gap = log_p - x
        terms = np.where(np.isinf(gap), gap, p * gap)  # p may have underflowed even here
        impossible = (log_p == -np.inf) & ~np.isnan(x)
        bound = 3 * info.eps * (p + np.abs(terms)) + info.smallest_subnormal * (1 + np.abs(gap))
    return np.where(impossible, 0, terms), np.where(impossible, 0, bound)


@once_a_run
def kl_terms_exact(x, target, log_target):
    """The terms for vectors of finite inputs and positive probabilities, from mpmath."""
    pairs = zip(widen(x, np.float64).tolist(), widen(target, np.float64).tolist(), strict=True)
    with mpmath.workprec(EXACT_BITS):
        terms = [
            mpmath.exp(t) * (mpmath.mpf(t) - log_q) if log_target else t * (mpmath.log(t) - log_q)
            for log_q, t in pairs
        ]
        return np.array([to_long_double(term) for term in terms])


def kl_gradients(x, target, log_target, weight, working):
    """Each argument's gradient and its bound, for finite inputs and positive probabilities."""
    x, target, unit = widen(x), widen(target), np.finfo(working).eps / 2
    p, gap = (np.exp(target), target - x) if log_target else (target, np.log(target) - x)
    scale = weight * (p if log_target else np.ones_like(p))
    return {
        "x": (-p * weight, 6 * unit * abs(p * weight)),
        "target": (scale * (gap + 1), 8 * unit * abs(scale) * (1 + abs(gap))),
    }


def reduce(values, bounds, reduction, working, *, axis=None, keepdims=False, where=None):
    """Mask and reduce terms, and their bounds with what summing may add to them."""
    inside = np.broadcast_to(True if where is None else np.asarray(where) != 0, values.shape)
    values, bounds = np.where(inside, values, 0), np.where(inside, bounds, 0)
    if reduction == "none":
        return values, bounds
    divisor = {
        "sum": 1,
        "mean": inside.sum(axis, keepdims=keepdims),
        "batchmean": values.shape[0] if values.ndim else 1,
    }[reduction]
    with np.errstate(all="ignore"):
        bounds = bounds + 4 * np.finfo(working).eps * np.abs(values)
        return tuple(part.sum(axis, keepdims=keepdims) / divisor for part in (values, bounds))


def _rows(logits, target_logits, axis):
    pair = np.broadcast_arrays(widen(logits), widen(target_logits))
    return [np.moveaxis(rows, axis, -1) for rows in pair]


def kl_rows(logits, target_logits, axis=-1, temperature=1.0):
    """The textbook formula in long double: good to about 1e-18, absolute, plus 1e-18 * KL."""

    def log_softmax(rows):
        scaled = (rows - rows.max(-1, keepdims=True, initial=-np.inf)) / temperature
        return scaled - np.log(np.exp(scaled).sum(-1, keepdims=True))

    with np.errstate(all="ignore"):
        log_q, log_p = map(log_softmax, _rows(logits, target_logits, axis))
        terms, _ = kl_terms(log_q, log_p, True, np.float64)
        return terms.sum(-1) if terms.shape[-1] else np.full(terms.shape[:-1], np.nan)


def exp_or_zero(z):
    return mpmath.exp(z) if z > -5000 else 0


def weighed(log_weight, value):
    """A weight of 0 cancels any value, but no weight above 0 cancels an infinite one."""
    if log_weight == -mpmath.inf:
        return 0
    return exp_or_zero(log_weight) * value if mpmath.isfinite(value) else value


def _exact_row(logits, target_logits, temperature, repeats):
    """The KL of one row, in which class i stands `repeats[i]` times."""

    def log_softmax(row):
        top = mpmath.mpf(row.max())
        scaled = [(logit - top) / float(temperature) for logit in row.tolist()]
        normaliser = mpmath.log(mpmath.fdot(repeats, map(exp_or_zero, scaled)))
        return [z - normaliser for z in scaled]

    pairs = zip(log_softmax(logits), log_softmax(target_logits), strict=True)
    return mpmath.fdot(repeats, [weighed(p, p - q) for q, p in pairs])


@once_a_run
def kl_rows_exact(logits, target_logits, axis=-1, temperature=1.0, repeats=None):
    """`kl_rows` in mpmath, for rows with a finite answer; class i stands `repeats[i]` times."""
    logits, target_logits = (r.astype(np.float64) for r in _rows(logits, target_logits, axis))
    repeats = [1] * logits.shape[-1] if repeats is None else repeats.tolist()
    result = np.empty(logits.shape[:-1], np.longdouble)
    with mpmath.workprec(EXACT_BITS):
        for row in np.ndindex(result.shape):
            divergence = _exact_row(logits[row], target_logits[row], temperature, repeats)
            result[row] = to_long_double(divergence)
    return result


def kl_rows_bound(divergences, working):
    relative, absolute = (1e-12, 1e-28) if working is np.float64 else (1e-5, 1e-12)
    return relative * np.abs(divergences) + absolute


def kl_rows_gradient_bounds(divergences, weight, working):
    """Return the bounds for both inputs' gradients. `weight` is the upstream gradient over T."""
    error = (1e-12 if working is np.float64 else 1e-5) * np.abs(weight)
    return error, error * (1 + divergences)
