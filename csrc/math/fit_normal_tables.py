"""Print normal_tables.h: ``python csrc/math/fit_normal_tables.py > csrc/math/normal_tables.h``.

piecewise.h explains the tables. Each piece is fitted as in fit_coefficients.py.
"""

import functools
from dataclasses import dataclass

from fit_coefficients import FLOAT32, FLOAT64, Function, Precision, fit
from mpmath import mp, mpf

COLUMNS = 4  # TABLE_COLUMNS of simd/real.h


@dataclass(frozen=True)
class Table:
    """Its pieces run on from `start`, and 2^`bits` of them make a binade of x + `offset`."""

    name: str
    function: Function
    start: mpf
    bits: int
    groups: int  # of COLUMNS numbers each
    offset: int = 0


def scaled_tail(a: mpf) -> mpf:
    """ndtr(-a) * exp(a^2 / 2)."""
    return mp.ncdf(-a) * mp.exp(a * a / 2)


def log_of_scaled_tail(a: mpf) -> mpf:
    return mp.log(scaled_tail(a))


def upper_log(a: mpf) -> mpf:
    """-log_ndtr(a)."""
    return -mp.log1p(-mp.ncdf(-a))


def scaled_upper_log(a: mpf) -> mpf:
    return upper_log(a) * mp.exp(a * a / 2)


def tail_quantile(rarity: mpf) -> mpf:
    """-ndtri(exp(-rarity)), by Newton's method from above."""
    a, step = mp.sqrt(2 * rarity), mpf(1)
    while abs(step) > mpf(10) ** -25:
        scaled = scaled_tail(a)
        step = (mp.log(scaled) - a * a / 2 + rarity) * scaled * mp.sqrt(2 * mp.pi)
        a += step
    return a


def central_slope(p: mpf) -> mpf:
    """ndtri(p) / (p - 1/2)."""
    return mp.sqrt(2 * mp.pi) if p == 0.5 else tail_quantile(-mp.log(p)) / (0.5 - p)


def tables_of(precision: Precision) -> list[Table]:
    single = precision is FLOAT32
    over_binades = functools.partial(Table, groups=2 if single else 6, bits=1 if single else 0)
    from_zero = functools.partial(Table, start=mpf(0), groups=2 if single else 4)
    up_to_four = functools.partial(from_zero, bits=5 if single else 4, offset=4)
    to_the_far_tail = functools.partial(
        from_zero, bits=3 if single else 2, offset=2 if single else 3
    )
    return [
        over_binades("CENTRAL_SLOPE", central_slope, start=mpf(2) ** -17),
        over_binades("TAIL_QUANTILE", tail_quantile, start=mpf(8)),
        up_to_four("NEAR_TAIL", lambda a: mp.ncdf(-a)),
        up_to_four("NEAR_UPPER_LOG", upper_log),
        to_the_far_tail("SCALED_TAIL", scaled_tail),
        to_the_far_tail("LOG_OF_SCALED_TAIL", log_of_scaled_tail),
        to_the_far_tail("SCALED_UPPER_LOG", scaled_upper_log),
    ]


def fit_piece(table: Table, low: mpf, radius: mpf, precision: Precision) -> tuple[list[mpf], mpf]:
    """Return the value at the centre, then the coefficients of the rest, and the fit's error."""
    function = functools.cache(lambda t: table.function(low + radius + radius * t))
    value = precision.round(function(mpf(0)))
    degree = table.groups * COLUMNS - 2
    # The radius is a power of two, so dividing by it changes no rounding.
    found = fit(
        lambda t: function(t) - value,
        (mpf(-1), mpf(1)),
        degree,
        precision,
        function,
        (),
        2 * degree + 4,
    )
    return [value, *(c / radius**k for k, c in enumerate(found.coefficients))], found.error


def error_comment(error: mpf, precision: Precision) -> str:
    units = float(error * 2**precision.digits)
    return f"/* Relative error of the fit: {units:.2f} * 2^-{precision.digits}. */"


def lines_of(table: Table, precision: Precision) -> list[str]:
    pieces, bias = (32, 127) if precision is FLOAT32 else (16, 1023)
    key, rows, worst = table.start + table.offset, {}, mpf(0)
    for _ in range(pieces):
        exponent = mp.frexp(key)[1] - 1
        width = mpf(2) ** (exponent - table.bits)
        leading_mantissa = int(key / width) - 2**table.bits
        number = (exponent + bias) << table.bits | leading_mantissa
        rows[number % pieces], error = fit_piece(table, key - table.offset, width / 2, precision)
        key, worst = key + width, max(worst, error)
    lines = [
        error_comment(worst, precision),
        f"static const real {table.name}_NUMBERS[][TABLE_SIZE] = {{",
    ]
    for piece, row in rows.items():
        for group in range(table.groups):
            numbers = map(precision.literal, row[group * COLUMNS : (group + 1) * COLUMNS])
            lines.append(f"    PIECE({piece}, {group}, {', '.join(numbers)}),")
    start, end = map(precision.literal, (table.start, key - table.offset))
    fields = f"{table.name}_NUMBERS, {table.groups}, {table.bits}, {table.offset}, {start}, {end}"
    return [*lines, "};", f"#define {table.name} ((struct pieces){{{fields}}})", ""]


def far_lines(precision: Precision) -> list[str]:
    """a * scaled_tail(a), in 1 / a^2, from a little before that table ends."""
    start, degree = (29, 2) if precision is FLOAT32 else (44, 5)

    def far_tail(w: mpf) -> mpf:
        return scaled_tail(w**-0.5) * w**-0.5 if w > 1e-30 else 1 / mp.sqrt(2 * mp.pi)

    found = fit(far_tail, (mpf(0), mpf(start) ** -2), degree, precision, far_tail)
    numbers = ", ".join(map(precision.literal, found.coefficients))
    return [
        f"static const real FAR_TAIL_START = {start};",
        error_comment(found.error, precision),
        f"static const real FAR_TAIL_COEFFICIENTS[] = {{{numbers}}};",
    ]


def main() -> None:
    mp.dps = 60
    lines = ["/* Written by fit_normal_tables.py. */", "#pragma once", ""]
    lines += ['#include "math/piecewise.h"', "", "// clang-format off"]
    for precision in FLOAT32, FLOAT64:
        lines += [f"#if PRECISION == {precision.width}", ""]
        for table in tables_of(precision):
            lines += lines_of(table, precision)
        lines += [*far_lines(precision), "", "#endif", ""]
    print("\n".join([*lines, "// clang-format on"]))


if __name__ == "__main__":
    main()
