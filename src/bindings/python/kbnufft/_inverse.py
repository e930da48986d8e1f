"""The least-squares inverse of type 2 and its normal operator, many times over the same points."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import COMPLEX, REAL, Array, Operand, Shape
from ._options import InverseOptions, Modes, Unpack, read_modes, with_sign_of_type2
from ._planned import Native, Planned, run
from ._points import Points, coil_axis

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
    """[images, iterations + 1]: at the start, and after each iteration."""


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
    _report: SolverReport | None = None

    def __init__(self, modes: Modes, *, batch: int = 1, **options: Unpack[InverseOptions]) -> None:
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
        """[C, modes...], which are copied; None for one coil that sees everything alike."""
        maps = None if coil_maps is None else Operand(coil_maps, "coil_maps")
        coils = coil_axis(maps.shape, self._modes) if maps else ()
        if maps and self._is_kept:
            dtype = COMPLEX[not maps.fits_single()]
            maps = Operand(maps.kind.dense(maps.array, dtype, copy=True), maps.name)
        with self._lock:
            self._maps, self._coils = maps, coils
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
        if not converged and wanted > 0:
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
        super()._set_up(with_sign_of_type2(options), is_kept)
        self._modes = options["modes"]

    def _operands(self) -> tuple[Operand | None, ...]:
        return *super()._operands(), self._maps

    def _load_maps(self, native: Native) -> None:
        native.plan.set_coil_maps(self._maps and self._maps.export(COMPLEX[native.is_double]))

    def _load(self, native: Native) -> None:
        self._load_maps(native)
        native.plan.set_points(self._require_points().export())
        if self._weights:
            native.plan.set_weights(self._weights.export(REAL[native.is_double]))
