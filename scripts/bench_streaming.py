#!/usr/bin/env python3
"""Measures a job from file to file: its memory, how its time grows, and how well it overlaps.

It needs numpy and h5py, and 1.4 times the dataset's size of free space in the folder.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

POINTS, MODES = 2**18, 256
ITEM_BYTES, RESULT_BYTES = 8 * POINTS, 8 * MODES**2
BLOCK_ITEMS = 16
MIB = 2**20

CONFIG = f"""task = "type1"
input = {{ file = "in.h5", points = "/x", values = "/c" }}
transform = {{ modes = [{MODES}, {MODES}] }}
compute = {{ memory_limit = "1GiB" }}
output = {{ file = "out.h5" }}
"""


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    summary: str

    def computing_seconds(self) -> float:
        found = re.search(r"compute ([\d.]+) (ms|s|min (\d+) s)", self.summary)
        if found is None:
            raise ValueError(f"no time for computing in:\n{self.summary}")
        return float(found[1]) * {"ms": 1e-3, "s": 1}.get(found[2], 60) + float(found[3] or 0)


def timed(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def write_input(path: Path, items: int) -> None:
    rng = np.random.default_rng(0)
    block = rng.random((BLOCK_ITEMS, 2 * POINTS), np.float32).view(np.complex64)
    with h5py.File(path, "w") as file:
        file["x"] = rng.uniform(-np.pi, np.pi, (POINTS, 2))
        values = file.create_dataset("c", (items, POINTS), np.complex64)
        for first in range(0, items, BLOCK_ITEMS):
            values[first : first + BLOCK_ITEMS] = block[: items - first]
    with path.open("rb") as written:
        os.fsync(written.fileno())


def read_alone(path: Path) -> None:
    buffer = bytearray(BLOCK_ITEMS * ITEM_BYTES)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def write_alone(path: Path, items: int) -> None:
    block = np.random.default_rng(1).bytes(BLOCK_ITEMS * RESULT_BYTES)
    with path.open("wb", buffering=0) as file:
        for _ in range(items // BLOCK_ITEMS):
            file.write(block)
        os.fsync(file.fileno())


def run(command: list[str], folder: Path, items: int) -> Run:
    write_input(folder / "in.h5", items)
    start = time.perf_counter()
    peak_kib = 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_kib = max([peak_kib, *map(int, re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status))])
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        summary = process.communicate()[0]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    (folder / "out.h5").unlink()
    print(f"{items * ITEM_BYTES / 1e9:6.2f} GB: {seconds:6.2f} s, peak {peak_kib / 1024:.0f} MiB")
    return Run(seconds, peak_kib * 1024, summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="on the disk to measure")
    parser.add_argument("--gigabytes", type=float, default=20)
    parser.add_argument("--backend", default="auto")
    arguments = parser.parse_args()
    tenth = BLOCK_ITEMS * max(round(arguments.gigabytes * 1e8 / ITEM_BYTES / BLOCK_ITEMS), 1)
    command = [
        str(arguments.program.resolve()),
        "run",
        "job.toml",
        "--backend",
        arguments.backend,
    ]

    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name)
        (folder / "job.toml").write_text(CONFIG)
        run(command, folder, 1)  # Warms the caches of the driver and the libraries.
        least, small, large = (run(command, folder, items) for items in (1, tenth, 10 * tenth))
        alone = {
            "reading": timed(lambda: read_alone(folder / "in.h5")),
            "computing": large.computing_seconds(),
            "writing": timed(lambda: write_alone(folder / "plain", 10 * tenth)),
        }
    print(large.summary)
    print(f"peak memory above one item's: {(large.peak_bytes - least.peak_bytes) / MIB:.0f} MiB")
    print(f"ten times the items: {large.seconds / small.seconds:.1f} times as long")
    print(
        "alone:",
        ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in alone.items()),
    )
    print(f"file to file: {large.seconds / max(alone.values()):.2f} times the slowest")


if __name__ == "__main__":
    main()
