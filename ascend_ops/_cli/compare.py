"""Say how far a model's logits are from a reference's: KL, top class and perplexity."""

import argparse
import importlib
from pathlib import Path
from typing import Any

import numpy as np

from .._comparison import LogitsComparison, compare_logits
from .._comparison.comparison import join
from . import llama_comparison
from .pairing import check_pairing
from .plausibility import only_logits
from .sources import Batch, Source, find_source, in_step, labels_of
from .terminal import SUCCESS, BadInputError, progress_bar, say
from .writing import check_reports, replacing, write_json

_BATCH_ELEMENTS = 2**20
_MOST_BATCH_ROWS = 2**16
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
    plot_format = _plot_format(options.plot) if options.plot else None
    sources = _find_sources(options)
    inputs = [part.path for source in sources.values() for part in source.parts]
    check_reports({"--json": options.json, "--plot": options.plot}, inputs)
    if options.plot:
        _check_matplotlib(options.plot)

    comparison = _compare(sources)
    if options.json:
        write_json(options.json, comparison.summary())
    if options.plot:
        with replacing(options.plot) as draft, draft.open("wb") as file:
            comparison.plot().savefig(file, format=plot_format, dpi=150)
    say(*str(comparison).splitlines())
    return SUCCESS


def _plot_format(path: Path) -> str:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError(f"{path}: --plot must end in .png, .svg or .pdf")
    return path.suffix.lower()[1:]


def _check_matplotlib(path: Path) -> None:
    try:
        importlib.import_module("ascend_ops._comparison.plot")
    except ImportError as error:
        raise BadInputError(f"{path}: {error}") from None


def _find_sources(options: argparse.Namespace) -> dict[str, Source]:
    """Give a source for each argument of `compare_logits`."""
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
    sources = {"logits": model, "target_logits": reference}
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
    check_pairing(sources.values())
    return sources


def _compare(sources: dict[str, Source]) -> LogitsComparison:
    model = sources["logits"]
    most_rows = min(max(_BATCH_ELEMENTS // model.classes, 1), _MOST_BATCH_ROWS)
    streams = [
        only_logits(source.batches(most_rows)) if source.has_classes else source.batches(most_rows)
        for source in sources.values()
    ]
    parts = []
    with progress_bar(model.row_count * model.classes) as bar:
        for batches in in_step(streams):
            parts.append(_compare_batch(sources, dict(zip(sources, batches, strict=True))))
            bar.update(batches[0].rows.size)
    comparison = join(parts)
    if not len(comparison.kl):
        names = " and ".join(sources[role].name for role in ("labels", "where") if role in sources)
        raise BadInputError(
            f"{names}: no row is left to compare; a label of -100 or a mask of 0 leaves one out"
        )
    return comparison


def _compare_batch(sources: dict[str, Source], batches: dict[str, Batch]) -> LogitsComparison:
    rows = {argument: batch.rows for argument, batch in batches.items()}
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
