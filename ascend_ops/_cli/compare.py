"""Say how far models' logits are from a reference's, and which model is the closest."""

import argparse
import importlib
from pathlib import Path

import numpy as np

from .._comparison import ranking, table
from .._files.errors import BadInputError
from .._files.writing import check_reports, replacing, write_json
from .._logit_files.comparing import compare_files
from .._logit_files.formats import LISTED
from .._logit_files.inputs import find_inputs
from .terminal import FAILED, SUCCESS, progress_bar, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "models",
        nargs="+",
        metavar="MODEL",
        help=f"its logits, with the classes last: a {LISTED} file (FILE:KEY picks a tensor), "
        "a folder of them, or llama.cpp's --kl-divergence-base file. Several are ranked",
    )
    add("--reference", required=True, metavar="FILE", help="the original's or teacher's, likewise")
    add(
        "--labels",
        metavar="FILE",
        help="the class that each row should predict, or -100 to leave it out; nothing is shifted",
    )
    add("--where", metavar="FILE", help="0 or False for each row to leave out, such as padding")
    add("--classes", type=int, metavar="N", help="compare the first N, if the rest is padding")
    add("--rows", type=Path, metavar="FILE.npz", help="also save each row's results and position")
    add("--json", type=Path, metavar="FILE", help="also write the statistics there")
    add("--plot", type=Path, metavar="FILE", help="also draw them, as .png, .svg or .pdf")


def run(options: argparse.Namespace) -> int:
    names = options.models
    inputs = find_inputs(names, options.reference, options.labels, options.where, options.classes)
    reports = {"--json": options.json, "--plot": options.plot, "--rows": options.rows}
    check_reports(reports, [part.path for source in inputs.sources for part in source.parts])
    if options.plot:
        _check_plot(options.plot)
    if options.rows and options.rows.suffix.lower() != ".npz":
        raise BadInputError(f"{options.rows}: --rows must end in .npz")

    with progress_bar(inputs.reference.row_count * inputs.classes) as bar:
        comparisons = compare_files(inputs, bar.update)
    ranked = ranking.rank(names, comparisons)
    if options.json:
        write_json(options.json, ranking.as_json(ranked))
    if options.rows:
        with replacing(options.rows) as draft, draft.open("wb") as file:
            np.savez(file, **ranking.as_arrays(names, comparisons))
    if options.plot:
        from .._comparison.plot import draw

        with replacing(options.plot) as draft, draft.open("wb") as file:
            draw(ranked).savefig(file, format=options.plot.suffix.lower()[1:], dpi=150)
    say(*table.as_text(ranked).splitlines())
    return FAILED if any("kl" in each.summary.get("non_finite", {}) for each in ranked) else SUCCESS


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError(f"{path}: --plot must end in .png, .svg or .pdf")
    try:
        importlib.import_module("ascend_ops._comparison.plot")
    except ImportError as error:
        raise BadInputError(f"{path}: {error}") from None
