"""The floating-mean Lomb-Scargle periodogram of light curves.

Values are [curves..., points], and times and errors have that shape too, or are [points] for all
curves. Curves of unequal length lie end to end, and curve b is the points from `offsets[b]` to
before `offsets[b + 1]`. The frequencies are `frequency=(start, step, count)`, in cycles per unit of
time, or follow from `min_period` as in `frequency_grid`.

In place of `offsets`, `id=` gives each point a label, and the curves come in the order in which
their labels first appear. Points whose time, value or error is in `missing=` are left out.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import NUMPY, REAL, Array, Operand, Shape, without_gradients
from ._options import ComputeOptions, Settings, Unpack
from ._points import current_stream

__all__ = ["Peaks", "frequency_grid", "peaks", "periodogram"]

Grid = tuple[float, float, int]
# A tighter tolerance is computed in double precision, as in the program.
_LEAST_SINGLE_TOLERANCE = 5e-6


class SearchOptions(ComputeOptions, total=False):
    min_period: float
    max_period: float
    oversampling: float
    missing: float | Sequence[float]
    id: Array


class Peaks(NamedTuple):
    """Each is [curves..., peaks], the highest first. A missing peak has the frequency NaN."""

    frequency: Array
    power: Array
    false_alarm: Array


def _on_host(array: Array, name: str) -> Array:
    given = Operand(array, name)
    given.require_real()
    return NUMPY.dense(given.kind.to_host(given.array), "float64")


class _Curves:
    """Light curves as the library takes them: end to end, in host memory."""

    def __init__(
        self, times: Array, values: Array, errors: Array | None, offsets: Array | None
    ) -> None:
        numbers = _on_host(values, "values")
        if numbers.ndim == 0 or (offsets is not None and numbers.ndim > 1):
            wanted = "[curves..., points]" if offsets is None else "[points], since offsets cuts it"
            raise ValueError(f"values has the shape {numbers.shape}; give {wanted}")

        def per_point(array: Array, name: str) -> Array:
            given = _on_host(array, name)
            if given.shape not in (numbers.shape, numbers.shape[-1:]):
                raise ValueError(f"{name} has the shape {given.shape}, but values {numbers.shape}")
            return np.broadcast_to(given, numbers.shape).ravel()

        self.times, self.values = per_point(times, "times"), numbers.ravel()
        self.errors = None if errors is None else per_point(errors, "errors")
        if offsets is None:
            self.shape: Shape = numbers.shape[:-1]
            self.offsets = np.arange(math.prod(self.shape) + 1) * numbers.shape[-1]
        else:
            given = _on_host(offsets, "offsets")
            if given.ndim != 1 or given.size == 0 or np.any(given != np.floor(given)):
                raise ValueError("offsets must be [curves + 1] integers")
            self.shape, self.offsets = (given.size - 1,), given.astype(np.int64)

    def split(self, labels: Array) -> None:
        labels = np.asarray(labels)
        if self.shape != () or labels.shape != self.times.shape:
            raise ValueError("id must have a label for each point of one list, without offsets")
        _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
        curves = np.argsort(np.argsort(firsts))[numbers]
        self._keep(np.argsort(curves, kind="stable"))
        self.shape, self.offsets = (len(firsts),), np.r_[0, np.cumsum(np.bincount(curves))]

    def leave_out(self, missing: float | Sequence[float]) -> None:
        markers = np.r_[missing, np.asarray(missing, np.float32)]
        marked = np.zeros(self.times.shape, bool)
        for column in (self.times, self.values, *([] if self.errors is None else [self.errors])):
            marked |= np.isin(column, markers) | (np.isnan(column) & np.isnan(markers).any())
        if self.offsets.min() < 0 or self.offsets.max() > marked.size:
            raise ValueError(f"offsets must go from 0 to the {marked.size} points")
        self._keep(~marked)
        self.offsets = np.r_[0, np.cumsum(~marked)][self.offsets]

    def _keep(self, places: Array) -> None:
        self.times, self.values = self.times[places], self.values[places]
        self.errors = None if self.errors is None else self.errors[places]

    def arrays(self) -> tuple[Array, Array, Array | None, Array]:
        return self.times, self.values, self.errors, self.offsets


def frequency_grid(
    times: Array,
    min_period: float,
    max_period: float | None = None,
    oversampling: float = 10,
    offsets: Array | None = None,
) -> Grid:
    """(start, step, count), with `oversampling` steps to the width of a peak, which is 1 over the
    longest span of any curve's times. That span is also the default of `max_period`."""
    curves = _Curves(times, times, None, offsets)
    if not np.isfinite(curves.times).all():
        raise ValueError("times must be finite")
    spans = (np.ptp(curves.times[a:b]) for a, b in pairwise(curves.offsets) if b > a)
    span = float(max(spans, default=0))
    return _core.grid_for_periods(span, min_period, max_period or 0, oversampling)


