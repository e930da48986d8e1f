"""Each transform in one call."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from . import _core, mri
from ._arrays import COMPLEX, NUMPY, REAL, Array, Operand, Shape, without_gradients
from ._inverse import InversePlan
from ._options import (
    Density,
    Modes,
    Options,
    PenalisedOptions,
    Settings,
    Unpack,
    check_density,
    read_modes,
    split_penalty,
    with_sign_of_type2,
)
from ._plan import Type3Plan
from ._points import Points, current_stream, modes_of
from ._scan import correct_delays, count_point_axes, mix_coils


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
        plan.set_points(points.export())
        if weights:
            plan.set_weights(weights.export(REAL[is_double]))
        out = source.empty(batch + (modes if is_type1 else points.shape), COMPLEX[is_double])
        run = plan.type1 if is_type1 else plan.type2
        run(source.export(COMPLEX[is_double]), source.kind.export(out))
        return out

    return settings.attempt(source.fits_single(), work)


def _of_transform(options: Mapping[str, Any]) -> Any:
    return {key: value for key, value in options.items() if key in Options.__optional_keys__}


def _weights(
    weights: Array | None, density: Density, points: Array, modes: Shape, options: Mapping[str, Any]
) -> Array | None:
    if not check_density(density, weights):
        return weights
    return density_weights(points, modes, **_of_transform(options))


def _off_resonant_plan(
    points: Array,
    weights: Array | None,
    modes: Shape,
    field_map: Array | None,
    times: Array | None,
    options: Mapping[str, Any],
) -> InversePlan:
    """`sign` is type 2's."""
    for key in options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {key!r}")
    plan = InversePlan._for_one_call({**options, "modes": modes})
    plan.set_field_map(field_map, times)
    plan.set_points(points, weights)
    return plan


def type1(
    points: Array,
    values: Array,
    modes: Modes,
    *,
    weights: Array | None = None,
    density: Density = "none",
    field_map: Array | None = None,
    times: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """f[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j), with sign +1 by default.

    Points are [M, d], or [M] in 1D; values [batch..., M]; the result [batch..., modes...].
    With `field_map` and `times`, it is the adjoint of that `type2`.
    """
    settings, sizes = Settings(options), read_modes(modes)
    given = Points(points, "points", len(sizes), settings.points_per_item)
    weights = _weights(weights, density, points, sizes, options)
    if field_map is not None or times is not None:
        of_type2 = {**options, "sign": -options.get("sign", 1)}
        return _off_resonant_plan(points, weights, sizes, field_map, times, of_type2).adjoint(
            values
        )
    return _transform(
        True, settings, given, given.weights(weights), Operand(values, "values"), sizes
    )


def type2(
    points: Array,
    coefficients: Array,
    modes: Modes | None = None,
    *,
    field_map: Array | None = None,
    times: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """c[j] = scale sum_k coefficients[k] exp(sign i k.x_j), with sign -1 by default.

    Coefficients are [batch..., modes...], and the result [batch..., M]. The points tell how many
    of the last axes are modes. With `field_map` [modes...] in Hz and `times` in seconds, each term
    gains the factor exp(-2 pi i field_map[k] times[j]).
    """
    settings = Settings(with_sign_of_type2(options))
    source = Operand(coefficients, "coefficients")
    sizes = None if modes is None else read_modes(modes)
    given = Points(points, "points", len(sizes) if sizes else None, settings.points_per_item)
    sizes = sizes or modes_of(source.shape, given.dimensions)
    if field_map is not None or times is not None:
        return _off_resonant_plan(points, None, sizes, field_map, times, options).forward(
            coefficients
        )
    return _transform(False, settings, given, None, source, sizes)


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
    plan = Type3Plan._for_one_call(options)
    plan.set_points(points, targets, weights)
    return plan.execute(values)


def inverse(
    points: Array,
    values: Array,
    modes: Modes,
    *,
    weights: Array | None = None,
    density: Density | None = None,
    coil_maps: Array | Literal["estimate"] | None = None,
    start: Array | None = None,
    field_map: Array | None = None,
    times: Array | None = None,
    prewhiten: bool = False,
    noise: Array | None = None,
    virtual_coils: int | None = None,
    gradient_delay: bool = False,
    **options: Unpack[PenalisedOptions],
) -> Array:
    """The f that minimises sum_j weights[j] |type2(f)[j] - values[j]|^2 + regularization |f|^2.

    `sign` is that type 2's, -1 by default. With `coil_maps` [C, modes...], values are
    [batch..., C, M]. The iteration begins at the image `start`, or at zero. Stopping short of
    `residual` gives a RuntimeWarning.

    A `penalty` of "wavelet" or "total-variation" takes the place of the regularization, and then
    weights are estimated unless given. `field_map` and `times` are as for `type2`. The other
    keywords prepare an MRI scan by the functions of `kbnufft.mri`; `prewhiten` needs `noise`.
    """
    sizes, shared = read_modes(modes), _of_transform(options)
    penalty, _ = split_penalty(options)
    if density is None:
        density = "pipe-menon" if penalty and weights is None else "none"
    estimates_maps = isinstance(coil_maps, str)
    if estimates_maps and coil_maps != "estimate":
        raise ValueError(f"coil_maps is {coil_maps!r}; give an array, or 'estimate'")
    if prewhiten != (noise is not None):
        raise ValueError("give both prewhiten=True and noise, or neither")
    plan = InversePlan._for_one_call({**options, "modes": sizes})
    if gradient_delay:
        points = correct_delays(points, values, sizes, shared)
    maps = None if estimates_maps else coil_maps
    if prewhiten or virtual_coils is not None:
        point_axes = count_point_axes(points, sizes, options)
        values, maps = mix_coils(values, maps, point_axes, len(sizes), noise, virtual_coils)
    if estimates_maps:
        frames = bool(penalty.get("frame_strength"))
        maps = mri.coil_maps(points, values, sizes, weights=weights, frames=frames, **shared)
    plan.set_coil_maps(maps)
    plan.set_field_map(field_map, times)
    plan.set_points(points, _weights(weights, density, points, sizes, options))
    return plan._solve(Operand(values, "values"), start, None)


@without_gradients()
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


@without_gradients()
def i0(x: Array) -> Array:
    """The modified Bessel function I0 of each element, within 4 ulp; computed on the host."""
    given = Operand(x, "x")
    given.require_real()
    host = given.kind.to_host(given.array)
    arguments = NUMPY.dense(host, REAL[host.dtype not in (np.float16, np.float32)])
    result = np.empty_like(arguments)
    _core.i0(arguments, result)
    return given.kind.from_host(given.array, result[()])
