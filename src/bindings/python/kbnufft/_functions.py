"""Each transform in one call."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, REAL, Array, Operand, Shape
from ._options import InverseOptions, Modes, Options, Settings, read_modes, with_sign_of_type2
from ._points import Points, current_stream, export_optional

Density = Literal["none", "pipe-menon"]


def _transform(
    is_type1: bool,
    settings: Settings,
    points: Points,
    weights: Operand | None,
    source: Operand,
    modes: Shape,
) -> Array:
    if is_type1:
        batch = points.batch_of(source, points.shape, "the points do")
    else:
        batch = points.batch_of(source, modes, "the modes do")
    stream, _ = current_stream(settings, points.operand, weights, source)

    def work(is_double: bool) -> Array:
        options = {**settings.native, "modes": modes, "batch": points.vectors(batch)}
        plan = _core.Plan(options, is_double, stream)
        plan.set_points(points.export(), export_optional(weights, REAL[is_double]))
        out = source.empty(batch + (modes if is_type1 else points.shape), COMPLEX[is_double])
        plan.execute(is_type1, source.export(COMPLEX[is_double]), source.kind.export(out))
        return out

    return settings.attempt(source.fits_single(), work)


def _weights(
    weights: Array | None, density: Density, points: Array, modes: Shape, options: Mapping[str, Any]
) -> Array | None:
    if not isinstance(density, str):
        raise TypeError("density names a way to estimate weights; give your own as weights")
    if density == "none":
        return weights
    if density != "pipe-menon":
        raise ValueError(f"density is {density!r}; give 'none' or 'pipe-menon'")
    if weights is not None:
        raise ValueError("density estimates the weights; give only one of them")
    shared: Any = {key: value for key, value in options.items() if key in Options.__optional_keys__}
    return density_weights(points, modes, **shared)


def type1(
    points: Array,
    values: Array,
    modes: Modes,
    *,
    weights: Array | None = None,
    density: Density = "none",
    **options: Unpack[Options],
) -> Array:
    """f[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j), with sign +1 by default.

    Points are [M, d], or [M] in 1D; values [batch..., M]; the result [batch..., modes...].
    """
    settings, sizes = Settings(options), read_modes(modes)
    given = Points(points, "points", len(sizes), settings.points_per_item)
    factors = given.weights(_weights(weights, density, points, sizes, options))
    return _transform(True, settings, given, factors, Operand(values, "values"), sizes)


def type2(
    points: Array, coefficients: Array, modes: Modes | None = None, **options: Unpack[Options]
) -> Array:
    """c[j] = scale sum_k coefficients[k] exp(sign i k.x_j), with sign -1 by default.

    Coefficients are [batch..., modes...], and the result [batch..., M]. The points tell how many
    of the last axes are modes.
    """
    settings = Settings(with_sign_of_type2(options))
    source = Operand(coefficients, "coefficients")
    sizes = None if modes is None else read_modes(modes)
    given = Points(points, "points", len(sizes) if sizes else None, settings.points_per_item)
    return _transform(
        False, settings, given, None, source, sizes or modes_of(source.shape, given.dimensions)
    )


def modes_of(shape: Shape, dimensions: int) -> Shape:
    if len(shape) < dimensions or 0 in shape[-dimensions:]:
        raise ValueError(
            f"coefficients has the shape {shape}, but needs modes on {dimensions} axes, one for "
            "each coordinate of the points"
        )
    return shape[-dimensions:]


def type3(
    points: Array,
    values: Array,
    targets: Array,
    *,
    weights: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """f[l] = scale sum_j weights[j] values[j] exp(sign i t_l.x_j), with sign +1 by default.

    Targets are [L, d] like the points, and the result is [batch..., L]. `units` applies to t.x.
    """
    settings = Settings(options)
    if settings.points_per_item:
        raise ValueError("type3 takes one set of points; leave points_per_item off")
    sources = Points(points, "points", None, False)
    goals = Points(targets, "targets", sources.dimensions, False)
    factors = sources.weights(weights)
    source = Operand(values, "values")
    batch = sources.batch_of(source, sources.shape, "the points do")
    stream, _ = current_stream(settings, sources.operand, goals.operand, factors, source)

    def work(is_double: bool) -> Array:
        out = source.empty(batch + goals.shape, COMPLEX[is_double])
        _core.type3(
            {**settings.native, "batch": sources.vectors(batch)},
            stream,
            sources.export(),
            goals.export(),
            export_optional(factors, REAL[is_double]),
            source.export(COMPLEX[is_double]),
            source.kind.export(out),
        )
        return out

    return settings.attempt(source.fits_single(), work)


def inverse(
    points: Array,
    values: Array,
    modes: Modes,
    *,
    weights: Array | None = None,
    density: Density = "none",
    coil_maps: Array | None = None,
    **options: Unpack[InverseOptions],
) -> Array:
    """The f that minimises sum_j weights[j] |type2(f)[j] - values[j]|^2 + regularization |f|^2.

    `sign` is that type 2's, -1 by default. With `coil_maps` [C, modes...], values are
    [batch..., C, M]. Stopping short of `residual` gives a RuntimeWarning.
    """
    settings, sizes = Settings(with_sign_of_type2(options)), read_modes(modes)
    given = Points(points, "points", len(sizes), settings.points_per_item)
    factors = given.weights(_weights(weights, density, points, sizes, options))
    source = Operand(values, "values")
    maps = None if coil_maps is None else Operand(coil_maps, "coil_maps")
    coils = () if maps is None else maps.batch_before(sizes, "the modes do")
    if maps is not None and (len(coils) != 1 or coils == (0,)):
        raise ValueError(f"coil_maps has the shape {maps.shape}; give [coils, modes...]")
    origin = "the coil maps and the points do" if coils else "the points do"
    batch = given.batch_of(source, coils + given.shape, origin)
    stream, _ = current_stream(settings, given.operand, factors, maps, source)

    def work(is_double: bool) -> tuple[Array, str]:
        out = source.empty(batch + sizes, COMPLEX[is_double])
        return out, _core.inverse(
            {**settings.native, "modes": sizes, "batch": given.vectors(batch)},
            stream,
            given.export(),
            export_optional(factors, REAL[is_double]),
            export_optional(maps, COMPLEX[is_double]),
            source.export(COMPLEX[is_double]),
            source.kind.export(out),
        )

    image, warning = settings.attempt(source.fits_single(), work)
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return image


def density_weights(points: Array, modes: Modes, **options: Unpack[Options]) -> Array:
    """Pipe and Menon's weights, with which an unscaled type 1 undoes an unscaled type 2."""
    settings, sizes = Settings(options), read_modes(modes)
    given = Points(points, "points", len(sizes), settings.points_per_item)
    stream, _ = current_stream(settings, given.operand)

    def work(is_double: bool) -> Array:
        out = given.operand.empty(given.sets + given.shape, REAL[is_double])
        native = {**settings.native, "modes": sizes}
        _core.density_weights(native, stream, given.export(), given.operand.kind.export(out))
        return out

    return settings.attempt(given.operand.fits_single(), work)


def i0(x: Array) -> Array:
    """The modified Bessel function I0 of each element, within 4 ulp; computed on the host."""
    given = Operand(x, "x")
    given.require_real()
    host = given.kind.to_host(given.array)
    arguments = NUMPY.dense(host, REAL[host.dtype not in (np.float16, np.float32)])
    result = np.empty_like(arguments)
    _core.i0(arguments, result)
    return given.kind.from_host(given.array, result[()])
