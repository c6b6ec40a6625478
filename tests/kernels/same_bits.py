"""Digests of every operator's results on fixed inputs. Run this module to rewrite them.

The inputs come from integer arithmetic and exact scaling, so they depend on no math library and on
no release's random generator.
"""

import functools
import hashlib
import itertools
import math
from pathlib import Path

import numpy as np

from ascend_ops import (
    backward,
    cross_entropy_with_logits,
    eltwise,
    entropy_with_logits,
    js_div_with_logits,
    kl_div,
    kl_div_with_logits,
    log_ndtr,
    ndtr,
    ndtri,
    ndtri_exp,
    one_hot,
    sparse_kl_div_with_logits,
)
from ascend_ops._comparison.rows import compare_logits
from tests.support.arrays import FLOATS

COMMITTED = Path(__file__).with_suffix(".sha256")
SMALL = (13, 79)  # whole vectors and a tail, at every width
LARGE = (211, 1291)  # many blocks, for many threads
FLOAT_DTYPES = [*map(np.dtype, FLOATS)]
INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

call = functools.partial


def random_bits(shape, stream):
    """Hash a counter with the SplitMix64 finaliser."""
    bits = (np.arange(math.prod(shape), dtype=np.uint64) + (stream << 32)) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return (bits ^ bits >> 31).reshape(shape)


def integers(shape, stream, stop):
    return (random_bits(shape, stream) % stop).astype(np.int64)


def narrow(values, dtype):
    """Round by way of float32, so that it does not matter whether ml_dtypes does."""
    return values if dtype == np.float64 else values.astype(np.float32).astype(dtype)


def uniform(shape, stream, dtype, scale=1.0):
    return narrow((random_bits(shape, stream) >> 11) * (scale * 2.0**-53), dtype)


def any_floats(shape, stream, dtype):
    """Draw bit patterns: every exponent, both signs, subnormals and NaNs."""
    return random_bits(shape, stream).astype(f"u{dtype.itemsize}").view(dtype)


def special_values(dtype):
    def bits_of(value):
        return int(np.array(value, dtype).view(f"u{dtype.itemsize}"))

    landmarks = [bits_of(value) for value in (0.5, 1, np.inf)]
    smallest_normal = bits_of(2) - bits_of(1)
    bits = [0, 1] + [at + step for at in [smallest_normal, *landmarks] for step in (-1, 0, 1)]
    return np.array(bits + [b | bits_of(-0.0) for b in bits], f"u{dtype.itemsize}").view(dtype)


def special_pairs(dtype):
    return np.meshgrid(special_values(dtype), special_values(dtype))


def layouts(*arrays):
    """Yield the arrays as they are, transposed, sliced, reversed and byte-swapped."""
    yield arrays
    yield [a.T for a in arrays]
    yield [a[:, :37] for a in arrays]
    yield [a[::-1, ::-2] for a in arrays]
    yield [a.astype(a.dtype.newbyteorder()) if a.dtype.kind == "f" else a for a in arrays]


def ndtri_calls(dtype):
    p = uniform(SMALL, 1, dtype)
    tail = narrow(np.ldexp(uniform(SMALL, 2, np.float64), -integers(SMALL, 3, 60)), dtype)
    upper_tail = narrow(1 - tail.astype(np.float64), dtype)
    for values in p, tail, upper_tail, any_floats((4099,), 4, dtype), special_values(dtype):
        yield from (call(ndtri, values, dtype=result) for result in FLOAT_DTYPES)
    yield from (call(ndtri, *arrays) for arrays in layouts(p))
    yield call(ndtri, uniform(LARGE, 5, dtype))
    yield call(ndtri, 1e-310, dtype=dtype)


