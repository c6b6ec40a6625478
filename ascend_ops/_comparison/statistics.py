"""The statistics of a comparison, worked out in float64."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Statistics = dict[str, Any]

PERCENTILES = ("0.1", "1", "5", "10", "25", "75", "90", "95", "99", "99.9")


def summarise(
    kl: Array, reverse_kl: Array, same_top: Array, nll: Array | None, target_nll: Array | None
) -> Statistics:
    measured = {"kl": kl, "reverse_kl": reverse_kl}
    with np.errstate(all="ignore"):
        found = {
            "rows": len(kl),
            "kl": _distribution(kl),
            "reverse_kl": _distribution(reverse_kl),
            "same_top": _mean(same_top[~np.isnan(kl)]),
        }
        if nll is not None and target_nll is not None:
            measured |= {"nll": nll, "target_nll": target_nll}
            changes = delta_p(nll, target_nll)
            both = np.isfinite(nll) & np.isfinite(target_nll)
            found |= {
                "perplexity": _exp_of_mean(nll[both]),
                "target_perplexity": _exp_of_mean(target_nll[both]),
                "perplexity_ratio": _exp_of_mean(np.subtract(nll, target_nll, dtype=float)),
                "delta_p": _distribution(changes) | {"rms": _root_mean_square(changes)},
            }
    non_finite = {
        name: {"nan": int(np.isnan(values).sum()), "inf": int(np.isinf(values).sum())}
        for name, values in measured.items()
        if not np.isfinite(values).all()
    }
    return found | ({"non_finite": non_finite} if non_finite else {})


def delta_p(nll: Array, target_nll: Array) -> Array:
    """Return the model's probability of each label less the reference's."""
    with np.errstate(under="ignore"):
        return np.asarray(np.exp(-nll, dtype=float) - np.exp(-target_nll, dtype=float))


def finite(values: Array) -> NDArray[np.float64]:
    return np.asarray(values[np.isfinite(values)], float)


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _mean(values: Array) -> Statistics:
    values = finite(values)
    count = len(values)
    return {
        "mean": _number(values.mean()) if count else None,
        "sem": _number(values.std(ddof=1) / math.sqrt(count)) if count > 1 else None,
    }


def _exp_of_mean(values: Array) -> Statistics:
    mean, sem = (math.nan if value is None else value for value in _mean(values).values())
    return {"mean": _number(np.exp(mean)), "sem": _number(np.exp(mean) * sem)}


def _root_mean_square(values: Array) -> float | None:
    values = finite(values)
    return _number(np.sqrt(np.mean(values**2))) if len(values) else None


def _distribution(values: Array) -> Statistics:
    levels = [0, 100, 50, *map(float, PERCENTILES)]
    kept = finite(values)
    found = (
        np.percentile(kept, levels, overwrite_input=True) if len(kept) else [math.nan] * len(levels)
    )
    lowest, highest, median, *percentiles = map(_number, found)
    return _mean(values) | {
        "min": lowest,
        "max": highest,
        "median": median,
        "percentiles": dict(zip(PERCENTILES, percentiles, strict=True)),
    }
