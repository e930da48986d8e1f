"""The interface of the package finufft, on the CPU: `from kbnufft import finufft`.

Programs match on FINUFFT's errors, so the messages here keep the phrases that identify them.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import COMPLEX, REAL, Array, Shape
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
_finufft = toolkits.library

_TUNING = frozenset(
    {
        "debug",
        "spread_debug",
        "showwarn",
        "fftw",
        "spread_sort",
        "spread_kerevalmeth",
        "spread_kerpad",
        "spread_thread",
        "maxbatchsize",
        "spread_nthr_atomic",
        "spread_max_sp_size",
        "spread_kerformula",
        "chkbnds",
    }
)
"""Options that tune FINUFFT itself. They are taken, and have no effect."""


def _refuse(message: str) -> RuntimeError:
    return RuntimeError(f"FINUFFT {message}")


def _read_sizes(sizes: Any) -> Shape:
    try:
        return tuple(np.asarray(sizes, np.int64).ravel().tolist())
    except (OverflowError, TypeError, ValueError):
        raise TypeError(f"n_modes must be one to three integers, not {sizes!r}") from None


class Plan(BasePlan):
    """A transform of type 1, 2 or 3, for many calls over the same points.

    `n_modes_or_dim` gives the modes, or for type 3 the dimension. The options that act are
    `modeord`, `nthreads`, `spreadinterponly` (with `upsampfac`) and `allow_eps_too_small`.
    """

    _on_gpu = False

    def __init__(
        self,
        nufft_type: int,
        n_modes_or_dim: Modes,
        n_trans: int = 1,
        eps: float = 1e-6,
        isign: int | None = None,
        dtype: Any = "complex128",
        **kwargs: Any,
    ) -> None:
        def take(name: str) -> int:
            return whole_number(kwargs.pop(name, 0), name)

        options = (
            take("modeord") != 0,
            take("spreadinterponly") != 0,
            real_number(kwargs.pop("upsampfac", 0), "upsampfac"),
            any([take("allow_eps_too_small"), take("allow_tol_too_small")]),
            take("nthreads"),
            -1,
            0,
        )
        for name in sorted(kwargs.keys() - _TUNING):
            if name.startswith("fftw_") and "lock" in name:
                raise TypeError(f"Invalid option {name!r}: FFTW locks are not exposed in Python")
            warnings.warn(f'finufft_opts does not have attribute "{name}"', Warning, stacklevel=2)
        if np.dtype(dtype) not in COMPLEX:
            raise _refuse(
                f"dtype must be single or double precision complex, not {np.dtype(dtype)}"
            )
        modes = _read_sizes(n_modes_or_dim)
        if nufft_type == 3:
            if modes not in ((1,), (2,), (3,)):
                raise _refuse("type 3 plan n_modes_or_dim must be the dimension: 1, 2 or 3")
            modes = (1,) * modes[0]
        if not 1 <= len(modes) <= 3:
            raise _refuse(f"n_modes dimension must be 1, 2, or 3, not {len(modes)}")
        super().__init__(
            nufft_type, modes, n_trans, eps, isign, np.dtype(dtype) == COMPLEX[True], options
        )

    def _check_axes(self, views: Sequence[View | None], names: str) -> list[View]:
        found: list[View] = []
        for view, name in zip(views[: self.dim], names, strict=False):
            if view is None or len(view.shape) != 1:
                raise _refuse(f"{name} must be a vector")
            if found and view.shape != found[0].shape:
                raise _refuse(f"{name} must have same length as {names[0]}")
            found.append(view)
        return found

    def _check_shape(self, view: View, on_points: bool) -> Shape:
        item, many = self._item(on_points), self._n_trans > 1
        if view.shape == (self._n_trans, *item) or (view.shape == item and not many):
            return view.shape[: -len(item)]
        has_rank = len(view.shape) == len(item) + 1 or (len(view.shape) == len(item) and not many)
        if on_points or (self._type == 3 and view.name == "data"):
            rules = {
                (False, False): "c.ndim must be 1 or 2 if n_trans == 1",
                (False, True): "c.ndim must be 2 if n_trans > 1",
                (True, False): "c.size must be same as x.size if n_trans == 1",
                (True, True): "c.shape must be (n_trans, x.size) if n_trans > 1",
            }
        elif self._type == 3:
            rules = {
                (False, False): "f.ndim must be 1 or 2",
                (False, True): "f.ndim must be 2",
                (True, False): "f.size of must be nk",
                (True, True): "f.shape must be (n_trans, nk)",
            }
        else:
            rank = "f.ndim must be same as the problem dimension"
            is_batch_wrong = many and view.shape[:1] != (self._n_trans,)
            rules = {
                (False, False): f"{rank}, or one more",
                (False, True): f"{rank} + 1 for n_trans > 1",
                (True, many): "f.shape[0] must be n_trans"
                if is_batch_wrong
                else "f.shape is not consistent with n_modes",
            }
        wanted = (self._n_trans, *item) if many else item
        raise _refuse(
            f"{rules[has_rank, many]}: {view.name} has the shape {view.shape}, and needs {wanted}"
        )


def _modes_of_type1(n_modes: Any, out: Array | None, dimensions: int, n_trans: int) -> Shape:
    modes = None
    if n_modes is not None:
        sizes = np.asarray(n_modes)
        if sizes.dtype.kind not in "iu":
            raise _refuse(f"all elements of input n_modes must be integer, not {n_modes!r}")
        if sizes.shape not in ((), (dimensions,)):
            raise _refuse("input n_modes dimension does not match problem dimension")
        modes = tuple(np.broadcast_to(sizes, dimensions).tolist())
    if out is None:
        if modes is None:
            raise _refuse("type 1 input must supply n_modes or output vector, or both")
        return modes
    result = View(out, "out", False)
    found = _last_axes(result, dimensions)
    if (result.shape[:-dimensions] or (1,)) != (n_trans,):
        raise _refuse(f"input n_trans and output n_trans do not match: c holds {n_trans} vectors")
    if modes not in (None, found):
        raise _refuse(f"input n_modes and output n_modes do not match: {modes} and {found}")
    return found


def _last_axes(view: View, dimensions: int) -> Shape:
    if len(view.shape) not in (dimensions, dimensions + 1):
        raise _refuse(
            "type 1 output dimension or type 2 input dimension must be either dim or dim+1: "
            f"{view.name} has the shape {view.shape}"
        )
    return view.shape[-dimensions:]


def _run_once(
    nufft_type: int,
    points: Sequence[Array],
    targets: Sequence[Array],
    data: Array,
    n_modes: Modes | None,
    out: Array | None,
    eps: float,
    isign: int,
    options: dict[str, Any],
) -> Array:
    x, source, dimensions = View(points[0], "x", False), View(data, "data", False), len(points)
    if x.dtype not in REAL:
        raise _refuse(f"x dtype should be float64 or float32, not {x.dtype}")
    modes: Modes = dimensions
    if nufft_type == 2:
        modes = _last_axes(source, dimensions)
    elif source.size % max(x.size, 1):
        raise _refuse(
            f"c.size must be divisible by x.size, but they are {source.size} and {x.size}"
        )
    n_trans = source.shape[0] if len(source.shape) > (dimensions if nufft_type == 2 else 1) else 1
    if nufft_type == 1:
        modes = _modes_of_type1(n_modes, out, dimensions, n_trans)
    plan = Plan(nufft_type, modes, n_trans, eps, isign, COMPLEX[x.dtype == REAL[True]], **options)
    plan.setpts(*points, *[None] * (3 - dimensions), *targets)
    return plan.execute(data, out)


def nufft1d1(
    x: Array,
    c: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1] = sum_j c[j] exp(isign i k1 x[j])"""
    return _run_once(1, (x,), (), c, n_modes, out, eps, isign, kwargs)