def other_normal_calls(dtype):
    wide = uniform(SMALL, 1, np.float64)
    spread = np.ldexp(-wide, integers(SMALL, 2, 50) - 28)
    inputs = [narrow(values, dtype) for values in (100 * wide - 50, -14 * wide, spread)]
    upstream = uniform(SMALL, 3, dtype, -3)
    for function in ndtr, log_ndtr, ndtri_exp:
        for values in *inputs, any_floats(SMALL, 4, dtype):
            yield from (call(function, values, dtype=result) for result in (dtype, np.float32))
            yield call(backward, function, upstream, values)
        yield call(function, special_values(dtype))
    yield call(ndtr, uniform(LARGE, 5, dtype, -5))


def kl_div_calls(dtype):
    x, mask = uniform(SMALL, 1, dtype, -12), integers(SMALL, 2, 4) > 0
    for log_target in False, True:
        kl = call(kl_div, log_target=log_target)
        target = uniform(SMALL, 3, dtype, -12 if log_target else 1)
        target[::3, ::5] = -np.inf if log_target else 0
        yield call(kl, *special_pairs(dtype), "none")
        yield call(kl, *special_pairs(dtype), "sum", axis=())
        yield call(kl, any_floats(SMALL, 4, dtype), any_floats(SMALL, 5, dtype), "none")
        yield call(kl, x, uniform(SMALL, 6, dtype, -800 if log_target else 2.0**-130), "none")
        yield call(kl, -0.1, target, "none")
        for reduction in "none", "mean", "sum", "batchmean":
            yield call(kl, x[0], target, reduction, where=mask)
            yield from (call(kl, *arrays, reduction) for arrays in layouts(x, target))
            yield from (call(kl, x, target, reduction, dtype=result) for result in FLOAT_DTYPES)
        for axis, (*arrays, where) in itertools.product([0, 1], layouts(x, target, mask)):
            yield call(kl, *arrays, "sum", axis=axis)
            yield call(kl, *arrays, "mean", axis=axis, where=where)

    # A half-precision result would round away any change in the order of summation.
    kl = call(kl_div, dtype=np.float32 if dtype.itemsize == 2 else dtype)
    x, target = uniform(LARGE, 7, dtype, -2), uniform(LARGE, 8, dtype)
    yield call(kl, x, target, "sum")
    yield call(kl, x, np.asfortranarray(target), "sum")
    yield call(kl, x, target[0], "sum")
    if dtype.itemsize > 2:
        yield call(kl, x, target, "none")
        yield call(kl, x, target, "mean", True, where=integers(LARGE, 9, 4) > 0)
        for shape, axis in itertools.product([LARGE, (90001, 3), (3, 90001)], [0, 1]):
            yield call(kl, np.resize(x, shape), np.resize(target, shape), "sum", axis=axis)


def logits_calls(dtype):
    kl = call(kl_div_with_logits, reduction="none")
    for shape in (41, 1), (41, 3), (37, 10), SMALL, (5, 211), (3, 4099):
        logits, target = uniform(shape, 1, dtype, 16), uniform(shape, 2, dtype, 16)
        near = narrow(target.astype(np.float64) + 3 + uniform(shape, 3, np.float64, 2**-6), dtype)
        top_k = np.where(integers(shape, 4, 3) > 0, target, dtype.type(-np.inf))
        for pair in (logits, target), (near, target), (logits, top_k), (top_k, top_k):
            yield from (call(kl, *pair, temperature=t) for t in (1.0, 0.003, 70.1))
            yield call(kl, *(a.T.copy() for a in pair), axis=0)

    logits, target = uniform(SMALL, 5, dtype, 16), uniform(SMALL, 6, dtype, 16)
    yield from (call(kl, *arrays) for arrays in layouts(logits, target))
    yield from (call(kl, logits, target[0], dtype=result) for result in FLOAT_DTYPES)
    for reduction in "none", "mean", "sum":
        yield call(kl, logits, target, reduction=reduction, where=integers(SMALL[:1], 7, 3) > 0)
    yield call(kl, *(np.stack([a, np.ones_like(a)], -1) for a in special_pairs(dtype)))
    yield call(kl, any_floats((257, 3), 8, dtype), any_floats((257, 3), 9, dtype))

    for shape, axis in [(LARGE, 1), (LARGE, 0), ((50021, 5), 1), ((1, 270001), 1)]:
        if dtype.itemsize > 2 or shape == LARGE:
            pair = uniform(shape, 10, dtype, 8), uniform(shape, 11, dtype, 8)
            yield call(kl, *pair, reduction="mean", axis=axis)


