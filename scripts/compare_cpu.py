#!/usr/bin/env python3
"""Times the CPU suite of `nufft bench` beside the installed finufft (2.6 or later) and ducc0.

Prints Markdown tables. docs/performance-cpu.md says how to read them.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FFTW_MEASURE = 0
FFTW_ESTIMATE = 64
# A setting whose first try is this much slower than the best so far is not timed further.
HOPELESS = 1.3


@dataclass(frozen=True)
class Problem:
    modes: tuple[int, ...]
    points: int
    precision: str
    tolerance: float

    @property
    def name(self) -> str:
        """The start of its rows' names in `nufft bench`."""
        shape = "x".join(map(str, self.modes))
        points = f"2^{self.points.bit_length() - 1}"
        return f"{shape} {self.precision} {self.tolerance:.0e}, {points} random"


SUITE = [
    Problem(modes, points, precision, tolerance)
    for modes, points in [((2**20,), 2**22), ((1024,) * 2, 2**22), ((128,) * 3, 2**21)]
    for precision, tolerance in [("single", 1e-4), ("double", 1e-9)]
]


@dataclass(frozen=True)
class Timing:
    method: str
    set_points_seconds: float
    execute_seconds: float
    error: float

    @property
    def total_seconds(self) -> float:
        return self.set_points_seconds + self.execute_seconds


@dataclass(frozen=True)
class Row:
    name: str
    threads: int
    ours: Timing
    peers: list[Timing]

    def best(self, library: str = "") -> Timing:
        timings = [peer for peer in self.peers if peer.method.startswith(library)]
        return min(timings, key=lambda peer: peer.execute_seconds)

    @property
    def execute_ratio(self) -> float:
        return self.best().execute_seconds / self.ours.execute_seconds

    @property
    def total_ratio(self) -> float:
        return min(peer.total_seconds for peer in self.peers) / self.ours.total_seconds


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Trial:
    """The peers on one transform, with the sign +1 and random points and inputs."""

    def __init__(self, problem: Problem, kind: int, threads: int, repeats: int) -> None:
        self.problem, self.kind, self.threads, self.repeats = (
            problem,
            kind,
            threads,
            repeats,
        )
        real = np.float32 if problem.precision == "single" else np.float64
        generator = np.random.default_rng(1)
        shape = (problem.points, len(problem.modes))
        self.points: Array = generator.uniform(-math.pi, math.pi, shape).astype(real)
        shapes = [(problem.points,), problem.modes][:: 1 if kind == 1 else -1]
        parts = generator.uniform(-1, 1, 2 * math.prod(shapes[0])).astype(real)
        self.input: Array = parts.view(np.result_type(real, 1j)).reshape(shapes[0])
        self.output: Array = np.zeros(shapes[1], self.input.dtype)
        self.exact = self.reference()
        self.quickest = math.inf

    def reference(self) -> Array:
        """ducc0 in double, a hundred times tighter than any row."""
        nufft = import_module("ducc0").nufft
        exact: Array = np.zeros(self.output.shape, complex)
        transform, key = (nufft.nu2u, "points") if self.kind == 1 else (nufft.u2nu, "grid")
        transform(
            **{key: self.input.astype(complex)},
            coord=self.points.astype(float),
            forward=False,
            epsilon=self.problem.tolerance / 100,
            nthreads=0,
            out=exact,
        )
        return exact

    def measure(
        self,
        method: str,
        set_points: Callable[[], object],
        execute: Callable[[], object],
    ) -> Timing:
        set_points()
        setting = [seconds(set_points)]
        execute()
        executing = [seconds(execute)]
        if executing[0] < HOPELESS * self.quickest:
            setting += [seconds(set_points) for _ in range(self.repeats - 1)]
            executing += [seconds(execute) for _ in range(self.repeats - 1)]
        self.quickest = min(self.quickest, statistics.median(executing))
        error = math.sqrt(power(self.output - self.exact) / power(self.exact))
        return Timing(method, statistics.median(setting), statistics.median(executing), error)

    def ducc0(self) -> Timing:
        plans: list[Any] = [None]

        def set_points() -> None:
            plans[0] = import_module("ducc0").nufft.plan(
                nu2u=self.kind == 1,
                coord=self.points,
                grid_shape=self.problem.modes,
                epsilon=self.problem.tolerance,
                nthreads=self.threads,
            )

        def execute() -> None:
            if self.kind == 1:
                plans[0].nu2u(forward=False, points=self.input, out=self.output)
            else:
                plans[0].u2nu(forward=False, grid=self.input, out=self.output)

        return self.measure("ducc0", set_points, execute)

    def finufft(self, upsampling: float, measured: bool) -> Timing:
        plan = import_module("finufft").Plan(
            self.kind,
            self.problem.modes,
            1,
            self.problem.tolerance,
            isign=1,
            dtype=self.input.dtype,
            nthreads=self.threads,
            upsampfac=upsampling,
            fftw=FFTW_MEASURE if measured else FFTW_ESTIMATE,
            allow_tol_too_small=1,
            showwarn=0,
        )
        axes = [np.ascontiguousarray(axis) for axis in self.points.T]
        planning = "measured" if measured else "estimated"
        return self.measure(
            f"FINUFFT, upsampling {upsampling or 'auto'}, {planning}",
            lambda: plan.setpts(*axes),
            lambda: plan.execute(self.input, self.output),
        )


