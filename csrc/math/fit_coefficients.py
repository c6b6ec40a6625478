"""Print coefficients.h: ``python csrc/math/fit_coefficients.py > csrc/math/coefficients.h``.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to minimax.
Coefficients are rounded one at a time from the lowest power, and the rest are fitted again to
absorb each rounding. All arithmetic is mpmath's, so the output is the same on every machine.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

NODES = 120

Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Precision:
    """A float format, and the size of each approximation in it."""

    width: int
    digits: int
    suffix: str
    log_degree: int
    log_curve_degree: int
    exp_degree: int

    def round(self, value: mpf, digits: int | None = None) -> mpf:
        with mp.workprec(digits or self.digits):
            return +value

    def literal(self, value: mpf) -> str:
        mantissa, exponent = float(value).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT32 = Precision(32, 24, "F", 7, 8, 4)
FLOAT64 = Precision(64, 53, "", 6, 19, 9)


@dataclass(frozen=True)
class Fit:
    coefficients: list[mpf]
    error: mpf


def fit(
    function: Function,
    interval: tuple[mpf, mpf],
    degree: int,
    precision: Precision,
    unit: Function,
    fixed: tuple[int, ...] = (),
) -> Fit:
    """Approximate `function`, with errors measured in `unit` and the first terms `fixed`."""
    middle, radius = sum(interval) / 2, (interval[1] - interval[0]) / 2
    nodes = [middle + radius * mp.cospi(mpf(k) / (NODES - 1)) for k in range(NODES)]
    values = [function(x) for x in nodes]
    weights = [1 / unit(x) for x in nodes]
    basis = [[w * x**k for x, w in zip(nodes, weights, strict=True)] for k in range(degree + 1)]
    gram = mp.matrix([[mp.fdot(a, b) for a in basis] for b in basis])
    residual = [w * y for w, y in zip(weights, values, strict=True)]
    coefficients = []
    for k in range(degree + 1):
        if k < len(fixed):
            coefficient = mpf(fixed[k])
        else:
            projections = mp.matrix([mp.fdot(row, residual) for row in basis[k:]])
            coefficient = precision.round(mp.lu_solve(gram[k:, k:], projections)[0])
        coefficients.append(coefficient)
        residual = [r - coefficient * b for r, b in zip(residual, basis[k], strict=True)]
    return Fit(coefficients, max(map(abs, residual)))


def fit_log(precision: Precision) -> Fit:
    """Fit log(1 + f) / f in float32. In float64, fit log(1 + f) / s in s^2, for s = f / (2 + f)."""
    if precision is FLOAT32:

        def over_fraction(f: mpf) -> mpf:
            return mp.log1p(f) / f

        interval = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
        return fit(over_fraction, interval, precision.log_degree, precision, over_fraction, (1,))

    def over_ratio(square: mpf) -> mpf:
        return 2 * mp.hyp2f1(0.5, 1, 1.5, square)

    interval = (mpf(0), (3 - mp.sqrt(8)) ** 2)
    return fit(over_ratio, interval, precision.log_degree, precision, over_ratio, (2,))


def fit_log_curve(precision: Precision) -> Fit:
    """(f - log(1 + f)) / f^2, to a small relative error, as Jensen-Shannon needs."""

    def curve(f: mpf) -> mpf:
        return (f - mp.log1p(f)) / f**2

    interval = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    return fit(curve, interval, precision.log_curve_degree, precision, curve)


def fit_exp(precision: Precision) -> Fit:
    """(exp(r) - 1 - r) / r^2, to a small relative error, as kl_div_with_logits needs."""

    def curve(r: mpf) -> mpf:
        return (mp.expm1(r) - r) / r**2

    return fit(curve, (-mp.ln2 / 2, mp.ln2 / 2), precision.exp_degree, precision, curve)


def section(precision: Precision) -> list[str]:
    # The low bits are clear so that any exponent times this is exact.
    ln2_high = precision.round(+mp.ln2, precision.digits - (8 if precision is FLOAT32 else 11))
    constants = {
        "LN2": +mp.ln2,
        "LN2_REST": mp.ln2 - precision.round(+mp.ln2),
        "LN2_HIGH": ln2_high,
        "LN2_LOW": mp.ln2 - ln2_high,
        "INVERSE_LN2": 1 / mp.ln2,
        "SQRT_HALF": mp.sqrt(0.5),
        "SQRT_TWO_PI": mp.sqrt(2 * mp.pi),
        "INVERSE_SQRT_TWO_PI": 1 / mp.sqrt(2 * mp.pi),
    }
    fits = {
        "LOG": fit_log(precision),
        "LOG_CURVE": fit_log_curve(precision),
        "EXP": fit_exp(precision),
    }
    lines = [f"#if PRECISION == {precision.width}", ""]
    for name, value in constants.items():
        lines.append(f"static const real {name} = {precision.literal(precision.round(value))};")
    for name, result in fits.items():
        units = float(result.error * 2**precision.digits)
        lines += ["", f"/* Relative error of the fit: {units:.2f} * 2^-{precision.digits}. */"]
        lines.append(f"static const real {name}_COEFFICIENTS[] = {{")
        lines += [f"    {precision.literal(c)}," for c in result.coefficients]
        lines.append("};")
    return [*lines, "", "#endif", ""]


def main() -> None:
    mp.dps = 80
    head = [
        "/* Written by fit_coefficients.py. Coefficients run from the lowest power up. */",
        "#pragma once",
        "",
        '#include "simd/real.h"',
        "",
        "// clang-format off",
    ]
    print("\n".join([*head, *section(FLOAT32), *section(FLOAT64), "// clang-format on"]))


if __name__ == "__main__":
    main()
