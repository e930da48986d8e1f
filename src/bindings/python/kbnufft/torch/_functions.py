"""The public functions: they check their arguments, and bring them to the operators' layout.

torch.compile keeps each as one node (`allow_in_graph`), and traces it down to the operators later.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import torch
from torch import Tensor

from .._arrays import Shape
from .._options import Density, InverseOptions, Modes, Options, Unpack, check_density, read_modes
from .._points import coil_axis, modes_of, require_weight_shape
from .._problem import Layout, Problem, are_plain, make_problem
from ._derivatives import Transform, estimate_density
from ._eager import Call, is_eager, transform
from ._model import Model

Function = TypeVar("Function", bound=Callable[..., Tensor])


def _in_graph(function: Function) -> Function:
    register: Any = torch.compiler.allow_in_graph
    register(function)
    return function


def _tensor(argument: object, name: str, is_real: bool = False) -> Tensor:
    if not isinstance(argument, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(argument).__name__}")
    if argument.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor, not {argument.layout}")
    if is_real and argument.is_complex():
        raise TypeError(f"{name} must be real, not {argument.dtype}")
    return argument


def _fits_single(array: Tensor) -> bool:
    return array.dtype not in (torch.float64, torch.complex128, torch.int32, torch.int64)


def _coordinates(
    argument: object, name: str, dimensions: int | None, options: Mapping[str, Any]
) -> tuple[Layout, Tensor]:
    given = _tensor(argument, name, is_real=True)
    layout = Layout(tuple(given.shape), name, dimensions, bool(options.get("points_per_item")))
    return layout, _flat_coordinates(given, layout)


def _flat_coordinates(given: Tensor, layout: Layout) -> Tensor:
    if given.dtype not in (torch.float32, torch.float64):
        given = given.to(torch.float32 if _fits_single(given) else torch.float64)
    return given.reshape(layout.flat)


def _new_call(
    from_points: bool, points: Shape, source: Shape, single: bool, sizes: Shape, /, **options: Any
) -> Call:
    """Without `sizes`, the modes are the last axes of the source."""
    source = tuple(source)
    per_item = bool(options.get("points_per_item"))
    layout = Layout(tuple(points), "points", len(sizes) or None, per_item)
    sizes = sizes or read_modes(modes_of(source, layout.dimensions))
    problem = make_problem(sizes, from_points, single, options, False)
    if from_points:
        batch, lead = layout.batch_of(source, "values", layout.item, "the points do")
    else:
        batch, lead = layout.batch_of(source, "coefficients", sizes, "the modes do")
    return Call(problem, layout, lead, source, batch + (sizes if from_points else layout.item))


_remembered_call = lru_cache(maxsize=256, typed=True)(_new_call)


def _prepare(
    from_points: bool, points: object, source: Tensor, sizes: Shape, options: Mapping[str, Any]
) -> tuple[Call, Tensor]:
    """Checks a call of type 1 or 2, and gives its points in the operators' layout."""
    given = _tensor(points, "points", is_real=True)
    # A traced shape may be symbolic.
    make = _remembered_call if is_eager(source, given) and are_plain(options) else _new_call
    call = make(from_points, given.shape, source.shape, _fits_single(source), sizes, **options)
    return call, _flat_coordinates(given, call.layout)


def _types(problem: Problem) -> tuple[torch.dtype, torch.dtype]:
    return (
        (torch.float64, torch.complex128) if problem.is_double else (torch.float32, torch.complex64)
    )


def _weights(
    weights: object, density: object, layout: Layout, points: Tensor, problem: Problem, like: Tensor
) -> Tensor | None:
    """As [sets, M], in the working precision and on the device of `like`."""
    if check_density(density, weights):
        weights = estimate_density(problem.without_solver(), points).reshape(
            layout.sets + layout.item
        )
    if weights is None:
        return None
    given = _tensor(weights, "weights", is_real=True)
    require_weight_shape(tuple(given.shape), layout.sets, layout.item)
    full = given.to(like.device, _types(problem)[0]).expand(layout.sets + layout.item)
    return full.reshape(layout.flat[:2])


def _weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    """A value of weight 0 is left out, even if it is NaN."""
    if weights is None:
        return values
    factors = weights.reshape(weights.shape[0], *[1] * (values.ndim - 2), weights.shape[1])
    return torch.where((factors == 0) & ~values.isfinite(), 0, values) * factors


@_in_graph
def type1(
    points: Tensor,
    values: Tensor,
    modes: Modes,
    *,
    weights: Tensor | None = None,
    density: Density = "none",
    **options: Unpack[Options],
) -> Tensor:
    """`kbnufft.type1`, with derivatives for the points, the values and the weights."""
    source = _tensor(values, "values")
    call, flat = _prepare(True, points, source, read_modes(modes), options)
    factors = _weights(weights, density, call.layout, flat, call.problem, source)
    if factors is not None:
        source = _weighted(call.flatten(source), factors).reshape(call.source)
    return transform(call, source, flat)


@_in_graph
def type2(
    points: Tensor, coefficients: Tensor, modes: Modes | None = None, **options: Unpack[Options]
) -> Tensor:
    """`kbnufft.type2`, with derivatives for the points and the coefficients."""
    source = _tensor(coefficients, "coefficients")
    sizes = () if modes is None else read_modes(modes)
    call, flat = _prepare(False, points, source, sizes, options)
    return transform(call, source, flat)


