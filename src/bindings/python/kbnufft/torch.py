"""Types 1 and 2 for PyTorch, with gradients of any order for the values and for the points.

With phases s k.u, where u = a (x - origin) on each axis, type 1 is f = A c and type 2 is its
adjoint. Each one's gradient for its input is the other. For the points, both give

    dL/dx_j = Re(i s a p_j conj(type2(k h)_j)),

where p lives on the points and h on the modes: one is the input, the other the output's gradient.
"""

import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from ._functions import modes_of
from ._options import Modes, Options, read_modes, with_sign_of_type2
from ._plan import Plan
from ._points import Points

__all__ = ["type1", "type2"]


class _Operator:
    """One plan for a transform and for all its derivatives."""

    def __init__(
        self, points: Tensor, source: Tensor, modes: tuple[int, ...], options: Any
    ) -> None:
        self.options: Mapping[str, Any] = options
        self.plan = Plan(modes, **options)
        self.plan._expects_single = source.dtype == torch.complex64
        self.plan.set_points(points.detach())

    def slopes(self, axis: int, like: Tensor) -> Tensor:
        """s a k along one axis of the modes, shaped to broadcast."""
        modes = self.plan.modes
        size = modes[axis]
        if self.options.get("spacing") is not None:
            cycles = np.broadcast_to(self.options["spacing"], len(modes))[axis]
        else:
            periods = {"radians": math.tau, "cycles": 1, "cycles-per-fov": size}
            cycles = 1 / periods[self.options.get("units") or "radians"]
        k = torch.arange(size, dtype=like.real.dtype, device=like.device) - size // 2
        if self.options.get("mode_order") == "fft":
            k = k.roll(-(size // 2))
        factor = float(self.options.get("sign", 1) * math.tau * cycles)
        return factor * k.reshape(size, *[1] * (len(modes) - 1 - axis))

    def point_gradient(self, points: Tensor, on_points: Tensor, on_modes: Tensor) -> Tensor:
        dimensions = len(self.plan.modes)
        first = 1 if self.options.get("points_per_item") else 0
        batch_axes = tuple(range(first, on_modes.ndim - dimensions))
        columns = []
        for axis in range(dimensions):
            derivative = _apply(self, False, points, on_modes * self.slopes(axis, on_modes))
            column = -(on_points * derivative.conj()).imag
            columns.append(column.sum(batch_axes) if batch_axes else column)
        return torch.stack(columns, -1).reshape(points.shape).to(points)


class _Transform(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, operator: _Operator, is_type1: bool, points: Tensor, source: Tensor
    ) -> Tensor:
        ctx.operator, ctx.is_type1 = operator, is_type1
        ctx.save_for_backward(points, source if ctx.needs_input_grad[2] else None)
        result: Tensor = (operator.plan.type1 if is_type1 else operator.plan.type2)(source.detach())
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None, Tensor | None, Tensor | None]:
        points, source = ctx.saved_tensors
        for_points = for_source = None
        if ctx.needs_input_grad[2]:
            pair = (source, gradient) if ctx.is_type1 else (gradient, source)
            for_points = ctx.operator.point_gradient(points, *pair)
        if ctx.needs_input_grad[3]:
            for_source = _apply(ctx.operator, not ctx.is_type1, points, gradient)
        return None, None, for_points, for_source


def _apply(operator: _Operator, is_type1: bool, points: Tensor, source: Tensor) -> Tensor:
    function: Any = _Transform
    result: Tensor = function.apply(operator, is_type1, points, source)
    return result


def _tensor(argument: object, name: str) -> Tensor:
    if not isinstance(argument, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(argument).__name__}")
    return argument


def _complex(argument: object, name: str) -> Tensor:
    source = _tensor(argument, name)
    is_double = source.dtype in (torch.float64, torch.complex128, torch.int32, torch.int64)
    return source.to(torch.complex128 if is_double else torch.complex64)


def type1(points: Tensor, values: Tensor, modes: Modes, **options: Unpack[Options]) -> Tensor:
    """`kbnufft.type1`, with gradients. For weights, multiply the values by them."""
    source = _complex(values, "values")
    operator = _Operator(_tensor(points, "points"), source, read_modes(modes), options)
    return _apply(operator, True, points, source)


def type2(
    points: Tensor, coefficients: Tensor, modes: Modes | None = None, **options: Unpack[Options]
) -> Tensor:
    """`kbnufft.type2`, with gradients."""
    source = _complex(coefficients, "coefficients")
    given = Points(
        _tensor(points, "points").detach(), "points", None, options.get("points_per_item", False)
    )
    sizes = modes_of(tuple(source.shape), given.dimensions) if modes is None else read_modes(modes)
    return _apply(
        _Operator(points, source, sizes, with_sign_of_type2(options)), False, points, source
    )
