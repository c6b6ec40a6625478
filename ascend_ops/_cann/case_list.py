"""Reads a case list: a CSV file for CANN's test kit, perhaps saved by a spreadsheet."""

import contextlib
import csv
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from .._files.errors import BadInputError

Value = TypeVar("Value")

_REQUIRED = ("op_name", "input_shapes", "input_dtypes")


class Row(NamedTuple):
    path: Path
    number: int  # as a spreadsheet shows it
    position: int  # among the cases, from 1
    cells: dict[str, list[str]]  # by column name; several columns may have the same name

    @property
    def name(self) -> str:
        """A case without a name gets the one that CANN's test kit would make up."""
        return self.text("testcase_name") or f"auto_testcase_name_{self.position}"

    def error(self, column: str, cause: object) -> BadInputError:
        return BadInputError(f"{self.path}: row {self.number}, column {column}: {cause}")

    def text(self, column: str) -> str:
        first, *others = self.cells.get(column) or [""]
        if any(other != first for other in others):
            raise self.error(column, "two columns have this name; expected one")
        return first

    def read(self, column: str, parse: Callable[[str], Value]) -> Value:
        text = self.text(column)
        try:
            return parse(text)
        except ValueError as expected:
            shown = text if len(text) <= 60 else f"{text[:57]}..."
            raise self.error(column, f"holds {shown!r}; expected {expected}") from None


def read_rows(path: Path) -> Iterator[Row]:
    # A list in another encoding can still be read, as most cells that matter are ASCII. `read_case`
    # refuses a case's name that did not decode.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        number, header, delimiter = _find_header(path, file)
        columns = [name.strip().lower() for name in next(csv.reader([header], delimiter=delimiter))]
        if missing := [name for name in _REQUIRED if name not in columns]:
            raise BadInputError(
                f"{path}: row {number} has no column {missing[0]}; expected a list of kernel "
                f"cases, with {', '.join(_REQUIRED)}"
            )
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        positions = itertools.count(1)
        try:
            for number, cells in enumerate(reader, number + 1):  # noqa: B020
                if any(cell.strip() for cell in cells):
                    yield Row(
                        path, number, next(positions), _by_column(path, number, columns, cells)
                    )
        except csv.Error as error:
            raise BadInputError(f"{path}: row {number + 1} is not CSV: {error}") from None


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, str]:
    """Return the header's row number, text and delimiter, skipping any title above the header."""
    for number, line in zip(range(1, 101), lines, strict=False):
        if re.search("testcase_name|op_name", line.lower()) and len(line) < csv.field_size_limit():
            with contextlib.suppress(csv.Error):
                return number, line, csv.Sniffer().sniff(line, ",;\t").delimiter
    raise BadInputError(
        f"{path}: has no column testcase_name or op_name; expected CSV, saved as UTF-8"
    )


def _by_column(
    path: Path, number: int, columns: list[str], cells: list[str]
) -> dict[str, list[str]]:
    cells = [cell.strip() for cell in cells]
    if any(cells[len(columns) :]):
        raise BadInputError(
            f"{path}: row {number} has {len(cells)} cells under {len(columns)} columns; a cell "
            "with a comma in it needs double quotes"
        )
    by_column: dict[str, list[str]] = {}
    for column, cell in zip(columns, cells, strict=False):
        by_column.setdefault(column, []).append(cell)
    return by_column
