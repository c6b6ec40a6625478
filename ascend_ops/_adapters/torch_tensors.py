"""PyTorch: runs a call on views of its CPU tensors, and records it for autograd."""

# Parts of torch.autograd and torch.compiler have no annotations.
# mypy: allow-untyped-calls

import functools
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _ascend_ops
from .._description import Kind
from .call import Call, argument_of
from .gradients import gradients
from .snapshots import with_own_parameters
from .torch_views import to_numpy, to_numpy_dtype, to_tensor

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 4):
    raise ImportError(
        f"ascend_ops needs PyTorch 2.4 or later to take tensors; found {torch.__version__}. "
        "Upgrade it, or pass NumPy arrays"
    )

# Before PyTorch 2.7, an export can be told only by the flag that it shares with torch.compile.
_is_exporting = getattr(torch.compiler, "is_exporting", torch.compiler.is_compiling)


def _never_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep torch.compile, which cannot trace bfloat16 arrays, out of `function`.

    `torch.compiler.disable` alone would import the compiler, and stall every program's first call.
    """
    disabled = functools.cache(lambda: torch.compiler.disable(function))

    @functools.wraps(function)
    def wrapper(*arguments: Any) -> Any:
        return (disabled() if "torch._dynamo" in sys.modules else function)(*arguments)

    return wrapper


@_never_compiled
def run(call: Call) -> Any:
    _refuse_transforms(call)
    call = _with_numpy_dtype(call)
    tensors = {name: item for name, item in call.operands.items() if isinstance(item, Tensor)}
    tracked = [name for name, tensor in tensors.items() if _is_tracked(tensor)]
    if call.options["out"] is not None:
        return _run_into(call.options["out"], _on_views(call, tensors), tracked)
    if _autocast_applies(call):
        call = call.with_options(dtype=_on_views(call, tensors).plan().precision)
    if not tracked:
        return to_tensor(_on_views(call, tensors).run())
    for name in tracked:
        if argument_of(name) not in call.operator.differentiable:
            _refuse_gradient(call, name)
    # Autograd saves no inference tensor, because it could not tell if that changed afterwards.
    saved = [tensor.clone() if tensor.is_inference() else tensor for tensor in tensors.values()]
    # Only save_for_backward may hold the tensors, so that autograd can check and free them.
    call = with_own_parameters(call.with_operands(dict.fromkeys(tensors)))
    return _record((call, [*tensors]), *saved)


def unwrap(call: Call) -> Call:
    return _on_views(_with_numpy_dtype(call), call.operands_of("torch"))


def _with_numpy_dtype(call: Call) -> Call:
    dtype = call.options["dtype"]
    return call.with_options(dtype=to_numpy_dtype(dtype)) if type(dtype) is torch.dtype else call


def _refuse_gradient(call: Call, name: str) -> NoReturn:
    if name in call.operator.selectors:
        raise RuntimeError(
            f"{name} requires gradients, but {call.name} only selects by it; detach it"
        )
    raise RuntimeError(
        f"{name} requires gradients, which {call.name} cannot give it; detach it, "
        "or scale the inputs by it in PyTorch"
    )


def _refuse_transforms(call: Call) -> None:
    """Raise where PyTorch must see every operation, since it cannot see the extension's."""
    in_make_fx = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None
    if torch._C._is_tracing() or _is_exporting() or in_make_fx:
        raise RuntimeError(
            f"{call.name} does not support torch.jit.trace, torch.export or make_fx, which would "
            "record its result as a constant; call it outside the traced function"
        )
    if torch._C._are_functorch_transforms_active():
        raise RuntimeError(
            f"{call.name} does not support torch.vmap or the torch.func transforms; "
            "pass it the whole batch, and differentiate with backward() or torch.autograd.grad"
        )


def _autocast_applies(call: Call) -> bool:
    """Autocast widens PyTorch's losses to float32, and leaves elementwise functions alone."""
    return (
        torch.is_autocast_enabled("cpu")
        and call.operator.kind is Kind.TERMS
        and call.options["dtype"] is None
    )


