"""One of the inputs that `cases` gives, and a kernel's run on it."""

import dataclasses
import math
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from .._adapters.dispatch import on_numpy
from .._backward import backward
from .._core.call import Call
from .._core.description import describe
from ._check import check
from ._floats import FLOATS, Array, format_of, read
from ._report import Report, failed_outright, joined
from ._trial import checked_extra_ulps


class _KernelError(Exception):
    """The kernel gave no result that can be judged."""


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Case:
    """The arguments of one call, as in ``kernel(*case.args, **case.kwargs)``."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    _function: Callable[..., Any]
    _about: str
    _has_gradient: bool

    def __repr__(self) -> str:
        first = self.args[0]
        count, array = (f"{len(first)} of ", first[0]) if isinstance(first, list) else ("", first)
        return f"{self._about}, {count}{array.dtype.name}[{', '.join(map(str, array.shape))}]"

    def verify(
        self,
        kernel: Callable[..., Any],
        /,
        *,
        device: Any = None,
        gradients: bool = False,
        extra_ulps: float = 0,
    ) -> Report:
        """Do what `testing.verify` does, on this case alone."""
        if not callable(kernel):
            raise TypeError(f"kernel is {kernel!r}; expected a function")
        checked_extra_ulps(extra_ulps)
        operator = describe(self._function)
        if gradients and device is None:
            raise ValueError(
                "gradients=True needs PyTorch's autograd; pass a device, such as 'cpu'"
            )
        if gradients and operator.names[0] not in operator.differentiable:
            raise ValueError(f"gradients must be False: {operator.name}'s indices have no gradient")
        gradients = gradients and self._has_gradient
        given = [_copied(argument, device) for argument in self.args]
        leaves = [leaf.requires_grad_() for leaf in _items(given[0]) if gradients]
        try:
            result = _run("the kernel", lambda: kernel(*given, **self.kwargs))
            self._require_unchanged(given)
            reports = [self._checked("result", extra_ulps, self._function, result)]
            if reports[0].passed:
                self._require_all_digits(read("actual", result).dtype)
            if gradients and reports[0].passed:
                reports.append(self._checked_gradient(result, leaves, extra_ulps))
                self._require_unchanged(given)
        except _KernelError as error:
            size = math.prod(
                Call.bind(self._function, *self.args, **self.kwargs).plan().result_shape
            )
            return failed_outright(f"{operator.name} fails: {error}", size)
        return (
            reports[-1] if not reports[-1].passed else joined(reports, "\n".join(map(str, reports)))
        )

    def _checked(
        self, what: str, extra_ulps: float, function: Any, actual: Any, *first: Any, **wrt: str
    ) -> Report:
        try:
            return check(
                function, actual, *first, *self.args, extra_ulps=extra_ulps, **self.kwargs, **wrt
            )
        except (TypeError, ValueError) as error:  # The arguments are known to be good.
            raise _KernelError(f"the kernel's {what} cannot be right: {error}") from None

    def _checked_gradient(self, result: Any, leaves: list[Any], extra_ulps: float) -> Report:
        import torch

        if not getattr(result, "requires_grad", False):
            raise _KernelError("the kernel's result is not a tensor that requires gradients")
        # The upstream gradient is random. Its seed varies by case, in case the result is a scalar.
        random, shape = np.random.default_rng(leaves[0].numel()), tuple(result.shape)
        values = random.uniform(0.3, 1.7, shape) * random.choice([-1, 1], shape)
        upstream = torch.tensor(values).to(result)
        kept = read("upstream", upstream.clone())
        found = _run("its backward pass", lambda: torch.autograd.grad(result, leaves, upstream))
        actual = [*found] if isinstance(self.args[0], list) else found[0]
        name = describe(self._function).names[0]
        return self._checked(
            "gradient", extra_ulps, backward, actual, self._function, kept, wrt=name
        )

    def _require_all_digits(self, dtype: np.dtype[Any]) -> None:
        """Refuse a result in a narrower dtype than is due, as it would get a wider allowance."""
        due = _items(self.args[0])[0].dtype
        if self.kwargs.get("dtype") is not None:
            due = on_numpy(Call.bind(self._function, *self.args, **self.kwargs)).plan().dtype
        are_floats = dtype.type in FLOATS and due.type in FLOATS
        if are_floats and format_of(dtype.type).epsilon > format_of(due.type).epsilon:
            raise _KernelError(
                f"the kernel's result is {dtype}, which has fewer digits than {due}; if that is "
                f"meant, give verify and the kernel the option dtype='{dtype}'"
            )

    def _require_unchanged(self, given: list[Any]) -> None:
        names = describe(self._function).names
        for name, original, argument in zip(names, self.args, given, strict=False):
            before, after = _items(original), [read(name, item) for item in _items(argument)]
            if [*map(_contents, before)] != [*map(_contents, after)]:
                raise _KernelError(f"the kernel changed its input {name}")


def _contents(array: Array) -> tuple[Any, ...]:
    return array.shape, array.tobytes()


def _items(argument: Any) -> list[Any]:
    return argument if isinstance(argument, list) else [argument]


def _copied(argument: Any, device: Any) -> Any:
    if isinstance(argument, list):
        return [_copied(item, device) for item in argument]
    if device is None:
        return np.array(argument)
    from .._adapters.pytorch.views import to_tensor

    # A depth sets the result's shape, so PyTorch wants it as a number.
    return to_tensor(argument).to(device, copy=True) if argument.ndim else int(argument)


def _run(subject: str, step: Callable[[], Any]) -> Any:
    try:
        with np.errstate(all="ignore"):  # The cases hold special values on purpose.
            return step()
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if last.filename == __file__ else f"\nat {last.filename}:{last.lineno}"
        raise _KernelError(f"{subject} raised {type(error).__name__}: {error}{place}") from None
