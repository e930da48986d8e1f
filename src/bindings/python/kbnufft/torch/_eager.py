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
from ._plans import TORCH, is_capturing, stamps, trusting, with_plan, with_same_plan

_PLAIN = (Tensor, torch.nn.Parameter)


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


def is_eager(*arrays: Tensor) -> bool:
    if (
        torch.compiler.is_compiling()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or forward_ad._current_level >= 0
    ):
        return False
    for array in arrays:
        # What vmap has batched has no storage.
        if type(array) not in _PLAIN or not torch._C._has_storage(array) or array.is_meta:
            return False
    return True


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
    work = partial(_on_plan, call.problem.from_points, source, call.result)
    return with_plan(call.problem, False, (points,), source, call.lead[1], work)


def _on_plan(from_points: bool, source: Tensor, shape: Shape, plan: Plan) -> Tensor:
    """A plan's own methods would check again what the `Call` knows."""
    method, name = ("type1", "values") if from_points else ("type2", "coefficients")
    native = plan._ready_on_gpu(source.get_device(), source.dtype is torch.complex128)
    if native is None or not TORCH.is_dense(source):
        operand = Operand(source, name)
        result: Tensor = run(plan._begin(operand, ()), method, operand, shape, None)
        return result
    native.move_to(TORCH.stream(native.device))
    result = source.new_empty(shape)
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
        call, (points,) = ctx.call, ctx.saved_tensors
        result = None
        if not torch.is_grad_enabled() and is_eager(outer) and not is_capturing(outer):
            work = partial(_on_plan, not call.problem.from_points, outer, call.source)
            result = with_same_plan(ctx.stamp, work)
        if result is None:
            with trusting(ctx.stamp):
                result = transform(call.adjoint(), outer, points)
        return result, None, None


_record = super(torch.autograd.Function, _Eager).apply
"""`_Eager.apply`, less its preparations for torch.func."""
