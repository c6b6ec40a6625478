"""Kernels with the kinds of bug that ports have. Each is a sound one with one thing changed."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.special

import ascend_ops as ao

from . import sound
from .sound import softmax, weighted, wide
from .styles import F32, GPU, in_blocks, in_turn, online, pairwise


class Fault(NamedTuple):
    function: Callable
    kernel: Callable  # A gradient's takes the upstream gradient first, and returns the first one.
    options: dict


VALUES, GRADIENTS = {}, {}
CROSS_ENTROPY, ENTROPY = ao.cross_entropy_with_logits, ao.entropy_with_logits
KL, JS, SPARSE = ao.kl_div_with_logits, ao.js_div_with_logits, ao.sparse_kl_div_with_logits


def fault(function, among=VALUES, **options):
    def register(kernel):
        among[kernel.__name__] = Fault(function, kernel, options)
        return kernel

    return register


def fault_of_style(name, function, **changes):
    kernel = functools.partial(getattr(sound, function.__name__), GPU._replace(**changes))
    VALUES[name] = Fault(function, kernel, {})


def through(dtype, values):
    return values.astype(dtype).astype(F32)


# Softmaxes and sums


def _without_maximum(style, x):
    log = x - style.log(style.sum(style.exp(x)))
    return log, style.exp(log)


def _log_of_softmax(style, x):
    _, probabilities = GPU.softmax(style, x)
    return style.log(probabilities), probabilities


def _padded_with_zeros(style, x):
    padded = in_blocks(x, 128).reshape(len(x), -1)
    return tuple(each[:, : x.shape[-1]] for each in GPU.softmax(style, padded))


def _first_65536_classes(style, x):
    log, _ = GPU.softmax(style, x[:, :65_536])
    top = x[:, :65_536].argmax(-1)[:, None]
    log = x - (np.take_along_axis(x, top, -1) - np.take_along_axis(log, top, -1))
    return log, style.exp(log)


def _normaliser_in_bfloat16(style, x):
    log = x - through(ao.bfloat16, scipy.special.logsumexp(x, -1, keepdims=True))
    return log, style.exp(log)


def _whole_blocks_only(terms):
    length = terms.shape[-1]
    return pairwise(terms[..., : length // 1024 * 1024 or length])


def _totals_in_float16(terms):
    return wide(in_turn(in_blocks(terms, 256).sum(-1).astype(np.float16)))


fault_of_style("no_maximum_is_subtracted", CROSS_ENTROPY, softmax=_without_maximum)
fault_of_style("maximum_starts_at_zero", CROSS_ENTROPY, softmax=online(1024, start=0))
fault_of_style("total_is_not_rescaled", CROSS_ENTROPY, softmax=online(256, rescales=False))
fault_of_style("masked_block_gives_nan", CROSS_ENTROPY, softmax=online(1024, guards=False))
fault_of_style("padding_is_loaded_as_zero", ENTROPY, softmax=_padded_with_zeros)
fault_of_style("one_block_of_65536_classes", CROSS_ENTROPY, softmax=_first_65536_classes)
fault_of_style("logarithm_of_a_softmax", KL, softmax=_log_of_softmax)
fault_of_style("normaliser_is_stored_in_bfloat16", JS, softmax=_normaliser_in_bfloat16)
fault_of_style("last_block_of_a_sum_is_skipped", ao.kl_div, sum=_whole_blocks_only)
fault_of_style("totals_are_added_in_float16", ao.kl_div, sum=_totals_in_float16)
fault_of_style("epsilon_in_the_logarithm", ao.kl_div, log=lambda p: np.log(p + F32(1e-8)))


# kl_div


@fault(ao.kl_div, reduction="none", log_target=True)
def log2_e_has_five_digits(x, target, **options):
    return sound.kl_div(GPU._replace(exp=lambda t: np.exp2(t * F32(1.4427))), x, target, **options)


@fault(ao.kl_div)
def target_is_clamped(x, target):
    return sound.kl_div(GPU, x, np.maximum(wide(target), F32(1e-12)))


@fault(ao.kl_div, reduction="none")
def zero_target_gives_nan(x, target, reduction):
    return wide(target) * (np.log(wide(target)) - wide(x))


@fault(ao.kl_div, reduction="batchmean")
def batchmean_divides_by_every_term(x, target, reduction):
    return sound.kl_div(GPU, x, target, "mean")


@fault(ao.kl_div)
def mean_counts_the_padding(x, target):
    return in_blocks(sound.kl_div(GPU, x, target, "none"), 8).mean()


@fault(ao.kl_div, reduction="none", log_target=True)
def exponential_in_the_inputs_dtype(x, target, reduction, log_target):
    return weighted(through(x.dtype, np.exp(wide(target))), wide(target) - wide(x)).astype(x.dtype)


@fault(ao.kl_div, reduction="none")
def rows_are_read_at_a_padded_stride(x, target, reduction):
    rows, columns = np.indices(x.shape)
    stride = x.shape[1] + (x.shape[1] > 1024) * (-x.shape[1] % 16)
    return sound.kl_div(GPU, x, target.take(rows * stride + columns, mode="wrap"), reduction)


# Losses of logits


@fault(KL)
def arguments_are_swapped(logits, target_logits):
    return sound.kl_div_with_logits(GPU, target_logits, logits)


@fault(KL, temperature=2)
def only_the_student_has_the_temperature(logits, target_logits, temperature):
    return sound.kl_div_with_logits(GPU, wide(logits) / F32(temperature), target_logits)


@fault(KL)
def masked_class_gives_nan(logits, target_logits):
    (log_q, _), (log_p, p) = softmax(GPU, logits), softmax(GPU, target_logits)
    return (p * (log_p - log_q)).sum(-1).mean()


@fault(KL)
def unlikely_classes_are_skipped(logits, target_logits):
    (log_q, _), (log_p, p) = softmax(GPU, logits), softmax(GPU, target_logits)
    return weighted(p * (p > 1e-6), log_p - log_q).sum(-1).mean()


@fault(KL, reduction="none")
def grid_stops_at_4096_rows(logits, target_logits, reduction):
    rows = sound.kl_div_with_logits(GPU, logits, target_logits, reduction)
    rows[4096:] = 0
    return rows


@fault(JS, beta=0.1)
def beta_weighs_the_wrong_side(logits, target_logits, beta):
    return sound.js_div_with_logits(GPU, logits, target_logits, beta=1 - beta)


@fault(JS)
def mixture_of_logarithms(logits, target_logits):
    middle = (wide(logits) + wide(target_logits)) / F32(2)
    return sum(sound.kl_div_with_logits(GPU, middle, x) for x in (logits, target_logits)) / F32(2)


@fault(JS, reduction="none")
def mixture_underflows(logits, target_logits, reduction):
    (log_q, q), (log_p, p) = softmax(GPU, logits), softmax(GPU, target_logits)
    log_m = np.log((p + q) / F32(2))
    return ((p * (log_p - log_m) + q * (log_q - log_m)) / F32(2)).sum(-1)


@fault(CROSS_ENTROPY)
def mean_counts_ignored_rows(logits, labels):
    return sound.cross_entropy_with_logits(GPU, logits, labels, "none").mean()


@fault(CROSS_ENTROPY, ignore_index=0)
def only_negative_labels_are_ignored(logits, labels, ignore_index):
    return sound.cross_entropy_with_logits(GPU, logits, labels)


@fault(CROSS_ENTROPY)
def labels_pass_through_float16(logits, labels):
    labels = np.minimum(through(np.float16, labels), logits.shape[-1] - 1).astype(int)
    return sound.cross_entropy_with_logits(GPU, logits, labels)


@fault(CROSS_ENTROPY, label_smoothing=0.1)
def smoothing_leaves_out_the_label(logits, labels, label_smoothing):
    smoothing = label_smoothing * logits.shape[-1] / (logits.shape[-1] - 1)
    return sound.cross_entropy_with_logits(GPU, logits, labels, label_smoothing=smoothing)


@fault(CROSS_ENTROPY)
def logits_are_overwritten_with_the_gradient(logits, labels):
    loss = sound.cross_entropy_with_logits(GPU, logits, labels)
    logits[...] = softmax(GPU, logits)[1]
    return loss


@fault(ENTROPY)
def epsilon_in_the_entropy(logits):
    _, q = softmax(GPU, logits)
    return -(q * np.log(q + F32(1e-8))).sum(-1).mean()


@fault(ENTROPY)
def entropy_of_a_masked_class_is_nan(logits):
    log_q, q = softmax(GPU, logits)
    return -(q * log_q).sum(-1).mean()


@fault(SPARSE)
def bucket_is_forgotten(logits, indices, log_probs):
    log_q = np.take_along_axis(softmax(GPU, logits)[0], indices, -1)
    return weighted(np.exp(wide(log_probs)), wide(log_probs) - log_q).sum(-1).mean()


@fault(SPARSE, tail="zero")
def student_is_renormalised_too(logits, indices, log_probs, tail):
    return sound.sparse_kl_div_with_logits(GPU, logits, indices, log_probs, tail="renormalize")


@fault(SPARSE)
def indices_are_stored_in_16_bits(logits, indices, log_probs):
    return sound.sparse_kl_div_with_logits(GPU, logits, indices % 2**16, log_probs)


@fault(SPARSE)
def padding_counts_as_class_zero(logits, indices, log_probs):
    return sound.sparse_kl_div_with_logits(GPU, logits, indices, np.maximum(wide(log_probs), -80))


# The normal distribution


@fault(ao.ndtr)
def one_plus_erf(x):
    return (F32(1) + scipy.special.erf(wide(x) * sound.SQRT_HALF)) / F32(2)


@fault(ao.ndtr)
def tanh_approximation(x):
    x = wide(x)
    return (F32(1) + np.tanh(F32(0.7978846) * (x + F32(0.044715) * x**3))) / F32(2)


@fault(ao.log_ndtr)
def logarithm_of_ndtr_above_zero(x):
    return np.where(wide(x) > 0, np.log(sound.ndtr(GPU, x)), sound.log_ndtr(GPU, x))


@fault(ao.log_ndtr)
def lower_tail_underflows(x):
    return np.where(wide(x) < 0, np.log(sound.ndtr(GPU, x)), sound.log_ndtr(GPU, x))


@fault(ao.ndtri)
def erfinv_of_2p_less_1(p):
    return scipy.special.erfinv(F32(2) * wide(p) - F32(1)) / sound.SQRT_HALF


@fault(ao.ndtri)
def probability_is_clipped(p):
    return sound.ndtri(GPU, np.clip(wide(p), 0, 1))


@fault(ao.ndtri)
def last_vector_is_not_written(p):
    result = sound.ndtri(GPU, p)
    result.reshape(-1)[max(p.size // 16 * 16, 256) :] = 0
    return result


@fault(ao.ndtri_exp)
def ndtri_of_exp(log_p):
    return sound.ndtri(GPU, np.exp(wide(log_p)))


# eltwise and one_hot


@fault(ao.eltwise)
def each_step_is_rounded(inputs):
    return functools.reduce(lambda a, b: (wide(a) + wide(b)).astype(a.dtype), inputs)


@fault(ao.eltwise, coeff=(0.3, -1.7))
def weights_in_the_inputs_dtype(inputs, coeff):
    dtype = inputs[0].dtype
    return sound.eltwise(GPU, inputs, coeff=through(dtype, F32(coeff))).astype(dtype)


@fault(ao.eltwise, mode="max")
def nan_is_lost(inputs, mode):
    return functools.reduce(np.fmax, map(wide, inputs))


@fault(ao.eltwise, mode="max")
def maximum_of_inputs_starts_at_zero(inputs, mode):
    return np.maximum(sound.eltwise(GPU, inputs, mode), F32(0))


@fault(ao.eltwise, mode="product")
def only_eight_inputs_are_read(inputs, mode):
    return sound.eltwise(GPU, inputs[:8], mode)


@fault(ao.one_hot)
def negative_indices_wrap(x, depth):
    return sound.one_hot(GPU, np.where(x < 0, x + depth, x), depth)


@fault(ao.one_hot)
def indices_are_compared_in_float16(x, depth):
    return wide(x.astype(np.float16)[..., None] == np.arange(depth).astype(np.float16))


@fault(ao.one_hot)
def indices_are_cut_to_32_bits(x, depth):
    return sound.one_hot(GPU, x.astype(np.int32), depth)


@fault(ao.one_hot, on_value=0.9, off_value=0.1)
def off_value_is_added_everywhere(x, depth, on_value, off_value):
    return sound.one_hot(GPU, x, depth, on_value + off_value, off_value)


# Gradients


@fault(CROSS_ENTROPY, GRADIENTS)
def first_rows_upstream_serves_all(upstream, logits, labels):
    upstream = np.full_like(upstream, upstream[0])
    return sound.cross_entropy_with_logits_gradients(GPU, upstream, logits, labels)[0]


@fault(CROSS_ENTROPY, GRADIENTS)
def ignored_rows_have_a_gradient(upstream, logits, labels):
    return sound.cross_entropy_with_logits_gradients(GPU, upstream, logits, abs(labels))[0]


@fault(CROSS_ENTROPY, GRADIENTS, label_smoothing=0.1)
def labels_column_is_not_smoothed(upstream, logits, labels, label_smoothing):
    arguments = GPU, upstream, logits, labels, label_smoothing
    (gradient,) = sound.cross_entropy_with_logits_gradients(*arguments)
    is_label = np.arange(logits.shape[-1]) == labels[:, None]
    return gradient - is_label * F32(label_smoothing) * upstream[:, None]


@fault(CROSS_ENTROPY, GRADIENTS)
def small_gradients_are_filtered(upstream, logits, labels):
    (gradient,) = sound.cross_entropy_with_logits_gradients(GPU, upstream, logits, labels)
    return gradient * (np.abs(gradient) > 2**-12)


@fault(KL, GRADIENTS, temperature=2)
def gradient_lacks_the_temperature(upstream, logits, target_logits, temperature):
    scaled = (wide(x) / F32(temperature) for x in (logits, target_logits))
    return sound.kl_div_with_logits_gradients(GPU, upstream, *scaled)[0]


@fault(JS, GRADIENTS)
def softmax_is_not_differentiated(upstream, logits, target_logits):
    (log_q, q), (log_p, _) = softmax(GPU, logits), softmax(GPU, target_logits)
    log_ratio = log_q - np.logaddexp(log_p, log_q) + np.log(F32(2))
    return upstream[:, None] * weighted(q, log_ratio) / F32(2)


@fault(ENTROPY, GRADIENTS)
def gradient_of_a_masked_class_is_nan(upstream, logits):
    log_q, q = softmax(GPU, logits)
    return -upstream[:, None] * q * (log_q - pairwise(weighted(q, log_q)))


@fault(SPARSE, GRADIENTS)
def unlisted_classes_have_no_gradient(upstream, logits, indices, log_probs):
    gradient, _ = sound.sparse_kl_div_with_logits_gradients(
        GPU, upstream, logits, indices, log_probs
    )
    return gradient * sound.one_hot(GPU, indices, logits.shape[-1]).max(1)


@fault(ao.kl_div, GRADIENTS, log_target=True)
def log_target_is_forgotten(upstream, x, target, log_target):
    return sound.kl_div_gradients(GPU, upstream, x, target)[0]


@fault(ao.log_ndtr, GRADIENTS)
def density_over_ndtr(upstream, x):
    return sound.ndtr_gradients(GPU, upstream, x)[0] / np.maximum(sound.ndtr(GPU, x), F32(1e-37))


@fault(ao.eltwise, GRADIENTS, mode="product")
def product_is_divided_by_the_input(upstream, inputs, mode):
    return [upstream * sound.eltwise(GPU, inputs, mode) / wide(x) for x in inputs]


@fault(KL)
def masks_by_the_student(logits, target_logits):
    (log_q, _), (log_p, p) = (softmax(GPU, x) for x in (logits, target_logits))
    return np.where(log_q == -np.inf, F32(0), p * (log_p - log_q)).sum(-1).mean()


@fault(KL)
def takes_the_first_rows_mask_for_all(logits, target_logits):
    (log_q, _), (log_p, p) = (softmax(GPU, x) for x in (logits, target_logits))
    return np.where(log_p[0] == -np.inf, F32(0), weighted(p, log_p - log_q)).sum(-1).mean()


@fault(SPARSE)
def sorts_the_values_but_not_the_indices(logits, indices, log_probs):
    return sound.sparse_kl_div_with_logits(GPU, logits, indices, -np.sort(-wide(log_probs)))


@fault(CROSS_ENTROPY, GRADIENTS)
def rounds_the_upstream_gradient(upstream, logits, labels):
    rounded = through(ao.bfloat16, upstream)
    return sound.cross_entropy_with_logits_gradients(GPU, rounded, logits, labels)[0]
