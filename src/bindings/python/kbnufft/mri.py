"""What an MRI scan needs before its image can be made. `kbnufft.inverse` calls these for you.

Values are [batch..., C, points...]. The estimates are made from copies in host memory, and come
back as arrays of the values' kind.
"""

import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, REAL, Array, Operand, Shape, without_gradients
from ._options import Modes, Options, Settings, Unpack, read_modes, with_sign_of_type2
from ._points import Points

__all__ = ["coil_maps", "coil_mixing", "gradient_delays"]

_MOST_COMPRESSED_SAMPLES = 1 << 16


def _on_host(array: Array, name: str) -> Array:
    given = Operand(array, name)
    return given.kind.to_host(given.array)


class _Scan:
    """Points [sets, M, d] and values [sets, images, C, M], in host memory."""

    def __init__(
        self, points: Array, values: Array, modes: Modes, options: Mapping[str, Any]
    ) -> None:
        self.modes = read_modes(modes)
        self.settings = Settings(with_sign_of_type2(options))
        self.source = Operand(values, "values")
        per_item = self.settings.points_per_item
        self.points = Points(_on_host(points, "points"), "points", len(self.modes), per_item)
        axes = self.points.batch_of(self.source, self.points.shape, "the points do")
        if len(axes) <= len(self.points.sets) or 0 in self.source.shape:
            raise ValueError(
                f"values has the shape {self.source.shape}; give [batch..., coils, points...]"
            )
        self.batch: Shape = axes[:-1]
        self.coils = axes[-1]
        flat = (math.prod(self.points.sets), -1, self.coils, math.prod(self.points.shape))
        self.values = _on_host(values, "values").reshape(flat)

    def native_options(self) -> dict[str, Any]:
        return {**self.settings.native, "modes": self.modes}


@without_gradients()
def coil_maps(
    points: Array,
    values: Array,
    modes: Modes,
    *,
    weights: Array | None = None,
    frames: bool = False,
    **options: Unpack[Options],
) -> Array:
    """Coil maps [batch..., C, modes...] by ESPIRiT, a set for each image.

    With `frames`, the first batch axis holds frames of one object. They share their maps, so the
    result lacks that axis. Samples of weight 0 are left out. `sign` is as for `inverse`.
    """
    scan = _Scan(points, values, modes, options)
    if frames and not scan.batch:
        raise ValueError("values has no batch axis to hold frames")
    is_double = not scan.source.fits_single()
    coordinates, data = scan.points.operand.array, scan.values
    kept = scan.points.weights(None if weights is None else _on_host(weights, "weights"))
    if frames and not scan.points.sets:
        data = data[:, : data.shape[1] // scan.batch[0]]  # Later frames add no new points.
    groups = [slice(None)] if frames else [slice(n, n + 1) for n in range(len(data))]
    maps = np.empty((len(groups), data.shape[1], scan.coils, *scan.modes), COMPLEX[is_double])
    for group, image in np.ndindex(*maps.shape[:2]):
        sets = groups[group]
        _core.coil_maps(
            scan.native_options(),
            coordinates[sets],
            NUMPY.dense(data[sets, image], COMPLEX[is_double]),
            kept and NUMPY.dense(kept.array.reshape(len(data), -1)[sets], REAL[is_double]),
            maps[group, image],
        )
    shape = (*scan.batch[frames:], scan.coils, *scan.modes)
    return scan.source.kind.from_host(scan.source.array, maps.reshape(shape))


@without_gradients()
def coil_mixing(
    values: Array, *, noise: Array | None = None, virtual_coils: int | None = None
) -> Array:
    """The matrix [virtual_coils, C] that prewhitens and compresses values [C, samples...].

    `noise` is [C, samples...]. Multiply the values by the matrix, and any coil maps.
    """
    source = Operand(values, "values")
    if not source.shape or 0 in source.shape:
        raise ValueError(f"values has the shape {source.shape}; give [coils, samples...]")
    coils = source.shape[0]
    count = coils if virtual_coils is None else operator.index(virtual_coils)
    if not 1 <= count <= coils:
        raise ValueError(f"virtual_coils is {count}, but there are {coils} coils")
    if noise is not None:
        noise = NUMPY.dense(_on_host(noise, "noise"), "complex128")
        if noise.ndim < 2 or len(noise) != coils or noise.size == 0:
            raise ValueError(f"noise has the shape {noise.shape}; give [{coils}, samples...]")
    signal = source.kind.to_host(source.array).reshape(coils, -1)
    if signal.shape[1] > _MOST_COMPRESSED_SAMPLES:
        signal = signal[
            :, np.random.default_rng(0).integers(signal.shape[1], size=_MOST_COMPRESSED_SAMPLES)
        ]
    matrix = np.empty((count, coils), complex)
    _core.coil_mixing(
        noise, NUMPY.dense(signal, "complex128"), 0 if virtual_coils is None else count, matrix
    )
    return source.kind.from_host(source.array, matrix.astype(COMPLEX[not source.fits_single()]))


@without_gradients()
def gradient_delays(
    points: Array, values: Array, modes: Modes, **options: Unpack[Options]
) -> Array:
    """The symmetric NumPy matrix S [d, d] of a radial scan's delays, in samples.

    Points are [spokes..., samples, d]. A spoke whose points lie a vector `step` apart was measured
    `S @ step` further on. Of a batch, the middle image is used.
    """
    scan = _Scan(points, values, modes, options)
    data = NUMPY.dense(scan.values[:, scan.values.shape[1] // 2], "complex64")
    delays = _core.gradient_delays(
        scan.native_options(), scan.points.export(), scan.points.shape[-1], data
    )
    return np.array(delays)[: len(scan.modes), : len(scan.modes)]
