"""Compares two models from their files, a batch of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._comparison import LogitsComparison, compare_logits
from .._comparison.comparison import join
from .._files.errors import BadInputError
from . import llama_comparison
from .pairing import check_pairing
from .plausibility import only_logits
from .sources import Batch, Source, find_source, in_step, labels_of

_BATCH_ELEMENTS = 2**20
_MOST_BATCH_ROWS = 2**16
# These limits bound memory: a batch holds at least one row, and every row's results are kept.
_MOST_CLASSES, _MOST_ROWS = 2**24, 2**30


def find_sources(
    logits: str, target_logits: str, labels: str | None, where: str | None
) -> dict[str, Source]:
    """Give a source for each argument of `compare_logits` that names a file or a folder."""
    model, reference = (find_source(name, True) for name in (logits, target_logits))
    if model.classes != reference.classes:
        raise BadInputError(
            f"{model.name}: has a vocabulary of {model.classes:,}; "
            f"{reference.name} has one of {reference.classes:,}"
        )
    if model.classes > _MOST_CLASSES or not 0 < model.row_count <= _MOST_ROWS:
        raise BadInputError(
            f"{model.name}: has {model.row_count:,} rows of {model.classes:,} classes; it must "
            f"have 1 to {_MOST_ROWS:,} rows of at most {_MOST_CLASSES:,}"
        )
    sources = {"logits": model, "target_logits": reference}
    texts = [source.llama.tokens() for source in sources.values() if source.llama]
    if len(texts) == 2 and not np.array_equal(texts[0], texts[1]):
        raise BadInputError(
            f"{model.name}: was made from another text than {reference.name}, or with another "
            "context size or number of chunks: their tokens differ"
        )
    if llama := reference.llama or model.llama:
        if labels:
            raise BadInputError(f"{llama.path}: brings its own labels; leave out --labels")
        sources["labels"] = labels_of(llama)
    for role, name in {"labels": labels, "where": where}.items():
        if name is not None:
            sources[role] = find_source(name, False)
    check_pairing(sources.values())
    return sources


def compare_sources(
    sources: dict[str, Source], progress: Callable[[int], object]
) -> LogitsComparison:
    model = sources["logits"]
    most_rows = min(max(_BATCH_ELEMENTS // model.classes, 1), _MOST_BATCH_ROWS)
    streams = [
        only_logits(source.batches(most_rows)) if source.has_classes else source.batches(most_rows)
        for source in sources.values()
    ]
    parts = []
    for batches in in_step(streams):
        parts.append(_compare_batch(sources, dict(zip(sources, batches, strict=True))))
        progress(batches[0].rows.size)
    comparison = join(parts)
    if not len(comparison.kl):
        names = " and ".join(sources[role].name for role in ("labels", "where") if role in sources)
        raise BadInputError(
            f"{names}: no row is left to compare; a label of -100 or a mask of 0 leaves one out"
        )
    return comparison


def _compare_batch(sources: dict[str, Source], batches: dict[str, Batch]) -> LogitsComparison:
    rows: dict[str, Any] = {argument: batch.rows for argument, batch in batches.items()}
    try:
        if not any(source.llama for source in sources.values()):
            return compare_logits(**rows)
        for argument in "logits", "target_logits":
            if not sources[argument].llama:
                rows[argument] = llama_comparison.log_softmax(rows[argument])
        return llama_comparison.compare_log_probs(**rows)
    except ValueError as error:
        raise _in_its_file(error, batches) from None


def _in_its_file(error: Any, batches: dict[str, Batch]) -> BadInputError:
    """Name a bad label or mask value by its file, and its position there."""
    batch, (row,) = batches[error.argument], error.position
    position = tuple(map(int, np.unravel_index(batch.first + row, batch.part.shape)))
    return BadInputError(
        f"{batch.part.path}: has {batch.rows[row]} at position {position}; {error.allowed}"
    )
