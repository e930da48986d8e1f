#!/usr/bin/env python3
"""Times a CPU suite of `nufft bench` beside the installed finufft (2.6 or later) and ducc0.

It needs h5py, and prints Markdown tables. docs/performance-cpu.md says how to read them.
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

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FFTW_MEASURE = 0
FFTW_ESTIMATE = 64
# A setting whose first try is this much slower than the best so far is not timed further.
HOPELESS = 1.3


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
    with_fftw: Timing
    peers: list[Timing]

    def best(self, library: str = "") -> Timing:
        timings = [peer for peer in self.peers if peer.method.startswith(library)]
        return min(timings, key=lambda peer: peer.execute_seconds)

    @property
    def execute_ratio(self) -> float:
        return self.best().execute_seconds / self.ours.execute_seconds

    @property
    def fftw_ratio(self) -> float:
        return self.best().execute_seconds / self.with_fftw.execute_seconds

    @property
    def total_ratio(self) -> float:
        return min(peer.total_seconds for peer in self.peers) / self.ours.total_seconds


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Trial:
    """The peers on one of the benchmark's saved problems, with the sign +1 and random inputs."""

    def __init__(self, problem: Path, threads: int, repeats: int) -> None:
        self.threads, self.repeats = threads, repeats
        with h5py.File(problem) as file:
            self.points: Array = file["points"][...]
            self.modes = tuple(int(size) for size in file.attrs["modes"])
            self.kind, self.batch = int(file.attrs["type"]), int(file.attrs["batch"])
            self.tolerance = float(file.attrs["tolerance"])
        shapes = [(len(self.points),), self.modes][:: 1 if self.kind == 1 else -1]
        real = self.points.dtype
        parts = np.random.default_rng(1).uniform(-1, 1, (self.batch, *shapes[0], 2)).astype(real)
        self.input: Array = parts.view(np.result_type(real, 1j))[..., 0]
        self.output: Array = np.zeros((self.batch, *shapes[1]), self.input.dtype)
        self.exact = self.reference()
        self.quickest = math.inf

    def reference(self) -> Array:
        """The last vector by ducc0 in double, a hundred times tighter as far as it can."""
        nufft = import_module("ducc0").nufft
        exact: Array = np.zeros(self.output.shape[1:], complex)
        transform, key = (nufft.nu2u, "points") if self.kind == 1 else (nufft.u2nu, "grid")
        transform(
            **{key: self.input[-1].astype(complex)},
            coord=self.points.astype(float),
            forward=False,
            epsilon=max(self.tolerance / 100, 3e-13),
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
        error = math.sqrt(power(self.output[-1] - self.exact) / power(self.exact))
        return Timing(method, statistics.median(setting), statistics.median(executing), error)

    def ducc0(self) -> Timing:
        plans: list[Any] = [None]

        def set_points() -> None:
            plans[0] = import_module("ducc0").nufft.plan(
                nu2u=self.kind == 1,
                coord=self.points,
                grid_shape=self.modes,
                epsilon=self.tolerance,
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
            self.modes,
            self.batch,
            self.tolerance,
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


def bench(arguments: argparse.Namespace, only: str, threads: int, fft: str, *options: str) -> Any:
    """The rows of `nufft bench`."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "bench.json"
        command = [arguments.program.resolve(), "bench", "--suite", arguments.suite]
        command += ["--only", only, "--threads", str(threads), "--json", report, *options]
        settings = {**os.environ, "NUFFT_CPU_FFT": fft}
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=settings)
        return json.loads(report.read_text())["suites"][arguments.suite]["rows"]


def time_ours(problem: Path, threads: int, fft: str, arguments: argparse.Namespace) -> Timing:
    (row,) = (
        row for row in bench(arguments, problem.stem, threads, fft) if row["name"] == problem.stem
    )
    return Timing(*(row["ours"][key] for key in Timing.__annotations__))


def best_of(timings: tuple[Timing, ...]) -> Timing:
    return replace(
        min(timings, key=lambda timing: timing.execute_seconds),
        set_points_seconds=min(timing.set_points_seconds for timing in timings),
    )


def compare(problem: Path, threads: int, arguments: argparse.Namespace) -> Row:
    trial = Trial(problem, threads, arguments.repeats)
    measured = len(trial.modes) in arguments.measure
    # The libraries take turns, so that a slow spell of the machine does not fall on one alone.
    rounds = [
        [
            *(time_ours(problem, threads, fft, arguments) for fft in ("", "fftw")),
            trial.ducc0(),
            *(trial.finufft(factor, measured) for factor in arguments.upsampling),
        ]
        for _ in range(arguments.rounds)
    ]
    ours, with_fftw, *peers = map(best_of, zip(*rounds, strict=True))
    return Row(problem.stem, threads, ours, with_fftw, peers)


def compare_all(problems: list[Path], threads: int, arguments: argparse.Namespace) -> list[Row]:
    with ProcessPoolExecutor(arguments.jobs if threads == 1 else 1, get_context("spawn")) as pool:
        results = [pool.submit(compare, problem, threads, arguments) for problem in problems]
        return [result.result() for result in results]


def table(rows: list[Row]) -> Iterator[str]:
    yield (
        "| Transform | nufft | FINUFFT | ducc0 | Ratio | With points | With FFTW | Error "
        "| Peer's error |"
    )
    yield "| --- |" + " ---: |" * 8
    ratios = [(row.execute_ratio, row.total_ratio, row.fftw_ratio) for row in rows]
    for row, own in zip(rows, ratios, strict=True):
        timings = (row.ours, row.best("FINUFFT"), row.best("ducc0"))
        cells = [f"{1e3 * timing.execute_seconds:.0f}" for timing in timings]
        cells += [f"{ratio:.1f}" for ratio in own]
        cells += [f"{timing.error:.0e}" for timing in (row.ours, row.best())]
        yield f"| {row.name} | {' | '.join(cells)} |"
    means = (f"**{statistics.geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True))
    yield f"| Geometric mean | | | | {' | '.join(means)} | | |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--program",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "build" / "nufft",
    )
    add("--suite", choices=["cpu", "cpu-jobs", "cpu-other-jobs"], default="cpu")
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
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    everything: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        saved = bench(arguments, arguments.only, 0, "", "--save-problems", folder)
        problems = [Path(folder, row["name"] + ".h5") for row in saved]
        for threads in arguments.threads:
            rows = compare_all(problems, threads, arguments)
            print(f"\nThreads: {threads}. Execution in ms.\n", *table(rows), sep="\n", flush=True)
            everything += rows
            if arguments.json:
                arguments.json.write_text(json.dumps([asdict(row) for row in everything], indent=1))


if __name__ == "__main__":
    main()