@_in_graph
def type3(
    points: Tensor,
    values: Tensor,
    targets: Tensor,
    *,
    weights: Tensor | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`kbnufft.type3`, with derivatives for all four tensors."""
    if options.get("points_per_item"):
        raise ValueError("type3 takes one set of points; leave points_per_item off, or use vmap")
    source = _tensor(values, "values")
    layout, flat = _coordinates(points, "points", None, options)
    goals, flat_goals = _coordinates(targets, "targets", layout.dimensions, options)
    problem = make_problem((), True, _fits_single(source), options, False)
    batch, lead = layout.batch_of(tuple(source.shape), "values", layout.item, "the points do")
    factors = _weights(weights, "none", layout, flat, problem, source)
    weighted = _weighted(source.reshape(*lead, layout.count), factors)
    return Transform(problem, flat, flat_goals)(weighted).reshape(batch + goals.item)


def _model(
    points: object,
    source: Tensor,
    sizes: Shape,
    weights: object,
    density: object,
    coil_maps: object,
    options: Mapping[str, Any],
) -> tuple[Layout, Model]:
    if options.get("penalty", "tikhonov") != "tikhonov":
        raise ValueError("only Tikhonov's penalty has derivatives; use kbnufft.inverse for others")
    layout, flat = _coordinates(points, "points", len(sizes), options)
    problem = make_problem(sizes, False, _fits_single(source), options, True)
    maps = None
    if coil_maps is not None:
        maps = _tensor(coil_maps, "coil_maps").to(source.device, _types(problem)[1])
        coil_axis(tuple(maps.shape), sizes)
    factors = _weights(weights, density, layout, flat, problem, source)
    return layout, Model(problem, flat, factors, maps)


@_in_graph
def normal(
    points: Tensor,
    image: Tensor,
    modes: Modes | None = None,
    *,
    weights: Tensor | None = None,
    coil_maps: Tensor | None = None,
    toeplitz: bool | str = "auto",
    **options: Unpack[Options],
) -> Tensor:
    """A^H W A image, where A is `type2` after the coil maps; with derivatives for each tensor."""
    source = _tensor(image, "image")
    if modes is None:
        modes = modes_of(
            tuple(source.shape), _coordinates(points, "points", None, options)[0].dimensions
        )
    sizes = read_modes(modes)
    given = {**options, "toeplitz": toeplitz}
    layout, model = _model(points, source, sizes, weights, "none", coil_maps, given)
    _, lead = layout.batch_of(tuple(source.shape), "image", sizes, "the modes do")
    flat = source.to(_types(model.problem)[1]).reshape(lead + sizes)
    return model.normal(flat).reshape(source.shape)


@_in_graph
def inverse(
    points: Tensor,
    values: Tensor,
    modes: Modes,
    *,
    weights: Tensor | None = None,
    density: Density = "none",
    coil_maps: Tensor | None = None,
    start: Tensor | None = None,
    prior: Tensor | None = None,
    **options: Unpack[InverseOptions],
) -> Tensor:
    """`kbnufft.inverse`, with derivatives for each tensor; `regularization` may be one too.

    With `prior`, the penalty is regularization |f - prior|^2, as in unrolled networks. The
    derivatives are those of the exact minimiser, found by a second solve, so they are as good as
    the solves converge. For the same reason `start` has none.
    """
    source, sizes = _tensor(values, "values"), read_modes(modes)
    given: dict[str, Any] = dict(options)
    factor = given.pop("regularization", None)
    if not isinstance(factor, Tensor):
        factor = torch.full((), factor or 0, dtype=torch.float64)
    if factor.numel() != 1 or factor.is_complex():
        raise ValueError("regularization must be one real number")
    layout, model = _model(points, source, sizes, weights, density, coil_maps, given)
    real, complex_ = _types(model.problem)
    factor = factor.reshape(()).to(real)
    item = layout.item if coil_maps is None else (model.coils, *layout.item)
    origin = "the points do" if coil_maps is None else "the coil maps and the points do"
    batch, lead = layout.batch_of(tuple(source.shape), "values", item, origin)

    def image_like(argument: object, name: str) -> Tensor:
        image = _tensor(argument, name)
        if tuple(image.shape) not in (batch + sizes, sizes):
            raise ValueError(f"{name} has the shape {tuple(image.shape)}; give {batch + sizes}")
        return image.to(source.device, complex_).expand(batch + sizes).reshape(lead + sizes)

    flat = source.to(complex_).reshape(*lead, model.coils, layout.count)
    right_hand_side = model.unweighted_adjoint(_weighted(flat, model.weights))
    if prior is not None:
        right_hand_side = right_hand_side + factor * image_like(prior, "prior")
    if start is None:
        return model.solve_normal(right_hand_side, factor).reshape(batch + sizes)
    first = image_like(start, "start").detach()
    step = model.solve_normal(right_hand_side - model.normal(first) - factor * first, factor)
    return (first + step).reshape(batch + sizes)


@_in_graph
def density_weights(points: Tensor, modes: Modes, **options: Unpack[Options]) -> Tensor:
    """`kbnufft.density_weights` as an operator. It has no derivative: detach the points."""
    sizes = read_modes(modes)
    layout, flat = _coordinates(points, "points", len(sizes), options)
    problem = make_problem(sizes, True, _fits_single(flat), options, False)
    return estimate_density(problem, flat).reshape(layout.sets + layout.item)
