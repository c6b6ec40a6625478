"""The ways in which sound kernels do their float32 arithmetic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

F32 = np.float32
LOG2_E, LN_2 = F32(np.log2(np.e)), F32(np.log(2))


def in_blocks(terms, size, fill=0):
    """Pad the last axis, and split it into (blocks, size)."""
    padding = np.full((*terms.shape[:-1], -terms.shape[-1] % size), fill, terms.dtype)
    return np.concatenate([terms, padding], -1).reshape(*terms.shape[:-1], -1, size)


def in_turn(terms):
    return np.add.accumulate(terms, -1)[..., -1:]


def pairwise(terms):
    return np.ascontiguousarray(terms).sum(-1, keepdims=True)


def lanes(count):
    """Running totals side by side, as in a CPU's vector or a GPU's threads."""
    return lambda terms: pairwise(np.add.accumulate(in_blocks(terms, count), -2)[..., -1, :])


def atomic_blocks(size):
    """Each block adds its total to the result when it finishes, in no fixed order."""

    def total(terms):
        blocks = in_blocks(terms, size).sum(-1)
        return in_turn(blocks[..., np.random.default_rng(0).permutation(blocks.shape[-1])])

    return total


def serial_blocks(size):
    """Each block is added up by a plain loop."""
    return lambda terms: pairwise(in_turn(in_blocks(terms, min(size, terms.shape[-1])))[..., 0])


def _rounded(function):
    return lambda x: function(x.astype(np.float64)).astype(F32)


def _truncated(function):
    """Within 1 ULP, but always toward zero, so that the errors of a sum's terms do not cancel."""

    def truncated(x):
        exact = function(x.astype(np.float64))
        nearest = exact.astype(F32)
        return np.where(np.abs(nearest) > np.abs(exact), np.nextafter(nearest, F32(0)), nearest)

    return truncated


def _flushed(x):
    return np.where(np.abs(x) < np.finfo(F32).tiny, F32(0), x)


def gpu_exp(x, exp2=np.exp2):
    return _flushed(exp2(x * LOG2_E))


def gpu_log(x, log2=np.log2):
    return log2(x) * LN_2


def by_reciprocal(a, b):
    return a * (F32(1) / F32(b))


def two_passes(style, x):
    """Return the log-softmax and the softmax, with the maximum subtracted first."""
    shifted = x - x.max(-1, keepdims=True)
    log = shifted - style.log(style.sum(style.exp(shifted)))
    return log, style.exp(log)


def divided(style, x):
    """The softmax is a quotient, and so has other errors than its logarithm."""
    top = x.max(-1, keepdims=True)
    powers = style.exp(x - top)
    total = style.sum(powers)
    return x - (top + style.log(total)), style.divide(powers, total)


def online(block, start=-np.inf, rescales=True, guards=True):
    """One pass, which rescales the total whenever the maximum rises. The options make bugs."""

    def softmax(style, x):
        blocks = in_blocks(x, block, -np.inf)
        tops = np.maximum(np.maximum.accumulate(blocks.max(-1), -1), F32(start))
        tops = np.where(np.isneginf(tops) & guards, np.finfo(F32).min, tops)
        sums = style.exp(blocks - tops[..., None]).sum(-1)
        factors = style.exp(tops[..., :-1] - tops[..., 1:])
        total = sums[..., 0]
        for step in range(1, sums.shape[-1]):
            total = total * (factors[..., step - 1] if rescales else F32(1)) + sums[..., step]
        log = x - (tops[..., -1] + style.log(total))[..., None]
        return log, style.exp(log)

    return softmax


def in_base_two(style, x):
    """As attention kernels do: the logits are scaled by log2(e) before anything else."""
    scaled = x * LOG2_E
    top = scaled.max(-1, keepdims=True)
    normaliser = top + np.log2(style.sum(np.exp2(scaled - top)))
    return x - normaliser * LN_2, np.exp2(scaled - normaliser)


class Style(NamedTuple):
    sum: Callable = pairwise  # along the last axis, which it keeps
    exp: Callable = np.exp
    log: Callable = np.log
    divide: Callable = lambda a, b: a / F32(b)
    softmax: Callable = two_passes
    is_autograd: bool = False  # Gradients follow the chain rule step by step, or are simplified.


GPU = Style(atomic_blocks(256), gpu_exp, gpu_log, by_reciprocal, online(1024))

STYLES = {
    "pytorch": Style(lanes(8), is_autograd=True),
    "jax": Style(lanes(32), softmax=divided, is_autograd=True),
    "liger": GPU,
    "flaggems": GPU._replace(sum=atomic_blocks(32), softmax=divided),
    "triton": GPU._replace(sum=lanes(128), softmax=in_base_two),
    "biased": GPU._replace(
        exp=lambda x: gpu_exp(x, _truncated(np.exp2)), log=lambda x: gpu_log(x, _truncated(np.log2))
    ),
    "cann": Style(serial_blocks(4096), _rounded(np.exp), _rounded(np.log), by_reciprocal),
}
