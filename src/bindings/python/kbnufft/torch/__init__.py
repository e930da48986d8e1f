"""The transforms as PyTorch operators, with derivatives of any order in both modes.

They work under torch.compile(fullgraph=True), torch.vmap, torch.func and CUDA graphs. The two
radar functions are plain autograd functions, in reverse mode only.
"""

from typing import Any

import torch
from torch import Tensor

from .._arrays import Shape
from .._options import Modes, Options, Unpack, read_modes
from .._problem import make_problem
from . import _plans
from ._functions import _coordinates, density_weights, inverse, normal, type1, type2, type3
from ._plans import clear_plans
from ._radar import backproject, project

__all__ = [
    "Plan",
    "backproject",
    "clear_plans",
    "density_weights",
    "inverse",
    "normal",
    "project",
    "type1",
    "type2",
    "type3",
]


class Plan(torch.nn.Module):
    """Transforms over one set of points, as a module that keeps its plan. Calling it is `type2`.

    The options are those of `kbnufft.Plan`, so `sign` is type 1's. The points become a buffer, or
    stay a `Parameter` to be learned. The module may be copied, saved and moved with `.to()`.
    """

    points: Tensor

    def __init__(self, points: Tensor, modes: Modes, **options: Unpack[Options]) -> None:
        super().__init__()
        self.modes: Shape = read_modes(modes)
        _coordinates(points, "points", len(self.modes), options)
        self.sign = make_problem(self.modes, True, False, options, False).sign
        self.options: dict[str, Any] = {k: v for k, v in options.items() if k != "sign"}
        if isinstance(points, torch.nn.Parameter):
            self.points = points
        else:
            self.register_buffer("points", points.clone(memory_format=torch.contiguous_format))
        _plans.modules.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _plans.modules.add(self)

    def extra_repr(self) -> str:
        return f"points={tuple(self.points.shape)}, modes={self.modes}"

    def forward(self, coefficients: Tensor) -> Tensor:
        return self.type2(coefficients)

    def type1(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        return type1(
            self.points, values, self.modes, weights=weights, sign=self.sign, **self.options
        )

    def type2(self, coefficients: Tensor) -> Tensor:
        return type2(self.points, coefficients, self.modes, sign=-self.sign, **self.options)

    def normal(self, image: Tensor, **more: Any) -> Tensor:
        """`kbnufft.torch.normal` over these points."""
        return normal(self.points, image, self.modes, sign=-self.sign, **self.options, **more)

    def inverse(self, values: Tensor, **more: Any) -> Tensor:
        """`kbnufft.torch.inverse` over these points."""
        return inverse(self.points, values, self.modes, sign=-self.sign, **self.options, **more)
