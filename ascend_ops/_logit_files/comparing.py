"""Compares models with a reference from their files, a batch of rows at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._comparison import LogitsComparison, pitfalls
from .._comparison.function import measure
from .._comparison.measured import joined_fields
from .._core.call import cast
from .._files.errors import BadInputError
from . import llama_comparison
from .inputs import Inputs
from .pairing import shapes_of_rows
from .plausibility import only_logits
from .sources import Batch, Source, in_step

_BATCH_ELEMENTS = 2**20
_MOST_BATCH_ROWS = 2**16
_IGNORED_LABEL = -100
_NOTABLE_SHARE = 0.01


def compare_files(inputs: Inputs, progress: Callable[[int], object]) -> list[LogitsComparison]:
    """Read every input once, and return a comparison for each model."""
    widest = max(source.classes for source in inputs.logits)
    most_rows = min(max(_BATCH_ELEMENTS // widest, 1), _MOST_BATCH_ROWS)
    streams = [only_logits(source.batches(most_rows)) for source in inputs.logits]
    streams += [source.batches(most_rows) for source in inputs.selectors.values()]
    labels = _all_labels(inputs.selectors.get("labels"))
    parts: list[list[LogitsComparison]] = [[] for _ in inputs.models]
    rows_before = counted_before = 0
    notes: tuple[str, ...] = ()
    for batches in in_step(streams):
        logits = batches[: len(inputs.logits)]
        selectors = dict(zip(inputs.selectors, batches[len(logits) :], strict=True))
        reference, *models = (batch.rows[:, : inputs.classes] for batch in logits)
        notes = notes or _on_dropped_classes(inputs, logits)
        measured = _measure(inputs, logits, selectors)
        for own, model, found in zip(parts, models, measured, strict=True):
            own.append(
                pitfalls.look_for(found, model, reference, labels, rows_before, counted_before)
            )
        rows_before += len(reference)
        counted_before += len(parts[0][-1].kl)
        progress(reference.size)
    if not counted_before:
        names = " and ".join(source.name for source in inputs.selectors.values())
        raise BadInputError(
            f"{names}: no row is left to compare; a label of -100 or a mask of 0 leaves one out"
        )
    shapes = shapes_of_rows(inputs.sources)
    layout: dict[str, Any] = {"_shapes": shapes, "_notes": parts[0][0]._notes + notes}
    return [LogitsComparison(**joined_fields(own) | layout) for own in parts]


def _on_dropped_classes(inputs: Inputs, logits: list[Batch]) -> tuple[str, ...]:
    """Note any classes left out, and warn if they hold real probability in the first rows."""
    if all(source.classes == inputs.classes for source in inputs.logits):
        return ()
    notes = [f"Only the first {inputs.classes:,} classes are compared."]
    for source, batch in zip(inputs.logits, logits, strict=True):
        rows = cast(batch.rows, np.float32)
        with np.errstate(all="ignore"):
            weights = np.exp(rows - rows.max(-1, keepdims=True))
            share = np.mean(weights[:, inputs.classes :].sum(-1) / weights.sum(-1))
        if share > _NOTABLE_SHARE:
            notes.append(f"The others hold about {share:.0%} of the probability in {source.name}.")
    return tuple(notes)


def _all_labels(source: Source | None) -> pitfalls.Labels | None:
    """Read all the labels first, since the test for a shift looks beyond each batch's ends."""
    if source is None:
        return None
    values = [batch.rows.astype(np.float64) for batch in source.batches(_MOST_BATCH_ROWS)]
    return pitfalls.Labels(np.concatenate(values), _IGNORED_LABEL)


def _measure(
    inputs: Inputs, logits: list[Batch], selectors: dict[str, Batch]
) -> Iterator[LogitsComparison]:
    chosen: dict[str, Any] = {argument: batch.rows for argument, batch in selectors.items()}
    try:
        # If any file is llama.cpp's, all models are compared its way, so that they can be ranked.
        if any(source.llama for source in inputs.logits):
            target, *others = (
                llama_comparison.log_probs_of(source, batch, inputs.classes)
                for source, batch in zip(inputs.logits, logits, strict=True)
            )
            yield from llama_comparison.compare_log_probs(others, target, **chosen)
        else:
            reference, *models = (batch.rows[:, : inputs.classes] for batch in logits)
            for model in models:
                yield measure(model, reference, ignore_index=_IGNORED_LABEL, **chosen)
    except ValueError as error:
        if getattr(error, "argument", None) not in selectors:
            raise
        raise _in_its_file(error, selectors) from None


def _in_its_file(error: Any, batches: dict[str, Batch]) -> BadInputError:
    """Name a bad label or mask value by its file, and its position there."""
    batch, (row,) = batches[error.argument], error.position
    position = tuple(map(int, np.unravel_index(batch.first + row, batch.part.shape)))
    return BadInputError(
        f"{batch.part.path}: has {batch.rows[row]} at position {position}; {error.allowed}"
    )
