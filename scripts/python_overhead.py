"""Times what a plan's call from Python on GPU arrays adds to the same call in C++.

The C++ time is that of the compiled call, less that of the same call with an empty batch, which
passes through the binding and does no work. All calls only queue work, so these are host times.
"""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import kbnufft
import numpy as np
from kbnufft import _core

MODES = (64, 64)
POINTS = 4096


def median_microseconds(
    call: Callable[[Any], object], make: Callable[[], Any], wait: Callable[[], object]
) -> float:
    times = []
    for _ in range(2000):
        argument = make()
        wait()
        start = time.perf_counter_ns()
        call(argument)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def report(name: str, to_gpu: Callable[[Any], Any], wait: Callable[[], object]) -> None:
    points = np.random.default_rng(0).uniform(-3, 3, (POINTS, 2)).astype(np.float32)
    values = to_gpu(np.ones(POINTS, np.complex64))
    plan = kbnufft.Plan(MODES, oversampling=2.0)
    plan.set_points(to_gpu(points))
    out = plan.type1(values)
    compiled = _core.Plan({"modes": MODES, "oversampling": 2.0}, False, 0)
    compiled.set_points(points[None])

    def time_compiled(source: Any, target: Any) -> float:
        return median_microseconds(
            lambda capsules: compiled.type1(*capsules),
            lambda: (source.__dlpack__(), target.__dlpack__()),
            wait,
        )

    binding = time_compiled(values[:0], out[:0])
    base = time_compiled(values, out) - binding
    allocating = median_microseconds(plan.type1, lambda: values, wait) - base
    filling = median_microseconds(lambda given: plan.type1(given, out), lambda: values, wait) - base
    print(f"{name}: C++ {base:.1f} us; Python adds {allocating:.1f} us, or {filling:.1f} with out=")


if __name__ == "__main__":
    cupy, torch = importlib.import_module("cupy"), importlib.import_module("torch")
    report("CuPy", cupy.asarray, cupy.cuda.Device().synchronize)
    report("PyTorch", lambda array: torch.tensor(array, device="cuda"), torch.cuda.synchronize)
