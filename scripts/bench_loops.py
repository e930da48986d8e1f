#!/usr/bin/env python3
"""Times whole calls from Python on a GPU: planned, in one call, and as a step of training.

It needs kbnufft and PyTorch, and prints a Markdown table. With --peer, the path of a shared
cuFINUFFT, it times that library's plan, points, type 2 and end beside our one call.
"""

import argparse
import ctypes
import importlib
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import kbnufft

torch = importlib.import_module("torch")
differentiable = importlib.import_module("kbnufft.torch")

TOLERANCE = 1e-4
PROBLEMS = [
    ((320, 320), 8, 41_000, True),
    ((128, 128, 128), 1, 1_000_000, True),
    ((2048, 2048), 1, 4_000_000, False),
]


def median_milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(300):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[50:])


def on_one_thread(step: Callable[[], object]) -> float:
    """Without autograd's hand-over to its thread for the GPU."""
    with torch.autograd.set_multithreading_enabled(False):
        return median_milliseconds(step)


def make_points(modes: tuple[int, ...], count: int, is_radial: bool) -> Any:
    if not is_radial:
        return math.pi * (2 * torch.rand(count, len(modes), device="cuda") - 1)
    samples = 2 * modes[0]
    directions = torch.randn(count // samples, 1, len(modes), device="cuda")
    radii = torch.linspace(-math.pi, math.pi, samples, device="cuda")[:, None]
    return (radii * directions / directions.norm(dim=-1, keepdim=True)).flatten(0, 1)


def peer_call(library: ctypes.CDLL, points: Any, image: Any) -> Callable[[], object]:
    axes = points.flip(-1).T.contiguous()
    modes = (ctypes.c_int64 * 3)(*image.shape[:0:-1])

    def address(array: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.data_ptr())

    def call() -> None:
        plan = ctypes.c_void_p()
        values = image.new_empty(len(image), len(points))
        coordinates = [*map(address, axes), None, None][:3]
        count, tolerance = ctypes.c_int64(len(points)), ctypes.c_float(TOLERANCE)
        statuses = [
            library.cufinufftf_makeplan(
                2, len(axes), modes, -1, len(image), tolerance, ctypes.byref(plan), None
            ),
            library.cufinufftf_setpts(plan, count, *coordinates, 0, None, None, None),
            library.cufinufftf_execute(plan, address(values), address(image)),
            library.cufinufftf_destroy(plan),
        ]
        if max(statuses) > 1:
            raise RuntimeError(f"cuFINUFFT gave the statuses {statuses}")

    return call


def measure(
    modes: tuple[int, ...], coils: int, points: Any, peer: ctypes.CDLL | None
) -> list[float]:
    image = torch.randn(coils, *modes, dtype=torch.complex64, device="cuda")
    plan = kbnufft.Plan(modes, batch=coils, tolerance=TOLERANCE)
    plan.set_points(points)
    values = plan.type2(image)
    learned = image.clone().requires_grad_()

    def step() -> None:
        learned.grad = None
        differentiable.type2(points, learned, tolerance=TOLERANCE).backward(values)

    return [
        median_milliseconds(lambda: plan.type2(image)),
        median_milliseconds(lambda: kbnufft.type2(points, image, tolerance=TOLERANCE)),
        median_milliseconds(peer_call(peer, points, image)) if peer else math.nan,
        median_milliseconds(lambda: plan.type1(plan.type2(image))),
        median_milliseconds(step),
        median_milliseconds(make_empty_step()),
        on_one_thread(step),
    ]


def make_empty_step() -> Callable[[], object]:
    """What autograd itself takes on this host: a step through a function with next to no work."""
    members = {
        "forward": staticmethod(lambda _, source: 2 * source),
        "backward": staticmethod(lambda _, outer: 2 * outer),
    }
    double: Any = type("Double", (torch.autograd.Function,), members)
    learned, outer = torch.ones(8, device="cuda", requires_grad=True), torch.ones(8, device="cuda")

    def step() -> None:
        learned.grad = None
        double.apply(learned).backward(outer)

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=ctypes.CDLL, help="such as PREFIX/lib/libcufinufft.so")
    peer = parser.parse_args().peer
    print(f"In ms, on {torch.cuda.get_device_name()}\n")
    print(
        "| Problem | Planned type 2 | One call | The peer's | Both types "
        "| PyTorch step | An empty step | The step on one thread |"
    )
    print("| --- " * 8 + "|")
    for modes, coils, count, is_radial in PROBLEMS:
        times = measure(modes, coils, make_points(modes, count, is_radial), peer)
        name = f"{modes[0]}^{len(modes)} x{coils}, {count} {'radial' if is_radial else 'random'}"
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    main()
