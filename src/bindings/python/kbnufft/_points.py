"""Points, and the shapes that follow from theirs."""

import math
import warnings

import numpy as np

from ._arrays import NUMPY, REAL, Array, Operand, Shape, axes_before
from ._options import Settings


def _is_rounded(given: Array, doubles: Array) -> bool:
    is_wider = given.itemsize > (8 if given.dtype.kind == "f" else 4)
    return is_wider and bool((doubles.astype(np.longdouble) != given).any())


def point_layout(
    shape: Shape, name: str, dimensions: int | None, per_item: bool
) -> tuple[Shape, Shape, int]:
    """From the shape of coordinates: the axis of the sets if any, those of one set, and d."""
    lead = 1 if per_item else 0
    full = (*shape, 1) if len(shape) == lead + 1 and dimensions in (None, 1) else shape
    if len(full) < lead + 2 or full[-1] not in ([dimensions] if dimensions else [1, 2, 3]):
        layout = f"[{'B, ' * lead}M, {dimensions or 'd'}]"
        raise ValueError(
            f"{name} has the shape {shape}; give {layout}"
            + (", with the transform's coordinates last" if dimensions else ", d <= 3")
        )
    return full[:lead], full[lead:-1], int(full[-1])


def batch_axes(shape: Shape, name: str, sets: Shape, item: Shape, origin: str) -> Shape:
    """The axes of values or coefficients before `item`, of which the first is that of the sets."""
    batch = axes_before(shape, name, item, origin)
    if sets and batch[:1] != sets:
        raise ValueError(
            f"{name} has the shape {shape}, which with points_per_item must start with the "
            f"{sets[0]} point sets, before the axes {item}"
        )
    return batch


def require_weight_shape(shape: Shape, sets: Shape, item: Shape) -> None:
    if shape not in (sets + item, item):
        raise ValueError(f"weights has the shape {shape}; give {sets + item}, as the points")


def modes_of(shape: Shape, dimensions: int) -> Shape:
    if len(shape) < dimensions or 0 in shape[-dimensions:]:
        raise ValueError(
            f"coefficients has the shape {shape}, but needs modes on {dimensions} axes, one for "
            "each coordinate of the points"
        )
    return shape[-dimensions:]


def coil_axis(shape: Shape, modes: Shape) -> Shape:
    coils = axes_before(shape, "coil_maps", modes, "the modes do")
    if len(coils) != 1 or coils == (0,):
        raise ValueError(f"coil_maps has the shape {shape}; give [coils, modes...]")
    return coils


def read_offsets(offsets: Array) -> Array:
    """As a new NumPy array of 64-bit integers."""
    given = Operand(offsets, "offsets")
    numbers = np.asarray(given.kind.to_host(given.array))
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise ValueError(f"offsets is {numbers.dtype} {numbers.shape}; give a list of integers")
    return numbers.astype(np.int64)


class Points:
    """Coordinates [..., d], or [M] in 1D; with `per_item`, the first axis runs over point sets."""

    def __init__(
        self, points: Array, name: str, dimensions: int | None, per_item: bool, copy: bool = False
    ) -> None:
        given = Operand(points, name)
        given.require_real()
        self.sets, self.shape, self.dimensions = point_layout(
            given.shape, name, dimensions, per_item
        )
        self._dtype = REAL[not given.fits_single()]
        dense = given.kind.dense(given.array, self._dtype, copy)
        if given.kind is NUMPY and _is_rounded(given.array, dense):
            warnings.warn(
                f"{name} holds {given.array.dtype} numbers that are rounded to double precision, "
                "which may cost more than the tolerance; subtract a start from them first",
                RuntimeWarning,
                stacklevel=3,
            )
        canonical = (math.prod(self.sets), math.prod(self.shape), self.dimensions)
        self.operand = Operand(dense.reshape(canonical), name)

    def export(self) -> object:
        return self.operand.export(self._dtype)

    def batch_of(self, operand: Operand, item: Shape, origin: str) -> Shape:
        return batch_axes(operand.shape, operand.name, self.sets, item, origin)

    def vectors(self, batch: Shape) -> int:
        """For each set; a plan prepares for at least one."""
        return max(math.prod(batch[len(self.sets) :]), 1)

    def weights(self, weights: Array | None, copy: bool = False) -> Operand | None:
        if weights is None:
            return None
        given = Operand(weights, "weights")
        given.require_real()
        wanted = self.sets + self.shape
        require_weight_shape(given.shape, self.sets, self.shape)
        if given.shape == wanted and not copy:
            return given
        full = given.empty(wanted, REAL[not given.fits_single()])
        full[...] = given.array
        return Operand(full, "weights")


def current_stream(settings: Settings, *operands: Operand | None) -> tuple[int, object]:
    """Checks that the arrays can be used together, and finds the stream of those on a GPU."""
    found: tuple[int, object] | None = None
    for operand in operands:
        if operand is None or operand.device is None:
            continue
        settings.admit(operand.device, operand.name)
        stream = operand.kind.stream(operand.device)
        if found and found[0] != stream[0]:
            raise ValueError(
                f"{operand.name} comes from another library than the other GPU arrays, and their "
                "current streams differ"
            )
        found = stream
    return found or (0, None)
