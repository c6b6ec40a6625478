"""Runs a call on views of its tensors, and records it for autograd.

This takes a fraction of the time of PyTorch's dispatcher, but PyTorch's tracers cannot see it. So
a call that is being traced or transformed goes to its registered operator instead.
"""

# Parts of torch.autograd and torch.fx have no annotations.
# mypy: allow-untyped-calls

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from ... import _ascend_ops
from ..._pytorch_hooks import never_compiled
from ..call import Call
from ..gradients import gradients
from ..snapshots import with_own_parameters
from . import traced, transforms
from .views import (
    UnreadableTensorError,
    numpy_dtype_of,
    refuse_device,
    to_numpy,
    to_tensor,
    with_numpy_dtype,
)


def run(call: Call) -> Any:
    if not _is_being_recorded():
        try:
            return _run_on_views(call)
        except (UnreadableTensorError, _TransformError):
            pass
    return traced.run(call)


def unwrap(call: Call) -> Call:
    tensors = call.operands_of("torch")
    for name, tensor in tensors.items():
        if isinstance(tensor, Tensor):
            numpy_dtype_of(name, tensor)
            if not tensor.is_cpu:
                refuse_device(name, tensor)
    if not tensors or not _is_being_recorded():
        with contextlib.suppress(UnreadableTensorError):
            views = {name: to_numpy(name, tensor) for name, tensor in tensors.items()}
            return with_numpy_dtype(call).with_operands(views)
    raise RuntimeError(
        "backward and check cannot be traced, as they need the tensors' values; call them "
        f"outside, or differentiate {call.name} with torch.func.grad"
    )


def _is_being_recorded() -> bool:
    """Tell whether torch.jit.trace or make_fx is tracing.

    Both pass tensors that have memory, so a call on views would succeed, and its result would be
    recorded as a constant.
    """
    if is_in_torch_dispatch_mode():
        from torch.fx.experimental.proxy_tensor import get_innermost_proxy_mode

        if get_innermost_proxy_mode() is not None:
            return True
    return traced.is_jit_tracing()


class _TransformError(Exception):
    """PyTorch is tracing or transforming, though the call's own tensors have memory."""


def _run_on_views(call: Call) -> Any:
    call = with_numpy_dtype(call)
    operator, options = call.operator, call.options
    # Small calls spend most of their time here, so one loop does all that each operand needs.
    views, others, tensors, tracked = call.operands.copy(), call.operands.copy(), {}, []
    for name, value in call.operands.items():
        if isinstance(value, Tensor):
            views[name], others[name], tensors[name] = to_numpy(name, value), None, value
            if _is_tracked(value):
                tracked.append(name)
        elif isinstance(value, traced.SYMBOLS):
            raise _TransformError
    on_views = Call(operator, views, options)
    if options["out"] is not None:
        return _run_into(options["out"], on_views, tracked)
    if traced.autocast_applies(call):
        on_views = on_views.with_options(dtype=on_views.plan().precision)
    if not tracked:
        return to_tensor(on_views.run())
    for name in tracked:
        transforms.refuse_gradient(call, name)
    # Autograd refuses to save an inference tensor, as it cannot detect later changes to one.
    saved = [tensor.clone() if tensor.is_inference() else tensor for tensor in tensors.values()]
    # Only save_for_backward may hold the tensors, so that autograd can check and free them.
    emptied = with_own_parameters(Call(operator, others, on_views.options))
    try:
        return _record((emptied, [*tensors], on_views.values()), *saved)
    # Probably a torch.func transform. Any other error recurs in `traced.run`.
    except RuntimeError as error:
        raise _TransformError from error


def _is_tracked(value: object) -> bool:
    return isinstance(value, Tensor) and (
        (value.requires_grad and torch.is_grad_enabled())
        or (forward_ad._current_level >= 0 and forward_ad.unpack_dual(value).tangent is not None)
    )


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
    def forward(ctx: Any, prepared: tuple[Call, list[str], Any], *tensors: Tensor) -> Tensor:
        ctx.call, ctx.names, values = prepared
        ctx.save_for_backward(*tensors)
        result, ctx.summary = _ascend_ops.summarise(ctx.call.operator.function, values)
        return to_tensor(result)

    @staticmethod
    @never_compiled
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if upstream.layout is not torch.strided:  # An embedding or a gather may send a sparse one.
            upstream = upstream.to_dense()
        tensors, needed = ctx.saved_tensors, ctx.needs_input_grad
        wanted = tuple(itertools.compress(ctx.names, needed[1:]))
        found = (
            None if _is_being_recorded() else _gradients_on_views(ctx, tensors, wanted, upstream)
        )
        if found is None:
            saved = dict(zip(ctx.names, tensors, strict=True))
            found = traced.gradients(ctx.call, saved, wanted, upstream)
        elif torch.is_grad_enabled():  # Here that means create_graph=True.
            found = _Gradients.apply(ctx.call.name, found, upstream, *tensors)
        results = iter(found)
        return tuple([next(results) if is_needed else None for is_needed in needed])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        transforms.refuse_forward_mode(ctx.call.name)


# `_Operator.apply` spends microseconds on support for torch.func, so this calls the base class's
# `apply` directly. Under a torch.func transform, `_record` raises RuntimeError.
_record = super(torch.autograd.Function, _Operator).apply


def _gradients_on_views(
    ctx: Any, tensors: Sequence[Tensor], wanted: tuple[str, ...], upstream: Tensor
) -> Sequence[Tensor] | None:
    """Return None if a tensor has no memory, as when only the backward pass is transformed."""
    operands = ctx.call.operands.copy()
    try:
        view = to_numpy("the gradient", upstream)
        for name, tensor in zip(ctx.names, tensors):  # noqa: B905 (strict is slow)
            operands[name] = to_numpy(name, tensor)
    except UnreadableTensorError:
        return None
    call = Call(ctx.call.operator, operands, ctx.call.options)
    # Autograd accumulates in place into a gradient that nothing else refers to. A second tensor on
    # `upstream`'s memory would look like one, so `upstream` itself is returned.
    return [
        upstream if gradient is view else to_tensor(gradient)
        for gradient in gradients(call, view, wanted, ctx.summary)
    ]


class _Gradients(torch.autograd.Function):
    """Makes gradients a node that depends on the inputs, and refuses to be differentiated.

    `once_differentiable` looks at the upstream gradient alone, so under it a gradient penalty
    would silently count as a constant.
    """

    @staticmethod
    def forward(ctx: Any, name: str, found: list[Tensor], *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.operator = name
        return tuple(found)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> NoReturn:
        transforms.refuse_second_derivative(ctx.operator)
