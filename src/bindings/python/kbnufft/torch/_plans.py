"""The plans behind the operators, which are kept for as long as their points tensor lives.

An operator has no state, yet a backward pass, or the next step of a loop, should not sort the same
points again. So a plan is found by the points' storage. Tensors can change without PyTorch's
knowledge, through `.data` or NumPy, so each call compares their numbers with the plan's copy.
On a GPU it waits for the answer. A backward pass need not, where the plan still has its forward
pass's points.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._arrays import Torch
from .._inverse import InversePlan
from .._plan import Plan, Type3Plan
from .._problem import Problem

Geometry = tuple[Tensor | None, ...]
"""The points; then the targets, or the weights and the coil maps."""

TORCH = Torch(torch)
_MOST_PLANS = 8
"""Beside those of modules."""


class _Entry:
    def __init__(self, plan: Any) -> None:
        self.plan = plan
        self.lock = threading.Lock()
        self.held: Geometry = ()
        self.stamp = Stamp(self)
        """Replaced whenever `held` is."""
        self.is_captured = False
        self.comparison: _core.Comparison | None = None
        """Set once a call has found the same points on a GPU, and until one finds others."""
        self.watcher: object = None


class Stamp(weakref.ref[_Entry]):
    """Stands for a plan with the geometry that it had at one time, and keeps neither alive."""


class _Stamps(threading.local):
    latest: Stamp | None = None
    """Of the geometry that this thread's last call ran on."""
    trusted: Stamp | None = None
    """A plan that still has this stamp is used with no comparison."""


