"""The methods of the operators, whose type is otherwise in csrc/bindings/python/function.c."""

from typing import Any, Self

import ascend_ops
from ascend_ops._pytorch_hooks import is_compiling


class OperatorBase:
    """An operator behaves like a built-in function."""

    __slots__ = ()
    __name__: str

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # An ordinary call goes straight to C. torch.compile cannot read C, so it comes here.
        if is_compiling():
            from ascend_ops._adapters.pytorch.compiling import add_to_graph

            return add_to_graph(self.__name__, args, kwargs)
        extension = ascend_ops._ascend_ops
        return extension.run(self, extension.bind(self, *args, **kwargs))

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        # As a class attribute, an operator does not bind to the instance. Defining `__get__` makes
        # `help` and doctest treat the operator as a function.
        return self

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<built-in function {self.__name__}>"
