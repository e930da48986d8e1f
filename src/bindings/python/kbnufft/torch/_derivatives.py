"""The operators with their rules for reverse mode, forward mode and vmap.

Every rule is written with these same differentiable functions, so derivatives of any order follow.
A gradient g of a complex array x is PyTorch's: the loss changes by Re sum conj(g) dx.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch._functorch.utils import unwrap_dead_wrappers

from .._problem import Problem, decode, partners, tangent_terms
from ._operators import library
from ._plans import stamps, trusting

OPERATORS = torch.ops.kbnufft
Maybe: TypeAlias = Tensor | None


def call_operator(operator: Any, *arguments: Any) -> Tensor:
    with torch._C._AutoDispatchBelowAutograd():
        result: Tensor = operator.default(*arguments)
    return result


def apply_function(function: Any, *arguments: Any) -> Tensor:
    """`function.apply`, less its search for default arguments, which outlasts a small transform."""
    if torch._C._are_functorch_transforms_active():
        result: Tensor = function.apply(*arguments)
        return result
    # Nothing is recorded in most backward passes.
    records = torch.is_grad_enabled() or torch.autograd.forward_ad._current_level >= 0
    apply = super(torch.autograd.Function, function).apply if records else function.forward
    plain: Tensor = apply(*unwrap_dead_wrappers(arguments))
    return plain


def total(terms: Sequence[Tensor]) -> Maybe:
    return sum(terms[1:], terms[0]) if terms else None


def map_source(
    function: Any, size: int, axes: Sequence[int | None], arguments: Sequence[Any]
) -> Tensor:
    """With the mapped axis first. Where only the source is mapped, it joins the batch."""
    if all(axis is None for axis in axes[1:]):
        source = arguments[0].movedim(axes[0], 1)
        result = apply_function(function, source.flatten(1, 2), *arguments[1:])
        return result.unflatten(1, source.shape[1:3]).movedim(1, 0)  # type: ignore[no-any-return]
    pairs = list(zip(arguments, axes, strict=True))
    return torch.stack(
        [
            apply_function(
                function, *(each if axis is None else each.select(axis, i) for each, axis in pairs)
            )
            for i in range(size)
        ]
    )


class Transform:
    """One transform over given points, as a differentiable function of its source."""

    def __init__(self, problem: Problem, points: Tensor, targets: Maybe = None) -> None:
        self.problem, self.points, self.targets = problem, points, targets

    def __call__(self, source: Tensor) -> Tensor:
        source = source.to(torch.complex128 if self.problem.is_double else torch.complex64)
        return apply_function(_Transform, source, self.points, self.targets, self.problem.encode())

    def adjoint(self) -> "Transform":
        return Transform(self.problem.adjoint(), self.points, self.targets)

    def _partners(self, of_points: bool, like: Tensor) -> list[Tensor]:
        def arange(size: int) -> Tensor:
            return torch.arange(size, dtype=like.real.dtype, device=like.device)

        found = partners(self.problem, of_points, self.points, self.targets, arange)
        return [each.to(like) for each in found]

    def tangent(self, of_points: bool, source: Tensor, change: Tensor) -> Tensor:
        """How the result changes as the points, or the targets, move."""
        factors = self._partners(of_points, source)
        terms = tangent_terms(self.problem, of_points, change.to(source.real), factors)
        return torch.stack([after * self(source * before) for before, after in terms]).sum(0)

    def gradient(self, of_points: bool, source: Tensor, outer: Tensor) -> Tensor:
        """For the points, or the targets, given the gradient `outer` for the result."""
        columns = []
        for factor in self._partners(of_points, source):
            if of_points == self.problem.from_points:
                column = source * self.adjoint()(outer * factor.conj()).conj()
            else:
                column = outer.conj() * self(source * factor)
            columns.append(column.real.sum(1))
        return torch.stack(columns, -1).to(self.points if of_points else self.targets)


class _Transform(torch.autograd.Function):
    @staticmethod
    def forward(source: Tensor, points: Tensor, targets: Maybe, text: str) -> Tensor:
        if targets is not None:
            return call_operator(OPERATORS.type3, source, points, targets, text)
        operator = OPERATORS.type1 if decode(text).from_points else OPERATORS.type2
        return call_operator(operator, source, points, text)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        source, points, targets, ctx.text = inputs
        # Sets of type 3 can share a plan and differ in their targets.
        ctx.stamp = stamps.latest if targets is None else None
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(source if any(ctx.needs_input_grad[1:]) else None, points, targets)
        ctx.save_for_forward(source, points, targets)

    @staticmethod
    def backward(ctx: Any, outer: Maybe) -> tuple[Maybe, ...]:
        if outer is None:
            return (None,) * 4
        source, *geometry = ctx.saved_tensors
        transform, needs = Transform(decode(ctx.text), *geometry), ctx.needs_input_grad
        with trusting(ctx.stamp):
            return (
                transform.adjoint()(outer) if needs[0] else None,
                transform.gradient(True, source, outer) if needs[1] else None,
                transform.gradient(False, source, outer) if needs[2] else None,
                None,
            )

    @staticmethod
    def jvp(ctx: Any, d_source: Maybe, d_points: Maybe, d_targets: Maybe, _: None) -> Maybe:
        source, *geometry = ctx.saved_tensors
        transform = Transform(decode(ctx.text), *geometry)
        terms = [] if d_source is None else [transform(d_source)]
        for of_points, change in ((True, d_points), (False, d_targets)):
            if change is not None:
                terms.append(transform.tangent(of_points, source, change))
        return total(terms)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Tensor, int]:
        if axes[1] is None and axes[2] is None:
            return map_source(_Transform, info.batch_size, axes, arguments), 0

        def as_sets(array: Tensor, axis: int | None) -> Tensor:
            mapped = (
                array.expand(info.batch_size, *array.shape)
                if axis is None
                else array.movedim(axis, 0)
            )
            return mapped.flatten(0, 1)

        sets = [
            None if each is None else as_sets(each, axes[i]) for i, each in enumerate(arguments[:3])
        ]
        result = apply_function(_Transform, *sets, arguments[3])
        return result.reshape(info.batch_size, -1, *result.shape[1:]), 0


class _Density(torch.autograd.Function):
    _REFUSAL = "density weights have no derivative; estimate them from points.detach()"

    @staticmethod
    def forward(points: Tensor, text: str) -> Tensor:
        return call_operator(OPERATORS.density_weights, points, text)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> None:
        raise NotImplementedError(_Density._REFUSAL)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> None:
        raise NotImplementedError(_Density._REFUSAL)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int], points: Tensor, text: str) -> tuple[Tensor, int]:
        mapped = points.movedim(axes[0], 0)
        return apply_function(_Density, mapped.flatten(0, 1), text).reshape(mapped.shape[:3]), 0


def estimate_density(problem: Problem, points: Tensor) -> Tensor:
    return apply_function(_Density, points, problem.encode())


# An exported program calls the operators themselves, and gets the same derivatives.
for _name in ("type1", "type2"):
    library.impl(
        _name, lambda x, points, text: apply_function(_Transform, x, points, None, text), "Autograd"
    )
library.impl("type3", _Transform.apply, "Autograd")
library.impl("density_weights", _Density.apply, "Autograd")
