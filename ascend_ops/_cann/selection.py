"""The cases that a command runs, and those that it skips."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from .._files.errors import BadInputError
from . import cells
from .case import Case, read_case
from .case_list import read_rows
from .operators import NAMES, find_operator


class Selection(NamedTuple):
    cases: list[Case]
    skipped: Counter[str]  # by reason

    def summary_of_skipped(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items())
        return f"{self.skipped.total()} skipped" + (f" ({reasons})" if reasons else "")


def select(path: Path, pattern: str) -> Selection:
    """Read every chosen row, so that a bad one stops the command before anything is written."""
    selection = Selection([], Counter())
    rows_by_folder: dict[str, int] = {}
    for row in read_rows(path):
        name = row.name
        if name != pattern and not fnmatchcase(name, pattern):
            selection.skipped["left out by --only"] += 1
        elif not row.read("is_enabled", cells.flag):
            selection.skipped["disabled"] += 1
        elif not row.text("op_name"):
            raise row.error("op_name", f"is empty; expected an operator, such as {NAMES}")
        elif (operator := find_operator(row.text("op_name"))) is None:
            selection.skipped["of other operators"] += 1
        else:
            selection.cases.append(case := read_case(row, operator))
            if (first := rows_by_folder.setdefault(case.folder, row.number)) != row.number:
                raise row.error(
                    "testcase_name", f"{name!r} is in row {first} too; expected it once"
                )
    if not selection.cases:
        raise BadInputError(f"{path}: no case of {NAMES} to run; {selection.summary_of_skipped()}")
    return selection
