"""The undocumented names of FINUFFT's packages that toolkits use, and the taking over of imports.

mri-nufft   finufft._interfaces.Plan; cufinufft._compat.get_array_ptr; Plan._setpts
nifty-ls    finufft._finufft.lib.omp_get_max_threads
FINUFFT's own tests   the rest of cufinufft._compat
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array
from .plan import BasePlan
from .views import View, package_of


def _module(name: str, **members: Any) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members, __spec__=ModuleSpec(name, None))
    return module


def _view(array: Array) -> View:
    return View(array.detach() if hasattr(array, "detach") else array, "array", on_gpu=True)


def _empty_like(array: Array, shape: Any, dtype: Any) -> Array:
    return _view(array).empty(tuple(map(int, np.atleast_1d(shape))), np.dtype(dtype).name).array


def _library_of(array: Array) -> str:
    package = package_of(array)
    return package if package in ("numba", "torch", "pycuda") else "generic"


def _contiguous(array: Array) -> Array:
    view = _view(array)
    return view.made_dense(np.dtype(view.dtype).name).array


library = _module(
    "finufft._finufft", lib=SimpleNamespace(omp_get_max_threads=_core.default_threads)
)

compat = _module(
    "cufinufft._compat",
    get_array_ptr=lambda array: _view(array).address,
    get_array_size=lambda array: _view(array).size,
    get_array_dtype=lambda array: np.dtype(_view(array).dtype),
    is_array_contiguous=lambda array: _view(array).is_dense,
    get_array_module=_library_of,
    array_can_contiguous=lambda array: _view(array).can_be_copied,
    array_contiguous=_contiguous,
    array_empty_like=_empty_like,
)


def set_addresses(plan: BasePlan, _: object, count: int, *rest: int | None) -> int:
    """cuFINUFFT's C call: (handle, M, x, y, z, N, s, t, u), with the fastest axis first."""
    x, y, z, target_count, s, t, u = (each or 0 for each in rest)
    with plan._lock:
        points, targets = [x, y, z][: plan.dim], [s, t, u][: plan.dim]
        plan._set_addresses(count, points[::-1], target_count, targets[::-1])
    return 0


def take_over(package: str) -> None:
    """Makes `import finufft` or `import cufinufft`, and their inner modules, give ours."""
    ours = import_module(f"kbnufft.{package}")
    inner = {
        "finufft": {"_interfaces": ours, "_finufft": library},
        "cufinufft": {"_plan": ours, "_simple": ours, "_compat": compat},
    }[package]
    vars(ours).update(inner)
    sys.modules.update({f"{package}.{name}": module for name, module in inner.items()})
    sys.modules[package] = ours
