"""A transform as PyTorch and JAX trace it: its fixed part, its shapes, and its derivative.

Their operators see arrays of one layout. Points are [sets, M, d] and targets [sets, L, d].
Values are [sets, batch, M], and results [sets, batch, modes...] or [sets, batch, L].

Each transform sums source * exp(i sum_a slope_a x_a k_a), where x is a point and k a mode or a
target. So a change of one coordinate multiplies each term by i slope_a times its partner in that
product, and each derivative is another transform over the same points.
"""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, Shape
from ._options import Settings
from ._points import batch_axes, point_layout

SOLVER_KEYS = ("iterations", "residual", "toeplitz")


class Problem(NamedTuple):
    """All that is known of a transform before its arrays are."""

    modes: Shape
    """Empty for type 3."""
    from_points: bool
    """True for types 1 and 3, and False for their adjoints."""
    sign: int
    """Of the exponent when going from the points, as a plan's is."""
    is_double: bool
    options: tuple[tuple[str, Any], ...]

    def adjoint(self) -> "Problem":
        return self._replace(from_points=not self.from_points)

    def transpose(self) -> "Problem":
        return self._replace(from_points=not self.from_points, sign=-self.sign)

    def without_solver(self) -> "Problem":
        return self._replace(options=tuple(o for o in self.options if o[0] not in SOLVER_KEYS))

    def plan_options(self) -> dict[str, Any]:
        return {**dict(self.options), "sign": self.sign}

    def result_shape(self, source: Shape, points: Shape, targets: Shape | None) -> Shape:
        if not self.from_points:
            return (*source[:2], points[1])
        return (*source[:2], *(self.modes if targets is None else targets[1:2]))

    def slopes(self, dimensions: int) -> list[float]:
        options = dict(self.options)
        if "spacing" in options:
            cycles = list(np.broadcast_to(options["spacing"], dimensions))
        elif options.get("units") == "cycles-per-fov":
            cycles = [1 / size for size in self.modes]
        else:
            cycles = [1 if options.get("units") == "cycles" else 1 / math.tau] * dimensions
        return [
            float((self.sign if self.from_points else -self.sign) * math.tau * c) for c in cycles
        ]

    def encode(self) -> str:
        """As text, since the arguments of a PyTorch operator are of few types."""
        return _encode(self)


@lru_cache(maxsize=256)
def _encode(problem: Problem) -> str:
    return repr(tuple(problem))


@lru_cache(maxsize=256)
def decode(text: str) -> Problem:
    return Problem(*ast.literal_eval(text))


def _frozen(value: Any) -> Any:
    """An option's value in Python's own types, hashable."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, str | int | float):
        return value
    # torch.compile may pass a number as a symbol. Reading it fixes it.
    return float(value) if hasattr(value, "__float__") else repr(value)


def are_plain(options: Mapping[str, Any]) -> bool:
    """Whether their values can be the key of a cache."""
    return {str, int, float, bool}.issuperset(map(type, options.values()))


def make_problem(
    modes: Shape, from_points: bool, fits_single: bool, options: Mapping[str, Any], solves: bool
) -> Problem:
    """Checks the options of a call, whose `sign` is that of its own exponent."""
    make = _remembered_problem if are_plain(options) else _new_problem
    return make(modes, from_points, fits_single, solves, **options)


def _new_problem(
    modes: Shape, from_points: bool, fits_single: bool, solves: bool, /, **options: Any
) -> Problem:
    settings = Settings(options)
    given = {key: _frozen(value) for key, value in settings.native.items() if value is not None}
    sign = given.pop("sign", 1 if from_points else -1)
    if sign not in (1, -1):
        raise ValueError(f"sign is {sign!r}; give +1 or -1")
    frozen = tuple(sorted(given.items()))
    is_double = _needs_double(modes, frozen, settings.precision, fits_single, solves)
    return Problem(modes, from_points, int(sign if from_points else -sign), is_double, frozen)


_remembered_problem = lru_cache(maxsize=256, typed=True)(_new_problem)


@lru_cache(maxsize=256)
def _needs_double(
    modes: Shape, options: tuple[tuple[str, Any], ...], precision: str, single: bool, solves: bool
) -> bool:
    """Asks a plan on the CPU, so that tracing needs no GPU. It also refuses faulty options."""
    settings = Settings({**dict(options), "modes": modes or None, "precision": precision})
    if settings.backend in ("auto", "gpu"):
        settings.native.update(backend="cpu", device=0)
    make = _core.InversePlan if solves else _core.Plan if modes else _core.Type3Plan

    def ask(is_double: bool) -> bool:
        make(dict(settings.native), is_double, 0)
        return is_double

    return settings.attempt(single, ask)


class Layout:
    """The shape of the caller's points, and from it the way to and from the operators' layout."""

    def __init__(self, shape: Shape, name: str, dimensions: int | None, per_item: bool) -> None:
        self.sets, self.item, self.dimensions = point_layout(shape, name, dimensions, per_item)
        self.count = math.prod(self.item)
        self.flat = (math.prod(self.sets), self.count, self.dimensions)

    def batch_of(self, shape: Shape, name: str, item: Shape, origin: str) -> tuple[Shape, Shape]:
        """The caller's batch axes, and the same as [sets, batch]."""
        batch = batch_axes(shape, name, self.sets, item, origin)
        return batch, (self.flat[0], math.prod(batch[len(self.sets) :]))


def partners(
    problem: Problem, of_points: bool, points: Array, targets: Array, arange: Callable[[int], Array]
) -> list[Array]:
    """For each axis, i slope times what the points' coordinate, or the targets', is multiplied by
    in the phase. Each broadcasts against the arrays at its own end of the transform."""
    dimensions = points.shape[-1]
    options = dict(problem.options)
    found = []
    for axis, slope in enumerate(problem.slopes(dimensions)):
        if not of_points:
            origin = np.broadcast_to(options.get("origin", 0), dimensions)[axis]
            partner = points[:, None, :, axis] - float(origin)
        elif targets is not None:
            partner = targets[:, None, :, axis]
        else:
            size = problem.modes[axis]
            index = arange(size)
            if options.get("mode_order") == "fft":
                index = (index + size // 2) % size
            partner = (index - size // 2).reshape(size, *[1] * (dimensions - 1 - axis))
        found.append(partner * (1j * slope))
    return found


def tangent_terms(
    problem: Problem, of_points: bool, change: Array, factors: Sequence[Array]
) -> list[tuple[Array, Array]]:
    """How the result changes when the points, or the targets, move by `change`.

    It is the sum of `after * transform(source * before)` over the pairs (before, after), where
    `factors` are the coordinates' `partners`.
    """
    moves = [change[:, None, :, axis] for axis in range(len(factors))]
    at_source = of_points == problem.from_points
    return list(zip(*((moves, factors) if at_source else (factors, moves)), strict=True))
