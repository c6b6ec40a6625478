"""What the commands print, and their exit statuses."""

import os
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from tqdm import tqdm

SUCCESS, FAILED, BAD_INPUT = 0, 1, 2


def _printable(line: str) -> str:
    """Escape control characters, so that text from a file cannot send commands to the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def say(*lines: str) -> None:
    _print(sys.stdout, lines)


def _print(stream: TextIO | None, lines: Iterable[str]) -> None:
    """The work and its reports go on if nobody reads, as after `| head`."""
    if stream is None:  # The process was started without it.
        return
    try:
        for line in lines:
            tqdm.write(_printable(line), stream)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(message: str) -> None:
    _print(sys.stderr, [f"ascend-ops: {message}"])


def progress_bar(elements: int) -> Any:
    """Return a bar that shows only on a terminal, and only once the work has taken a second."""
    return tqdm(
        total=elements, unit=" elements", unit_scale=True, disable=None, delay=1, leave=False
    )
