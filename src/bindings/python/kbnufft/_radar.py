"""SAR backprojection."""

import math
import operator
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, Array, Operand, Shape, axes_before, without_gradients
from ._options import RadarOptions, Settings, Unpack
from ._points import current_stream

Axis = tuple[float, float, int] | Mapping[str, float]


def _read_axis(axis: Any, name: str) -> tuple[float, float, int]:
    try:
        parts = (
            [axis[key] for key in ("start", "step", "count")] if isinstance(axis, Mapping) else axis
        )
        start, step, count = parts
        result = float(start), float(step), operator.index(count)
    except (KeyError, TypeError, ValueError):
        raise TypeError(f"{name} must be (start, step, count), unless pixels is given") from None
    if count < 0:
        raise ValueError(f"{name} has the negative count {count}")
    return result


def _on_host(array: Array, name: str, shape: Shape | None) -> Array:
    given = Operand(array, name)
    given.require_real()
    if shape is not None and given.shape != shape:
        raise ValueError(f"{name} has the shape {given.shape}, but must have {shape}")
    return NUMPY.dense(given.kind.to_host(given.array), "float64")


def _per_pulse(array: Array, name: str, shape: Shape) -> Array:
    """With a row for each pulse, from that or from one row for all."""
    given = _on_host(array, name, None)
    if given.shape not in (shape, shape[1:], (1, *shape[1:])):
        raise ValueError(
            f"{name} has the shape {given.shape}; give {shape}, or {shape[1:]} for all pulses"
        )
    return np.ascontiguousarray(np.broadcast_to(given, shape))


def _warnings(found: tuple[int, int, bool, float], geometry: Any, shape: Shape) -> Iterator[str]:
    skipped_pulses, skipped_pixels, repeats, unambiguous_range = found
    if skipped_pulses:
        pulses = len(geometry["positions"])
        yield f"skipped {skipped_pulses} of {pulses} pulses, whose geometry is not finite"
    if skipped_pixels:
        yield (
            f"skipped {skipped_pixels} of {math.prod(shape)} pixels, whose position is not "
            "finite; they are 0"
        )
    if repeats:
        yield (
            f"some pixels lie beyond the unambiguous range of {unambiguous_range:.4g} m, where "
            "the image repeats"
        )
    highest = np.abs(geometry["frequencies"]).max(initial=0)
    if 0 < highest < 1e3:
        yield f"the highest frequency is {highest:g} Hz; frequencies must be in hertz"


@without_gradients()
def backproject(
    values: Array,
    frequencies: Array,
    positions: Array,
    *,
    x: Axis | None = None,
    y: Axis | None = None,
    z: float = 0.0,
    heights: Array | None = None,
    pixels: Array | None = None,
    reference_range: Array | None = None,
    receiver_positions: Array | None = None,
    range_correction: Array | None = None,
    phase_correction: Array | None = None,
    **options: Unpack[RadarOptions],
) -> Array:
    """I(q) = sum_p sum_n values[p, n] exp(sign i 4 pi f_n (|a_p - q| - r_p) / c), sign +1.

    Values are [pulses, frequencies] and positions [pulses, 3], in hertz and metres. The image is
    [ny, nx] over `x` and `y`, each (start, step, count); or it has the shape of `pixels` [..., 3].
    The ranges, the corrections and the receiver are given for each pulse, or once for all.
    """
    settings = Settings(options)
    source = Operand(values, "values")
    if len(source.shape) != 2:
        raise ValueError(f"values has the shape {source.shape}; give [pulses, frequencies]")
    pulses = source.shape[:1]
    geometry = {
        "frequencies": _on_host(frequencies, "frequencies", source.shape[1:]),
        "positions": _on_host(positions, "positions", (*pulses, 3)),
    }
    if pixels is None:
        grid = {"x": _read_axis(x, "x"), "y": _read_axis(y, "y")}
        settings.native.update(grid, z=z)
        shape: Shape = (grid["y"][2], grid["x"][2])
    elif x is not None or y is not None or heights is not None or z != 0:
        raise ValueError(
            "pixels stands in place of x, y, z and heights; give only one or the other"
        )
    else:
        geometry["pixels"] = _on_host(pixels, "pixels", None)
        shape = axes_before(geometry["pixels"].shape, "pixels", (3,), "points in space do")
    if heights is not None:
        geometry["heights"] = _on_host(heights, "heights", shape)
    for name, array, wanted in [
        ("reference_range", reference_range, pulses),
        ("receiver_positions", receiver_positions, (*pulses, 3)),
        ("range_correction", range_correction, pulses),
        ("phase_correction", phase_correction, pulses),
    ]:
        if array is not None:
            geometry[name] = _per_pulse(array, name, wanted)
    stream, _ = current_stream(settings, source)

    def work(is_double: bool) -> tuple[Array, tuple[int, int, bool, float]]:
        out = source.empty(shape, COMPLEX[is_double])
        samples, target = source.export(COMPLEX[is_double]), source.kind.export(out)
        return out, _core.backproject(dict(settings.native), stream, geometry, samples, target)

    image, found = settings.attempt(source.fits_single(), work)
    for warning in _warnings(found, geometry, shape):
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return image
