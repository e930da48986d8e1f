"""The transforms for JAX, under jit, vmap, grad and jvp, for the values and for the points.

XLA calls the library directly, on the CPU or on the GPU's stream. One primitive serves all types,
over the layout that `_problem` describes. JAX derives reverse mode from its forward-mode rule and
its transpose.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _core
from ._options import Density, Modes, Options, Unpack, check_density, read_modes
from ._points import modes_of, require_weight_shape
from ._problem import Layout, Problem, make_problem, partners, tangent_terms

__all__ = ["density_weights", "type1", "type2", "type3"]

_TARGET = "kbnufft"
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(True), platform="CUDA")


def _call(
    problem: Problem, kind: int, result: Any, points: Array, batch: int, *arrays: Array
) -> Any:
    options = {**problem.plan_options(), "modes": problem.modes or None, "batch": max(batch, 1)}
    job = _core.pack_xla_job(options, kind, points.shape[-1], problem.is_double)
    call = jax.ffi.ffi_call(_TARGET, jax.ShapeDtypeStruct(result.shape, result.dtype))
    return call(*arrays, job=np.frombuffer(job, np.uint8))


def _define(name: str, describe: Any, lower: Any) -> Any:
    primitive = Primitive(f"kbnufft_{name}")
    primitive.def_abstract_eval(describe)
    primitive.def_impl(jax.jit(lower, static_argnames="problem"))
    mlir.register_lowering(primitive, mlir.lower_fun(lower, multiple_results=False))
    return primitive


def _describe(source: Any, points: Any, *targets: Any, problem: Problem) -> Any:
    shape = problem.result_shape(source.shape, points.shape, targets[0].shape if targets else None)
    return jax.core.ShapedArray(shape, source.dtype)


def _lower(source: Array, points: Array, *targets: Array, problem: Problem) -> Any:
    kind = ((-3, 3) if targets else (2, 1))[problem.from_points]
    result = _describe(source, points, *targets, problem=problem)
    return _call(problem, kind, result, points, source.shape[1], source, points, *targets)


_transform = _define("transform", _describe, _lower)


def _jvp(primals: Sequence[Array], changes: Sequence[Any], *, problem: Problem) -> Any:
    source, *geometry = primals
    apply = partial(_transform.bind, problem=problem)
    points, targets = geometry[0], geometry[1] if len(geometry) > 1 else None
    arange = partial(jnp.arange, dtype=source.real.dtype)
    result = apply(*primals)
    terms = [] if isinstance(changes[0], ad.Zero) else [apply(changes[0], *geometry)]
    for of_points, change in zip((True, False), changes[1:], strict=False):
        if isinstance(change, ad.Zero):
            continue
        factors = partners(problem, of_points, points, targets, arange)
        pairs = tangent_terms(problem, of_points, change, factors)
        # The axes go through as one batch, so that the points are sorted once.
        scaled = [source * before.astype(source.dtype) for before, _ in pairs]
        parts = jnp.split(apply(jnp.concatenate(scaled, 1), *geometry), len(pairs), 1)
        terms += [
            part * pair[1].astype(source.dtype) for part, pair in zip(parts, pairs, strict=True)
        ]
    return result, sum(terms[1:], terms[0]) if terms else jnp.zeros_like(result)


def _transpose(outer: Any, source: Any, *geometry: Array, problem: Problem) -> list[Any]:
    if isinstance(outer, ad.Zero):
        return [None] * (1 + len(geometry))
    return [_transform.bind(outer, *geometry, problem=problem.transpose()), *[None] * len(geometry)]


def _merge(array: Array, axis: int) -> Array:
    """Makes one axis of `axis` and the next."""
    return jax.lax.collapse(array, axis, axis + 2)


def _batch(arrays: Sequence[Array], axes: Sequence[int | None], *, problem: Problem) -> Any:
    """A mapped axis joins the batch where the points are shared, and the sets otherwise."""
    if all(axis is None for axis in axes[1:]):
        assert axes[0] is not None
        source = jnp.moveaxis(arrays[0], axes[0], 1)
        result = _transform.bind(_merge(source, 1), *arrays[1:], problem=problem)
        return result.reshape(*source.shape[:3], *result.shape[2:]), 1
    pairs = list(zip(arrays, axes, strict=True))
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    mapped = [
        jnp.broadcast_to(array, (size, *array.shape))
        if axis is None
        else jnp.moveaxis(array, axis, 0)
        for array, axis in pairs
    ]
    result = _transform.bind(*(_merge(array, 0) for array in mapped), problem=problem)
    return result.reshape(*mapped[0].shape[:2], *result.shape[1:]), 0


ad.primitive_jvps[_transform] = _jvp
ad.primitive_transposes[_transform] = _transpose
batching.primitive_batchers[_transform] = _batch


def _describe_density(points: Any, *, problem: Problem) -> Any:
    return jax.core.ShapedArray(points.shape[:2], np.float64 if problem.is_double else np.float32)


def _lower_density(points: Array, *, problem: Problem) -> Any:
    return _call(problem, 0, _describe_density(points, problem=problem), points, 1, points)


def _batch_density(arrays: Sequence[Array], axes: Sequence[int], *, problem: Problem) -> Any:
    points = jnp.moveaxis(arrays[0], axes[0], 0)
    return _density.bind(_merge(points, 0), problem=problem).reshape(points.shape[:3]), 0


def _refuse_derivative(*_: Any, problem: Problem) -> Any:
    raise NotImplementedError(
        "density weights have no derivative; estimate them from jax.lax.stop_gradient(points)"
    )


_density = _define("density_weights", _describe_density, _lower_density)
ad.primitive_jvps[_density] = _refuse_derivative
batching.primitive_batchers[_density] = _batch_density


def _array(argument: Any, name: str, is_real: bool = False) -> Array:
    try:
        array = jnp.asarray(argument)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from None
    if is_real and jnp.iscomplexobj(array):
        raise TypeError(f"{name} must be real, not {array.dtype}")
    return array


def _has_double() -> bool:
    return bool(jax.dtypes.canonicalize_dtype(np.float64) == np.float64)


def _fits_single(array: Array) -> bool:
    return array.dtype.name not in ("float64", "complex128", "int32", "int64") or not _has_double()


def _coordinates(
    argument: Any, name: str, dimensions: int | None, options: Mapping[str, Any]
) -> tuple[Layout, Array]:
    given = _array(argument, name, is_real=True)
    layout = Layout(given.shape, name, dimensions, bool(options.get("points_per_item")))
    return layout, given.astype(np.float32 if _fits_single(given) else np.float64).reshape(
        layout.flat
    )


def _problem(modes: tuple[int, ...], from_points: bool, like: Array, options: Any) -> Problem:
    problem = make_problem(modes, from_points, _fits_single(like), options, False)
    if problem.is_double and not _has_double():
        raise ValueError(
            "this tolerance or precision needs double precision, which JAX has switched off; "
            'call jax.config.update("jax_enable_x64", True)'
        )
    return problem


def _run(problem: Problem, source: Array, *geometry: Array) -> Array:
    dtype = np.complex128 if problem.is_double else np.complex64
    result: Array = _transform.bind(source.astype(dtype), *geometry, problem=problem)
    return result


def _weighted(values: Array, weights: Any, layout: Layout) -> Array:
    """A value of weight 0 is left out, even if it is NaN."""
    if weights is None:
        return values
    given = _array(weights, "weights", is_real=True)
    require_weight_shape(given.shape, layout.sets, layout.item)
    factors = jnp.broadcast_to(given, layout.sets + layout.item).reshape(layout.flat[:2])[:, None]
    return jnp.where((factors == 0) & ~jnp.isfinite(values), 0, values) * factors


def type1(
    points: Any,
    values: Any,
    modes: Modes,
    *,
    weights: Any = None,
    density: Density = "none",
    **options: Unpack[Options],
) -> Array:
    """`kbnufft.type1`, with derivatives for the points, the values and the weights."""
    source, sizes = _array(values, "values"), read_modes(modes)
    layout, flat = _coordinates(points, "points", len(sizes), options)
    problem = _problem(sizes, True, source, options)
    batch, lead = layout.batch_of(source.shape, "values", layout.item, "the points do")
    if check_density(density, weights):
        weights = density_weights(points, sizes, **options)
    weighted = _weighted(source.reshape(*lead, layout.count), weights, layout)
    return _run(problem, weighted, flat).reshape(batch + sizes)


def type2(
    points: Any, coefficients: Any, modes: Modes | None = None, **options: Unpack[Options]
) -> Array:
    """`kbnufft.type2`, with derivatives for the points and the coefficients."""
    source = _array(coefficients, "coefficients")
    sizes = None if modes is None else read_modes(modes)
    layout, flat = _coordinates(points, "points", len(sizes) if sizes else None, options)
    sizes = sizes or modes_of(source.shape, layout.dimensions)
    problem = _problem(sizes, False, source, options)
    batch, lead = layout.batch_of(source.shape, "coefficients", sizes, "the modes do")
    return _run(problem, source.reshape(lead + sizes), flat).reshape(batch + layout.item)


def type3(
    points: Any, values: Any, targets: Any, *, weights: Any = None, **options: Unpack[Options]
) -> Array:
    """`kbnufft.type3`, with derivatives for all four arrays."""
    if options.get("points_per_item"):
        raise ValueError("type3 takes one set of points; leave points_per_item off, or use vmap")
    source = _array(values, "values")
    layout, flat = _coordinates(points, "points", None, options)
    goals, flat_goals = _coordinates(targets, "targets", layout.dimensions, options)
    problem = _problem((), True, source, options)
    batch, lead = layout.batch_of(source.shape, "values", layout.item, "the points do")
    weighted = _weighted(source.reshape(*lead, layout.count), weights, layout)
    return _run(problem, weighted, flat, flat_goals).reshape(batch + goals.item)


def density_weights(points: Any, modes: Modes, **options: Unpack[Options]) -> Array:
    """`kbnufft.density_weights`. It has no derivative."""
    sizes = read_modes(modes)
    layout, flat = _coordinates(points, "points", len(sizes), options)
    weights: Array = _density.bind(flat, problem=_problem(sizes, True, flat, options))
    return weights.reshape(layout.sets + layout.item)
