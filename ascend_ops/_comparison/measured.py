"""What was measured in each row, where the rows lay in the input, and how batches join."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.pieces import Shape

Array = NDArray[Any]

PUBLIC_ARRAYS = ("kl", "reverse_kl", "same_top", "nll", "target_nll")
_PRIVATE_ARRAYS = ("_nll_caps", "_rounding", "_shift_gains", "_reference_tops")
UNSEEN, NO_TOP = -1, -2


def _none() -> Any:
    """A plain default would be a class attribute, and hide the arrays of a sum not yet joined."""


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredRows:
    kl: Array
    reverse_kl: Array
    same_top: NDArray[np.bool_]
    nll: Array | None = field(default_factory=_none)
    target_nll: Array | None = field(default_factory=_none)
    _: KW_ONLY
    # The shape of each batch, without its classes, and each row's number in C order among all
    # their rows, those that were left out included. By default the rows are flat, and all there.
    _shapes: tuple[Shape, ...] = field(default_factory=tuple)
    _indices: Array = field(default_factory=_none)
    # For each row, the largest `nll` and `target_nll` that their files could hold.
    _nll_caps: Array | None = field(default_factory=_none)
    # For a sample of rows: the KL that rounding adds, and how many rows each stands for.
    _rounding: Array | None = field(default_factory=_none)
    # For the first rows: the reference's gain from the next row's label, and from the previous.
    _shift_gains: Array | None = field(default_factory=_none)
    # For each row: the reference's top class, UNSEEN, or NO_TOP where its own logits give NaN.
    _reference_tops: Array | None = field(default_factory=_none)
    # How the rows were measured, if not as documented.
    _notes: tuple[str, ...] = field(default_factory=tuple)

    def __post_init__(self) -> None:
        if not self._shapes:
            vars(self).update(_shapes=((len(self.kl),),), _indices=np.arange(len(self.kl)))

    @functools.cached_property
    def positions(self) -> NDArray[np.int64]:
        """Each row's index in the input, as integers of shape (rows, axes other than classes)."""
        if self._shapes == ((),):
            return np.empty((len(self.kl), 0), np.int64)
        if is_flat(self._shapes):
            return self._indices.astype(np.int64)[:, None]
        positions = np.empty((len(self.kl), len(self._shapes[0])), np.int64)
        rows_before = first_axis_before = 0
        for shape in self._shapes:
            size = math.prod(shape)
            own = slice(*np.searchsorted(self._indices, [rows_before, rows_before + size]))
            if size:
                positions[own].T[:] = np.unravel_index(self._indices[own] - rows_before, shape)
                positions[own, 0] += first_axis_before
            rows_before, first_axis_before = rows_before + size, first_axis_before + shape[0]
        return positions


def is_flat(shapes: Sequence[Shape]) -> bool:
    """Tell whether batches have no sequences in common: they have one axis, or differ in rank."""
    ranks = {len(shape) for shape in shapes}
    return len(ranks) > 1 or max(ranks) < 2


def within_sequences(positions: Array) -> Array:
    """Drop last axes of length 1, which stacked steps of decoding leave behind the tokens' axis."""
    while positions.shape[1] > 2 and not positions[:, -1].any():
        positions = positions[:, :-1]
    return positions


def joined_fields(parts: Sequence[MeasuredRows]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in PUBLIC_ARRAYS + _PRIVATE_ARRAYS:
        arrays = [array for part in parts if (array := getattr(part, name)) is not None]
        fields[name] = np.concatenate(arrays) if arrays else None
    if fields["_rounding"] is not None:  # A batch that was not rounded adds 0, for all its rows.
        exact = sum(len(part.kl) for part in parts if part._rounding is None)
        fields["_rounding"] = np.vstack([fields["_rounding"], *[[0, exact]] * (exact > 0)])
    if any(part._reference_tops is None and len(part.kl) for part in parts):
        fields["_reference_tops"] = None
    indices, rows_before = [], 0
    for part in parts:
        indices.append(part._indices + rows_before)
        rows_before += sum(map(math.prod, part._shapes))
    return fields | {
        "_indices": np.concatenate(indices),
        "_shapes": tuple(shape for part in parts for shape in part._shapes),
        "_notes": tuple(dict.fromkeys(note for part in parts for note in part._notes)),
    }
