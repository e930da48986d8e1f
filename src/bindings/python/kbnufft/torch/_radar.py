"""Backprojection and projection, with gradients for the samples, the image and the aperture."""

import math
from typing import Any

import torch
from torch import Tensor

from .._arrays import Array, without_gradients
from .._options import Unpack
from .._radar import Backprojector, RadarKeywords

_SPEED_OF_LIGHT = 299792458
#: What has a gradient beside the samples or the image, in the order in which `_RadarMap` takes it.
_APERTURE = (
    "positions",
    "receiver_positions",
    "reference_range",
    "range_correction",
    "phase_correction",
)


class _Radar:
    """A planned aperture and scene, and what the gradients need beside it."""

    def __init__(self, frequencies: Array, given: dict[str, Any]) -> None:
        self.aperture = [given.get(name) for name in _APERTURE]
        for name in _APERTURE:
            if isinstance(given.get(name), Tensor):
                given[name] = given[name].detach()
        with without_gradients():
            self.backprojector = Backprojector(frequencies, **given)
        self.frequencies, self.sign = frequencies, given.get("sign", 1)

    def aperture_gradients(
        self, values: Tensor, image: Tensor, needed: tuple[bool, ...]
    ) -> list[Tensor | None]:
        """Those of Re(sum conj(image) backproject(values)), for each pulse."""
        found: list[Tensor | None] = [None] * len(_APERTURE)
        if any(needed[:2]):
            antennas = torch.from_numpy(self.backprojector.position_gradient(values, image))
            found[:2] = antennas[:, 0], antennas[:, -1]
        if any(needed[2:]):
            by_phase = -(self.backprojector.project(image).conj() * values).imag.double()
            hertz = torch.as_tensor(self.frequencies, dtype=torch.float64, device=by_phase.device)
            by_range = (by_phase * hertz).sum(1) * (-self.sign * 4 * math.pi / _SPEED_OF_LIGHT)
            found[2:] = by_range, by_range, by_phase.sum(1)
        return found


class _RadarMap(torch.autograd.Function):
    """Each direction's derivative by its input is the other direction."""

    @staticmethod
    def forward(ctx: Any, radar: _Radar, projects: bool, source: Tensor, *aperture: Any) -> Tensor:
        ctx.radar, ctx.projects = radar, projects
        ctx.save_for_backward(source)
        work = radar.backprojector.project if projects else radar.backprojector.form_image
        result: Tensor = work(source.detach())
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (source,), (gradient,) = ctx.saved_tensors, gradients
        radar, needed = ctx.radar, ctx.needs_input_grad[3:]
        if any(needed) and torch.is_grad_enabled():
            raise NotImplementedError(
                "the aperture has first derivatives only; leave out create_graph"
            )
        by_source = None
        if ctx.needs_input_grad[2]:
            by_source = _apply(radar, not ctx.projects, gradient)
            by_source = (by_source if source.is_complex() else by_source.real).to(source.dtype)
        values, image = (gradient, source) if ctx.projects else (source, gradient)
        found = radar.aperture_gradients(values.detach(), image.detach(), needed)
        by_aperture = [
            own.sum_to_size(given.shape).to(given) if is_needed and own is not None else None
            for own, given, is_needed in zip(found, radar.aperture, needed, strict=True)
        ]
        return None, None, by_source, *by_aperture


def _apply(radar: _Radar, projects: bool, source: Tensor) -> Tensor:
    result: Tensor = _RadarMap.apply(radar, projects, source, *radar.aperture)
    return result


def backproject(
    values: Tensor, frequencies: Array, positions: Array, **keywords: Unpack[RadarKeywords]
) -> Tensor:
    """`kbnufft.backproject`, with gradients for the values, both antennas' positions, the reference
    range and both corrections."""
    return _apply(_Radar(frequencies, {"positions": positions, **keywords}), False, values)


def project(
    image: Tensor, frequencies: Array, positions: Array, **keywords: Unpack[RadarKeywords]
) -> Tensor:
    """`kbnufft.project`, with gradients for the image, and for the aperture as in `backproject`."""
    return _apply(_Radar(frequencies, {"positions": positions, **keywords}), True, image)
