"""FINUFFT's plan over the engine. The two packages differ in their options and their errors."""

import operator
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._arrays import COMPLEX, REAL, Array, Shape
from .views import View


@contextmanager
def finufft_errors() -> Iterator[None]:
    """Whatever FINUFFT's library refuses is a RuntimeError."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        raise RuntimeError(f"FINUFFT {error}") from None


def whole_number(value: Any, name: str, bits: int = 32) -> int:
    try:
        number = int(value) if isinstance(value, np.bool_) else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if abs(number) >= 2 ** (bits - 1):
        raise RuntimeError(f"FINUFFT {name} is {number}, which is out of range")
    return number


def real_number(value: Any, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number, not {value!r}") from None


class BasePlan:
    """`_plan`, `_nj` and `_nk` have the names that toolkits use for them."""

    _on_gpu: ClassVar[bool]

    def __init__(
        self,
        nufft_type: int,
        modes: Shape,
        n_trans: int,
        eps: float,
        isign: int | None,
        is_double: bool,
        options: tuple[bool, bool, float, bool, int, int, int],
    ) -> None:
        """`options` are the engine's last seven arguments."""
        self._type = whole_number(nufft_type, "nufft_type")
        self._n_modes = modes
        self._n_trans = whole_number(n_trans, "n_trans")
        self._is_double = is_double
        is_negative = self._type == 2 if isign is None else real_number(isign, "isign") < 0
        sign, eps = -1 if is_negative else 1, real_number(eps, "eps")
        self._arguments = (self._type, modes, sign, self._n_trans, eps, is_double, *options)
        self._coordinates: Sequence[Array] | None = ()
        """For a copy of the plan; None where only their addresses were given."""
        self._make_engine()

    def _make_engine(self) -> None:
        self._nj: int | None = None
        self._nk = 0
        self._lock = threading.RLock()
        with finufft_errors():
            self._plan = _core.FinufftPlan(*self._arguments)

    def __getstate__(self) -> dict[str, Any]:
        if self._coordinates is None:
            raise TypeError("a plan whose points were given as addresses cannot be copied")
        return {key: value for key, value in vars(self).items() if key not in ("_plan", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_engine()
        if self._coordinates:
            self.setpts(*self._coordinates)

    @property
    def type(self) -> int:
        return self._type

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(COMPLEX[self._is_double])

    @property
    def dim(self) -> int:
        return len(self._n_modes)

    @property
    def n_modes(self) -> Shape:
        return self._n_modes

    @property
    def n_trans(self) -> int:
        return self._n_trans

    def setpts(
        self,
        x: Array = None,
        y: Array = None,
        z: Array = None,
        s: Array = None,
        t: Array = None,
        u: Array = None,
    ) -> None:
        """Sets the points, in radians; and for type 3 the targets s, t, u. One array an axis."""
        views: list[View | None] = []
        for name, array in zip("xyzstu", (x, y, z, s, t, u), strict=True):
            is_read = array is not None and (self._type == 3 or name in "xyz")
            # Programs for cuFINUFFT expect this refusal before that of an array in host memory.
            if self._on_gpu and name == "x" and getattr(array, "ndim", 1) != 1:
                raise TypeError("Argument `x` must be a vector")
            view = View(array, name, self._on_gpu) if is_read else None
            views.append(view and view.as_input(REAL[self._is_double]))
        points = self._check_axes(views[:3], "xyz")
        targets = self._check_axes(views[3:], "stu") if self._type == 3 else []
        with self._lock, self._ordered(points + targets):
            self._set_addresses(
                points[0].size,
                [view.address for view in points],
                targets[0].size if targets else 0,
                [view.address for view in targets],
            )
            self._coordinates = [view and view.array for view in views]

    def execute(self, data: Array, out: Array | None = None) -> Array:
        """Transforms `n_trans` vectors, into `out` if that is given."""
        return self._execute(data, out, adjoint=False)

    def execute_adjoint(self, data: Array, out: Array | None = None) -> Array:
        """The adjoint of `execute`: the other way, with the other sign."""
        return self._execute(data, out, adjoint=True)

    def _set_addresses(
        self, count: int, points: Sequence[int], target_count: int, targets: Sequence[int]
    ) -> None:
        self._nj, self._coordinates = None, ()
        with finufft_errors():
            self._plan.set_points(count, [*points, 0, 0][:3], target_count, [*targets, 0, 0, 0][:3])
        self._nj, self._nk, self._coordinates = count, target_count, None

    def _execute(self, data: Array, out: Array | None, adjoint: bool) -> Array:
        dtype = COMPLEX[self._is_double]
        source = View(data, "data", self._on_gpu).as_input(dtype)
        result = None if out is None else View(out, "out", self._on_gpu).as_output(dtype)
        from_points = (self._type != 2) != adjoint
        with self._lock:
            if self._nj is None:
                raise RuntimeError("FINUFFT plan has no points; call setpts first")
            batch = self._check_shape(source, from_points)
            if result is None:
                result = source.empty(batch + self._item(not from_points), dtype)
            self._check_shape(result, not from_points)
            values, results = (source, result) if from_points else (result, source)
            with self._ordered([source, result]), finufft_errors():
                self._plan.execute(values.address, results.address, adjoint)
        return result.array if out is None else out

    def _item(self, on_points: bool) -> Shape:
        """The shape of one vector."""
        if on_points:
            return (self._nj or 0,)
        return (self._nk,) if self._type == 3 else self._n_modes

    @contextmanager
    def _ordered(self, views: Sequence[View]) -> Iterator[None]:
        """Around work on these arrays, to keep it in order with their library's."""
        yield

    def _check_axes(self, views: Sequence[View | None], names: str) -> list[View]:
        """The plan's coordinates, which must be vectors of one length."""
        raise NotImplementedError

    def _check_shape(self, view: View, on_points: bool) -> Shape:
        """The batch axes of an array, which must hold `n_trans` vectors."""
        raise NotImplementedError
