"""Wide-field imaging for radio interferometers.

`uvw` is [rows, 3] in metres, `frequencies` [channels] in hertz, and values and weights are
[rows, channels]. With (u, v, w) in wavelengths, pixel [iy, ix] of an [ny, nx] image lies at
l = -(ix - nx // 2) pixel and m = (iy - ny // 2) pixel, and n = sqrt(1 - l^2 - m^2). `pixel` is in
radians. Pixels beyond the horizon are 0.
"""

import operator
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, REAL, Array, Operand, Shape, without_gradients
from ._options import ComputeOptions, Settings, Unpack
from ._points import current_stream

__all__ = ["Cleaned", "clean", "dirty_image", "predict"]


class ImagingOptions(ComputeOptions, total=False):
    weighting: Literal["natural", "uniform", "briggs"]
    robust: float


class CleanOptions(ImagingOptions, total=False):
    iterations: int
    gain: float
    threshold: float | None


@dataclass(frozen=True)
class Cleaned:
    """The model is in Jy per pixel, and the other images in Jy per beam."""

    restored: Array
    model: Array
    residual: Array
    psf: Array
    beam: tuple[float, float, float]
    """Full widths at half maximum, and the major axis's angle east of north, in radians."""
    iterations: int


def _on_host(array: Array, name: str, dtype: str = "float64") -> Array:
    given = Operand(array, name)
    given.require_real()
    return NUMPY.dense(given.kind.to_host(given.array), dtype)


def _in_unit(array: Array, unit: str) -> Array:
    """An astropy Quantity is converted."""
    return array.to_value(unit) if hasattr(array, "to_value") else array


def _stack(like: Operand, images: list[Array]) -> Array:
    return like.kind.module.stack(images)


def _read_size(size: Any) -> Shape:
    try:
        rows, columns = map(operator.index, size if isinstance(size, Iterable) else [size, size])
    except (TypeError, ValueError):
        raise TypeError(f"size must be (ny, nx), not {size!r}") from None
    if min(rows, columns) < 1:
        raise ValueError(f"size is {size}; give sizes of 1 or more")
    return rows, columns


class _Coverage:
    """The coordinates of the samples, checked and in host memory."""

    def __init__(self, uvw: Array, frequencies: Array) -> None:
        self.uvw = _on_host(_in_unit(uvw, "m"), "uvw")
        self.frequencies = np.atleast_1d(_on_host(_in_unit(frequencies, "Hz"), "frequencies"))
        if self.uvw.ndim != 2 or self.uvw.shape[1] != 3:
            raise ValueError(f"uvw has the shape {self.uvw.shape}; give [rows, 3]")
        if self.frequencies.ndim != 1:
            raise ValueError(f"frequencies has the shape {self.frequencies.shape}; give [channels]")
        self.shape: Shape = (len(self.uvw), len(self.frequencies))

    def per_sample(self, array: Array, name: str) -> Operand:
        """With one channel, that axis may be left out."""
        given = Operand(array, name)
        if self.shape not in (given.shape, (*given.shape, 1)):
            raise ValueError(f"{name} has the shape {given.shape}, but must have {self.shape}")
        return given

    def each_channel(self, channels: str, values: Operand, weights: Array | None) -> list[Any]:
        """(frequencies, values, weights) for each image of a cube; nothing for a single image."""
        if channels not in ("all", "each"):
            raise ValueError(f"channels is {channels!r}; give 'all' or 'each'")
        if channels == "all":
            return []
        arrays = values, None if weights is None else self.per_sample(weights, "weights")
        return [
            (hertz, *(one and one.array.reshape(self.shape)[:, index] for one in arrays))
            for index, hertz in enumerate(self.frequencies)
        ]

    def arrays(self, weights: Array | None, is_double: bool) -> tuple[Array, Array, Array | None]:
        if weights is not None:
            self.per_sample(weights, "weights")
            weights = _on_host(weights, "weights", REAL[is_double])
        return self.uvw, self.frequencies, weights


