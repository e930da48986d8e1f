"""The interface of the package cufinufft, on the GPU: `from kbnufft import cufinufft`.

It takes any array with `__cuda_array_interface__` or DLPack, and gives one of the same library.
Programs match on cuFINUFFT's errors, so the messages here keep the phrases that identify them.
"""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _core
from ._arrays import COMPLEX, Array, Shape
from ._dropin import VERSION, toolkits
from ._dropin.plan import BasePlan, real_number, whole_number
from ._dropin.views import View
from ._options import Modes

__all__ = [
    "Plan",
    "nufft1d1",
    "nufft1d2",
    "nufft1d3",
    "nufft2d1",
    "nufft2d2",
    "nufft2d3",
    "nufft3d1",
    "nufft3d2",
    "nufft3d3",
]
__version__ = VERSION
_compat = toolkits.compat

_TUNING = frozenset(
    {
        "gpu_method",
        "gpu_sort",
        "gpu_binsizex",
        "gpu_binsizey",
        "gpu_binsizez",
        "gpu_obinsizex",
        "gpu_obinsizey",
        "gpu_obinsizez",
        "gpu_maxsubprobsize",
        "gpu_kerevalmeth",
        "gpu_maxbatchsize",
        "gpu_np",
        "debug",
    }
)
"""Options that tune cuFINUFFT itself. They are taken, and have no effect."""


def _read_modes(nufft_type: int, n_modes: Any) -> Shape:
    if nufft_type == 3:
        if not isinstance(n_modes, numbers.Integral):
            raise ValueError("For a type 3 plan, n_modes must be a single number, the dimension")
        sizes: Iterable[Any] = [1] * min(int(n_modes), 4)
    elif isinstance(n_modes, numbers.Integral | Iterable):
        sizes = n_modes if isinstance(n_modes, Iterable) else [n_modes]
    else:
        raise ValueError(f"Invalid n_modes {n_modes!r}")
    modes = tuple(whole_number(size, "n_modes", 64) for size in sizes)
    if not 1 <= len(modes) <= 3:
        raise ValueError(f"Only dimensions 1, 2, and 3 supported, but n_modes is {n_modes!r}")
    return modes


class Plan(BasePlan):
    """A transform of type 1, 2 or 3, for many calls over the same points.

    `n_modes` gives the modes, or for type 3 the dimension. The options that act are `modeord`,
    `gpu_device_id`, `gpu_stream` and `gpu_spreadinterponly` (with `upsampfac`). Without
    `gpu_stream`, work on CuPy's and PyTorch's arrays goes on their current stream.
    """

    _on_gpu = True
    _setpts = toolkits.set_addresses

    def __init__(
        self,
        nufft_type: int,
        n_modes: Modes,
        n_trans: int = 1,
        eps: float = 1e-6,
        isign: int | None = None,
        dtype: Any = "complex64",
        **kwargs: Any,
    ) -> None:
        if np.dtype(dtype) not in COMPLEX:
            raise TypeError(f"Expected complex64 or complex128 for dtype, not {np.dtype(dtype)}")
        modes = _read_modes(nufft_type, n_modes)
        stream = kwargs.pop("gpu_stream", None)
        self._own_stream = whole_number(getattr(stream, "value", stream) or 0, "gpu_stream", 64)
        self._device = whole_number(kwargs.pop("gpu_device_id", 0), "gpu_device_id")
        self._current_stream: object = None
        if self._device < 0:
            raise RuntimeError(f"FINUFFT gpu_device_id is {self._device}; GPUs count from 0")
        options = (
            whole_number(kwargs.pop("modeord", 0), "modeord") != 0,
            whole_number(kwargs.pop("gpu_spreadinterponly", 0), "gpu_spreadinterponly") != 0,
            real_number(kwargs.pop("upsampfac", 0), "upsampfac"),
            True,
            0,
            self._device,
            self._own_stream,
        )
        if unknown := sorted(kwargs.keys() - _TUNING):
            raise TypeError(f"Invalid option {unknown[0]!r}")
        super().__init__(
            nufft_type, modes, n_trans, eps, isign, np.dtype(dtype) == COMPLEX[True], options
        )

    def __getstate__(self) -> dict[str, Any]:
        """A stream belongs to its process, so a copy has none of its own."""
        arguments = (*self._arguments[:-1], 0)
        return dict(
            super().__getstate__(), _arguments=arguments, _own_stream=0, _current_stream=None
        )

    @contextmanager
    def _ordered(self, views: Sequence[View]) -> Iterator[None]:
        stream, must_wait = self._own_stream, False
        for view in views:
            if view.device not in (None, self._device):
                raise RuntimeError(
                    f"{view.name} is on GPU {view.device}, but gpu_device_id is {self._device}"
                )
            if view.kind is None:
                # Its library's stream is unknown, so the result must be there on return.
                must_wait = must_wait or not self._own_stream
                if view.writer is not None and view.writer != self._own_stream:
                    _core.wait_for(self._device, view.writer)
                continue
            current, owner = view.kind.stream(self._device)
            if not self._own_stream and view is views[0]:
                self._plan.set_stream(stream := current)
                self._current_stream = owner
            elif view.is_copy and current != stream:
                _core.wait_for(self._device, current)
                must_wait = True
        if not self._own_stream and views[0].kind is None:
            self._plan.set_stream(0)
        yield
        if must_wait:
            _core.wait_for(self._device, stream)

    def _check_axes(self, views: Sequence[View | None], names: str) -> list[View]:
        found: list[View] = []
        for axis, (view, name) in enumerate(zip(views, names, strict=True)):
            if axis >= self.dim:
                if view is not None and view.size > 0:
                    raise TypeError(f"Plan dimension is {self.dim}, but `{name}` was specified")
            elif found and (view is None or view.shape != found[0].shape):
                raise TypeError(f"Argument `{name}` must be of shape {found[0].shape}")
            elif view is None or len(view.shape) != 1:
                raise TypeError(f"Argument `{name}` must be a vector")
            else:
                found.append(view)
        return found

    def _check_shape(self, view: View, on_points: bool) -> Shape:
        """cuFINUFFT reads data of any shape that has the right size."""
        item = self._item(on_points)
        ends_right = view.shape[-len(item) :] == item
        if view.size != self._n_trans * math.prod(item) or not (ends_right or view.name == "data"):
            raise TypeError(f"Argument `{view.name}` must be of shape {(self._n_trans, *item)}")
        if ends_right:
            return view.shape[: -len(item)]
        return (self._n_trans,) if self._n_trans > 1 else ()


