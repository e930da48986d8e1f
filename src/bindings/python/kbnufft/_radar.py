"""SAR backprojection, its adjoint, and autofocus."""

import copy
import math
import operator
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, Array, Operand, Shape, axes_before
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
    frequencies = geometry.get("frequencies", geometry.get("pulse_frequencies"))
    highest = max(frequencies.max(initial=0), -frequencies.min(initial=0))
    if 0 < highest < 1e3:
        yield f"the highest frequency is {highest:g} Hz; frequencies must be in hertz"


class RadarKeywords(RadarOptions, total=False):
    """The geometry that `Backprojector` describes, and the options."""

    x: Axis | None
    y: Axis | None
    z: float
    heights: Array | None
    pixels: Array | None
    dwell: Array | None
    reference_range: Array | None
    receiver_positions: Array | None
    range_correction: Array | None
    phase_correction: Array | None


class Backprojector:
    """One aperture and one scene, planned at the first call and kept for the next.

    Frequencies are [frequencies] or [pulses, frequencies] in hertz, and positions [pulses, 3] in
    metres. The image is [ny, nx] over `x` and `y`, each (start, step, count), at `z` or `heights`;
    or it has the shape of `pixels` [..., 3]. `dwell` [..., 2] holds the first pulse that each pixel
    sums, and the one after its last. The ranges, the corrections and the receiver are given for
    each pulse, or once for all. Leave these arrays unchanged while it is in use.
    """

    def __init__(
        self, frequencies: Array, positions: Array, **keywords: Unpack[RadarKeywords]
    ) -> None:
        given: dict[str, Any] = dict(keywords)
        self._geometry: dict[str, Any] = {}
        self._grid: dict[str, object] = {}
        self.values_shape = self._read_aperture(frequencies, positions, given)
        self.image_shape = self._read_scene(given)
        self._settings = Settings(given)
        self._is_double = False
        self._stream_owner: object = None
        self._planned: dict[tuple[object, ...], _core.Backprojector] = {}
        #: How many pulses the last image took by the factorised method.
        self.factorised_pulses = 0

    def _read_aperture(self, frequencies: Array, positions: Array, given: dict[str, Any]) -> Shape:
        track = self._geometry["positions"] = _on_host(positions, "positions", None)
        if track.ndim != 2 or track.shape[1] != 3:
            raise ValueError(f"positions has the shape {track.shape}; give [pulses, 3]")
        pulses = track.shape[:1]
        hertz = _on_host(frequencies, "frequencies", None)
        if hertz.ndim == 0 or hertz.shape[:-1] not in ((), pulses):
            raise ValueError(
                f"frequencies has the shape {hertz.shape}; give [frequencies], or "
                f"[{pulses[0]}, frequencies] with a row for each pulse"
            )
        self._geometry["frequencies" if hertz.ndim == 1 else "pulse_frequencies"] = hertz
        for name in (
            "reference_range",
            "receiver_positions",
            "range_correction",
            "phase_correction",
        ):
            if (array := given.pop(name, None)) is not None:
                self._geometry[name] = _per_pulse(
                    array, name, track.shape if "positions" in name else pulses
                )
        return (*pulses, hertz.shape[-1])

    def _read_scene(self, given: dict[str, Any]) -> Shape:
        x, y, heights, pixels, dwell = (
            given.pop(name, None) for name in ("x", "y", "heights", "pixels", "dwell")
        )
        z = given.pop("z", 0.0)
        if pixels is None:
            grid = {"x": _read_axis(x, "x"), "y": _read_axis(y, "y")}
            self._grid.update(grid, z=z)
            shape: Shape = (grid["y"][2], grid["x"][2])
        elif x is not None or y is not None or heights is not None or z != 0:
            raise ValueError(
                "pixels stands in place of x, y, z and heights; give only one or the other"
            )
        else:
            self._geometry["pixels"] = _on_host(pixels, "pixels", None)
            shape = axes_before(
                self._geometry["pixels"].shape, "pixels", (3,), "points in space do"
            )
            self._grid["pixel_columns"] = max(shape[-1], 1) if len(shape) > 1 else 1
        if heights is not None:
            self._geometry["heights"] = _on_host(heights, "heights", shape)
        if dwell is not None:
            indices = _on_host(dwell, "dwell", (*shape, 2))
            if not np.array_equal(indices, np.round(indices)):
                raise ValueError("dwell must hold whole numbers, which count pulses")
            self._geometry["dwell"] = np.clip(indices, 0, self.values_shape[0]).astype(np.int32)
        return shape

    def _plan(self, *sources: Operand) -> tuple[_core.Backprojector, str]:
        """For the arrays' device, stream and precision; and the type of its complex numbers."""
        settings = copy.copy(self._settings)
        stream, stream_owner = current_stream(settings, *sources)
        fits_single = all(source.fits_single() for source in sources)
        key = (settings.device, stream, fits_single)
        if key not in self._planned:

            def plan(is_double: bool) -> tuple[_core.Backprojector, bool]:
                options = {**settings.native, **self._grid}
                return _core.Backprojector(options, is_double, stream, self._geometry), is_double

            planned, self._is_double = settings.attempt(fits_single, plan)
            self._planned = {key: planned}
            self._stream_owner = stream_owner
            for warning in _warnings(planned.findings(), self._geometry, self.image_shape):
                warnings.warn(warning, RuntimeWarning, stacklevel=4)
        return self._planned[key], COMPLEX[self._is_double]

    def _values(self, values: Array) -> Operand:
        source = Operand(values, "values")
        if source.shape != self.values_shape:
            raise ValueError(
                f"values has the shape {source.shape}, but positions and frequencies make "
                f"[pulses, frequencies] {self.values_shape}"
            )
        return source

    def _image(self, image: Array, name: str) -> Operand:
        source = Operand(image, name)
        if source.shape != self.image_shape:
            raise ValueError(
                f"{name} has the shape {source.shape}, but the pixels {self.image_shape}"
            )
        return source

    def form_image(self, values: Array) -> Array:
        """See `backproject`."""
        source = self._values(values)
        planned, dtype = self._plan(source)
        out = source.empty(self.image_shape, dtype)
        planned.form_image(source.export(dtype), source.kind.export(out))
        self.factorised_pulses = planned.factorised_pulses()
        return out

    def project(self, image: Array) -> Array:
        """See `project`."""
        source = self._image(image, "image")
        planned, dtype = self._plan(source)
        out = source.empty(self.values_shape, dtype)
        planned.project(source.export(dtype), source.kind.export(out))
        return out

    def set_phase_correction(self, radians: Array) -> None:
        """Replaces `phase_correction`, without planning again."""
        phases = _per_pulse(radians, "phase_correction", self.values_shape[:1]).copy()
        for planned in self._planned.values():
            planned.set_phase_correction(phases)
        self._geometry["phase_correction"] = phases

    def autofocus(self, values: Array) -> Array:
        """Finds the phase correction that makes the image sharpest, sets it, and returns it."""
        source = self._values(values)
        planned, dtype = self._plan(source)
        radians = np.array(planned.autofocus(source.export(dtype)))
        self._geometry["phase_correction"] = radians.copy()
        return radians

    def position_gradient(self, values: Array, weights: Array) -> Array:
        """The gradient of Re(sum conj(weights) image) by the antennas' positions, on the host.

        It is [pulses, 1, 3], or with a separate receiver [pulses, 2, 3].
        """
        source, image = self._values(values), self._image(weights, "weights")
        planned, dtype = self._plan(source, image)
        gradient = planned.position_gradient(source.export(dtype), image.export(dtype))
        return np.reshape(
            gradient, (self.values_shape[0], 1 + ("receiver_positions" in self._geometry), 3)
        )


def backproject(
    values: Array,
    frequencies: Array,
    positions: Array,
    *,
    autofocus: bool = False,
    **keywords: Unpack[RadarKeywords],
) -> Array:
    """I(q) = sum_p sum_n values[p, n] exp(sign i 4 pi f_n (|a_p - q| - r_p) / c), sign +1.

    Values are [pulses, frequencies]. `Backprojector` describes the geometry.
    """
    backprojector = Backprojector(frequencies, positions, **keywords)
    if autofocus:
        backprojector.autofocus(values)
    return backprojector.form_image(values)


def project(
    image: Array, frequencies: Array, positions: Array, **keywords: Unpack[RadarKeywords]
) -> Array:
    """S[p, n] = sum_q image(q) exp(-sign i 4 pi f_n (|a_p - q| - r_p) / c), sign +1.

    It is the adjoint of `backproject`.
    """
    if keywords.get("method", "auto") in ("auto", "factorised"):
        keywords["method"] = "direct"
    return Backprojector(frequencies, positions, **keywords).project(image)
