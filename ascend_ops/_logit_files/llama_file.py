"""Reads the file that `llama-perplexity --kl-divergence-base` writes.

All is little-endian: the magic; int32 n_ctx, n_vocab and n_chunk; int32 tokens[n_chunk][n_ctx];
then the rows of the second half of each chunk. A row is float32 scale and low, then uint16
u[n_vocab] padded to an even count, and its log-probabilities are scale * u + low.
"""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.pieces import Index
from .._files.errors import BadInputError
from .formats import OpenTensor

_HEADER = struct.Struct("<8s3i")
# How far below a row's maximum its floor lies, in llama.cpp and in ik_llama.cpp.
_FLOOR_DEPTHS = (16, 24)
# Both subtract the depth from the largest logit in float32. This covers that rounding for logits up
# to 2,000.
_DEPTH_ROUNDING = 1e-4


def has_magic(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8) == b"_logits_"


class LlamaFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            header = file.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise BadInputError(f"{path}: is a llama.cpp file that ends within its header")
        _, self._context, classes, chunks = _HEADER.unpack(header)
        claim = f"n_ctx {self._context:,}, n_vocab {classes:,} and n_chunk {chunks:,}"
        self.shape = (chunks, self._context - 1 - self._context // 2, classes)
        if min(self.shape) < 1:
            raise BadInputError(f"{path}: has {claim} in its header, which leave it no logits")
        self._start = _HEADER.size + 4 * chunks * self._context
        self._words_per_row = 4 + classes + classes % 2
        expected = self._start + 2 * self._words_per_row * math.prod(self.shape[:2])
        if (found := path.stat().st_size) != expected:
            raise BadInputError(
                f"{path}: has {found:,} bytes; the {claim} in its header take {expected:,}"
            )

    def tokens(self) -> NDArray[np.int32]:
        return np.memmap(self.path, "<i4", "r", _HEADER.size, (self.shape[0], self._context))

    def open_labels(self) -> OpenTensor:
        labels = np.asarray(self.tokens()[:, self._context // 2 + 1 :])
        return OpenTensor(labels.shape, labels.__getitem__)

    def _words(self) -> NDArray[np.uint16]:
        return np.memmap(self.path, "<u2", "r", self._start, (*self.shape[:2], self._words_per_row))

    def floors(self, first: int, count: int) -> NDArray[np.float32]:
        """Return the log-probability at which each of these rows was floored, or -inf."""
        rows = self._words().reshape(-1, self._words_per_row)[first : first + count]
        scale, low = np.array(rows[:, :4]).view("<f4").T
        misses = np.abs(65535 * scale.astype(np.float64)[:, None] - _FLOOR_DEPTHS)
        return np.where((misses <= _DEPTH_ROUNDING).any(-1), low, np.float32(-np.inf))

    def open_log_probs(self) -> OpenTensor:
        words = self._words()

        def read(index: Index) -> NDArray[Any]:
            rows = np.asarray(words[index[:2]])
            scale, low = np.split(rows[..., :4].copy().view("<f4"), 2, axis=-1)
            with np.errstate(all="ignore"):
                log_probs: NDArray[Any] = rows[..., 4 : 4 + self.shape[2]] * scale
                log_probs += low
            return log_probs

        return OpenTensor(self.shape, read)
