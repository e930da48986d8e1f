"""Transforms, many times over the same points."""

from collections.abc import Mapping
from typing import Any, Literal

from . import _core
from ._arrays import REAL, Array, Operand, Shape
from ._options import Modes, Options, RealEnd, Unpack, read_modes
from ._planned import Native, Planned, run
from ._points import Points, read_offsets


class Plan(Planned):
    """Non-uniform FFTs of types 1 and 2 between `modes` and a set of points.

    `sign` is that of type 1's exponent, +1 by default, and type 2 is its adjoint. With the default
    `precision="auto"` each call is in single precision if its input is no wider and the tolerance
    allows it. `batch` is the number of vectors per call to tune for. Threads may share a plan, and
    take turns on it. A copy, or a plan that was pickled, is independent of the original.

    With `real="values"` the coefficients are half a spectrum, whose last axis holds modes 0 to N/2.
    With `real="modes"` they are real, and type 1 gives the real part of its sum.

    An `expected_type` of 1 or 2 tunes the plan for that type alone, which on a GPU saves memory and
    time. The other type is then slower, and `spread` and `interpolate` are refused.
    """

    _expected_type = 0

    def __init__(
        self,
        modes: Modes,
        *,
        batch: int = 1,
        real: RealEnd = "none",
        expected_type: Literal[1, 2] | None = None,
        **options: Unpack[Options],
    ) -> None:
        if isinstance(expected_type, bool) or expected_type not in (None, 1, 2):
            raise ValueError(f"expected_type is {expected_type!r}; give 1 or 2, or None for both")
        self._expected_type = int(expected_type or 0)
        super().__init__({**options, "modes": read_modes(modes), "batch": batch, "real": real})

    def _set_up(self, options: Mapping[str, Any], is_kept: bool) -> None:
        self._modes: Shape = options["modes"]
        self._real = options["real"]
        if not isinstance(self._real, str) or self._real not in ("none", "values", "modes"):
            raise ValueError(f"real is {self._real!r}; give 'none', 'values' or 'modes'")
        self._offsets: Array | None = None
        super()._set_up(options, is_kept)
        self._native_class = _core.Plan if self._real == "none" else _core.RealPlan
        if self._real == "none":
            del self._settings.native["real"]

    @property
    def modes(self) -> Shape:
        return self._modes

    def set_points(
        self, points: Array, weights: Array | None = None, *, offsets: Array | None = None
    ) -> None:
        """Locates and sorts points [..., d], or [M] in 1D. `weights`, one each, apply to type 1.

        With `offsets`, set b has the points from `offsets[b]` to before `offsets[b + 1]`, and
        coefficients are [sets, batch..., modes...]. The arrays may change afterwards.
        """
        per_item = self._settings.points_per_item

        def read() -> Points:
            given = Points(points, "points", len(self._modes), per_item, self._is_kept)
            if offsets is not None and (per_item or self._real != "none" or len(given.shape) > 1):
                raise ValueError("offsets needs points [M, d], and no points_per_item or real")
            if (offsets is None) != (self._offsets is None):
                self._native_class = _core.Plan if offsets is None else _core.RaggedPlan
                self._natives.clear()
            self._offsets = None if offsets is None else read_offsets(offsets)
            return given

        self._take_points(read, weights)

    def type1(self, values: Array, out: Array | None = None) -> Array:
        """f[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j), as [batch..., modes...]."""
        source = Operand(values, "values")
        with self._lock:
            points = self._require_points()
            batch = points.batch_of(source, points.shape, "the points do")
            shape = self._ragged_sets() + batch + self._stored_modes()
            return self._transform("type1", source, batch, shape, out)

    def type2(self, coefficients: Array, out: Array | None = None) -> Array:
        """c[j] = scale sum_k coefficients[k] exp(-sign i k.x_j), as [batch..., points...]."""
        source = Operand(coefficients, "coefficients")
        with self._lock:
            points, sets = self._require_points(), self._ragged_sets()
            batch = points.batch_of(source, self._stored_modes(), "the modes do")
            if batch[: len(sets)] != sets:
                raise ValueError(
                    f"coefficients has the shape {source.shape}, which with offsets must start "
                    f"with the {sets[0]} point sets"
                )
            batch = batch[len(sets) :]
            return self._transform("type2", source, batch, batch + points.shape, out)

    def _transform(
        self, method: str, source: Operand, batch: Shape, shape: Shape, out: Array | None
    ) -> Array:
        takes_real = self._real == ("values" if method == "type1" else "modes")
        if takes_real:
            source.require_real()
        real = (takes_real, self._real != "none" and not takes_real)
        return run(self._begin(source, batch), method, source, shape, out, real=real)

    def _ragged_sets(self) -> Shape:
        return () if self._offsets is None else (len(self._offsets) - 1,)

    def _stored_modes(self) -> Shape:
        *others, last = self._modes
        return (*others, last // 2 + 1 if self._real == "values" else last)

    def _require_plain(self, call: str) -> None:
        if self._native_class is not _core.Plan:
            raise ValueError(f"{call} needs a plan with neither real nor offsets")

    def spread(self, values: Array, out: Array | None = None) -> Array:
        """The first step of type 1 alone, onto [batch..., fine_grid...]; cell 0 is the origin."""
        source = Operand(values, "values")
        with self._lock:
            item = self._require_points().shape
            return self._map("spread", source, out, item, "the points do", self._fine_grid(source))

    def interpolate(self, grids: Array, out: Array | None = None) -> Array:
        """The last step of type 2 alone: the adjoint of `spread` without the weights."""
        source = Operand(grids, "grids")
        with self._lock:
            item, to = self._fine_grid(source), self._require_points().shape
            return self._map("interpolate", source, out, item, "the fine grid does", to)

    def as_linear_operator(self) -> Any:
        """A `scipy.sparse.linalg.LinearOperator` from flat coefficients to flat values.

        Its adjoint is `type1`. So it is `type2`, followed by the weights if there are any.
        """
        self._require_plain("as_linear_operator")
        forward, to = self._then_weights(self.type2), self._require_points().shape
        return self._linear_operator(forward, self.type1, self._modes, to)

    def _fine_grid(self, source: Operand) -> Shape:
        self._require_plain("spreading or interpolating alone")
        return tuple(self._begin(source, ()).plan.info()["fine_grid"])

    def _load(self, native: Native) -> None:
        offsets = () if self._offsets is None else (self._offsets,)
        if self._expected_type and self._native_class is _core.Plan:
            native.plan.expect_type(self._expected_type)
        native.plan.set_points(self._require_points().export(), *offsets)
        if self._weights:
            native.plan.set_weights(self._weights.export(REAL[native.is_double]))


class Type3Plan(Planned):
    """The non-uniform FFT of type 3, from any points x_j to any targets t_l.

    `units` applies to the product t.x. Precision, threads and copies are as for `Plan`.
    """

    _native_class = _core.Type3Plan
    _targets: Points

    def __init__(self, *, batch: int = 1, **options: Unpack[Options]) -> None:
        super().__init__({**options, "batch": batch})

    def set_points(self, points: Array, targets: Array, weights: Array | None = None) -> None:
        """Takes points and targets [..., d], or [M] and [L] in 1D. They may change afterwards."""

        def read() -> Points:
            given = Points(points, "points", None, False, self._is_kept)
            self._targets = Points(targets, "targets", given.dimensions, False, self._is_kept)
            return given

        self._take_points(read, weights)

    def execute(self, values: Array, out: Array | None = None) -> Array:
        """f[l] = scale sum_j weights[j] values[j] exp(sign i t_l.x_j), as [batch..., L]."""
        source = Operand(values, "values")
        with self._lock:
            item = self._require_points().shape
            return self._map("execute", source, out, item, "the points do", self._targets.shape)

    def execute_adjoint(self, results: Array, out: Array | None = None) -> Array:
        """c[j] = scale sum_l results[l] exp(-sign i t_l.x_j): the adjoint without the weights."""
        source = Operand(results, "results")
        with self._lock:
            to, item = self._require_points().shape, self._targets.shape
            return self._map("execute_adjoint", source, out, item, "the targets do", to)

    def as_linear_operator(self) -> Any:
        """A `scipy.sparse.linalg.LinearOperator` of `execute`, over flat arrays."""
        adjoint, item = self._then_weights(self.execute_adjoint), self._require_points().shape
        return self._linear_operator(self.execute, adjoint, item, self._targets.shape)

    def _set_up(self, options: Mapping[str, Any], is_kept: bool) -> None:
        super()._set_up(options, is_kept)
        if self._settings.points_per_item:
            raise ValueError("type3 takes one set of points; leave points_per_item off")

    def _operands(self) -> tuple[Operand | None, ...]:
        return *super()._operands(), self._targets.operand

    def _load(self, native: Native) -> None:
        native.plan.set_points(self._require_points().export(), self._targets.export())
        if self._weights:
            native.plan.set_weights(self._weights.export(REAL[native.is_double]))