def _run_once(
    nufft_type: int,
    points: Sequence[Array],
    targets: Sequence[Array],
    data: Array,
    n_modes: Any,
    out: Array | None,
    eps: float,
    isign: int,
    options: dict[str, Any],
) -> Array:
    source, dimensions = View(data, "data", True), len(points)
    if nufft_type == 3:
        n_modes = dimensions
    elif nufft_type == 2:
        n_modes = source.shape[-dimensions:]
    elif out is not None:
        n_modes = View(out, "out", True).shape[-dimensions:]
    elif isinstance(n_modes, numbers.Integral):
        n_modes = (n_modes,) * dimensions
    n_trans = source.shape[0] if len(source.shape) > (dimensions if nufft_type == 2 else 1) else 1
    if options.get("gpu_device_id") is None:
        options["gpu_device_id"] = source.device or 0
    if source.dtype not in COMPLEX:
        raise TypeError(f"Expected complex64 or complex128 for `data`, not {source.dtype}")
    plan = Plan(nufft_type, n_modes, n_trans, eps, isign, source.dtype, **options)
    plan.setpts(*points, *[None] * (3 - dimensions), *targets)
    return plan.execute(data, out)


def nufft1d1(
    x: Array,
    data: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1] = sum_j c[j] exp(isign i k1 x[j])"""
    return _run_once(1, (x,), (), data, n_modes, out, eps, isign, kwargs)


def nufft1d2(
    x: Array,
    data: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = -1,
    **kwargs: Any,
) -> Array:
    """c[j] = sum_k f[k1] exp(isign i k1 x[j])"""
    return _run_once(2, (x,), (), data, None, out, eps, isign, kwargs)


def nufft1d3(
    x: Array,
    data: Array,
    s: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i s[l] x[j])"""
    return _run_once(3, (x,), (s,), data, None, out, eps, isign, kwargs)


def nufft2d1(
    x: Array,
    y: Array,
    data: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1, k2] = sum_j c[j] exp(isign i (k1 x[j] + k2 y[j]))"""
    return _run_once(1, (x, y), (), data, n_modes, out, eps, isign, kwargs)


def nufft2d2(
    x: Array,
    y: Array,
    data: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = -1,
    **kwargs: Any,
) -> Array:
    """c[j] = sum_k f[k1, k2] exp(isign i (k1 x[j] + k2 y[j]))"""
    return _run_once(2, (x, y), (), data, None, out, eps, isign, kwargs)


def nufft2d3(
    x: Array,
    y: Array,
    data: Array,
    s: Array,
    t: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i (s[l] x[j] + t[l] y[j]))"""
    return _run_once(3, (x, y), (s, t), data, None, out, eps, isign, kwargs)


def nufft3d1(
    x: Array,
    y: Array,
    z: Array,
    data: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1, k2, k3] = sum_j c[j] exp(isign i (k1 x[j] + k2 y[j] + k3 z[j]))"""
    return _run_once(1, (x, y, z), (), data, n_modes, out, eps, isign, kwargs)


def nufft3d2(
    x: Array,
    y: Array,
    z: Array,
    data: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = -1,
    **kwargs: Any,
) -> Array:
    """c[j] = sum_k f[k1, k2, k3] exp(isign i (k1 x[j] + k2 y[j] + k3 z[j]))"""
    return _run_once(2, (x, y, z), (), data, None, out, eps, isign, kwargs)


def nufft3d3(
    x: Array,
    y: Array,
    z: Array,
    data: Array,
    s: Array,
    t: Array,
    u: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i (s[l] x[j] + t[l] y[j] + u[l] z[j]))"""
    return _run_once(3, (x, y, z), (s, t, u), data, None, out, eps, isign, kwargs)
