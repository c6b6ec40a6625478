"""Pairs models that were compared with one reference on the same rows, and ranks them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .measured import PUBLIC_ARRAYS, Array, MeasuredRows
from .statistics import Statistics, capped_alike, mean_and_sem, number, summarise
from .uncertainty import Groups


class Ranked(NamedTuple):
    name: str
    rows: MeasuredRows
    summary: Statistics
    versus_best: Statistics | None


def rank(names: Sequence[str], models: Sequence[MeasuredRows]) -> list[Ranked]:
    """Put the lowest mean KL first. Models with rows that are not finite come last."""

    def badness(named: tuple[str, MeasuredRows]) -> tuple[int, float]:
        kl = named[1].kl
        finite = kl[np.isfinite(kl)]
        with np.errstate(over="ignore"):
            return len(kl) - len(finite), float(finite.sum(dtype=np.float64))

    ordered = sorted(zip(names, models, strict=True), key=badness)
    return [
        Ranked(name, rows, summarise(rows), versus(rows, ordered[0][1]) if place else None)
        for place, (name, rows) in enumerate(ordered)
    ]


def versus(one: MeasuredRows, other: MeasuredRows) -> Statistics:
    _check_same_rows(one, other)
    pairs: dict[str, Sequence[Array]] = {
        "kl": (one.kl, other.kl),
        "same_top": (one.same_top, other.same_top),
    }
    if one.nll is not None and other.nll is not None:
        caps = [each._nll_caps[:, 0] for each in (one, other) if each._nll_caps is not None]
        pairs["nll"] = capped_alike(one.nll, other.nll, np.column_stack(caps) if caps else None)
    groups = Groups(one.positions)
    with np.errstate(all="ignore"):
        found = {
            key: groups.estimate(np.subtract(first, second, dtype=np.float64))
            for key, (first, second) in pairs.items()
        }
    return {key: mean_and_sem(each) | {"p": number(each.p)} for key, each in found.items()}


def _check_same_rows(one: MeasuredRows, other: MeasuredRows) -> None:
    rule = "versus needs two comparisons of the same rows, against one reference"
    if one.positions.shape != other.positions.shape:
        raise ValueError(
            f"{rule}; their positions have shapes {one.positions.shape} and {other.positions.shape}"
        )
    if (differs := (one.positions != other.positions).any(-1)).any():
        first, second = (tuple(each.positions[differs.argmax()].tolist()) for each in (one, other))
        raise ValueError(f"{rule}; one has a row at {first} where the other has one at {second}")
    if one._reference_tops is not None and other._reference_tops is not None:
        seen = (one._reference_tops >= 0) & (other._reference_tops >= 0)
        differs = (one._reference_tops != other._reference_tops)[seen]
        if differs.sum() > max(len(differs) / 2, 2):  # Rounding can move a few.
            raise ValueError(
                f"{rule}; their references have different top classes in {differs.sum()} of the "
                f"{len(differs)} rows that were looked at"
            )
    if one.target_nll is not None and other.target_nll is not None:
        nlls = one.target_nll, other.target_nll
        if (differs := ~np.isclose(*nlls, rtol=1e-3, atol=1e-3, equal_nan=True)).any():
            row = differs.argmax()
            raise ValueError(
                f"{rule}; at {tuple(one.positions[row].tolist())} their references give the label "
                f"log-losses of {nlls[0][row]:.4g} and {nlls[1][row]:.4g}"
            )


def as_json(ranked: Sequence[Ranked]) -> Statistics:
    if len(ranked) == 1:
        return ranked[0].summary
    return {
        "models": [
            {"name": name, **summary, **({"versus_best": versus_best} if versus_best else {})}
            for name, _, summary, versus_best in ranked
        ]
    }


def as_arrays(names: Sequence[str], models: Sequence[MeasuredRows]) -> dict[str, Any]:
    """Return the arrays of one model, or those of several stacked, with their shared positions."""
    keys = [key for key in PUBLIC_ARRAYS if getattr(models[0], key) is not None]
    if len(models) == 1:
        arrays = {key: getattr(models[0], key) for key in keys}
    else:
        arrays = {key: np.stack([getattr(model, key) for model in models]) for key in keys}
        arrays["names"] = np.array(names)
    return arrays | {"positions": models[0].positions}
