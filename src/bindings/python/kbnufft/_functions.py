"""Each transform in one call."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from . import _core, mri
from ._arrays import NUMPY, REAL, Array, Operand, Shape, without_gradients
from ._inverse import InversePlan
from ._options import (
    Density,
    Modes,
    Options,
    PenalisedOptions,
    RealEnd,
    Settings,
    Unpack,
    check_density,
    read_modes,
    split_penalty,
    with_sign_of_type2,
)
from ._plan import Plan, Type3Plan
from ._points import Points, current_stream, modes_of, point_layout
from ._scan import correct_delays, count_point_axes, middle_of, mix_coils


def _of_transform(options: Mapping[str, Any]) -> Any:
    return {key: value for key, value in options.items() if key in Options.__optional_keys__}


def _is_off_resonant(
    field_map: Array | None, times: Array | None, real: RealEnd, offsets: Array | None
) -> bool:
    wanted = field_map is not None or times is not None
    if wanted and (real != "none" or offsets is not None):
        raise ValueError("field_map and times cannot be used with real or offsets")
    return wanted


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
    real: RealEnd = "none",
    offsets: Array | None = None,
    field_map: Array | None = None,
    times: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """f[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j), with sign +1 by default.

    Points are [M, d], or [M] in 1D; values [batch..., M]; the result [batch..., modes...].
    `Plan` explains `real` and `offsets`. With `field_map` and `times`, it is the adjoint of that
    `type2`.
    """
    sizes = read_modes(modes)
    if offsets is not None and check_density(density, weights):
        raise ValueError("density cannot be used with offsets; estimate each set's weights alone")
    weights = _weights(weights, density, points, sizes, options)
    if _is_off_resonant(field_map, times, real, offsets):
        of_type2 = {**options, "sign": -options.get("sign", 1)}
        encoding = _off_resonant_plan(points, weights, sizes, field_map, times, of_type2)
        return encoding.adjoint(values)
    plan = Plan._for_one_call({**options, "modes": sizes, "real": real})
    plan._expected_type = 1
    plan.set_points(points, weights, offsets=offsets)
    return plan.type1(values)


def type2(
    points: Array,
    coefficients: Array,
    modes: Modes | None = None,
    *,
    real: RealEnd = "none",
    offsets: Array | None = None,
    field_map: Array | None = None,
    times: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """c[j] = scale sum_k coefficients[k] exp(sign i k.x_j), with sign -1 by default.

    Coefficients are [batch..., modes...], and the result [batch..., M]. The points tell how many
    of the last axes are modes. `Plan` explains `real` and `offsets`. With `field_map` [modes...] in
    Hz and `times` in seconds, each term gains the factor exp(-2 pi i field_map[k] times[j]).
    """
    if modes is None:
        if real == "values":
            raise ValueError("half a spectrum does not tell its last axis's length; give modes")
        per_item = bool(options.get("points_per_item"))
        dimensions = point_layout(Operand(points, "points").shape, "points", None, per_item)[2]
        modes = modes_of(Operand(coefficients, "coefficients").shape, dimensions)
    sizes = read_modes(modes)
    if _is_off_resonant(field_map, times, real, offsets):
        encoding = _off_resonant_plan(points, None, sizes, field_map, times, options)
        return encoding.forward(coefficients)
    plan = Plan._for_one_call({**with_sign_of_type2(options), "modes": sizes, "real": real})
    plan._expected_type = 2
    plan.set_points(points, offsets=offsets)
    return plan.type2(coefficients)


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
    virtual_coils: int | Literal["all"] | None = None,
    gradient_delay: bool = False,
    crop: Modes | None = None,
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
    count = None if virtual_coils == "all" else virtual_coils
    if isinstance(count, str):
        raise ValueError(f"virtual_coils is {count!r}; give a number, or 'all'")
    if prewhiten or count is not None:
        point_axes = count_point_axes(points, sizes, options)
        values, maps = mix_coils(values, maps, point_axes, len(sizes), noise, count)
    if estimates_maps:
        frames = bool(penalty.get("frame_strength"))
        maps = mri.coil_maps(points, values, sizes, weights=weights, frames=frames, **shared)
    plan.set_coil_maps(maps)
    plan.set_field_map(field_map, times)
    plan.set_points(points, _weights(weights, density, points, sizes, options))
    image = plan._solve(Operand(values, "values"), start, None)
    return image if crop is None else middle_of(image, sizes, read_modes(crop), options)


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
