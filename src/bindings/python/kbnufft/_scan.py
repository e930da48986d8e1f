"""The steps that `inverse` takes before it solves, and the batch axes of maps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import mri
from ._arrays import COMPLEX, Array, Operand, Shape
from ._points import point_layout


def mix_coils(
    values: Array,
    maps: Array | None,
    point_axes: int,
    mode_axes: int,
    noise: Array | None,
    count: int | None,
) -> tuple[Array, Array | None]:
    """Both arrays prewhitened and compressed."""
    source = Operand(values, "values")
    if len(source.shape) <= point_axes:
        raise ValueError(f"values has the shape {source.shape}, with no axis for the coils")
    by_coil = source.kind.module.moveaxis(source.array, -point_axes - 1, 0)
    matrix = source.kind.to_host(mri.coil_mixing(by_coil, noise=noise, virtual_coils=count))

    def mixed(given: Operand, axes: int) -> Array:
        lead, rest = given.shape[: -axes - 1], given.shape[-axes:]
        if given.shape[-axes - 1 : -axes] != matrix.shape[1:]:
            raise ValueError(
                f"{given.name} has the shape {given.shape}, but there are {matrix.shape[1]} coils"
            )
        dtype = COMPLEX[not given.fits_single()]
        flat = given.kind.dense(given.array, dtype).reshape(*lead, matrix.shape[1], -1)
        product = given.kind.from_host(given.array, matrix.astype(dtype)) @ flat
        return product.reshape(*lead, len(matrix), *rest)

    return mixed(source, point_axes), None if maps is None else mixed(
        Operand(maps, "coil_maps"), mode_axes
    )


def correct_delays(points: Array, values: Array, modes: Shape, options: Mapping[str, Any]) -> Array:
    """The points where they were measured."""
    delays = mri.gradient_delays(points, values, modes, **options)
    given = Operand(points, "points")
    nominal = given.kind.to_host(given.array)
    step = (nominal[..., -1:, :] - nominal[..., :1, :]) / (nominal.shape[-2] - 1)
    return given.kind.from_host(given.array, nominal + step @ delays)


def middle_of(image: Array, modes: Shape, crop: Shape, options: Mapping[str, Any]) -> Array:
    if len(crop) != len(modes) or any(kept > size for kept, size in zip(crop, modes, strict=True)):
        raise ValueError(f"crop is {crop}, which does not lie within the modes {modes}")
    for axis, (kept, size) in enumerate(zip(crop, modes, strict=True)):
        places = np.arange(kept) - kept // 2
        in_fft_order = options.get("mode_order") == "fft"
        places = np.fft.ifftshift(places) % size if in_fft_order else places + size // 2
        image = image[(..., places.tolist(), *[slice(None)] * (len(modes) - 1 - axis))]
    return image


def count_point_axes(points: Array, modes: Shape, options: Mapping[str, Any]) -> int:
    per_item = bool(options.get("points_per_item"))
    return len(point_layout(Operand(points, "points").shape, "points", len(modes), per_item)[1])


def set_of_each_image(sets: Shape, batch: Shape, has_frames: bool, name: str) -> Array:
    """For maps whose leading axes `sets` are the first of `batch`, or those after its frames."""
    for skipped in (1, 0) if has_frames else (0, 1):
        if batch[skipped : skipped + len(sets)] == sets:
            spread = (1,) * skipped + sets + (1,) * (len(batch) - skipped - len(sets))
            numbers = np.arange(np.prod(sets), dtype=np.int64).reshape(spread)
            return np.broadcast_to(numbers, batch).flatten()
    raise ValueError(f"{name} has the leading axes {sets}, but the batch axes are {batch}")