def logits_gradients(logits, target, upstream, axis, temperature):
    options = {"axis": axis, "temperature": temperature}
    gradients = backward(kl_div_with_logits, upstream, logits, target, "none", **options)
    # NumPy 2.0's copy of bfloat16 would clear the floating-point flags.
    bits = [gradient.view(f"u{logits.itemsize}") for gradient in gradients.values()]
    return np.stack(bits).view(logits.dtype)


def logits_gradient_calls(dtype):
    for shape, axis in [*itertools.product([(41, 3), SMALL, (3, 4099)], [0, 1]), ((19, 4099), 1)]:
        logits, target = uniform(shape, 1, dtype, 16), uniform(shape, 2, dtype, 16)
        target[1::4, 1::4] = -np.inf
        upstream = uniform((shape[1 - axis],), 3, np.float32)
        yield from (call(logits_gradients, logits, target, upstream, axis, t) for t in (1.0, 0.03))


def other_logits_calls(dtype):
    shapes = [((41, 3), 1), (SMALL, 1), ((79, 37), 0), ((3, 4099), 1)]
    for shape, axis in shapes + [(LARGE, 1), ((1, 70001), 1)] * (dtype == np.float32):
        logits, target = uniform(shape, 1, dtype, 16), uniform(shape, 2, dtype, 16)
        target[1::4, 1::4] = -np.inf
        logits[2::8, 2::16] = -np.inf
        labels = integers((shape[1 - axis],), 3, shape[axis] - 1)
        indices = np.stack([labels, labels + 1], axis)
        # These leave nearly no mass over.
        log_probs = narrow(uniform(indices.shape, 4, np.float64, -0.01) - 0.69, dtype)
        upstream = uniform(labels.shape, 5, np.float32)
        losses = [
            (entropy_with_logits, [], {}),
            *((cross_entropy_with_logits, [labels], {"label_smoothing": s}) for s in (0, 0.1)),
            *((js_div_with_logits, [target], {"beta": beta}) for beta in (0.5, 0.01, 1)),
            *(
                (sparse_kl_div_with_logits, [indices, log_probs], {"tail": tail})
                for tail in ("bucket", "zero", "renormalize")
            ),
        ]
        for (function, targets, options), temperature in zip(losses, itertools.cycle([1.0, 0.7])):
            options |= {"reduction": "none", "axis": axis, "temperature": temperature}
            yield call(function, logits, *targets, **options)
            yield call(backward, function, upstream, logits, *targets, **options)
        yield call(compare_logits, logits, target, labels, None, axis, None)


def other_gradient_calls(dtype):
    differentiate = call(call, backward)
    upstream, p, mask = (
        uniform(SMALL, 1, dtype, -3),
        uniform(SMALL, 2, dtype),
        integers(SMALL, 3, 4),
    )
    upstream[::2, ::7] = 0
    wild = [any_floats(SMALL, stream, dtype) for stream in (4, 5, 6, 7)]
    yield from (differentiate(ndtri, upstream, values) for values in (p, wild[0]))
    for log_target in False, True:
        x, target = uniform(SMALL, 8, dtype, -12), uniform(SMALL, 9, dtype, 1 - 13 * log_target)
        kl = call(differentiate, kl_div, log_target=log_target)
        yield kl(*wild[:3], "none")
        yield kl(1, *special_pairs(dtype), "sum")
        yield kl(upstream, x, target[0], "none")
        yield kl(upstream[0], x, target, "mean", axis=0, where=mask > 0)
        yield kl(0.3, x[:, :1], target, "batchmean")
    for mode in "product", "sum", "max":
        yield differentiate(eltwise, wild[3], wild[:3], mode)
        yield differentiate(eltwise, upstream, [p, p[0], upstream], mode, broadcast=True)
    yield differentiate(eltwise, upstream, [p, p[::-1]], coeff=[0.3, -2], wrt=["inputs", "coeff"])
    yield differentiate(one_hot, upstream, mask[:, 0], SMALL[1], p[0, 0], p[0, 1])


