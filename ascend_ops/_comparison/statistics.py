"""The statistics of one comparison, worked out in float64."""

import math
from typing import Any

import numpy as np

from .measured import Array, MeasuredRows
from .uncertainty import Estimate, Groups

Statistics = dict[str, Any]

PERCENTILES = ("0.1", "1", "5", "10", "25", "75", "90", "95", "99", "99.9")
# Labels are called misplaced only if moving them at least halves the reference's perplexity, and
# chance cannot explain that.
_LEAST_GAIN, _LARGEST_P, _FEWEST_GAINS = math.log(2), 1e-4, 8


def summarise(rows: MeasuredRows) -> Statistics:
    groups = Groups(rows.positions)
    with np.errstate(all="ignore"):
        found = {
            "rows": len(rows.kl),
            "kl": _distribution(rows.kl, groups),
            "reverse_kl": _distribution(rows.reverse_kl, groups),
            "same_top": mean_and_sem(groups.estimate(rows.same_top)),
        }
        if rows.nll is not None and rows.target_nll is not None:
            nll, target_nll = capped_alike(rows.nll, rows.target_nll, rows._nll_caps)
            changes = np.exp(-nll) - np.exp(-target_nll)
            rms = np.sqrt(np.sum(changes**2) / len(changes))
            found |= {
                "perplexity": _exp_of_mean(rows.nll, groups),
                "target_perplexity": _exp_of_mean(rows.target_nll, groups),
                "perplexity_ratio": _exp_of_mean(nll - target_nll, groups),
                "delta_p": _distribution(changes, groups) | {"rms": number(rms)},
            }
        if rows._rounding is not None:
            added, weights = rows._rounding[np.isfinite(rows._rounding[:, 0])].T
            found["rounding_kl"] = number(np.sum(added * weights) / np.sum(weights))
    remarks = {
        "non_finite": _non_finite(rows),
        "floored_labels": _floored_labels(rows),
        "label_shift": _label_shift(rows._shift_gains),
        "note": " ".join(rows._notes),
    }
    return found | {key: remark for key, remark in remarks.items() if remark}


def capped_alike(one: Array, other: Array, caps: Array | None) -> list[Array]:
    """Cap two log-losses alike, so that a file which floors log-probabilities favours neither."""
    pair = [each.astype(np.float64) for each in (one, other)]
    if caps is None:
        return pair
    return [np.where(np.isfinite(each), np.minimum(each, caps.min(-1)), each) for each in pair]


def number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def mean_and_sem(estimate: Estimate) -> Statistics:
    return {"mean": number(estimate.mean), "sem": number(estimate.sem)}


def worst_last(values: Array) -> Array:
    """Return values that sort with NaN and infinities last."""
    return np.where(np.isfinite(values), values, np.inf)


def _exp_of_mean(values: Array, groups: Groups) -> Statistics:
    mean, sem, _ = groups.estimate(values)
    factor = np.exp(mean) if math.isfinite(mean) else math.nan
    return {"mean": number(factor), "sem": number(factor * sem)}


def _distribution(values: Array, groups: Groups) -> Statistics:
    # NumPy's own percentile gives NaN beside an infinity, even where that has no weight.
    ordered = np.sort(worst_last(values)) if len(values) else np.array([np.nan])
    ranks = np.array([0, 100, 50, *map(float, PERCENTILES)]) * (len(ordered) - 1) / 100
    below, above = (ordered[end(ranks).astype(int)].astype(float) for end in (np.floor, np.ceil))
    lowest, highest, median, *percentiles = map(number, below + ranks % 1 * (above - below))
    return mean_and_sem(groups.estimate(values)) | {
        "min": lowest,
        "max": highest,
        "median": median,
        "percentiles": dict(zip(PERCENTILES, percentiles, strict=True)),
    }


def _non_finite(rows: MeasuredRows) -> Statistics:
    return {
        name: {"nan": int(np.isnan(values).sum()), "inf": int(np.isinf(values).sum())}
        for name in ("kl", "reverse_kl", "nll", "target_nll")
        if (values := getattr(rows, name)) is not None and not np.isfinite(values).all()
    }


def _floored_labels(rows: MeasuredRows) -> Statistics:
    if rows._nll_caps is None:
        return {}
    sides = {"perplexity": rows.nll, "target_perplexity": rows.target_nll}
    return {
        key: count
        for (key, nll), caps in zip(sides.items(), rows._nll_caps.T, strict=True)
        if (count := int(np.sum(np.isfinite(caps) & (nll >= caps))))
    }


def _label_shift(gains: Array | None) -> Statistics:
    """Report a shift of the labels by one row, if the reference fits them far better that way."""
    shifts = []
    for offset, column in zip((1, -1), [] if gains is None else gains.T, strict=False):
        known = column[~np.isnan(column)]
        gain = Groups(np.arange(len(known))[:, None]).estimate(known)
        if gain.mean > _LEAST_GAIN and len(known) >= _FEWEST_GAINS and gain.p < _LARGEST_P:
            shifts.append({"offset": offset, "perplexity_factor": math.exp(gain.mean)})
    return max(shifts, key=lambda shift: shift["perplexity_factor"], default={})
