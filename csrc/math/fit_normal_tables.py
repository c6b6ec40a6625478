"""Write normal_tables.h and normal_tables.c, beside this script or in the folder that is named.

piecewise.h explains the tables. All arithmetic is mpmath's, so they are the same on every machine.
"""

import functools
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fit_coefficients import FLOAT32, FLOAT64, Function, Precision, fit
from mpmath import mp, mpf

# These three must match their namesakes in simd/real.h and piecewise.h.
ROW_LENGTH = {FLOAT32: 4, FLOAT64: 8}
LOW_PART_BITS = {FLOAT32: 12, FLOAT64: 16}
BINADE_BITS = 5

TAIL_SCALE_BITS = {FLOAT32: 64, FLOAT64: 0}
FAR_TAIL_START = 6


@dataclass(frozen=True)
class Table:
    """A table whose pieces are centred on multiples of `step`, or else spaced as floats are."""

    name: str
    function: Function
    start: float
    end: float
    step: float = 0
    offset: int = 0

    def pieces(self, precision: Precision) -> Iterator[tuple[int, mpf, mpf]]:
        """Yield each piece's number as the kernels find it, its centre, and half its width."""
        if self.step:
            for number in range(int(self.start / self.step), int(self.end / self.step) + 1):
                yield number, mpf(number * self.step), mpf(self.step / 2)
            return
        edge = mpf(self.start + self.offset)
        while edge < self.end + self.offset:
            radius = mp.ldexp(1, mp.frexp(edge)[1] - BINADE_BITS - 2)
            number = bits_of(edge, precision) >> precision.digits - 1 - BINADE_BITS
            yield number, edge + radius - self.offset, radius
            edge += 2 * radius


def bits_of(number: mpf, precision: Precision) -> int:
    return int.from_bytes(struct.pack(">f" if precision is FLOAT32 else ">d", number))


