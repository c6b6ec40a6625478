"""What a benchmark row is: a call to time, and the conditions that it is timed under."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .results import FLOOR_MARGIN

Array = NDArray[Any]
Idioms = dict[str, Callable[[], Any]]


class Call:
    """The arguments of one `ascend_ops` call, from which every contender starts."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.args = args
        self.options = options

    @property
    def arrays(self) -> list[Array]:
        """The input arrays, which come first: in one list, or as arguments of their own."""
        if isinstance(self.args[0], list):
            return self.args[0]
        return [argument for argument in self.args if isinstance(argument, np.ndarray)]


Builder = Callable[[str, int], Call]


@dataclass(frozen=True)
class Case:
    """An operator used in one way. `build(dtype, size)` makes its arguments."""

    operator: str
    variant: str
    build: Builder
    # For a case with a backward pass: the positions of the arguments that get gradients, and how
    # many of the input arrays that pass must read again.
    learned: tuple[int, ...] = ()
    reread: int = 0
    # Every gradient is the upstream one itself, so the backward pass need not touch memory.
    passes_upstream: bool = False

    @property
    def name(self) -> str:
        return f"{self.operator} {self.variant}".strip()


@dataclass(frozen=True)
class Row:
    """A case at one dtype and size, with the speed-up over the fastest peer that it must reach."""

    case: Case
    dtype: str
    size: int
    target: float = 1.0
    with_peers: bool = True


@dataclass(frozen=True)
class Suite:
    """Rows that share their conditions."""

    name: str
    rows: list[Row]
    # Libraries read their variables only once, so a suite that sets any runs in its own process.
    environment: dict[str, str] = field(default_factory=dict)
    only_peers: tuple[str, ...] = ()
    against_one_thread: bool = False
    against_np_add: bool = False
    against_kl: bool = False  # kl_div_with_logits, on the same logits
    after_pytorch: bool = False
    against_floor: bool = False
    floor_margin: float = FLOOR_MARGIN
    peak_memory: bool = False
