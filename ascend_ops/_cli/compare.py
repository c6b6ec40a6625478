"""Say how far a model's logits are from a reference's: KL, top class and perplexity."""

import argparse
import importlib
from pathlib import Path

from .._files.errors import BadInputError
from .._files.writing import check_reports, replacing, write_json
from .._logit_files.comparing import compare_sources, find_sources
from .terminal import SUCCESS, progress_bar, say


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
    sources = find_sources(options.model, options.reference, options.labels, options.where)
    inputs = [part.path for source in sources.values() for part in source.parts]
    check_reports({"--json": options.json, "--plot": options.plot}, inputs)
    if options.plot:
        _check_plot(options.plot)

    with progress_bar(sources["logits"].row_count * sources["logits"].classes) as bar:
        comparison = compare_sources(sources, bar.update)
    if options.json:
        write_json(options.json, comparison.summary())
    if options.plot:
        with replacing(options.plot) as draft, draft.open("wb") as file:
            comparison.plot().savefig(file, format=options.plot.suffix.lower()[1:], dpi=150)
    say(*str(comparison).splitlines())
    return SUCCESS


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError(f"{path}: --plot must end in .png, .svg or .pdf")
    try:
        importlib.import_module("ascend_ops._comparison.plot")
    except ImportError as error:
        raise BadInputError(f"{path}: {error}") from None
