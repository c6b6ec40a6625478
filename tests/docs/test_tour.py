"""The notebook runs."""

from pathlib import Path

import pytest

import ascend_ops

DOCS = Path(__file__).parents[2] / "docs"


def count_plots(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return sum("image/png" in output.get("data", {}) for output in outputs)


def test_the_tour_runs_and_is_stored_with_its_plots():
    for library in ("ipykernel", "matplotlib", "safetensors", "sklearn"):
        pytest.importorskip(library)
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(DOCS / "tour.ipynb", as_version=4)
    stored = count_plots(notebook)
    # From here the kernel imports the same package as the tests, installed or not.
    nbclient.execute(notebook, cwd=str(Path(ascend_ops.__file__).parents[1]))
    assert count_plots(notebook) == stored > 0
