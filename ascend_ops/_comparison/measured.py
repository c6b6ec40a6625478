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
    """Return None. A plain default would be a class attribute, and bypass `__getattr__`."""


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredRows:
    kl: Array
    reverse_kl: Array
    same_top: NDArray[np.bool_]
    nll: Array | None = field(default_factory=_none)
    target_nll: Array | None = field(default_factory=_none)
    _: KW_ONLY
    # Each batch's shape without the classes, and each kept row's flat index among all the batches'
    # rows. By default there is one flat batch, with no row left out.
    _shapes: tuple[Shape, ...] = field(default_factory=tuple)
    _indices: Array = field(default_factory=_none)
    # For each row, the largest `nll` and `target_nll` that their files could hold.
    _nll_caps: Array | None = field(default_factory=_none)
    # For a sample of rows: the KL that rounding adds, and how many rows each stands for.
    _rounding: Array | None = field(default_factory=_none)
    # For the first rows: how far the reference's log-loss falls with the next or previous label.
    _shift_gains: Array | None = field(default_factory=_none)
    # For each row: the reference's top class, UNSEEN if not sampled, or NO_TOP if it gives NaN.
    _reference_tops: Array | None = field(default_factory=_none)
    # Sentences for the report, on anything unusual in how the rows were measured.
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
    """Tell whether the rows form no sequences: the batches have one axis, or differ in rank."""
    ranks = {len(shape) for shape in shapes}
    return len(ranks) > 1 or max(ranks) < 2


def within_sequences(positions: Array) -> Array:
    """Drop trailing axes of length 1, as stacked decoding steps have, so that tokens come last."""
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
