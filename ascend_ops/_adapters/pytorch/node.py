"""A call, as the arguments of an operator in `torch.ops.ascend_ops`.

Each function has a forward and a backward operator. Beside its own parameters they take:

    weak        a bit for each tensor that stands for a Python number, whose dtype does not promote
    batch_ndim  the number of axes that torch.vmap has put in front of every tensor's own. A tensor
                that is the same for each example has a length of 1 along them.
    summary     row statistics that the forward operator saved for the backward one, and then their
                seal (see kernels.py); zeros if none
    wanted      a bit for each tensor whose gradient the backward operator returns

Exported programs store these names and arguments, so a later release may only add to them.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._description import Operator, Role
from ..call import Call

NAMESPACE = "ascend_ops"

_TYPES = {
    Role.DATA: "Tensor",
    Role.DATA_LIST: "Tensor[]",
    Role.INDICES: "Tensor",
    Role.ENTRY_CLASSES: "Tensor",
    Role.ENTRY_DATA: "Tensor",
    Role.LABELS: "Tensor?",
    Role.MASK: "Tensor?",
    Role.WEIGHTS: "Tensor?",
    Role.VALUE: "Tensor?",
    Role.SIZE: "SymInt",
    Role.INTEGER: "int?",
    Role.REAL: "Tensor",  # As a float, each new temperature would mean a new graph.
    Role.AXIS: "int",
    Role.AXES: "int[]?",
    Role.FLAG: "bool",
    Role.CHOICE: "str",
}
_SHARED = ("ScalarType? dtype", "int weak", "int batch_ndim")


def forward_schema(operator: Operator) -> str:
    return f"({_parameters(operator)}) -> (Tensor result, Tensor summary)"


def backward_schema(operator: Operator) -> str:
    return f"(Tensor upstream, Tensor summary, int wanted, {_parameters(operator)}) -> Tensor[]"


def _parameters(operator: Operator) -> str:
    own = [f"{_TYPES[role]} {name}" for name, role in operator.roles.items()]
    return ", ".join([*own, *_SHARED])


@dataclasses.dataclass(frozen=True)
class Node:
    """All the arguments but the tensors, which PyTorch's transforms must see one by one."""

    call: Call  # Its operands are all None.
    weak: int
    batch_ndim: int = 0

    @staticmethod
    def split(call: Call, weak: int, batch_ndim: int = 0) -> tuple["Node", list[Tensor]]:
        emptied = call.with_operands(dict.fromkeys(call.operands))
        return Node(emptied, weak, batch_ndim), [*call.operands.values()]

    @staticmethod
    def from_arguments(operator: Operator, arguments: Sequence[Any]) -> tuple["Node", list[Tensor]]:
        *values, weak, batch_ndim = arguments
        call = Call.from_values(operator, (*values, None))
        for name in operator.named(Role.AXES):
            if call.options[name] is not None:
                call.options[name] = tuple(call.options[name])
        if operator.size:
            call.options[operator.size] = call.operands.pop(operator.size)
        return Node.split(call, weak, batch_ndim)

    def with_operands(self, operands: Sequence[Any]) -> Call:
        return self.call.with_operands(dict(zip(self.call.operands, operands, strict=True)))

    def is_weak(self, position: int) -> bool:
        return bool(self.weak >> position & 1)

    def in_place_of_tensors(self, items: Sequence[Any]) -> tuple[Any, ...]:
        """Return the operator's arguments with `items` for the tensors, and None for the rest."""
        arguments = self.with_operands(items).arguments()
        is_tensor = [
            _TYPES[role].startswith("Tensor") for role in self.call.operator.roles.values()
        ]
        own = [
            each if keeps else None
            for each, keeps in zip(arguments.values(), is_tensor, strict=False)
        ]
        return (*own, *[None] * len(_SHARED))

    def with_batch_axis(self) -> "Node":
        return dataclasses.replace(self, batch_ndim=self.batch_ndim + 1)

    def forward(self, tensors: Sequence[Tensor]) -> Any:
        return self._overload(self.call.name)(*self._arguments(tensors))

    def backward(
        self, upstream: Tensor, summary: Tensor, wanted: int, tensors: Sequence[Tensor]
    ) -> Any:
        overload = self._overload(f"{self.call.name}_backward")
        return overload(upstream, summary, wanted, *self._arguments(tensors))

    def _arguments(self, tensors: Sequence[Tensor]) -> tuple[Any, ...]:
        *values, _out = self.with_operands(tensors).values()
        return (*values, self.weak, self.batch_ndim)

    @staticmethod
    def _overload(name: str) -> Any:
        return getattr(getattr(torch.ops, NAMESPACE), name).default


def chosen(wanted: int, items: Sequence[Any]) -> list[Any]:
    return [item for position, item in enumerate(items) if wanted >> position & 1]
