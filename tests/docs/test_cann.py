"""The page on the commands opens with commands that work, and its table of bugs is true."""

import re
import shlex
from pathlib import Path

import pytest

from ascend_ops._cli import main
from tests.checking.standards_table import table_of_misses
from tests.cli.commands import copy_goldens_to_outputs

PAGE = (Path(__file__).parents[2] / "docs/cann.md").read_text("utf-8")


def first_block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.mark.usefixtures("_in_a_folder")
def test_the_opening_example(capsys):
    Path("cases.csv").write_text(first_block("csv"), "utf-8")
    golden, _, check = (shlex.split(line, comments=True) for line in first_block("sh").splitlines())
    assert main(golden[1:]) == 0
    assert Path(re.search(r"data/\S+bin", PAGE)[0]).is_file()
    copy_goldens_to_outputs()
    assert main(check[1:]) == 0
    assert "2 passed, 0 failed" in capsys.readouterr().out


def test_the_bugs_that_each_standard_lets_pass():
    assert table_of_misses() in PAGE
