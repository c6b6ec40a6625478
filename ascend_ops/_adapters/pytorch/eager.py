"""Runs a call on views of its tensors, and records it for autograd.

This takes a fraction of the time of PyTorch's dispatcher, but PyTorch's tracers cannot see it. So
a call that is being traced or transformed goes to its registered operator instead.
"""

# Parts of torch.autograd and torch.fx have no annotations.
# mypy: allow-untyped-calls

import itertools
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from ..._ascend_ops import summarise
from ..._core.call import Call, Operand
from ..adapter import Adapter
from ..compiler import never_compiled
from . import traced, transforms
from .views import check_device, has_memory, numpy_dtype_of, to_tensor, view_of, with_numpy_dtype


class _PyTorch(Adapter):
    library = "torch"

    def to_numpy(self, name: Operand, value: Any) -> Any:
        if isinstance(value, Tensor):
            numpy_dtype_of(name, value)
            check_device(name, value)
        if _needs_the_dispatcher([value]):
            raise RuntimeError(
                f"backward and check cannot be traced, as they need the values of {name}; call "
                "them outside, or differentiate the operator with torch.func.grad"
            )
        return view_of(name, value)

    def unwrap(self, call: Call) -> Call:
        return super().unwrap(with_numpy_dtype(call))

    def run(self, call: Call) -> Any:
        is_traced = _needs_the_dispatcher([*call.operands.values(), call.options["out"]])
        return traced.run(call) if is_traced else _run_on_views(call)

    def from_numpy(self, result: Any, call: Call) -> Tensor:
        return to_tensor(result)


ADAPTER = _PyTorch()


def _run_on_views(call: Call) -> Any:
    call = with_numpy_dtype(call)
    # Small calls spend most of their time here, so one loop does all that each operand needs.
    views, others, tensors, tracked = call.operands.copy(), call.operands.copy(), {}, []
    for name, value in call.operands.items():
        if isinstance(value, Tensor):
            views[name], others[name], tensors[name] = view_of(name, value), None, value
            if value.requires_grad and torch.is_grad_enabled():
                tracked.append(name)
    on_views = Call(call.operator, views, call.options)
    if call.options["out"] is not None:
        return _run_into(call.options["out"], on_views, tracked)
    if traced.autocast_applies(call):
        on_views = on_views.with_options(dtype=on_views.plan().precision)
    if not tracked:
        return to_tensor(on_views.run())
    for name in tracked:
        transforms.refuse_gradient(call, name)
    # Autograd cannot detect a later change to an inference tensor or a NumPy array.
    saved = [tensor.clone() if tensor.is_inference() else tensor for tensor in tensors.values()]
    # Only save_for_backward may hold the tensors, so that autograd can check and free them.
    emptied = Call(call.operator, others, on_views.options).with_copies()
    return _record((emptied, [*tensors], on_views.values()), *saved)


def _needs_the_dispatcher(values: Iterable[object]) -> bool:
    """Tell whether PyTorch is tracing or transforming a call with these arguments."""
    # torch.jit.trace and make_fx pass tensors that have memory, and would record a constant.
    if traced.is_jit_tracing() or (is_in_torch_dispatch_mode() and _is_making_a_graph()):
        return True
    is_transforming = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    for value in values:
        if isinstance(value, Tensor):
            if not has_memory(value) or (is_transforming and _has_a_derivative(value)):
                return True
        elif isinstance(value, traced.SYMBOLS):
            return True
    return False


def _is_making_a_graph() -> bool:
    from torch.fx.experimental.proxy_tensor import get_innermost_proxy_mode

    return get_innermost_proxy_mode() is not None


def _has_a_derivative(tensor: Tensor) -> bool:
    return tensor.requires_grad or forward_ad.unpack_dual(tensor).tangent is not None


def _run_into(out: Any, call: Call, tracked: list[Operand]) -> Any:
    if tracked or (isinstance(out, Tensor) and out.requires_grad and torch.is_grad_enabled()):
        raise RuntimeError(
            f"a call with out cannot be differentiated, but {(*tracked, 'out')[0]} requires "
            "gradients; leave out unset, or call under torch.no_grad()"
        )
    if not isinstance(out, Tensor):
        return call.run()
    if out.is_neg():
        raise ValueError("out must not have its negative bit set; pass out.resolve_neg()")
    call.with_options(out=view_of("out", out)).run()
    torch.autograd.graph.increment_version(out)
    return out


class _Operator(torch.autograd.Function):
    """Any of the operators, as a node of the autograd graph."""

    @staticmethod
    def forward(ctx: Any, prepared: tuple[Call, list[Operand], Any], *tensors: Tensor) -> Tensor:
        ctx.call, ctx.names, values = prepared
        ctx.save_for_backward(*tensors)
        result, ctx.summary = summarise(ctx.call.operator.function, values)
        if ctx.summary is not None:
            ctx.summarised = [*map(weakref.ref, tensors)]
        return to_tensor(result)

    @staticmethod
    @never_compiled
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if upstream.layout is not torch.strided:  # An embedding's gradient may be sparse.
            upstream = upstream.to_dense()
        tensors, needed = ctx.saved_tensors, ctx.needs_input_grad
        wanted = tuple(itertools.compress(ctx.names, needed[1:]))
        # Here gradients are enabled only by create_graph=True.
        if torch.is_grad_enabled() or _needs_the_dispatcher([upstream, *tensors]):
            saved = dict(zip(ctx.names, tensors, strict=True))
            results = iter(traced.gradients(ctx.call, saved, wanted, upstream))
        else:
            results = iter(_gradients_on_views(ctx, tensors, wanted, upstream))
        return tuple([next(results) if is_needed else None for is_needed in needed])


# `_Operator.apply` spends microseconds on support for torch.func, which this route never needs.
_record = super(torch.autograd.Function, _Operator).apply


def _gradients_on_views(
    ctx: Any, tensors: Sequence[Tensor], wanted: tuple[Operand, ...], upstream: Tensor
) -> Sequence[Tensor]:
    operands, summary = ctx.call.operands.copy(), ctx.summary
    for name, tensor in zip(ctx.names, tensors):  # noqa: B905 (strict is slow)
        operands[name] = view_of(name, tensor)
    # A saved-tensor hook hands back other tensors, whose values it may have rounded.
    if summary is not None and [id(each()) for each in ctx.summarised] != [*map(id, tensors)]:
        summary = None
    call, view = Call(ctx.call.operator, operands, ctx.call.options), view_of("upstream", upstream)
    # Autograd accumulates in place into a gradient that nothing else refers to. A second tensor on
    # `upstream`'s memory would look like one, so `upstream` itself is returned.
    return [
        upstream if gradient is view else to_tensor(gradient)
        for gradient in call.gradients(view, wanted, summary)
    ]