stamps = _Stamps()
_entries: OrderedDict[Hashable, _Entry] = OrderedDict()
_lock = threading.RLock()  # A collection of garbage may drop an entry at any time.
_captured: list[_Entry] = []
"""A CUDA graph holds the addresses of a plan's memory, and does not tell when it ends."""
modules: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""Those whose `points` keep their plans however many others there are."""


def is_capturing(array: Tensor) -> bool:
    return bool(array.is_cuda and torch.cuda.is_current_stream_capturing())


@contextmanager
def trusting(stamp: Stamp | None) -> Iterator[None]:
    """For a backward pass, with the stamp of its forward pass."""
    stamps.trusted = stamp
    try:
        yield
    finally:
        stamps.trusted = None


def clear_plans() -> None:
    """Frees the plans that are kept, but for those that a CUDA graph has captured."""
    with _lock:
        _entries.clear()


def _drop(key: Hashable) -> None:
    with _lock:
        _entries.pop(key, None)


def _make_room() -> None:
    kept = {id(module.points.untyped_storage()) for module in list(modules)}
    others = [key for key in list(_entries) if key[0] not in kept]  # type: ignore[index]
    for key in others[:-_MOST_PLANS]:
        _drop(key)


def _make_plan(problem: Problem, solves: bool, batch: int) -> Any:
    options = {"batch": max(batch, 1), **problem.plan_options()}
    if solves:
        options["sign"] = -problem.sign
        plan: Any = InversePlan(problem.modes, points_per_item=True, **options)
    elif problem.modes:
        plan = Plan(problem.modes, points_per_item=True, **options)
    else:
        plan = Type3Plan(**options)
    plan._expects_single = not problem.is_double
    return plan


def _find(problem: Problem, solves: bool, points: Tensor, batch: int, capturing: bool) -> _Entry:
    storage = points.untyped_storage()
    place = (points.storage_offset(), points.shape, points.stride())
    either_direction = (problem.modes, problem.sign, problem.is_double, problem.options)
    key = (id(storage), place, either_direction, solves)
    with _lock:
        entry = _entries.get(key)
        if entry and (capturing or not entry.is_captured):
            _entries.move_to_end(key)
            return entry
        entry = _entries[key] = _Entry(_make_plan(problem, solves, batch))
        entry.watcher = weakref.ref(storage, lambda _: _drop(key))
        _make_room()
        return entry


def _is_alike(given: Tensor | None, held: Tensor | None) -> bool:
    if given is None or held is None:
        return given is held
    return (given.shape, given.dtype, given.device) == (held.shape, held.dtype, held.device)


def _update(entry: _Entry, geometry: Geometry) -> None:
    """Gives the plan whatever differs from what it has."""
    same = [
        _is_alike(given, held) and (given is None or torch.equal(given, held))  # type: ignore[arg-type]
        for given, held in zip(geometry, entry.held, strict=False)
    ] or [False] * len(geometry)
    if all(same):
        points = geometry[0]
        if len(geometry) == 1 and points is not None and points.is_cuda and points.is_contiguous():
            entry.comparison = entry.comparison or _core.make_comparison(points.get_device())
        return
    plan, entry.held, entry.stamp, entry.comparison = entry.plan, (), Stamp(entry), None
    if isinstance(plan, InversePlan):
        if not same[2]:
            plan.set_coil_maps(geometry[2])
        if not all(same[:2]):
            plan.set_points(*geometry[:2])
    else:
        plan.set_points(*geometry)
    # Type 3 holds no weights, and its targets come after them.
    copies = [each and each.array for each in plan._operands()]
    if not isinstance(plan, InversePlan):
        del copies[1]
    entry.held = tuple(
        None if given is None else held.reshape(given.shape)
        for given, held in zip(geometry, copies, strict=True)
    )


def _run(entry: _Entry, geometry: Geometry, work: Callable[[Any], Tensor]) -> Tensor:
    """Points that were the same last time probably still are. So the work is queued at once, behind
    their comparison, and is done again if they differ."""
    if entry.stamp is stamps.trusted:
        return work(entry.plan)
    if entry.comparison:
        given, held = geometry[0], entry.held[0]
        assert given is not None and held is not None
        if given.dtype == held.dtype and not given.is_neg():
            stream, _ = TORCH.stream(given.get_device())
            entry.comparison.start(given.data_ptr(), held.data_ptr(), held.nbytes // 4, stream)
            result = work(entry.plan)
            if entry.comparison.are_equal():
                return result
    _update(entry, geometry)
    return work(entry.plan)


def _run_captured(entry: _Entry, geometry: Geometry, work: Callable[[Any], Tensor]) -> Tensor:
    """Sorting points waits for the GPU, so a graph holds the transform alone. If the points are
    changed later, a replay gives NaN rather than the result for the old ones."""
    if not entry.held or not all(map(_is_alike, geometry, entry.held)):
        raise RuntimeError(
            "a CUDA graph cannot hold the sorting of points; call this once before the capture, "
            "with the same points tensor and options"
        )
    if not entry.is_captured:
        entry.is_captured = True
        _captured.append(entry)
    result = work(entry.plan)
    for given, held in zip(geometry, entry.held, strict=True):
        if given is not None and held is not None and given.is_cuda:
            result.masked_fill_(given.ne(held).any(), torch.nan)
    return result


def with_plan(
    problem: Problem,
    solves: bool,
    geometry: Geometry,
    source: Tensor,
    batch: int,
    work: Callable[[Any], Tensor],
) -> Tensor:
    """Calls `work` on a plan that holds the geometry, and gives its result in the source's type."""
    capturing = is_capturing(source)
    points = geometry[0]
    assert points is not None

    def attempt() -> Tensor:
        entry = _find(problem, solves, points, batch, capturing)
        with entry.lock:
            if capturing:
                stamps.latest = None
                result = _run_captured(entry, geometry, work)
            else:
                result = _run(entry, geometry, work)
                stamps.latest = entry.stamp
        # Where single precision cannot keep the tolerance the plan works in double.
        return result if result.dtype == source.dtype else result.to(source.dtype)

    try:
        return attempt()
    except MemoryError:
        clear_plans()
    # Plans allocate beside PyTorch, which may be holding memory that it does not use.
    torch.cuda.empty_cache()
    return attempt()


def with_same_plan(stamp: Stamp | None, work: Callable[[Any], Tensor]) -> Tensor | None:
    """Calls `work` on the stamp's plan, if that still has its geometry. Not within a capture.

    It saves the search for the plan, which a call that is `trusting` still makes.
    """
    if entry := stamp and stamp():
        with entry.lock:
            if entry.stamp is stamp and not entry.is_captured:
                return work(entry.plan)
    return None