def _read_grid(frequency: Any, curves: _Curves, settings: Settings) -> Grid:
    """Also settles it in `settings`, in place of the keywords that it follows from."""
    names = ("min_period", "max_period", "oversampling")
    periods = {name: settings.native.pop(name) for name in names if name in settings.native}
    if (frequency is None and "min_period" not in periods) or (frequency is not None and periods):
        raise TypeError("give either frequency=(start, step, count) or min_period")
    if frequency is None:
        frequency = frequency_grid(curves.times, offsets=curves.offsets, **periods)
    try:
        is_named = isinstance(frequency, Mapping)
        start, step, count = (
            [frequency[key] for key in ("start", "step", "count")] if is_named else frequency
        )
        grid = float(start), float(step), operator.index(count)
    except (KeyError, TypeError, ValueError):
        raise TypeError("frequency must be (start, step, count)") from None
    if count < 1:
        raise ValueError(f"frequency has the count {count}; give 1 or more")
    settings.native["frequency"] = grid
    return grid


def _read_curves(options: Mapping[str, Any], *arrays: Array) -> tuple[_Curves, Settings]:
    others = dict(options)
    curves = _Curves(*arrays)
    if (labels := others.pop("id", None)) is not None:
        curves.split(labels)
    if (missing := others.pop("missing", None)) is not None:
        curves.leave_out(missing)
    return curves, Settings(others)


def _is_double(settings: Settings) -> bool:
    """The values are centred and scaled in double, so their own precision does not matter."""
    if settings.precision != "auto":
        return bool(settings.precision == "double")
    tolerance = settings.native.get("tolerance")
    return isinstance(tolerance, float) and tolerance < _LEAST_SINGLE_TOLERANCE


@without_gradients()
def periodogram(
    times: Array,
    values: Array,
    errors: Array | None = None,
    frequency: Grid | Mapping[str, float] | None = None,
    offsets: Array | None = None,
    **options: Unpack[SearchOptions],
) -> Array:
    """P(f) = 1 - chi2(f) / chi2_0 as [curves..., count], to within `tolerance` of its exact value.

    chi2(f) is that of the best fit of a + b cos(2 pi f t) + d sin(2 pi f t) with weights
    1 / errors^2, and chi2_0 that of the best constant.
    """
    curves, settings = _read_curves(options, times, values, errors, offsets)
    _, _, count = _read_grid(frequency, curves, settings)
    source = Operand(values, "values")
    stream, _ = current_stream(settings, source)
    out = source.empty((*curves.shape, count), REAL[_is_double(settings)])
    _core.periodogram(settings.native, stream, *curves.arrays(), source.kind.export(out))
    return out


@without_gradients()
def peaks(
    times: Array,
    values: Array,
    errors: Array | None = None,
    frequency: Grid | Mapping[str, float] | None = None,
    offsets: Array | None = None,
    *,
    peaks: int = 1,
    **options: Unpack[SearchOptions],
) -> Peaks:
    """The highest local maxima of each curve's `periodogram`, which is never held for all curves,
    with Baluev's false-alarm probabilities. They are NumPy arrays."""
    curves, settings = _read_curves(options, times, values, errors, offsets)
    _read_grid(frequency, curves, settings)
    current_stream(settings, Operand(values, "values"))
    out = np.empty((len(curves.offsets) - 1, max(peaks, 0), 3))
    _core.periodogram_peaks(settings.native, _is_double(settings), *curves.arrays(), out)
    return Peaks(*np.moveaxis(out.reshape(*curves.shape, peaks, 3), -1, 0))
