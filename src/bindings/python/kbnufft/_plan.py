"""Types 1 and 2, many times over the same points."""

import threading
from typing import Unpack

from . import _core
from ._arrays import COMPLEX, REAL, Array, Operand, Shape
from ._options import Modes, Options, Settings, read_modes
from ._points import Points, current_stream, export_optional


class _Native:
    """The library's plan in one precision."""

    def __init__(self, settings: Settings, is_double: bool, stream: tuple[int, object]) -> None:
        self.plan = _core.Plan(dict(settings.native), is_double, stream[0])
        self.is_double = is_double
        self.device = settings.device or 0
        self.stream = stream
        self.has_points = False

    def move_to(self, stream: tuple[int, object]) -> None:
        if stream[0] != self.stream[0]:
            self.plan.set_stream(stream[0])
            self.stream = stream


class Plan:
    """Non-uniform FFTs of types 1 and 2 between `modes` and a set of points.

    `sign` is that of type 1's exponent, +1 by default, and type 2 is its adjoint. With the default
    `precision="auto"` each call is in single precision if its input is no wider and the tolerance
    allows it; the plan then keeps a copy of the points. `batch` is the number of vectors per call
    to tune for. Threads may share a plan, and take turns on it.
    """

    def __init__(self, modes: Modes, *, batch: int = 1, **options: Unpack[Options]) -> None:
        self._modes = read_modes(modes)
        self._settings = Settings({**options, "modes": self._modes, "batch": batch})
        self._device = self._settings.device
        self._lock = threading.Lock()
        self._points: Points | None = None
        self._weights: Operand | None = None
        self._natives: dict[bool, _Native] = {}
        self._chosen: dict[bool, _Native] = {}  # By whether the input fits single precision.
        self._expects_single: bool | None = None
        # Faulty options are refused here already.
        _Native(self._settings, self._settings.precision != "single", (0, None))

    @property
    def modes(self) -> Shape:
        return self._modes

    def set_points(self, points: Array, weights: Array | None = None) -> None:
        """Locates and sorts points [..., d], or [M] in 1D. `weights`, one each, apply to type 1.

        The arrays may change afterwards.
        """
        settings = self._settings
        with self._lock:
            self._points = None
            self._chosen.clear()
            for native in self._natives.values():
                native.has_points = False
            keep = settings.precision == "auto"
            given = Points(points, "points", len(self._modes), settings.points_per_item, keep)
            self._weights = given.weights(weights, keep)
            settings.device = self._device
            stream = current_stream(settings, given.operand, self._weights)
            single = self._expects_single
            self._choose(given, given.operand.fits_single() if single is None else single, stream)
            self._points = given

    def type1(self, values: Array, out: Array | None = None) -> Array:
        """f[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j), as [batch..., modes...]."""
        return self._execute(True, Operand(values, "values"), out)

    def type2(self, coefficients: Array, out: Array | None = None) -> Array:
        """c[j] = scale sum_k coefficients[k] exp(-sign i k.x_j), as [batch..., points...]."""
        return self._execute(False, Operand(coefficients, "coefficients"), out)

    def _choose(self, points: Points, fits_single: bool, stream: tuple[int, object]) -> _Native:
        def prepare(is_double: bool) -> _Native:
            native = self._natives.get(is_double)
            if native is None or native.device != (self._settings.device or 0):
                native = self._natives[is_double] = _Native(self._settings, is_double, stream)
            if not native.has_points:
                native.move_to(stream)
                native.plan.set_points(
                    points.export(), export_optional(self._weights, REAL[is_double])
                )
                native.has_points = True
            return native

        self._chosen[fits_single] = self._settings.attempt(fits_single, prepare)
        return self._chosen[fits_single]

    def _execute(self, is_type1: bool, source: Operand, out: Array | None) -> Array:
        with self._lock:
            points = self._points
            if points is None:
                raise ValueError("the plan has no points; call set_points first")
            if is_type1:
                shape = points.batch_of(source, points.shape, "the points do") + self._modes
            else:
                shape = points.batch_of(source, self._modes, "the modes do") + points.shape
            stream = self._stream_of(source)
            single = self._expects_single = source.fits_single()
            native = self._chosen.get(single) or self._choose_late(points, single)
            if stream:
                native.move_to(stream)
            dtype = COMPLEX[native.is_double]
            result = (
                source.empty(shape, dtype) if out is None else _room_in(out, source, shape, dtype)
            )
            native.plan.execute(is_type1, source.export(dtype), source.kind.export(result))
        if out is None or out is result:
            return result
        out[...] = result
        return out

    def _choose_late(self, points: Points, fits_single: bool) -> _Native:
        """Moving the first plan puts the current stream behind the copying of the points."""
        first = next(iter(self._chosen.values()))
        if any(each and each.device is not None for each in (points.operand, self._weights)):
            first.move_to(current_stream(self._settings, points.operand, self._weights))
        return self._choose(points, fits_single, first.stream)

    def _stream_of(self, source: Operand) -> tuple[int, object] | None:
        if source.device is None:
            return None
        if source.device != self._settings.device or self._settings.backend != "gpu":
            self._settings.device = self._settings.device or 0
            self._settings.admit(source.device, source.name)
        return source.kind.stream(source.device)


def _room_in(out: Array, source: Operand, shape: Shape, dtype: str) -> Array:
    """`out` itself where the library can write to it as it is; else an array to copy from."""
    target = Operand(out, "out")
    kind = source.kind
    if target.kind is not kind or not isinstance(out, type(target.array)):
        raise TypeError(f"out must be an array of the same kind as {source.name}")
    if target.device != source.device:
        raise ValueError(f"out must be on the same device as {source.name}")
    if target.shape != shape:
        raise ValueError(f"out has the shape {target.shape}, but the result has {shape}")
    if out.dtype != kind.types[dtype]:
        raise TypeError(f"out is {out.dtype}, but the result is {dtype}")
    if not kind.is_writable(out):
        raise ValueError("out is read-only")
    return kind.dense(out, dtype)