def power(numbers: Array) -> float:
    return float(np.sum(numbers.real**2 + numbers.imag**2))


def time_ours(program: Path, name: str, threads: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "bench.json"
        options = [
            "--suite",
            "cpu",
            "--only",
            name,
            "--threads",
            str(threads),
            "--json",
            str(report),
        ]
        subprocess.run(
            [program.resolve(), "bench", *options],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        (row,) = json.loads(report.read_text())["suites"]["cpu"]["rows"]
    return Timing(*(row["ours"][key] for key in Timing.__annotations__))


def best_of(timings: tuple[Timing, ...]) -> Timing:
    return replace(
        min(timings, key=lambda timing: timing.execute_seconds),
        set_points_seconds=min(timing.set_points_seconds for timing in timings),
    )


def compare(problem: Problem, kind: int, threads: int, arguments: argparse.Namespace) -> Row:
    trial = Trial(problem, kind, threads, arguments.repeats)
    measured = len(problem.modes) in arguments.measure
    # The libraries take turns, so that a slow spell of the machine does not fall on one alone.
    rounds = [
        [
            time_ours(arguments.program, f"{problem.name}, type {kind}", threads),
            trial.ducc0(),
            *(trial.finufft(factor, measured) for factor in arguments.upsampling),
        ]
        for _ in range(arguments.rounds)
    ]
    ours, *peers = map(best_of, zip(*rounds, strict=True))
    return Row(f"{len(problem.modes)}D {problem.precision}, type {kind}", threads, ours, peers)


def compare_all(threads: int, arguments: argparse.Namespace) -> list[Row]:
    with ProcessPoolExecutor(arguments.jobs if threads == 1 else 1, get_context("spawn")) as pool:
        problems = [problem for problem in SUITE if arguments.only in problem.name]
        # The longest go first.
        results = [
            pool.submit(compare, problem, kind, threads, arguments)
            for problem in reversed(problems)
            for kind in (2, 1)
        ]
        return [result.result() for result in reversed(results)]


def table(rows: list[Row]) -> Iterator[str]:
    yield "| Transform | nufft | FINUFFT | ducc0 | Ratio | With points | Error | Peer's error |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
    for row in rows:
        timings = (row.ours, row.best("FINUFFT"), row.best("ducc0"))
        times = " | ".join(f"{1e3 * timing.execute_seconds:.1f}" for timing in timings)
        yield (
            f"| {row.name} | {times} | {row.execute_ratio:.2f} | {row.total_ratio:.2f} "
            f"| {row.ours.error:.0e} | {row.best().error:.0e} |"
        )
    execute = statistics.geometric_mean(row.execute_ratio for row in rows)
    total = statistics.geometric_mean(row.total_ratio for row in rows)
    yield f"| Geometric mean | | | | **{execute:.2f}** | **{total:.2f}** | | |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--program",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "build" / "nufft",
    )
    add("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    add(
        "--upsampling",
        type=float,
        nargs="+",
        default=[0, 2, 1.25],
        help="FINUFFT's; 0 is auto",
    )
    add(
        "--measure",
        type=int,
        nargs="*",
        default=[1, 2, 3],
        help="dimensions for FFTW_MEASURE",
    )
    add("--repeats", type=int, default=5, help="timings of a peer whose median is taken")
    add("--rounds", type=int, default=3, help="turns of each library, whose best median counts")
    add("--jobs", type=int, default=1, help="one-thread rows to run at the same time")
    add(
        "--only",
        default="",
        help="only problems whose name holds this, such as 'double'",
    )
    add("--json", type=Path, help="also write every timing to this file")
    arguments = parser.parse_args()
    if not any(arguments.only in problem.name for problem in SUITE):
        parser.error(f"--only matches none of: {', '.join(problem.name for problem in SUITE)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    everything: list[Row] = []
    for threads in arguments.threads:
        rows = compare_all(threads, arguments)
        print(
            f"\nThreads: {threads}. Execution in ms.\n",
            *table(rows),
            sep="\n",
            flush=True,
        )
        everything += rows
        if arguments.json:
            arguments.json.write_text(json.dumps([asdict(row) for row in everything], indent=1))


if __name__ == "__main__":
    main()
