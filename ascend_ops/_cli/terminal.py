"""What the commands print, and their exit statuses."""

import sys
from typing import Any

from tqdm import tqdm

SUCCESS, FAILED, BAD_INPUT = 0, 1, 2


class BadInputError(Exception):
    """Its message is one line that names the file and the cause."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _printable(line: str) -> str:
    """Escape control characters, so that text from a file cannot send commands to the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def say(*lines: str) -> None:
    if sys.stdout is None:  # The process was started with no standard output.
        return
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        tqdm.write(_printable(line).encode(encoding, "backslashreplace").decode(encoding))


def complain(error: Exception) -> None:
    tqdm.write(f"ascend-ops: {_printable(explain(error))}", file=sys.stderr)


def progress_bar(elements: int) -> Any:
    """Return a bar that shows only on a terminal, and only once the work has taken a second."""
    return tqdm(
        total=elements, unit=" elements", unit_scale=True, disable=None, delay=1, leave=False
    )
