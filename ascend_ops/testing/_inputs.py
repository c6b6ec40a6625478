"""Inputs that tell kernels of elementwise operators apart. `_logits_inputs.py` has the others."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._floats import Array, format_of, rounded


class Draft(NamedTuple):
    """A case whose floats are still in float64."""

    about: str
    args: tuple[Any, ...]
    has_gradient: bool = True  # Sound kernels disagree on the gradients at special values.


class Setting(NamedTuple):
    random: np.random.Generator
    dtype: type
    options: dict[str, Any]  # all of the operator's, with the defaults filled in

    def stored(self, value: Any) -> Any:
        """Round a draft's argument to the dtype, and replace subnormals with 0."""
        if isinstance(value, list):
            return [self.stored(item) for item in value]
        if value.dtype.kind != "f":
            return value
        is_subnormal = np.abs(value) < format_of(self.dtype).smallest_normal
        return rounded(np.where(is_subnormal, 0, value), self.dtype)

    def magnitudes(self, low: float, high: float) -> Array:
        """Return values from `low` to `high` whose logarithms are spread evenly."""
        inner = np.exp(self.random.uniform(np.log(low), np.log(high), 999))
        return np.array([low, *inner, high])

    @property
    def least(self) -> float:
        return 4 * float(format_of(self.dtype).smallest_normal)


Drafts = Callable[[Setting], Iterator[Draft]]

# On both sides of the usual sizes of a vector and of a block.
LENGTHS = (1, 7, 8, 9, 31, 33, 127, 128, 129, 255, 257, 1023, 1024, 1025, 4095, 4097, 32_769)
_SHAPES = (*((length,) for length in LENGTHS), (37, 101), (131_075,))


def _specials(*values: float) -> Draft:
    return Draft("special values", (np.array([*values, np.inf, -np.inf, np.nan]),), False)


def ndtr(s: Setting) -> Iterator[Draft]:
    for shape in _SHAPES:
        yield Draft("ordinary values", (s.random.normal(0, 1, shape),))
    yield Draft("values near 0", (s.magnitudes(s.least, 1) * s.random.choice([-1, 1], 1001),))
    yield Draft("the lower tail", (-s.magnitudes(1, 40),))
    yield Draft("the far lower tail", (-s.magnitudes(10, 500),))
    yield Draft("the upper tail", (s.magnitudes(1, 40),))
    yield _specials(0, -0.0, 1e4, -1e4)


def ndtri(s: Setting) -> Iterator[Draft]:
    gap = float(format_of(s.dtype).epsilon) / 2  # from 1 to the value below it
    for shape in _SHAPES:
        yield Draft("ordinary values", (s.random.uniform(0.01, 0.99, shape),))
    yield Draft("values near 0.5", (0.5 + s.magnitudes(gap, 0.1) * s.random.choice([-1, 1], 1001),))
    yield Draft("the lower tail", (s.magnitudes(s.least, 0.2),))
    yield Draft("the upper tail", (1 - s.magnitudes(gap, 0.2),))
    yield _specials(0, -0.0, 0.5, 1, -0.5, 1.5)


def ndtri_exp(s: Setting) -> Iterator[Draft]:
    for shape in _SHAPES:
        yield Draft("ordinary values", (np.log(s.random.uniform(0.01, 0.99, shape)),))
    yield Draft("the lower tail", (-s.magnitudes(1, 5000),))
    yield Draft("the upper tail", (-s.magnitudes(s.least, 0.5),))
    yield _specials(0, -0.0, 0.5)


def eltwise(s: Setting) -> Iterator[Draft]:
    weights = 0 if s.options["coeff"] is None else len(s.options["coeff"])

    def normal(count: int, shape: tuple[int, ...]) -> Array:
        return s.random.normal(0, 1, (weights or count, *shape))

    for position, shape in enumerate(_SHAPES):
        yield Draft("ordinary values", ([*normal(2 + position % 3, shape)],))
    for count in 1, 5, 9, 32:
        yield Draft("ordinary values", ([*normal(count, (257,))],))
    yield Draft("negative values", ([*-np.abs(normal(3, (257,)))],))
    yield Draft("some zeros", ([*normal(3, (257,)) * (normal(3, (257,)) < 0.5)],))
    yield Draft("values of many sizes", ([*normal(4, (1025,)) * 2 ** normal(4, (1025,))],))
    if len(large := normal(3, (257,))) <= 4:  # Their products stay within float32.
        yield Draft("sums that overflow float16 on the way", ([*np.sign(large) * 4e4 + large],))
    if s.options["broadcast"]:
        first, *others = normal(3, (37, 101))
        yield Draft("broadcast rows", ([first, *(other[0] for other in others)],))
    special = normal(3, (257,))
    for value in np.inf, -np.inf, np.nan:
        special[s.random.random(special.shape) < 0.2 / len(special)] = value
    yield Draft("special values", ([*special],), False)


def one_hot(s: Setting) -> Iterator[Draft]:
    fixed, ignored = s.options["depth"], s.options["ignore_index"]

    def draft(about: str, depth: int, count: int, extra: list[int]) -> Draft:
        # Include the last two classes, to catch a kernel that rounds large indices to a half type.
        ends = [*extra, depth - 1, max(depth - 2, 0), 0]
        indices = np.array([*ends, *s.random.integers(0, depth, count)][:count])
        indices = s.random.permutation(indices).astype(s.dtype)
        if s.options["axis"] != -1:
            indices = np.stack([indices, indices[::-1]])
        return Draft(about, (indices,) if fixed is not None else (indices, np.array(depth)))

    sizes = [(length, 5) for length in (*LENGTHS, 70_001)] + [(10, length) for length in LENGTHS]
    for depth, count in sizes:
        depth = depth if fixed is None else max(int(np.ravel(fixed)[0]), 1)
        if depth * count <= 2**22 or count == 1:
            yield draft(f"depth {depth:,}", depth, count, [])
    depth = 10 if fixed is None else max(int(np.ravel(fixed)[0]), 1)
    if ignored is not None:
        yield draft("ignored indices", depth, 9, [ignored, ignored])
    if s.options["out_of_range"] != "raise":
        outside = [-1, -depth, -depth - 1, depth, depth + 1, 2**16, 2**31 - 1]
        outside += [2**32, -(2**32) + 1] * (s.dtype is np.int64)
        yield draft("indices out of range", depth, 16, outside)