@without_gradients()
def dirty_image(
    uvw: Array,
    frequencies: Array,
    values: Array,
    size: int | Iterable[int],
    pixel: float,
    weights: Array | None = None,
    *,
    channels: Literal["all", "each"] = "all",
    **options: Unpack[ImagingOptions],
) -> Array:
    """D = sum of W Re[V exp(-2 pi i (u l + v m + w (n - 1)))] / sum of W, as [ny, nx].

    A sample whose weight is not above 0 is left out, whatever its value. With `channels="each"`
    the result is a cube [channels, ny, nx].
    """
    settings = Settings({**options, "pixel": _in_unit(pixel, "rad")})
    coverage, shape = _Coverage(uvw, frequencies), _read_size(size)
    source = coverage.per_sample(values, "values")
    if parts := coverage.each_channel(channels, source, weights):
        return _stack(
            source, [dirty_image(uvw, f, v, size, pixel, w, **options) for f, v, w in parts]
        )
    stream, _ = current_stream(settings, source)

    def work(is_double: bool) -> Array:
        out = source.empty(shape, REAL[is_double])
        arrays = coverage.arrays(weights, is_double)
        samples, image = source.export(COMPLEX[is_double]), source.kind.export(out)
        _core.sky_transform(dict(settings.native), stream, *arrays, samples, image)
        return out

    return settings.attempt(source.fits_single(), work)


@without_gradients()
def predict(
    uvw: Array, frequencies: Array, image: Array, pixel: float, **options: Unpack[ComputeOptions]
) -> Array:
    """V = sum over pixels of I exp(+2 pi i (u l + v m + w (n - 1))), as [rows, channels]."""
    settings = Settings({**options, "pixel": _in_unit(pixel, "rad")})
    coverage = _Coverage(uvw, frequencies)
    source = Operand(image, "image")
    source.require_real()
    if len(source.shape) != 2:
        raise ValueError(f"image has the shape {source.shape}; give [ny, nx]")
    stream, _ = current_stream(settings, source)

    def work(is_double: bool) -> Array:
        out = source.empty(coverage.shape, COMPLEX[is_double])
        arrays = coverage.arrays(None, is_double)
        model, samples = source.export(REAL[is_double]), source.kind.export(out)
        _core.sky_transform(dict(settings.native), stream, *arrays, model, samples)
        return out

    return settings.attempt(source.fits_single(), work)


@without_gradients()
def clean(
    uvw: Array,
    frequencies: Array,
    values: Array,
    size: int | Iterable[int],
    pixel: float,
    weights: Array | None = None,
    *,
    mask: Array | None = None,
    channels: Literal["all", "each"] = "all",
    **options: Unpack[CleanOptions],
) -> Cleaned:
    """Single-scale CLEAN, with major cycles over `predict`. Components lie where `mask` is true.

    With `channels="each"` the images are cubes, the beam is the widest, and the iterations add up.
    """
    settings = Settings({**options, "pixel": _in_unit(pixel, "rad")})
    coverage, shape = _Coverage(uvw, frequencies), _read_size(size)
    source = coverage.per_sample(values, "values")
    if parts := coverage.each_channel(channels, source, weights):
        each = [clean(uvw, f, v, size, pixel, w, mask=mask, **options) for f, v, w in parts]
        names = ("restored", "model", "residual", "psf")
        cubes = {name: _stack(source, [getattr(one, name) for one in each]) for name in names}
        widest, count = max(one.beam for one in each), sum(one.iterations for one in each)
        return Cleaned(**cubes, beam=widest, iterations=count)
    allowed = None if mask is None else _on_host(mask, "mask")
    if allowed is not None and allowed.shape != shape:
        raise ValueError(f"mask has the shape {allowed.shape}, but must have {shape}")
    stream, _ = current_stream(settings, source)

    def work(is_double: bool) -> tuple[Cleaned, int]:
        out = np.empty((4, *shape), REAL[is_double])
        arrays, samples = coverage.arrays(weights, is_double), source.export(COMPLEX[is_double])
        beam, count, stop = _core.clean(
            dict(settings.native), stream, *arrays, samples, allowed, out
        )
        restored, model, residual, psf = source.kind.from_host(source.array, out)
        return Cleaned(restored, model, residual, psf, beam, count), stop

    cleaned, stop = settings.attempt(source.fits_single(), work)
    if stop and cleaned.iterations:
        cause = "its iterations ran out" if stop == 1 else "the residual grew"
        warnings.warn(f"CLEAN stopped above its threshold: {cause}", RuntimeWarning, stacklevel=3)
    return cleaned
