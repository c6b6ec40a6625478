"""Opens the tensors of a .npy, .safetensors or .pt file, with the format's own library."""

import contextlib
import functools
import importlib
import pickle
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.pieces import Index
from .._files.errors import BadInputError
from .._files.npy import StoredArray, arrays_in

# The most that a tensor may exceed its file's size by, as a factor. A tensor from `expand` is saved
# without its repeats, so it can be larger than its file.
_MOST_REPEATS = 2**16


class OpenTensor(NamedTuple):
    """The file stays mapped, with every page that has been read, for as long as this lives."""

    shape: tuple[int, ...]
    read: Callable[[Index], NDArray[Any]]
    is_stored_by_class: bool = False  # Its last axis varies slowest, as in Fortran order.


Opener = Callable[[], OpenTensor]


def _mapped(array: NDArray[Any]) -> OpenTensor:
    axes = zip(array.strides[:-1], array.shape[:-1], strict=True)
    row_strides = [stride for stride, size in axes if size > 1 and stride > 0]
    is_stored_by_class = bool(row_strides) and array.strides[-1] > max(row_strides)
    return OpenTensor(array.shape, array.__getitem__, is_stored_by_class)


def _library(path: Path, name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise BadInputError(
            f"{path}: reading it needs {name}: pip install 'ascend_ops[{name}]'"
        ) from None


def _choose(path: Path, key: str | None, names: Collection[str]) -> str:
    if key is None and len(names) == 1:
        return next(iter(names))
    if key in names:
        return str(key)
    if not names:
        raise BadInputError(f"{path}: holds no tensor")
    listed = ", ".join([*names][:8]) + ", ..." * (len(names) > 8)
    problem = f"has no tensor named {key!r}" if key is not None else f"holds {len(names)} tensors"
    raise BadInputError(f"{path}: {problem}; pick one of {listed}, as FILE:KEY")


def refuse_key(path: Path, key: str | None) -> None:
    if key is not None:
        raise BadInputError(f"{path}: holds arrays with no names; leave out ':{key}'")


def _open_npy(stored: StoredArray) -> OpenTensor:
    return _mapped(np.asarray(stored.map()))


def _open_safetensors(path: Path, key: str | None) -> OpenTensor:
    safetensors = _library(path, "safetensors")
    try:
        file = safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        raise BadInputError(f"{path}: is no whole .safetensors file ({error})") from None
    name = _choose(path, key, file.keys())
    tensor = file.get_slice(name)
    # safetensors cannot read these dtypes into NumPy.
    if tensor.get_dtype().startswith(("F4", "F6", "F8")):
        _library(path, "torch")
        return _viewed(path, safetensors.safe_open(path, "pt").get_tensor(name))
    return OpenTensor(tuple(tensor.get_shape()), tensor.__getitem__)


def _named_tensors(content: Any, tensor_type: type, name: str = "") -> Iterator[tuple[str, Any]]:
    """Name a nested tensor by the keys and positions that lead to it, joined with dots."""
    if isinstance(content, tensor_type):
        yield name, content
    elif isinstance(content, Mapping | list | tuple):
        for key, item in content.items() if isinstance(content, Mapping) else enumerate(content):
            yield from _named_tensors(item, tensor_type, f"{name}.{key}" if name else str(key))


def _open_pt(path: Path, key: str | None) -> OpenTensor:
    torch = _library(path, "torch")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        tensors = dict(_named_tensors(content, torch.Tensor))
    except pickle.UnpicklingError:
        raise BadInputError(
            f"{path}: holds what PyTorch cannot load without running code; save the tensor alone, "
            "with torch.save's defaults"
        ) from None
    except Exception as error:  # A damaged archive or pickle raises many kinds.
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise BadInputError(
            f"{path}: is no whole file in torch.save's zip format ({cause})"
        ) from None
    if "" in tensors:
        refuse_key(path, key)
    return _viewed(path, tensors[_choose(path, key, tensors)])


def _viewed(path: Path, tensor: Any) -> OpenTensor:
    from .._adapters.pytorch.views import to_numpy

    try:
        array = to_numpy("its tensor", tensor.detach())
    except TypeError as error:
        raise BadInputError(f"{path}: {error}") from None
    if array.nbytes > _MOST_REPEATS * path.stat().st_size:
        raise BadInputError(
            f"{path}: has a tensor of shape {array.shape}, far more than its "
            f"{path.stat().st_size:,} bytes can hold"
        )
    return _mapped(array)


def _refuse_several_archives(path: Path) -> None:
    """PyTorch would read one of them. A damaged file is left for it to explain."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if min((member.header_offset for member in archive.infolist()), default=0) > 0:
            raise BadInputError(
                f"{path}: holds the output of several calls of torch.save; save each to a file of "
                "its own, in one folder"
            )


def _in_npy(path: Path, key: str | None) -> list[Opener]:
    refuse_key(path, key)
    return [functools.partial(_open_npy, stored) for stored in arrays_in(path)]


def _in_safetensors(path: Path, key: str | None) -> list[Opener]:
    return [functools.partial(_open_safetensors, path, key)]


def _in_pt(path: Path, key: str | None) -> list[Opener]:
    _refuse_several_archives(path)
    return [functools.partial(_open_pt, path, key)]


# A new format goes here. Given a file and the KEY of FILE:KEY, its function returns an opener for
# each tensor that is to be read, in their order.
FORMATS = {".npy": _in_npy, ".safetensors": _in_safetensors, ".pt": _in_pt, ".pth": _in_pt}
LISTED = " or ".join(", ".join(FORMATS).rsplit(", ", 1))  # for messages
