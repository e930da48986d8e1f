"""Non-uniform FFTs on GPUs and CPUs, to a tolerance that is kept.

NumPy, CuPy and PyTorch arrays go in, and arrays of the same kind come out. `kbnufft.torch` has the
transforms with gradients.
"""

from . import _core
from ._functions import density_weights, i0, inverse, type1, type2, type3
from ._plan import Plan
from ._radar import backproject

__version__: str = _core.version
__all__ = ["Plan", "backproject", "density_weights", "i0", "inverse", "type1", "type2", "type3"]
