"""What the three plans share: the choice of precision, streams, `out`, copying and pickling."""

import copy
import math
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._arrays import COMPLEX, REAL, Array, Operand, Shape
from ._options import Settings
from ._points import Points, current_stream

Stream = tuple[int, object]
"""The handle of a CUDA stream, and what keeps it alive."""
AnyPlan = TypeVar("AnyPlan", bound="Planned")


class Native:
    """The library's plan in one precision."""

    def __init__(self, make: Any, settings: Settings, is_double: bool, stream: Stream) -> None:
        self.plan = make(dict(settings.native), is_double, stream[0])
        self.is_double = is_double
        self.device = settings.device or 0
        self.stream = stream
        self.is_loaded = False

    def move_to(self, stream: Stream) -> None:
        if stream[0] != self.stream[0]:
            self.plan.set_stream(stream[0])
            self.stream = stream


class Planned:
    """Options, a copy of the points and what goes with them, and the library's plans for those.

    The library's plans are made from the rest, one for each precision that calls ask for. So they
    are left out of a copy or a pickle, and made again there. The arrays that a plan holds are
    replaced and never changed, so copies may share them.
    """

    _native_class: Any

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._set_up(options, is_kept=True)
        # Faulty options are refused here already.
        Native(self._native_class, self._settings, self._settings.precision != "single", (0, None))

    @classmethod
    def _for_one_call(cls: type[AnyPlan], options: Mapping[str, Any]) -> AnyPlan:
        """A plan that copies no array, and whose one input tells its precision and batch."""
        plan = cls.__new__(cls)
        plan._set_up(options, is_kept=False)
        return plan

    def _set_up(self, options: Mapping[str, Any], is_kept: bool) -> None:
        self._settings = Settings(options)
        self._device = self._settings.device
        self._points: Points | None = None
        self._weights: Operand | None = None
        self._is_kept = is_kept
        self._expects_single: bool | None = None
        self._forget_natives()

    def _forget_natives(self) -> None:
        self._lock = threading.Lock()
        self._natives: dict[bool, Native] = {}  # By whether they are double.
        self._chosen: dict[bool, Native] = {}  # By whether the input fits single precision.

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = dict(self.__dict__, _settings=copy.copy(self._settings))
        if "_native_class" in state:
            state["_native_class"] = self._native_class.__name__
        del state["_lock"], state["_natives"], state["_chosen"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_native_class" in state:
            self._native_class = getattr(_core, state["_native_class"])
        self._forget_natives()

    def info(self) -> dict[str, Any]:
        """What the plan chose for its points, in the precision of its last call: `backend`,
        `gridding`, `width`, `fine_grid`, `beta`, `predicted_error` and `memory_bytes`."""
        with self._lock:
            return dict(self._native_for(self._guess_single(), None).plan.info())

    def _operands(self) -> tuple[Operand | None, ...]:
        """All the arrays that the plan holds."""
        return self._require_points().operand, self._weights

    def _load(self, native: Native) -> None:
        """Gives those arrays to the library."""
        raise NotImplementedError

    def _require_points(self) -> Points:
        if self._points is None:
            raise ValueError("the plan has no points; call set_points first")
        return self._points

    def _guess_single(self) -> bool:
        guess = self._expects_single
        return self._require_points().operand.fits_single() if guess is None else guess

    def _unload(self) -> None:
        self._chosen.clear()
        for native in self._natives.values():
            native.is_loaded = False

    def _take_points(self, read: Callable[[], Points], weights: Array | None) -> None:
        """Replaces the points by what `read` gives. After a refusal there are none."""
        with self._lock:
            self._points = None
            self._unload()
            try:
                self._points = read()
                self._weights = self._points.weights(weights, self._is_kept)
                self._settings.device = self._device
                if self._is_kept:
                    self._native_for(self._guess_single(), None)
            except BaseException:
                self._points = None
                raise

    def _native_for(self, fits_single: bool, source: Operand | None) -> Native:
        if fits_single in self._chosen:
            return self._chosen[fits_single]
        operands = self._operands() if self._is_kept else (*self._operands(), source)
        stream = current_stream(self._settings, *operands)
        # Moving a plan that is loaded puts the current stream behind the copying of the points.
        for other in self._chosen.values():
            if any(each and each.device is not None for each in operands):
                other.move_to(stream)
            stream = other.stream

        def prepare(is_double: bool) -> Native:
            native = self._natives.get(is_double)
            if native is None or native.device != (self._settings.device or 0):
                native = Native(self._native_class, self._settings, is_double, stream)
                self._natives[is_double] = native
            if not native.is_loaded:
                native.move_to(stream)
                self._load(native)
                native.is_loaded = True
            return native

        self._chosen[fits_single] = self._settings.attempt(fits_single, prepare)
        return self._chosen[fits_single]

    def _ready_on_gpu(self, device: int, is_double: bool) -> Native | None:
        """The library's plan, if it is on that GPU and takes input of that precision as it is."""
        native, settings = self._chosen.get(not is_double), self._settings
        is_there = settings.backend == "gpu" and settings.device == device
        return native if is_there and native and native.is_double == is_double else None

    def _begin(self, source: Operand, batch: Shape) -> Native:
        """With the lock held: the library's plan for this input, on its stream."""
        stream = None
        if not self._is_kept:
            self._settings.native["batch"] = self._require_points().vectors(batch)
        elif source.device is not None:
            if source.device != self._settings.device or self._settings.backend != "gpu":
                self._settings.device = self._settings.device or 0
                self._settings.admit(source.device, source.name)
            stream = source.kind.stream(source.device)
        self._expects_single = source.fits_single()
        native = self._native_for(self._expects_single, source)
        if stream:
            native.move_to(stream)
        return native

    def _map(
        self, method: str, source: Operand, out: Array | None, item: Shape, origin: str, to: Shape
    ) -> Array:
        """With the lock held: runs a method from [batch..., item...] to [batch..., to...]."""
        batch = self._require_points().batch_of(source, item, origin)
        return run(self._begin(source, batch), method, source, batch + to, out)

    def _then_weights(self, apply: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """`apply`, whose values [sets, batch, points...] are then multiplied by the weights."""

        def weighted(source: Array) -> Array:
            values, points = apply(source), self._require_points()
            if self._weights:
                weights = self._weights.kind.to_host(self._weights.array)
                values *= weights.reshape(*points.sets, 1, *points.shape)
            return values

        return weighted

    def _linear_operator(
        self, forward: Callable[..., Array], adjoint: Callable[..., Array], item: Shape, to: Shape
    ) -> Any:
        """SciPy's view of a map from arrays [sets, item...] to [sets, to...], both flattened."""
        from scipy.sparse.linalg import LinearOperator

        sets = self._require_points().sets

        def on_columns(apply: Callable[..., Array], shape: Shape) -> Callable[[Array], Array]:
            def multiply(matrix: Array) -> Array:
                columns = np.asarray(matrix).reshape(*sets, *shape, -1)
                result = np.moveaxis(apply(np.moveaxis(columns, -1, len(sets))), len(sets), -1)
                return result.reshape(-1, columns.shape[-1])

            return multiply

        there, back = on_columns(forward, item), on_columns(adjoint, to)
        dtype = COMPLEX[self._settings.precision != "single"]
        size = (math.prod(sets + to), math.prod(sets + item))
        return LinearOperator(size, there, back, there, dtype, back)


def run(
    native: Native,
    method: str,
    source: Operand,
    shape: Shape,
    out: Array | None,
    start: Array | None = None,
    real: tuple[bool, bool] = (False, False),
) -> Array:
    """Calls a method of the library's plan, whose result first holds `start` if that is given.

    `real` says whether it takes real numbers, and whether it gives them.
    """
    taken, dtype = ((REAL if is_real else COMPLEX)[native.is_double] for is_real in real)
    result = source.empty(shape, dtype) if out is None else _room_in(out, source, shape, dtype)
    if start is not None:
        result[...] = start
    if out is result:
        source.kind.mark_written(out)
    getattr(native.plan, method)(source.export(taken), source.kind.export(result))
    if out is None or out is result:
        return result
    out[...] = result
    return out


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