def eltwise_calls(dtype):
    inputs = [uniform(SMALL, stream, dtype, (-1) ** stream * 2.5) for stream in range(32)]
    extreme = [any_floats(SMALL, stream, dtype) for stream in range(2)]
    mixed = [uniform(SMALL, 40, other) for other in FLOAT_DTYPES] + [integers(SMALL, 41, 2**62)]
    groups = [inputs[:count] for count in (1, 2, 3, 8, 32)] + [extreme, special_pairs(dtype)]
    groups += [[inputs[0], other] for other in mixed] + list(layouts(*inputs[:3]))
    for group in groups:
        yield from (call(eltwise, group, mode) for mode in ("product", "sum", "max"))
        yield call(eltwise, group, "sum", [(k - 2.5) / 7 for k in range(len(group))])
    yield from (call(eltwise, extreme[:1], dtype=result) for result in FLOAT_DTYPES)
    yield call(eltwise, extreme, "sum", [1e-40, 1e-310])
    yield call(eltwise, list(uniform((3, *LARGE), 42, dtype)), "sum", [0.1, 0.2, 0.7])


def one_hot_calls(dtype):
    index = integers(SMALL, 1, 15) - 6
    for axis, policy in itertools.product(range(3), ["off", "wrap"]):
        encode = call(one_hot, axis=axis, out_of_range=policy, dtype=dtype)
        yield call(encode, index, 5)
        yield call(encode, index.T, None, 0.9, 1e-40, ignore_index=2)
    for integer in [*INTEGER_DTYPES, "bool"]:
        yield call(one_hot, index.astype(integer), 7, dtype=dtype)
        yield call(one_hot, index, 7, 0, 1, dtype=integer)
    yield call(one_hot, integers(LARGE, 2, 3), 3, 0.9, 0.05, dtype=dtype, out_of_range="raise")


@functools.cache
def all_calls():
    """Map each operator to its calls. The inputs are built here, before any state is changed."""
    operators = {
        "kl_div": kl_div_calls,
        "ndtri": ndtri_calls,
        "other_normal_functions": other_normal_calls,
        "eltwise": eltwise_calls,
        "one_hot": one_hot_calls,
        "kl_div_with_logits": logits_calls,
        "kl_div_with_logits_backward": logits_gradient_calls,
        "other_functions_of_logits": other_logits_calls,
        "other_gradients": other_gradient_calls,
    }
    backward(ndtri, 1, 0.5)  # Its first call imports modules, which raises floating-point flags.
    with np.errstate(all="ignore"):
        return {
            name: [each for dtype in FLOAT_DTYPES for each in calls(dtype)]
            for name, calls in operators.items()
        }


def canonical_bytes(result):
    """Give a result's dtype, shape and values, with every NaN made the same one."""
    if isinstance(result, dict | list):
        return b"".join(
            map(canonical_bytes, result.values() if isinstance(result, dict) else result)
        )
    values = np.array(result, order="C")
    if values.dtype in FLOAT_DTYPES:
        with np.errstate(invalid="ignore"):
            values[np.isnan(values)] = np.nan
    return f"{values.dtype}{values.shape}".encode() + values.tobytes()


def digest(run=lambda each: each()):
    """Hash each operator's results, a line to each. `run` makes one call."""
    lines = []
    for name, calls in all_calls().items():
        hasher = hashlib.sha256()
        for each in calls:
            hasher.update(canonical_bytes(run(each)))
        lines.append(f"{hasher.hexdigest()}  {name}\n")
    return "".join(lines)


if __name__ == "__main__":
    COMMITTED.write_text(digest())
    print(COMMITTED.read_text(), end="")
