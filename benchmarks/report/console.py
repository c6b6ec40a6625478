"""What a run prints."""

from collections import Counter
from statistics import geometric_mean

from ..harness.results import (
    FLOOR,
    LIMITS,
    OURS,
    SPECIALISTS,
    Result,
    duration,
    mean_ratio,
    size_name,
)


def _timing(result: Result, library: str) -> str:
    return f"{duration(result.seconds(library)):>8} ±{result.spread(library):<3.0%}"


def line(result: Result) -> str:
    parts = [f"{result.case:<45} {result.dtype:<8} {size_name(result.size):>8}"]
    parts.append(_timing(result, OURS))
    if peer := result.fastest_peer:
        parts.append(f"{peer:>7} {_timing(result, peer)} {result.ratio:6.2f}x")
        parts.append(f"target {result.target:<3g}")
    else:
        parts.append(f"{result.seconds() / result.size * 1e9:8.3f} ns/element")
    for name in (FLOOR, *LIMITS):
        if multiple := result.multiple_of(name):
            parts.append(f"{multiple:.2f} of {name}")
    for name in SPECIALISTS:
        if multiple := result.multiple_of(name):
            parts.append(f"{1 / multiple:.2f}x {name}")
    parts += [f"{name} peak {peak / 2**20:.0f} MiB" for name, peak in result.peak_bytes.items()]
    parts.append({"floor": "pass (floor)", "short": "SHORT"}.get(result.verdict, result.verdict))
    return "  ".join(parts).rstrip()


def _totals(name: str, results: list[Result]) -> str:
    verdicts = Counter(result.verdict for result in results)
    text = f"{name:<26} {len(results):>4} rows"
    text += f" {verdicts['pass']:>4} pass {verdicts['floor']:>4} at the floor"
    text += f" {verdicts['short']:>4} short"
    if ratio := mean_ratio(results):
        text += f"  {ratio:6.2f}x the fastest peer"
    if floors := [floor for result in results if (floor := result.multiple_of(FLOOR))]:
        text += f"  {geometric_mean(floors):.2f} of floor"
    return text


def summary(results: list[Result]) -> str:
    lines = []
    if short := [result for result in results if result.verdict == "short"]:
        lines += ["", "Short:", *(f"{result.suite:<11} {line(result)}" for result in short)]
    lines += ["", "Geometric means:"]
    for suite in dict.fromkeys(result.suite for result in results):
        in_suite = [result for result in results if result.suite == suite]
        lines.append(_totals(suite, in_suite))
        if suite == "main":
            for operator in dict.fromkeys(result.operator for result in in_suite):
                rows = [result for result in in_suite if result.operator == operator]
                lines.append(_totals(f"  {operator}", rows))
    return "\n".join(lines)
