"""The keyword options, named as the config file's keys are, and what follows from them."""

import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypedDict, TypeVar

import numpy as np

from . import _core

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack

Modes = SupportsIndex | Iterable[SupportsIndex]
Density = Literal["none", "pipe-menon"]
RealEnd = Literal["none", "values", "modes"]
Result = TypeVar("Result")

_PROXIMAL_ITERATIONS = 60


class ComputeOptions(TypedDict, total=False):
    tolerance: float
    precision: Literal["auto", "single", "double"]
    backend: Literal["auto", "gpu", "cpu", "direct"]
    device: int
    threads: int
    deterministic: bool
    memory_limit: int


class CommonOptions(ComputeOptions, total=False):
    strict: bool
    sign: int
    scale: Literal["none", "unitary"] | float
    width: int
    oversampling: float


class Options(CommonOptions, total=False):
    units: Literal["radians", "cycles", "cycles-per-fov"]
    spacing: float | Sequence[float]
    origin: float | Sequence[float]
    mode_order: Literal["centered", "fft"]
    points_per_item: bool


class InverseOptions(Options, total=False):
    iterations: int
    residual: float
    regularization: float
    toeplitz: Literal["auto"] | bool


class PenalisedOptions(InverseOptions, total=False):
    penalty: Literal["tikhonov", "wavelet", "total-variation"]
    strength: float
    frame_strength: float


def split_penalty(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of a wavelet or total-variation penalty, or none for Tikhonov's; and the rest."""
    rest = dict(options)
    penalty: dict[str, Any] = {
        key: rest.pop(key) for key in ("penalty", "strength", "frame_strength") if key in rest
    }
    name = penalty.get("penalty", "tikhonov")
    if name in ("wavelet", "total-variation"):
        return penalty, {"iterations": _PROXIMAL_ITERATIONS, **rest}
    if name != "tikhonov":
        raise ValueError(f"penalty is {name!r}; give 'tikhonov', 'wavelet' or 'total-variation'")
    if penalty.keys() - {"penalty"}:
        raise ValueError("a strength needs the penalty 'wavelet' or 'total-variation'")
    return {}, rest


class RadarOptions(CommonOptions, total=False):
    frequency_model: Literal["stored", "uniform"]
    taper: str | Sequence[str]
    interpolation: Literal["kaiser-bessel", "nearest", "linear", "cubic"]
    skip_invalid: bool
    method: Literal["auto", "direct", "factorised"]


def read_modes(modes: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, modes if isinstance(modes, Iterable) else [modes]))
    except TypeError:
        raise TypeError(f"modes must be one to three integers, not {modes!r}") from None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"modes is {sizes}; give one to three sizes of 1 or more")
    return sizes


def with_sign_of_type2(options: Mapping[str, Any]) -> Any:
    """A plan's options, from those of a call whose `sign` is that of type 2's own exponent."""
    sign = options.get("sign", -1)
    if sign not in (1, -1):
        raise ValueError(f"sign is {sign!r}; give +1 or -1")
    return {**options, "sign": -int(sign)}


def check_density(density: object, weights: object) -> bool:
    """Whether the weights are to be estimated."""
    if not isinstance(density, str):
        raise TypeError("density names a way to estimate weights; give your own as weights")
    if density not in ("none", "pipe-menon"):
        raise ValueError(f"density is {density!r}; give 'none' or 'pipe-menon'")
    if density != "none" and weights is not None:
        raise ValueError("density estimates the weights; give only one of them")
    return density != "none"


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and whole numbers such as 1e9 as integers."""
    if isinstance(value, np.generic):
        value = value.item()
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


class Settings:
    """Options, split into those that Python acts on and those that the library does."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.native = {key: _plain(value) for key, value in options.items()}
        if isinstance(tolerance := options.get("tolerance"), np.floating):
            # As it was typed: float32's 1e-6 is just under the least that single precision takes.
            self.native["tolerance"] = float(str(tolerance))
        self.precision = self.native.pop("precision", "auto")
        if self.precision not in ("auto", "single", "double"):
            raise ValueError(f"precision is {self.precision!r}; give 'auto', 'single' or 'double'")
        self.points_per_item = bool(self.native.pop("points_per_item", False))
        self.backend = self.native.get("backend", "auto")
        self.device: int | None = self.native.get("device")

    def __copy__(self) -> "Settings":
        other = object.__new__(Settings)
        other.__dict__.update(self.__dict__, native=dict(self.native))
        return other

    def admit(self, device: int | None, name: str) -> None:
        """Takes note of the GPU that an array is on, or raises if the work cannot go there."""
        if device is None:
            return
        if self.backend in ("cpu", "direct"):
            raise ValueError(f"{name} is on a GPU, but the backend is {self.backend!r}")
        if self.device not in (None, device):
            raise ValueError(f"{name} is on GPU {device}, but the work is on GPU {self.device}")
        if self.backend == "auto":
            try:
                _core.Plan({"modes": 1, "backend": "gpu", "device": device}, True, 0)
            except RuntimeError as error:
                raise ValueError(f"{name} is on a GPU, but {error}") from None
        self.backend, self.device = "gpu", device
        self.native.update(backend="gpu", device=device)

    def attempt(self, values_fit_single: bool, work: Callable[[bool], Result]) -> Result:
        """Calls `work(is_double)`. Single precision goes first where it may do, and refuses a
        tolerance that it cannot keep; an input that is at fault is refused in double too."""
        if self.precision != "auto":
            return work(self.precision == "double")
        if values_fit_single:
            try:
                return work(False)
            except ValueError:
                pass
        return work(True)
