#!/usr/bin/env python3
"""Times small one-call transforms on the CPU, by FINUFFT and by the same call of kbnufft.finufft.

Every call has new points, and so plans and sorts again. Prints a Markdown table.
"""

import argparse
import statistics
import time
from importlib import import_module
from typing import Any

import numpy as np

TOLERANCE = 1e-6
CALLS = 40
# The function, its points, and its modes on each axis or its targets.
JOBS = [
    ("nufft1d1", 200, 200),
    ("nufft1d2", 200, 200),
    ("nufft1d1", 200, 10_000),
    ("nufft1d2", 2000, 2000),
    ("nufft2d1", 2000, 32),
    ("nufft2d2", 2000, 64),
    ("nufft3d1", 2000, 16),
    ("nufft1d3", 2000, 2000),
    ("nufft2d3", 2000, 2000),
    ("nufft3d3", 2000, 2000),
]
random = np.random.default_rng(0)


def make_arguments(name: str, points: int, size: int) -> list[Any]:
    dimensions, kind = int(name[5]), int(name[7])
    axes = list(random.uniform(-np.pi, np.pi, (dimensions, points)))
    shape = (size,) * dimensions if kind == 2 else (points,)
    numbers = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    if kind == 3:
        reach = size ** (1 / dimensions) / 2
        return [*axes, numbers, *random.uniform(-reach, reach, (dimensions, size))]
    return [*axes, numbers, *([(size,) * dimensions] if kind == 1 else [])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1, help="0 leaves each library its default")
    keywords = {"eps": TOLERANCE, "nthreads": parser.parse_args().threads}
    libraries = [import_module("finufft"), import_module("kbnufft.finufft")]
    print("| Call | Points | Modes or targets | FINUFFT, us | Ours, us | Ratio | Difference |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for name, points, size in JOBS:
        calls = [make_arguments(name, points, size) for _ in range(CALLS)]
        medians, results = [], []
        for library in libraries:
            seconds = []
            for arguments in calls:
                start = time.perf_counter()
                result = getattr(library, name)(*arguments, **keywords)
                seconds.append(time.perf_counter() - start)
            medians.append(1e6 * statistics.median(seconds))
            results.append(result)
        difference = np.linalg.norm(results[1] - results[0]) / np.linalg.norm(results[0])
        extent = size if name[5] == "1" or name[7] == "3" else f"{size}^{name[5]}"
        print(
            f"| `{name}` | {points} | {extent} | {medians[0]:.0f} | {medians[1]:.0f} "
            f"| {medians[0] / medians[1]:.2f} | {difference:.0e} |"
        )


if __name__ == "__main__":
    main()
