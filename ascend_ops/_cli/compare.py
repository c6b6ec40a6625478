"""Say how far a model's logits are from a reference's: KL, top class and perplexity."""

import argparse
import importlib
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ascend_ops import read_array
from .._comparison import LogitsComparison, compare_logits
from .._comparison.comparison import join
from . import llama_comparison
from .files import check_writable, staged_file, write_json
from .sources import Batch, Source, find_source, in_step, labels_of
from .terminal import SUCCESS, BadInputError, progress_bar, say

_BATCH_ELEMENTS = 2**20
_MOST_BATCH_ROWS = 2**16
_IGNORED_LABEL = -100
# These limits bound memory: a batch holds at least one row, and every row's results are kept.
_MOST_CLASSES, _MOST_ROWS = 2**24, 2**30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="its logits, with the classes last: a .npy, .safetensors or .pt file (FILE:KEY picks "
        "a tensor), a folder of them, or llama.cpp's --kl-divergence-base file",
    )
    add("--reference", required=True, metavar="FILE", help="the original's or teacher's, likewise")
    add(
        "--labels",
        metavar="FILE",
        help="the class that each row should predict, or -100 to leave it out; nothing is shifted",
    )
    add("--where", metavar="FILE", help="0 or False for each row to leave out, such as padding")
    add("--json", type=Path, metavar="FILE", help="also write the statistics there")
    add("--plot", type=Path, metavar="FILE", help="also draw them, as .png, .svg or .pdf")


def run(options: argparse.Namespace) -> int:
    check_writable("--json", options.json)
    plot_format = _check_plot(options.plot) if options.plot else None
    sources = _find_sources(options)
    inputs = [part.path for source in sources.values() for part in source.parts]
    for path in options.json, options.plot:
        if path and path.exists() and any(map(path.samefile, inputs)):
            raise BadInputError(f"{path}: is one of the inputs; write the report to another file")
    comparison = _compare(sources)
    # The files are written first, in case printing fails on a closed pipe.
    if options.json:
        write_json(options.json, comparison.summary())
    if options.plot:
        with staged_file(options.plot) as draft, draft.open("wb") as file:
            comparison.plot().savefig(file, format=plot_format, dpi=150)
    say(*str(comparison).splitlines())
    return SUCCESS


def _check_plot(path: Path) -> str:
    check_writable("--plot", path)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError(f"{path}: --plot must end in .png, .svg or .pdf")
    try:
        importlib.import_module("ascend_ops._comparison.plot")
    except ImportError as error:
        raise BadInputError(f"{path}: {error}") from None
    return path.suffix.lower()[1:]


def _find_sources(options: argparse.Namespace) -> dict[str, Source]:
    model, reference = (find_source(name, True) for name in (options.model, options.reference))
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
    sources = {"model": model, "reference": reference}
    texts = [source.llama.tokens() for source in sources.values() if source.llama]
    if len(texts) == 2 and not np.array_equal(texts[0], texts[1]):
        raise BadInputError(
            f"{model.name}: was made from another text than {reference.name}, or with another "
            "context size or number of chunks: their tokens differ"
        )
    if llama := reference.llama or model.llama:
        if options.labels:
            raise BadInputError(f"{llama.path}: brings its own labels; leave out --labels")
        sources["labels"] = labels_of(llama)
    for role in "labels", "where":
        if (name := getattr(options, role)) is not None:
            sources[role] = find_source(name, False)
    for source in sources.values():
        _check_rows(source, model)
    return sources


def _check_rows(source: Source, model: Source) -> None:
    """Refuse a source whose rows do not have the shape of the model's.

    Only the number of rows must match if the two are split into files differently. The same holds
    if either lists its rows flat, which is allowed for labels and masks, and beside a llama.cpp
    file.
    """
    own, expected = ([*map(each.shape_of_rows, each.parts)] for each in (source, model))
    has_llama = source.llama or model.llama
    if len(own) == len(expected) == 1 or [*map(math.prod, own)] == [*map(math.prod, expected)]:
        for part, other, *shapes in zip(source.parts, model.parts, own, expected, strict=True):
            is_flat = (has_llama or not source.has_classes) and 1 in map(len, shapes)
            if len(set(map(math.prod, shapes) if is_flat else shapes)) > 1:
                advice = "llama.cpp keeps only positions n_ctx/2 to n_ctx - 2 of each chunk"
                raise BadInputError(
                    f"{part.path}: has shape {part.shape}, and {other.path} has shape "
                    f"{other.shape}; {advice if has_llama else 'their rows must have one shape'}"
                )
    elif source.row_count != model.row_count:
        raise BadInputError(
            f"{source.name}: has {source.row_count:,} rows; {model.name} has {model.row_count:,}"
        )


def _compare(sources: dict[str, Source]) -> LogitsComparison:
    model = sources["model"]
    most_rows = min(max(_BATCH_ELEMENTS // model.classes, 1), _MOST_BATCH_ROWS)
    parts = []
    with progress_bar(model.row_count * model.classes) as bar:
        for batches in in_step([source.batches(most_rows) for source in sources.values()]):
            parts.append(_compare_batch(sources, dict(zip(sources, batches, strict=True))))
            bar.update(batches[0].rows.size)
    return join(parts)


def _compare_batch(sources: dict[str, Source], batches: dict[str, Batch]) -> LogitsComparison:
    logits = {role: _numbers(batches[role]) for role in ("model", "reference")}
    counts = np.ones(len(batches["model"].rows), bool)
    if "where" in batches:
        counts = _read_mask(batches["where"])
    labels = None
    if "labels" in batches:
        labels, counts = _read_labels(batches["labels"], counts, sources["model"].classes)
    if labels is None or not any(source.llama for source in sources.values()):
        return compare_logits(logits["model"], logits["reference"], labels, where=counts)
    log_q, log_p = (
        rows if sources[role].llama else llama_comparison.log_softmax(rows)
        for role, rows in logits.items()
    )
    return llama_comparison.compare_log_probs(log_q, log_p, labels, counts)


def _numbers(batch: Batch) -> NDArray[Any]:
    try:
        return np.asarray(read_array(batch.rows, "its tensor"))
    except TypeError as error:
        raise BadInputError(f"{batch.part.path}: {error}") from None


def _refuse_first(batch: Batch, is_bad: NDArray[np.bool_], allowed: str) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        position = tuple(map(int, np.unravel_index(batch.first + row, batch.part.shape)))
        raise BadInputError(
            f"{batch.part.path}: has {batch.rows[row]} at position {position}; {allowed}"
        )


def _read_mask(batch: Batch) -> NDArray[np.bool_]:
    mask = _numbers(batch)
    if mask.dtype.kind not in "biu":
        _refuse_first(batch, (mask != 0) & (mask != 1), "a float mask must hold only 0 and 1")
    _refuse_first(batch, mask < 0, "this looks like an additive mask; pass 1 for a row that counts")
    return np.asarray(mask != 0)


def _read_labels(
    batch: Batch, inside: NDArray[np.bool_], classes: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the labels, and which rows count. They are checked here so errors name the file."""
    labels = _numbers(batch).astype(float)
    counts = inside & (labels != _IGNORED_LABEL)
    is_class = (labels >= 0) & (labels < classes) & (labels == np.floor(labels))
    allowed = f"a label must be a whole number in [0, {classes}), or {_IGNORED_LABEL}"
    _refuse_first(batch, counts & ~is_class, allowed)
    return np.where(counts, labels, 0).astype(np.intp), counts
