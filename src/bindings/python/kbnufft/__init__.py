"""Non-uniform FFTs on GPUs and CPUs, to a tolerance that is kept.

NumPy, CuPy and PyTorch arrays go in, and arrays of the same kind come out. `kbnufft.torch` and
`kbnufft.jax` have the transforms with gradients. `kbnufft.finufft` and `kbnufft.cufinufft` stand in
for the packages of those names.
"""

from importlib import import_module
from types import ModuleType

from . import _core, mri, radio, series
from ._functions import density_weights, i0, inverse, type1, type2, type3
from ._inverse import InversePlan, SolverReport
from ._plan import Plan, Type3Plan
from ._radar import Backprojector, backproject, project

__version__: str = _core.version
__all__ = [
    "Backprojector",
    "InversePlan",
    "Plan",
    "SolverReport",
    "Type3Plan",
    "backproject",
    "density_weights",
    "i0",
    "inverse",
    "mri",
    "project",
    "radio",
    "series",
    "type1",
    "type2",
    "type3",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("finufft", "cufinufft"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
