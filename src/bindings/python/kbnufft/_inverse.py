"""The least-squares inverse of type 2 and its normal operator, many times over the same points."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import COMPLEX, NUMPY, REAL, Array, Operand, Shape, axes_before
from ._options import Modes, PenalisedOptions, Unpack, read_modes, split_penalty, with_sign_of_type2
from ._planned import Native, Planned, run
from ._points import Points, coil_axis
from ._scan import set_of_each_image

_DEFAULT_RESIDUAL = 1e-4


class SolverReport(NamedTuple):
    """How a solve went. Each image has its own steps, and stops by itself."""

    iterations: int
    """Of the image that took the most."""
    converged: bool
    residual: float
    """The largest at the end."""
    toeplitz: bool
    residuals: Array
    """[images, iterations + 1]: at the start, and after each iteration. With a wavelet or
    total-variation penalty, these are values of the objective."""


def _real_copy(array: Array, name: str) -> Array:
    given = Operand(array, name)
    given.require_real()
    return NUMPY.dense(np.atleast_1d(given.kind.to_host(given.array)), "float64", copy=True)


class InversePlan(Planned):
    """The model A f = type2(coil_maps f) with weights W: its normal operator and its inverse.

    The options are those of `inverse`, so `sign` is type 2's, -1 by default. Images are
    [batch..., modes...], and values [batch..., M], or [batch..., C, M] with coil maps. Precision,
    threads and copies are as for `Plan`.
    """

    _native_class = _core.InversePlan
    _modes: Shape
    _maps: Operand | None = None
    _coils: Shape = ()
    _map_sets: Shape = ()
    _off_resonance: tuple[Array, Array] | None = None
    _penalty: Mapping[str, Any] = {}
    _batch: Shape | None = None
    """That for which the library's plans have their sets of maps, and their frames."""
    _report: SolverReport | None = None

    def __init__(
        self, modes: Modes, *, batch: int = 1, **options: Unpack[PenalisedOptions]
    ) -> None:
        super().__init__({**options, "modes": read_modes(modes), "batch": batch})

    @property
    def modes(self) -> Shape:
        return self._modes

    @property
    def report(self) -> SolverReport | None:
        """Of the last solve."""
        return self._report

    def set_points(self, points: Array, weights: Array | None = None) -> None:
        """As `Plan.set_points`. No weight may be negative. The coil maps stay."""
        dimensions, per_item = len(self._modes), self._settings.points_per_item
        self._take_points(
            lambda: Points(points, "points", dimensions, per_item, self._is_kept), weights
        )

    def set_coil_maps(self, coil_maps: Array | None) -> None:
        """[C, modes...], which are copied; None for one coil that sees everything alike.

        Leading batch axes, as in [slices, C, modes...], give those images their own maps.
        """
        maps = None if coil_maps is None else Operand(coil_maps, "coil_maps")
        sets = maps.shape[: -len(self._modes) - 1] if maps else ()
        coils = coil_axis(maps.shape[len(sets) :], self._modes) if maps else ()
        if maps and sets:
            maps = Operand(maps.kind.to_host(maps.array), maps.name)
        if maps and self._is_kept:
            dtype = COMPLEX[not maps.fits_single()]
            maps = Operand(maps.kind.dense(maps.array, dtype, copy=True), maps.name)
        with self._lock:
            if sets or self._map_sets:
                self._unload()
            self._maps, self._coils, self._map_sets = maps, coils, sets
            loaded = [native for native in self._natives.values() if native.is_loaded]
            try:
                for native in loaded:
                    if maps and maps.device is not None:
                        self._settings.admit(maps.device, maps.name)
                        native.move_to(maps.kind.stream(maps.device))
                    self._load_maps(native)
            except BaseException:
                self._unload()
                raise

    def set_field_map(self, field_map: Array | None, times: Array | None = None) -> None:
        """Each term of A gains the factor exp(-2 pi i field_map[k] times[j]); None for no factor.

        The map is [modes...] in Hz, and may have leading batch axes. The times are in seconds, in
        the shape of the points or of one readout. Both are copied.
        """
        if (field_map is None) != (times is None):
            raise ValueError("give both field_map and times, or neither")
        copies = None
        if field_map is not None:
            copies = _real_copy(field_map, "field_map"), _real_copy(times, "times")
            axes_before(copies[0].shape, "field_map", self._modes, "the modes do")
        with self._lock:
            self._off_resonance = copies
            self._unload()

    def set_regularization(self, regularization: float) -> None:
        """Changes the factor of |f|^2, and keeps all that was prepared."""
        if not 0 <= regularization < np.inf:
            raise ValueError(
                f"regularization is {regularization}; it must be finite, and 0 or more"
            )
        with self._lock:
            self._settings.native["regularization"] = float(regularization)
            for native in self._natives.values():
                native.plan.set_regularization(float(regularization))

    def forward(self, image: Array, out: Array | None = None) -> Array:
        """A image"""
        source = Operand(image, "image")
        with self._lock:
            return self._map("forward", source, out, self._modes, "the modes do", self._item()[0])

    def adjoint(self, values: Array, out: Array | None = None) -> Array:
        """A^H W values"""
        source = Operand(values, "values")
        with self._lock:
            return self._map("adjoint", source, out, *self._item(), self._modes)

    def normal(self, image: Array, out: Array | None = None) -> Array:
        """A^H W A image. Under `toeplitz` it is a convolution, whose kernel is made once."""
        source = Operand(image, "image")
        with self._lock:
            return self._map("normal", source, out, self._modes, "the modes do", self._modes)

    def solve(self, values: Array, start: Array | None = None, out: Array | None = None) -> Array:
        """The f that minimises |sqrt(W) (A f - values)|^2 + regularization |f|^2.

        The iteration begins at `start`, one image for each or for all, or at zero.
        """
        return self._solve(Operand(values, "values"), start, out)

    def solve_normal(self, right_hand_side: Array, out: Array | None = None) -> Array:
        """The f for which (A^H W A + regularization) f = right_hand_side."""
        source = Operand(right_hand_side, "right_hand_side")
        with self._lock:
            batch = self._require_points().batch_of(source, self._modes, "the modes do")
            native = self._begin(source, batch)
            image = run(native, "solve_normal", source, source.shape, out)
            self._take_report(native, stacklevel=3)
        return image

    def as_linear_operator(self) -> Any:
        """The Hermitian `scipy.sparse.linalg.LinearOperator` of `normal`, over flat images."""
        return self._linear_operator(self.normal, self.normal, self._modes, self._modes)

    def _solve(self, source: Operand, start: Array | None, out: Array | None) -> Array:
        with self._lock:
            batch = self._require_points().batch_of(source, *self._item())
            shape = batch + self._modes
            first = None if start is None else self._read_start(start, source, shape)
            native = self._begin(source, batch)
            image = run(native, "solve" if start is None else "refine", source, shape, out, first)
            self._take_report(native, stacklevel=4)
        return image

    def _read_start(self, start: Array, source: Operand, shape: Shape) -> Array:
        """As an array of the values' kind and device."""
        given = Operand(start, "start")
        if given.shape not in (shape, self._modes):
            raise ValueError(f"start has the shape {given.shape}; give {shape}, as the result")
        if given.kind is source.kind and given.device == source.device:
            return given.array
        return source.kind.from_host(source.array, given.kind.to_host(given.array))

    def _take_report(self, native: Native, stacklevel: int) -> None:
        iterations, converged, residual, toeplitz, residuals = native.plan.report()
        history = np.reshape(residuals, (-1, iterations + 1))
        self._report = SolverReport(iterations, converged, residual, toeplitz, history)
        wanted = self._settings.native.get("residual")
        wanted = _DEFAULT_RESIDUAL if wanted is None else wanted
        if not converged and wanted > 0 and not self._penalty:
            warnings.warn(
                f"stopped after {iterations} iterations at residual {residual:.2g}, short of "
                f"{wanted:.2g}",
                RuntimeWarning,
                stacklevel=stacklevel,
            )

    def _item(self) -> tuple[Shape, str]:
        """The last axes of values, and for a message where they come from."""
        origin = "the coil maps and the points do" if self._coils else "the points do"
        return self._coils + self._require_points().shape, origin

    def _set_up(self, options: Mapping[str, Any], is_kept: bool) -> None:
        self._penalty, rest = split_penalty(options)
        super()._set_up(with_sign_of_type2(rest), is_kept)
        self._modes = options["modes"]

    def _operands(self) -> tuple[Operand | None, ...]:
        return *super()._operands(), self._maps

    def _begin(self, source: Operand, batch: Shape) -> Native:
        has_map_sets = self._off_resonance and self._off_resonance[0].ndim > len(self._modes)
        if batch != self._batch and (self._map_sets or has_map_sets or self._has_frames()):
            self._unload()
        self._batch = batch
        return super()._begin(source, batch)

    def _has_frames(self) -> bool:
        return bool(self._penalty.get("frame_strength"))

    def _sets_of_images(self, sets: Shape, name: str) -> Array:
        batch = sets if self._batch is None else self._batch
        return set_of_each_image(sets, batch, self._has_frames(), name)

    def _load_maps(self, native: Native) -> None:
        maps = self._maps and self._maps.export(COMPLEX[native.is_double])
        if self._map_sets:
            sets = self._sets_of_images(self._map_sets, "coil_maps")
            native.plan.set_coil_map_sets(maps, self._coils[0], sets)
        else:
            native.plan.set_coil_maps(maps)

    def _load_off_resonance(self, native: Native) -> None:
        hertz, seconds = self._off_resonance or (None, None)
        if hertz is not None and seconds is not None:
            points = self._require_points()
            shape = points.sets + points.shape
            is_readout = seconds.ndim == len(points.shape) == 1 and seconds.size > 0
            if seconds.shape != shape[-seconds.ndim :] and not (
                is_readout and shape[-1] % seconds.size == 0
            ):
                raise ValueError(
                    f"times has the shape {seconds.shape}; give {shape}, or that of one readout"
                )
            if sets := hertz.shape[: -len(self._modes)]:
                hertz = hertz.reshape(-1, *self._modes)[self._sets_of_images(sets, "field_map")]
        native.plan.set_field_map(hertz, seconds)

    def _load(self, native: Native) -> None:
        if self._off_resonance:
            native.plan.set_field_map(None, None)  # The old times need not go with the new points.
        if self._penalty:
            if self._has_frames() and self._batch == ():
                raise ValueError("frame_strength needs frames on the first batch axis")
            native.plan.set_penalty(
                {**self._penalty, "frames": self._batch[0] if self._batch else 0}
            )
        self._load_maps(native)
        native.plan.set_points(self._require_points().export())
        self._load_off_resonance(native)
        if self._weights:
            native.plan.set_weights(self._weights.export(REAL[native.is_double]))
