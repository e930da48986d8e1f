"""Types 1 and 2 where nothing traces or transforms the call, and the points have no gradient.

That is the usual step of training. On a GPU its transforms take less time than the dispatcher and
the views around an operator would, so it goes straight to the plan, as one node of autograd.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._arrays import Operand, Shape
from .._plan import Plan
from .._planned import run
from .._problem import Layout, Problem
from ._derivatives import Transform
from ._plans import TORCH, stamps, with_plan


class Call(NamedTuple):
    """What follows from the shapes and options of a call."""

    problem: Problem
    layout: Layout
    lead: Shape
    """[sets, batch], in the operators' layout."""
    source: Shape
    result: Shape

    def adjoint(self) -> "Call":
        return Call(self.problem.adjoint(), self.layout, self.lead, self.result, self.source)

    def flatten(self, source: Tensor) -> Tensor:
        item = (self.layout.count,) if self.problem.from_points else self.problem.modes
        return source.reshape(self.lead + item)


def _is_plain(array: Tensor) -> bool:
    """What vmap has batched has no storage."""
    is_base = type(array) is Tensor or type(array) is torch.nn.Parameter
    return is_base and torch._C._has_storage(array) and not array.is_meta


def is_eager(source: Tensor, points: Tensor) -> bool:
    return (
        not torch.compiler.is_compiling()
        and _is_plain(source)
        and _is_plain(points)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._is_tracing()
        and forward_ad._current_level < 0
    )


def transform(call: Call, source: Tensor, points: Tensor) -> Tensor:
    """From a source to a result in the caller's shapes, over points in the operators' layout."""
    if points.requires_grad or not is_eager(source, points):
        return Transform(call.problem, points)(call.flatten(source)).reshape(call.result)
    if source.dtype != (dtype := torch.complex128 if call.problem.is_double else torch.complex64):
        source = source.to(dtype)
    if source.requires_grad and torch.is_grad_enabled():
        return _record(source, points, call)  # type: ignore[no-any-return]
    return _execute(call, source, points)


def _execute(call: Call, source: Tensor, points: Tensor) -> Tensor:
    work = partial(_on_plan, call, source)
    return with_plan(call.problem, False, (points,), source, call.lead[1], work)


def _on_plan(call: Call, source: Tensor, plan: Plan) -> Tensor:
    """A plan's own methods would check again what `call` knows."""
    problem = call.problem
    method, name = ("type1", "values") if problem.from_points else ("type2", "coefficients")
    native = plan._ready_on_gpu(source.get_device(), problem.is_double)
    if native is None or not TORCH.is_dense(source):
        operand = Operand(source, name)
        return run(plan._begin(operand, ()), method, operand, call.result, None)  # type: ignore[no-any-return]
    native.move_to(TORCH.stream(native.device))
    result = source.new_empty(call.result)
    getattr(native.plan, method)(TORCH.to_dlpack(source), TORCH.to_dlpack(result))
    return result


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, points: Tensor, call: Call) -> Tensor:
        result = _execute(call, source, points)
        ctx.call, ctx.stamp = call, stamps.latest
        ctx.save_for_backward(points)
        return result

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        stamps.trusted = ctx.stamp
        try:
            return transform(ctx.call.adjoint(), outer, *ctx.saved_tensors), None, None
        finally:
            stamps.trusted = None


_record = super(torch.autograd.Function, _Eager).apply
"""`_Eager.apply`, less its preparations for torch.func."""
