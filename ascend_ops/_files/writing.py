"""Every file and folder that a command writes goes through `replacing`: whole, or not at all."""

import contextlib
import json
import os
import shutil
import tempfile
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .errors import BadInputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path (the draft) for a file or folder, which then replaces `path`.

    The draft gets the old file's permissions. A link is followed, and a pipe or a device is written
    to directly.
    """
    if _is_stream(path):
        yield path
        # /dev/stdout opens the shell's file anew, so what is printed next would overwrite this.
        for descriptor in 1, 2:
            with contextlib.suppress(OSError):
                os.lseek(descriptor, 0, os.SEEK_END)
        return
    target = path.resolve()
    with _folder_for_drafts(path) as folder:
        draft = Path(folder, "new")
        try:
            yield draft
        except BaseException as error:
            # The traceback's frames may hold a map of a draft file, which Windows cannot delete.
            traceback.clear_frames(error.__traceback__)
            raise
        for new in draft, *draft.glob("*"):
            if (old := target / new.relative_to(draft)).exists():
                shutil.copymode(old, new)
        if target.is_dir():
            target.rename(Path(folder, "old"))
        draft.replace(target)


def check_replaceable(path: Path) -> None:
    """Raise now any error that `replacing` would raise only after the work is done."""
    if not _is_stream(path):
        _folder_for_drafts(path).cleanup()


def check_reports(reports: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Refuse a report that cannot be written, or would overwrite an input or another report."""
    taken = dict.fromkeys(map(_identity, inputs), "one of the inputs")
    for option, path in reports.items():
        if path is None:
            continue
        if path.is_dir() or not path.parent.is_dir():
            raise BadInputError(f"{path}: {option} must name a file in a folder that exists")
        if (identity := _identity(path)) in taken:
            raise BadInputError(f"{path}: is {taken[identity]}; give {option} another file")
        taken[identity] = f"the file of {option} too"
        check_replaceable(path)


def write_json(path: Path, fields: dict[str, Any]) -> None:
    text = json.dumps({"format": 1, **fields}, indent=2, allow_nan=False)
    with replacing(path) as draft, draft.open("a") as file:  # A stream must not be truncated.
        file.write(f"{text}\n")


def _identity(path: Path) -> object:
    """Return what is equal for any two names of one file, whether it exists yet or not."""
    if path.exists():
        return (status := path.stat()).st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe or a device. /dev/stdout counts even if sent to a file."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/"))  # noqa: PTH100
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def _folder_for_drafts(path: Path) -> tempfile.TemporaryDirectory[str]:
    # Respect a read-only file, although a rename could replace it and root could write to it.
    for each in path, *path.glob("*"):
        if each.exists() and not (os.access(each, os.W_OK) and each.stat().st_mode & 0o222):
            raise BadInputError(f"{each}: is read-only; make it writable, or choose another path")
    try:
        return tempfile.TemporaryDirectory(prefix=".ascend-ops-", dir=path.resolve().parent)
    except (OSError, RuntimeError) as error:  # A loop of links raises the second.
        cause = getattr(error, "strerror", error)
        raise BadInputError(f"{path}: its folder cannot be written to ({cause})") from None