def _is_tracked(value: object) -> bool:
    return isinstance(value, Tensor) and (
        (value.requires_grad and torch.is_grad_enabled())
        or (forward_ad._current_level >= 0 and forward_ad.unpack_dual(value).tangent is not None)
    )


def _on_views(call: Call, tensors: dict[str, Any]) -> Call:
    return call.with_operands({name: to_numpy(name, tensor) for name, tensor in tensors.items()})


def _on_saved(call: Call, names: list[str], tensors: Sequence[Tensor]) -> Call:
    operands = call.operands.copy()
    for name, tensor in zip(names, tensors):  # noqa: B905 (strict is slow)
        operands[name] = to_numpy(name, tensor)
    return Call(call.operator, operands, call.options)


def _gradients(call: Call, wanted: tuple[str, ...], summary: Any, upstream: Tensor) -> list[Tensor]:
    if upstream.layout is not torch.strided:  # An embedding or a gather may send a sparse one.
        upstream = upstream.to_dense()
    view = to_numpy("the gradient", upstream)
    # Autograd adds in place to a gradient that it alone holds, so shared memory must be one tensor.
    return [
        upstream if gradient is view else to_tensor(gradient)
        for gradient in gradients(call, view, wanted, summary)
    ]


def _run_into(out: Any, call: Call, tracked: list[str]) -> Any:
    if tracked or _is_tracked(out):
        raise RuntimeError(
            f"a call with out cannot be differentiated, but {(*tracked, 'out')[0]} requires "
            "gradients; leave out unset, or call under torch.no_grad()"
        )
    if not isinstance(out, Tensor):
        return call.run()
    if out.is_neg():
        raise ValueError("out must not have its negative bit set; pass out.resolve_neg()")
    call.with_options(out=to_numpy("out", out)).run()
    torch.autograd.graph.increment_version(out)
    return out


class _Operator(torch.autograd.Function):
    """Any of the operators, as a node of the autograd graph."""

    @staticmethod
    def forward(ctx: Any, named: tuple[Call, list[str]], *tensors: Tensor) -> Tensor:
        ctx.call, ctx.names = call, names = named
        ctx.save_for_backward(*tensors)
        values = _on_saved(call, names, tensors).values()
        result, ctx.summary = _ascend_ops.summarise(call.operator.function, values)
        return to_tensor(result)

    @staticmethod
    @_never_compiled
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        call, names, tensors = ctx.call, ctx.names, ctx.saved_tensors
        _refuse_transforms(call)
        if torch._C._functorch.is_legacy_batchedtensor(upstream):
            raise RuntimeError(
                f"{call.name} does not support batched gradients; "
                "pass vectorize=False or is_grads_batched=False"
            )
        needed = ctx.needs_input_grad
        wanted = tuple(itertools.compress(names, needed[1:]))
        arguments = _on_saved(call, names, tensors), wanted, ctx.summary, upstream
        if torch.is_grad_enabled():  # Here that means create_graph=True.
            results = iter(_Gradients.apply(*arguments, *tensors))
        else:
            results = iter(_gradients(*arguments))
        return tuple([next(results) if is_needed else None for is_needed in needed])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        raise RuntimeError(f"{ctx.call.name} has no forward-mode derivative; use backward()")


# `_Operator.apply` adds a step for the torch.func transforms, which have been refused by then.
_record = super(torch.autograd.Function, _Operator).apply


class _Gradients(torch.autograd.Function):
    """The backward pass, as a node that depends on the inputs and refuses to be differentiated.

    `once_differentiable` looks at the upstream gradient alone, so under it a gradient penalty
    would silently count as a constant.
    """

    @staticmethod
    def forward(
        ctx: Any,
        call: Call,
        wanted: tuple[str, ...],
        summary: Any,
        upstream: Tensor,
        *inputs: Tensor,
    ) -> tuple[Tensor, ...]:
        ctx.operator = call.name
        return tuple(_gradients(call, wanted, summary, upstream))

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> NoReturn:
        raise RuntimeError(f"{ctx.operator} has no second derivative")
