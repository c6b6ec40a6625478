"""The examples in the docstrings, the README and the manual print what they show."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

import ascend_ops
import ascend_ops.testing

ROOT = Path(__file__).parents[2]
PUBLIC = {
    name: getattr(module, name)
    for module in (ascend_ops, ascend_ops.testing)
    for name in module.__all__
    if callable(getattr(module, name)) and name != "bfloat16"
}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if ">>>" in page.read_text("utf-8")
]


def run_examples(text, name):
    examples = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    return runner.run(examples)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    assert PUBLIC[name].__doc__
    assert not run_examples(PUBLIC[name].__doc__, name).failed


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text = page.read_text("utf-8")
    for library in re.findall(r"^>>> import (\w+)", text, re.MULTILINE):
        pytest.importorskip(library)
    # A closing fence would be read as expected output.
    outcome = run_examples(text.replace("```", ""), page.name)
    assert outcome.attempted
    assert not outcome.failed


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert not [page for page in ROOT.glob("docs/*.md") if f"](docs/{page.name}" not in readme]


def test_the_truncated_normal_is_scipys():
    text = (ROOT / "docs/normal.md").read_text("utf-8")
    recipe = next(
        e.source for e in doctest.DocTestParser().get_examples(text) if "def " in e.source
    )
    scope = {"np": np, "ao": ascend_ops}
    exec(recipe, scope)
    u = np.linspace(0.001, 0.999, 50)
    for ends in (40, 41), (-41, -40), (-1, 2), (5, np.inf), (-np.inf, np.inf):
        expected = scipy.stats.truncnorm.ppf(u, *ends)
        np.testing.assert_allclose(scope["truncated_normal"](*ends, u), expected, rtol=1e-11)
