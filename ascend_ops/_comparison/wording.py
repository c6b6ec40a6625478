"""The sentences of a report: warnings, the conclusion, and notes on reading its figures."""

from collections.abc import Sequence

from .measured import NO_TOP
from .ranking import Ranked
from .statistics import Statistics
from .uncertainty import Groups

_SIGNIFICANT = 0.05
# Rounding is called out once it explains this share of the KL.
_NOTABLE_ROUNDING = 0.1
# If a smaller share of rows has the same top class, the inputs' rows may be misaligned.
_LEAST_SAME_TOP, _ENOUGH_ROWS = 0.02, 100
_ROW_VALUES = {
    "kl": "KL",
    "reverse_kl": "reverse KL",
    "nll": "log-loss",
    "target_nll": "reference's log-loss",
}


def name_of(model: Ranked) -> str:
    """Escape what cannot be shown, such as a line break in a file's name."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in model.name)


def _counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def opening(ranked: Sequence[Ranked]) -> list[str]:
    lines = [line for model in ranked for line in _not_finite(model, ranked, ["kl"])]
    if lines:
        lines[-1] += " Such rows count as the worst."
    if any(NO_TOP in tops for model in ranked if (tops := model.rows._reference_tops) is not None):
        lines.append("The reference's own logits give NaN; mend it, or mask those rows.")
    lines += [line for model in ranked for line in _out_of_step(model, ranked)]
    lines += _misplaced_labels(ranked[0].summary)
    lines.append(_choice(ranked) if len(ranked) > 1 else _distance(ranked[0].summary))
    for model in ranked:
        added, kl = model.summary.get("rounding_kl"), model.summary["kl"]["mean"]
        if added and kl and added > _NOTABLE_ROUNDING * kl:
            share = "all" if added >= kl else f"{added / kl:.0%}"
            lines.append(
                f"Rounding of the logits explains about {share} of the KL{_of(model, ranked)}; "
                "compute and save them in float32."
            )
            break
    return lines


def notes(ranked: Sequence[Ranked]) -> list[str]:
    best = ranked[0]
    lines = [Groups(best.rows.positions).describe()]
    for model in ranked:
        if "kl" not in model.summary.get("non_finite", {}):
            lines += _not_finite(model, ranked, ["reverse_kl", "nll", "target_nll"])
    floored = {
        name_of(model) if len(ranked) > 1 else "the model": model.summary.get(
            "floored_labels", {}
        ).get("perplexity")
        for model in ranked
    }
    floored["the reference"] = best.summary.get("floored_labels", {}).get("target_perplexity")
    if counts := [f"{_counted(n, 'label')} of {owner}" for owner, n in floored.items() if n]:
        lines.append(
            f"A perplexity after >= is a lower bound, as llama.cpp's file floors "
            f"{' and '.join(counts)}. The ratio and the change in p(label) floor both sides alike."
        )
    return lines + ([best.summary["note"]] if "note" in best.summary else [])


def _of(model: Ranked, ranked: Sequence[Ranked]) -> str:
    return f" of {name_of(model)}" if len(ranked) > 1 else ""


def _not_finite(model: Ranked, ranked: Sequence[Ranked], keys: list[str]) -> list[str]:
    lines = []
    for key in keys:
        if counts := model.summary.get("non_finite", {}).get(key):
            kinds = {"NaN": counts["nan"], "infinite": counts["inf"]}
            found = " and ".join(f"{kind} in {_counted(n)}" for kind, n in kinds.items() if n)
            lines.append(f"The {_ROW_VALUES[key]}{_of(model, ranked)} is {found}.")
    return lines


def _out_of_step(model: Ranked, ranked: Sequence[Ranked]) -> list[str]:
    summary = model.summary
    is_telling = summary["rows"] >= _ENOUGH_ROWS and summary["kl"]["mean"] is not None
    if not is_telling or summary["same_top"]["mean"] >= _LEAST_SAME_TOP:
        return []
    return [
        f"Hardly any row{_of(model, ranked)} has the reference's top class; are they the same "
        "rows, in the same order?"
    ]


def _misplaced_labels(summary: Statistics) -> list[str]:
    if not (shift := summary.get("label_shift")):
        return []
    mistake, neighbour, remedy = (
        ("unshifted", "next", "Pair logits[:, :-1] with tokens[:, 1:].")
        if shift["offset"] == 1
        else ("shifted once too often", "previous", "Shift them by one position only.")
    )
    return [
        f"The labels look {mistake}, so the perplexities mislead: the reference's is about "
        f"{shift['perplexity_factor']:,.0f} times lower with each row's {neighbour} label. {remedy}"
    ]


def _distance(summary: Statistics) -> str:
    rows, kl = _counted(summary["rows"]), summary["kl"]["mean"]
    if kl is None:
        return f"The model has no finite mean KL from the reference, on {rows}."
    same = summary["same_top"]["mean"]
    return (
        f"The model has a mean KL of {kl:.3g} from the reference, on {rows}, and the same top "
        f"class in {same if same == 1 else min(same, 0.999):.1%} of them."
    )


def _choice(ranked: Sequence[Ranked]) -> str:
    best, *others = ranked
    rows, kl = _counted(best.summary["rows"]), best.summary["kl"]["mean"]
    if kl is None:
        return f"No model has a finite mean KL from the reference, on {rows}."
    rivals = [
        (model, model.versus_best["kl"]["p"])
        for model in others
        if model.versus_best and model.summary["kl"]["mean"] is not None
    ]
    if not rivals:
        return f"{name_of(best)} is the only model with a finite mean KL, {kl:.3g}, on {rows}."
    for model, _ in rivals:
        if (model.rows.kl == best.rows.kl).all():
            return (
                f"{name_of(best)} and {name_of(model)} have the lowest mean KL, {kl:.3g}, and the "
                f"same KL in each of {rows}."
            )
        if _less_rounding(model) < _less_rounding(best):
            return (
                f"{name_of(best)} has the lowest mean KL, {kl:.3g}, on {rows}, but rounding of the "
                f"logits may explain its lead over {name_of(model)}."
            )
    if close := [name_of(model) for model, p in rivals if p is None or p >= _SIGNIFICANT]:
        return (
            f"{name_of(best)} has the lowest mean KL, {kl:.3g}, but on {rows} it cannot be told "
            f"apart from {' or '.join(close)}."
        )
    runner_up = rivals[0][0]
    return (
        f"{name_of(best)} is the closest to the reference, on {rows}: its mean KL is {kl:.3g}, "
        f"against {runner_up.summary['kl']['mean']:.3g} for {name_of(runner_up)}, and that is "
        "more than chance explains."
    )


def _less_rounding(model: Ranked) -> float:
    return float(model.summary["kl"]["mean"] - (model.summary.get("rounding_kl") or 0))
