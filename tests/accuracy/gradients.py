"""Gradients on the hard inputs. Each function yields errors divided by the stated bound."""

import numpy as np

import ascend_ops
from tests.accuracy import hard_rows, hard_terms, hard_values
from tests.support import exact_normal, references
from tests.support.losses import LOSSES, exact_rows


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
            for *pair, temperature in hard_rows.long_rows(family, dtype, length, seed):
                # An upstream gradient of T keeps the gradients in range at any temperature.
                found = ascend_ops.backward(
                    ascend_ops.kl_div_with_logits,
                    temperature,
                    *pair,
                    "sum",
                    temperature=temperature,
                )
                kl, exact = exact_rows(LOSSES["kl"], pair[0], pair[1:], temperature)
                bounds = references.kl_rows_gradient_bounds(kl[:, None], np.ones(length), dtype)
                for argument, *expected in zip(found, exact.values(), bounds, strict=True):
                    inputs = {"of": argument, "family": family, "length": length}
                    yield _shares(found[argument], *np.broadcast_arrays(*expected)), inputs


def of_normal(name, dtype, count):
    info, function = np.finfo(dtype), getattr(ascend_ops, name)
    with np.errstate(over="ignore"):
        x = np.r_[hard_values.samples(name, count).astype(dtype), hard_values.seams(name, dtype, 1)]
    x = x[np.isfinite(x) & np.isfinite(function(x))]
    slopes, growth = exact_normal.exact_slopes(name, x), 1
    if name.startswith("ndtri"):  # The slope is worked out from the rounded result.
        quantiles = references.widen(function(x))
        growth += (quantiles if name == "ndtri" else quantiles.clip(0)) ** 2
    for upstream in dtype(1e-20), dtype(-3e20), info.smallest_subnormal:
        (found,) = ascend_ops.backward(function, upstream, x).values()
        exact = upstream * slopes
        yield (
            _shares(found, exact, 4 * info.eps * growth * np.abs(exact)),
            {"upstream": float(upstream)},
        )
