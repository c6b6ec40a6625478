"""Gradients on the hard inputs. Each function yields errors as shares of the stated bound."""

import numpy as np

import ascend_ops
from tests import references
from tests.accuracy import hard_probabilities, hard_rows, hard_terms


def _shares(found, exact, bound):
    info = np.finfo(found.dtype)
    in_range = np.abs(exact) + bound < info.max
    errors = np.abs(found[in_range] - exact[in_range]) / (bound[in_range] + info.smallest_subnormal)
    return np.nan_to_num(errors, nan=np.inf).astype(float)


def kl_terms(dtype, count):
    for log_target in (False, True):
        for name, x, target in hard_terms.terms(dtype, log_target, count):
            weight = np.random.default_rng(0).uniform(-1, 1, count).astype(dtype)
            found = ascend_ops.backward(ascend_ops.kl_div, weight, x, target, "none", log_target)
            expected = references.kl_gradients(x, target, log_target, weight, dtype)
            for argument, gradient in found.items():
                inputs = {"of": argument, "family": name, "log_target": log_target}
                yield _shares(gradient, *expected[argument]), inputs


def kl_rows(dtype, lengths):
    for seed, length in enumerate(lengths):
        for family in hard_rows.FAMILIES:
            for *pair, temperature, kl in hard_rows.batches(family, dtype, length, seed):
                # An upstream gradient of T keeps the gradients in range at any temperature.
                found = ascend_ops.backward(
                    ascend_ops.kl_div_with_logits,
                    temperature,
                    *pair,
                    "sum",
                    temperature=temperature,
                )
                exact = references.kl_rows_gradients_exact(*pair, temperature)
                bounds = references.kl_rows_gradient_bounds(kl[:, None], np.ones(length), dtype)
                for argument, *expected in zip(found, exact, bounds, strict=True):
                    inputs = {"of": argument, "family": family, "length": length}
                    yield _shares(found[argument], *np.broadcast_arrays(*expected)), inputs


def ndtri(dtype, count):
    smallest = np.finfo(dtype).smallest_subnormal
    p = np.r_[hard_probabilities.samples(count), np.geomspace(smallest, 0.5, count)].astype(dtype)
    p = p[(p > 0) & (p < 1)]
    x, upstream = references.ndtri_exact(p), dtype(1e-20)
    exact = upstream * np.exp(x * x / 2) * np.sqrt(8 * np.arctan(np.longdouble(1)))
    found = ascend_ops.backward(ascend_ops.ndtri, upstream, p)["p"]
    yield _shares(found, exact, 4 * np.finfo(dtype).eps * (1 + x * x) * exact), {"of": "p"}