def number_of(bits: int, precision: Precision) -> mpf:
    stored = bits.to_bytes(precision.width // 8)
    return mpf(*struct.unpack(">f" if precision is FLOAT32 else ">d", stored))


def log_ndtr(x: mpf) -> mpf:
    return mp.log1p(-mp.ncdf(-x))


def scaled_tail(a: mpf) -> mpf:
    """ndtr(-a) * exp(a^2 / 2)."""
    return mp.ncdf(-a) * mp.exp(a * a / 2)


class Quantiles:
    """ndtri_exp, by Halley's method. A table's points lie close, so each starts from the last."""

    def __init__(self) -> None:
        self.x = mpf(0)

    def __call__(self, log_p: mpf) -> mpf:
        step = mpf(1)
        while abs(step) > 1e-13:  # The remaining error is about the last step cubed.
            p = mp.ncdf(self.x)
            slope = mp.npdf(self.x) / p
            step = (log_p - mp.log(p)) / slope
            self.x += step / max(1 - step * (self.x + slope) / 2, 0.5)
        return self.x


def tables_of(precision: Precision) -> list[Table]:
    quantile = Quantiles()

    def tail(a: mpf) -> mpf:
        return mp.ldexp(mp.ncdf(-a), TAIL_SCALE_BITS[precision])

    def slope_by_mass(p: mpf) -> mpf:
        return mp.sqrt(2 * mp.pi) if p == 0.5 else quantile(mp.log(p)) / (p - 0.5)

    def slope_by_rarity(rarity: mpf) -> mpf:
        return quantile(-rarity) / (mp.ln2 - rarity)

    # In float32 the tail rounds to 0 past the table's end, where the unused rows hold zeros.
    tail_end, tail_step = (14.25 - 2**-7, 2**-7) if precision is FLOAT32 else (8 - 2**-6, 2**-6)
    return [
        Table("TAIL", tail, 0, tail_end, tail_step),
        Table("LOG_NDTR", log_ndtr, -FAR_TAIL_START, FAR_TAIL_START, 2**-6),
        Table("SCALED_TAIL", scaled_tail, 0, 40, offset=2),
        Table("SLOPE_BY_MASS", slope_by_mass, 2**-17, 0.5),
        Table("SLOPE_BY_RARITY", slope_by_rarity, 2**-17, 2**15),
    ]


@functools.cache
def interpolation(count: int) -> tuple[list[mpf], list[list[mpf]]]:
    """Return nodes in [-1, 1], and the matrix that turns values there into coefficients.

    They are Chebyshev's nodes, stretched so that the outer two are the ends. No polynomial that is
    exact at the ends has a much smaller error.
    """
    zeros = [-mp.cospi(mpf(2 * k + 1) / (2 * count)) for k in range(count)]
    nodes = [mpf(-1), *(zero / zeros[-1] for zero in zeros[1:-1]), mpf(1)]
    powers: Any = mp.matrix([[node**k for k in range(count)] for node in nodes])
    return nodes, (powers**-1).tolist()


def fit_row(function: Function, centre: mpf, radius: mpf, precision: Precision) -> list[int]:
    nodes, matrix = interpolation(ROW_LENGTH[precision])
    values = [function(centre + radius * node) for node in nodes]
    exact = [mp.fdot(weights, values) / radius**k for k, weights in enumerate(matrix)]
    row = [*map(precision.round, exact)]

    spare = LOW_PART_BITS[precision]
    kept = precision.width - spare
    low_bits = bits_of(precision.round(exact[0] - row[0], precision.digits - kept), precision)
    last_bits = (bits_of(row[-1], precision) - (low_bits >> kept) + (1 << spare - 1)) >> spare
    row[-1] = number_of(last_bits << spare | low_bits >> kept, precision)

    # Adjust the t and t^2 coefficients to cancel those roundings at the ends, so that pieces meet.
    low = number_of(low_bits, precision)
    left, right = (
        values[end] - low - mp.polyval(row[::-1], radius * nodes[end]) for end in (0, -1)
    )
    row[1] = precision.round(row[1] + (right - left) / (2 * radius))
    row[2] = precision.round(row[2] + (right + left) / (2 * radius**2))
    return [bits_of(number, precision) for number in row]


def lines_of(table: Table, precision: Precision) -> tuple[list[str], list[str]]:
    """Return the table's lines for the header, and for the C file."""
    function, pieces = functools.cache(table.function), [*table.pieces(precision)]
    count = 1 << (len(pieces) - 1).bit_length()
    rows = f"NORMAL_{table.name}_{precision.width}"
    array = f"const uint{precision.width}_t {rows}[{count}][{ROW_LENGTH[precision]}]"
    body = [f"_Alignas(CACHE_LINE) {array} = {{"]
    for place, (number, centre, radius) in enumerate(pieces):
        jump = f"[{number % count}] = " if place == 0 or number % count == 0 else ""
        body.append(
            f"{jump}{{{','.join(map(hex, fit_row(function, centre, radius, precision)))}}},"
        )
    numbers = map(precision.literal, (table.step, table.offset, table.start, table.end))
    fields = ", ".join([rows, str(count), *numbers])
    header = [f"extern {array};", f"#define {table.name} ((struct pieces){{{fields}}})"]
    return header, [*body, "};", ""]


def far_lines(precision: Precision) -> list[str]:
    """a * scaled_tail(a), as a polynomial in 1 / a^2."""

    def far_tail(w: mpf) -> mpf:
        return scaled_tail(w**-0.5) * w**-0.5 if w > 1e-30 else 1 / mp.sqrt(2 * mp.pi)

    degree = 4 if precision is FLOAT32 else 13
    with mp.workdps(80):
        found = fit(far_tail, (mpf(0), mpf(FAR_TAIL_START) ** -2), degree, precision, far_tail)
    units = float(found.error * 2**precision.digits)
    return [
        f"static const real TAIL_UNSCALE = {precision.literal(2 ** -TAIL_SCALE_BITS[precision])};",
        f"static const real FAR_TAIL_START = {FAR_TAIL_START};",
        f"/* Relative error of the fit: {units:.2f} * 2^-{precision.digits}. */",
        "static const real FAR_TAIL_COEFFICIENTS[] = {",
        *(f"    {precision.literal(each)}," for each in found.coefficients),
        "};",
    ]


def main() -> None:
    mp.dps = 40
    title = "/* Written by fit_normal_tables.py. */"
    header = [title, "#pragma once", "", '#include "math/piecewise.h"', "", "// clang-format off"]
    source = [title, '#include "simd/compiler.h"', "", "// clang-format off"]
    for precision in FLOAT32, FLOAT64:
        header += [f"#if PRECISION == {precision.width}", ""]
        for table in tables_of(precision):
            declarations, rows = lines_of(table, precision)
            header += declarations
            source += rows
        header += ["", *far_lines(precision), "", "#endif", ""]
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for suffix, lines in {"h": header, "c": source}.items():
        text = "\n".join([*lines, "// clang-format on\n"])
        (folder / f"normal_tables.{suffix}").write_bytes(text.encode())


if __name__ == "__main__":
    main()
