"""A call, as the arguments of an operator in `torch.ops.ascend_ops`.

Each function has a forward and a backward operator. Beside its own parameters they take:

    weak        a bit for each tensor that stands for a Python number, whose dtype does not promote
    batch_ndim  the number of axes that torch.vmap has put in front of every tensor's own. A tensor
                that is the same for each example has a length of 1 along them.
    summary     row statistics that the forward operator saved for the backward one; zeros if none
    wanted      a bit for each tensor whose gradient the backward operator returns

Exported programs store these names and arguments, so a parameter that is added to a released
operator comes last and is optional. The outputs' shapes must not change either: compiled code
asserts them, and PyTorch's cache of that code outlives an upgrade of this package.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.call import Call
from ..._core.description import Operator, Role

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
    types = {name: _TYPES[role] for name, role in operator.roles.items()}
    added = [f"{types.pop(name).removesuffix('?')}? {name}=None" for name in operator.added]
    return ", ".join([*(f"{kind} {name}" for name, kind in types.items()), *_SHARED, *added])


def _in_schema_order(operator: Operator, own: Sequence[Any], shared: Sequence[Any]) -> list[Any]:
    first = len(operator.roles) - len(operator.added)
    return [*own[:first], *shared, *own[first:]]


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
        first = len(operator.roles) - len(operator.added)
        dtype, weak, batch_ndim, *added = arguments[first:]
        given = {name: each for name, each in zip(operator.added, added) if each is not None}  # noqa: B905
        others = dict(zip(operator.names[1:first], arguments[1:first], strict=True))
        call = Call.bind(operator.function, arguments[0], **others, **given, dtype=dtype)
        for name in operator.named(Role.AXES):
            if call.options[name] is not None:
                call.options[name] = tuple(call.options[name])
        # An added parameter that was left out has a Python number as its default.
        for name in ({*operator.added} - given.keys()) & call.operands.keys():
            call.operands[name] = torch.tensor(call.operands[name], dtype=torch.float64)
        if operator.size:
            call.options[operator.size] = call.operands.pop(operator.size)
        return Node.split(call, weak, batch_ndim)

    def with_operands(self, operands: Sequence[Any]) -> Call:
        return self.call.with_operands(dict(zip(self.call.operands, operands, strict=True)))

    def is_weak(self, position: int) -> bool:
        return bool(self.weak >> position & 1)

    def in_place_of_tensors(self, items: Sequence[Any]) -> tuple[Any, ...]:
        """Return the operator's arguments with `items` for the tensors, and None for the rest."""
        operator, arguments = self.call.operator, self.with_operands(items).arguments()
        own = [
            arguments[name] if _TYPES[role].startswith("Tensor") else None
            for name, role in operator.roles.items()
        ]
        return (*_in_schema_order(operator, own, [None] * len(_SHARED)),)

    def with_batch_axis(self) -> "Node":
        return dataclasses.replace(self, batch_ndim=self.batch_ndim + 1)

    def forward(self, tensors: Sequence[Tensor]) -> Any:
        return self._overload(self.call.name)(*self._arguments(tensors))

    def backward(
        self, upstream: Tensor, summary: Tensor, wanted: int, tensors: Sequence[Tensor]
    ) -> Any:
        overload = self._overload(f"{self.call.name}_backward")
        return overload(upstream, summary, wanted, *self._arguments(tensors))

    def _arguments(self, tensors: Sequence[Tensor]) -> list[Any]:
        *own, dtype, _out = self.with_operands(tensors).values()
        return _in_schema_order(self.call.operator, own, (dtype, self.weak, self.batch_ndim))

    @staticmethod
    def _overload(name: str) -> Any:
        return getattr(getattr(torch.ops, NAMESPACE), name).default


def chosen(wanted: int, items: Sequence[Any]) -> list[Any]:
    return [item for position, item in enumerate(items) if wanted >> position & 1]