def nufft1d2(
    x: Array, f: Array, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **kwargs: Any
) -> Array:
    """c[j] = sum_k f[k1] exp(isign i k1 x[j])"""
    return _run_once(2, (x,), (), f, None, out, eps, isign, kwargs)


def nufft1d3(
    x: Array,
    c: Array,
    s: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i s[l] x[j])"""
    return _run_once(3, (x,), (s,), c, None, out, eps, isign, kwargs)


def nufft2d1(
    x: Array,
    y: Array,
    c: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1, k2] = sum_j c[j] exp(isign i (k1 x[j] + k2 y[j]))"""
    return _run_once(1, (x, y), (), c, n_modes, out, eps, isign, kwargs)


def nufft2d2(
    x: Array,
    y: Array,
    f: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = -1,
    **kwargs: Any,
) -> Array:
    """c[j] = sum_k f[k1, k2] exp(isign i (k1 x[j] + k2 y[j]))"""
    return _run_once(2, (x, y), (), f, None, out, eps, isign, kwargs)


def nufft2d3(
    x: Array,
    y: Array,
    c: Array,
    s: Array,
    t: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i (s[l] x[j] + t[l] y[j]))"""
    return _run_once(3, (x, y), (s, t), c, None, out, eps, isign, kwargs)


def nufft3d1(
    x: Array,
    y: Array,
    z: Array,
    c: Array,
    n_modes: Modes | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[k1, k2, k3] = sum_j c[j] exp(isign i (k1 x[j] + k2 y[j] + k3 z[j]))"""
    return _run_once(1, (x, y, z), (), c, n_modes, out, eps, isign, kwargs)


def nufft3d2(
    x: Array,
    y: Array,
    z: Array,
    f: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = -1,
    **kwargs: Any,
) -> Array:
    """c[j] = sum_k f[k1, k2, k3] exp(isign i (k1 x[j] + k2 y[j] + k3 z[j]))"""
    return _run_once(2, (x, y, z), (), f, None, out, eps, isign, kwargs)


def nufft3d3(
    x: Array,
    y: Array,
    z: Array,
    c: Array,
    s: Array,
    t: Array,
    u: Array,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **kwargs: Any,
) -> Array:
    """f[l] = sum_j c[j] exp(isign i (s[l] x[j] + t[l] y[j] + u[l] z[j]))"""
    return _run_once(3, (x, y, z), (s, t, u), c, None, out, eps, isign, kwargs)
