"""The normal operator and its inverse, with their derivatives, built on the transforms'."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._problem import Problem, decode
from ._derivatives import (
    OPERATORS,
    Maybe,
    Transform,
    apply_function,
    call_operator,
    map_source,
    total,
)
from ._operators import library


class Model:
    """A = type 2 after the coil maps m, with weights w and the normal operator N = A^H w A.

    Images are [sets, batch, modes...], and values [sets, batch, coils, M].
    """

    def __init__(self, problem: Problem, points: Tensor, weights: Maybe, maps: Maybe) -> None:
        self.problem, self.points, self.weights, self.maps = problem, points, weights, maps
        self.type2 = Transform(problem.without_solver(), points)
        self.coils = 1 if maps is None else maps.shape[0]

    def normal(self, image: Tensor) -> Tensor:
        return apply_function(
            _Normal, image, self.points, self.weights, self.maps, self.problem.encode()
        )

    def solve_normal(self, source: Tensor, regularization: Tensor) -> Tensor:
        geometry = (self.points, self.weights, self.maps)
        return apply_function(
            _SolveNormal, source, *geometry, regularization, self.problem.encode()
        )

    def unweighted_adjoint(self, values: Tensor) -> Tensor:
        return _combine(self._type1(values), self.maps)

    def _type1(self, values: Tensor) -> Tensor:
        return self._by_coil(self.type2.adjoint(), values)

    def _by_coil(self, apply: Callable[[Tensor], Tensor], array: Tensor) -> Tensor:
        result = apply(array.flatten(1, 2))
        return result.reshape(*array.shape[:3], *result.shape[2:])

    def _forward(self, image: Tensor, maps: Maybe) -> Tensor:
        return self._by_coil(self.type2, _split(image, maps))

    def _weigh(self, values: Tensor) -> Tensor:
        return values if self.weights is None else values * self.weights[:, None, None]

    def tangent(self, image: Tensor, d_points: Maybe, d_weights: Maybe, d_maps: Maybe) -> Maybe:
        """How N image changes with the points, the weights and the maps."""
        if d_points is None and d_weights is None and d_maps is None:
            return None
        values = self._forward(image, self.maps)
        weighted, type1 = self._weigh(values), self.type2.adjoint()
        on_points, on_modes = [], []
        if d_points is not None:
            moved = self._by_coil(
                lambda x: self.type2.tangent(True, x, d_points), _split(image, self.maps)
            )
            on_points.append(self._weigh(moved))
            moved = self._by_coil(lambda y: type1.tangent(True, y, d_points), weighted)
            on_modes.append(_combine(moved, self.maps))
        if d_weights is not None:
            on_points.append(values * d_weights[:, None, None])
        if d_maps is not None:
            on_points.append(self._weigh(self._forward(image, d_maps)))
            on_modes.append(_combine(self._type1(weighted), d_maps))
        return total([self.unweighted_adjoint(sum(on_points[1:], on_points[0])), *on_modes])

    def gradients(self, left: Tensor, right: Tensor, needs: Sequence[bool]) -> list[Maybe]:
        """Of Re <left, N right> = Re sum w conj(A left) A right: for points, weights and maps."""
        found: list[Maybe] = [None] * 3
        if not any(needs):
            return found
        of_left, of_right = self._forward(left, self.maps), self._forward(right, self.maps)
        pairs = [(left, self._weigh(of_right)), (right, self._weigh(of_left))]
        if needs[0]:
            flat = [(_split(x, self.maps).flatten(1, 2), y.flatten(1, 2)) for x, y in pairs]
            found[0] = total([self.type2.gradient(True, *pair) for pair in flat])
        if needs[1]:
            found[1] = (of_left.conj() * of_right).real.sum((1, 2))
        if needs[2]:
            found[2] = total(
                [(x[:, :, None].conj() * self._type1(y)).sum((0, 1)) for x, y in pairs]
            )
        return found


def _split(image: Tensor, maps: Maybe) -> Tensor:
    """The image as each coil sees it."""
    return image[:, :, None] if maps is None else image[:, :, None] * maps


def _combine(images: Tensor, maps: Maybe) -> Tensor:
    return images[:, :, 0] if maps is None else (images * maps.conj()).sum(2)


class _Normal(torch.autograd.Function):
    @staticmethod
    def forward(image: Tensor, points: Tensor, weights: Maybe, maps: Maybe, text: str) -> Tensor:
        return call_operator(OPERATORS.normal, image, points, weights, maps, text)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        image, *geometry, ctx.text = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(image if any(ctx.needs_input_grad[1:]) else None, *geometry)
        ctx.save_for_forward(image, *geometry)

    @staticmethod
    def backward(ctx: Any, outer: Maybe) -> tuple[Maybe, ...]:
        if outer is None:
            return (None,) * 5
        image, *geometry = ctx.saved_tensors
        model, needs = Model(decode(ctx.text), *geometry), ctx.needs_input_grad
        for_image = model.normal(outer) if needs[0] else None
        return for_image, *model.gradients(outer, image, needs[1:4]), None

    @staticmethod
    def jvp(ctx: Any, d_image: Maybe, *changes: Maybe) -> Maybe:
        image, *geometry = ctx.saved_tensors
        model = Model(decode(ctx.text), *geometry)
        terms = [
            None if d_image is None else model.normal(d_image),
            model.tangent(image, *changes[:3]),
        ]
        return total([term for term in terms if term is not None])

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Tensor, int]:
        return map_source(_Normal, info.batch_size, axes, arguments), 0


class _SolveNormal(torch.autograd.Function):
    """x = (N + r)^-1 b. Its rules differentiate that equation, not the solver's steps."""

    @staticmethod
    def forward(
        source: Tensor, points: Tensor, weights: Maybe, maps: Maybe, factor: Tensor, text: str
    ) -> Tensor:
        return call_operator(OPERATORS.solve_normal, source, points, weights, maps, factor, text)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        _, *tensors, ctx.text = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(output if any(ctx.needs_input_grad[1:]) else None, *tensors)
        ctx.save_for_forward(output, *tensors)

    @staticmethod
    def backward(ctx: Any, outer: Maybe) -> tuple[Maybe, ...]:
        if outer is None:
            return (None,) * 6
        image, points, weights, maps, factor = ctx.saved_tensors
        model, needs = Model(decode(ctx.text), points, weights, maps), ctx.needs_input_grad
        solved = model.solve_normal(outer, factor)
        for_factor = -(solved.conj() * image).real.sum().to(factor) if needs[4] else None
        return solved, *model.gradients(-solved, image, needs[1:4]), for_factor, None

    @staticmethod
    def jvp(ctx: Any, d_source: Maybe, *changes: Maybe) -> Maybe:
        image, points, weights, maps, factor = ctx.saved_tensors
        model = Model(decode(ctx.text), points, weights, maps)
        terms = [
            d_source,
            model.tangent(-image, *changes[:3]),
            None if changes[3] is None else -changes[3] * image,
        ]
        change = total([term for term in terms if term is not None])
        return None if change is None else model.solve_normal(change, factor)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Tensor, int]:
        return map_source(_SolveNormal, info.batch_size, axes, arguments), 0


library.impl("normal", _Normal.apply, "Autograd")
library.impl("solve_normal", _SolveNormal.apply, "Autograd")
