#!/usr/bin/env python3
"""Runs one job of each toolkit on FINUFFT and on kbnufft, and compares the times and the results.

The Python that runs this must have kbnufft, finufft, nifty-ls, mri-nufft and pytorch-finufft; with
--gpu, also cufinufft and CuPy. Each side runs in a process of its own, and its time is the least of
several calls.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Work = Callable[[], Any]
random = np.random.default_rng(0)


def noise(*shape: int) -> Any:
    return random.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def spokes(count: int, samples: int) -> Any:
    """In radians."""
    angles = np.pi * np.arange(count)[:, None] / count
    radii = np.linspace(-np.pi, np.pi, samples, endpoint=False)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).reshape(-1, 2)


def arrays(gpu: bool) -> Any:
    return import_module("cupy") if gpu else np


def finufft_job(gpu: bool) -> Work:
    """Type 1 in 3D with 96^3 modes, and type 2 of its result; a million points, double, 1e-9."""
    library = import_module("cufinufft" if gpu else "finufft")
    points = [arrays(gpu).asarray(axis) for axis in random.uniform(-np.pi, np.pi, (3, 10**6))]
    values = arrays(gpu).asarray(noise(10**6), complex)
    return lambda: library.nufft3d2(
        *points, library.nufft3d1(*points, values, (96, 96, 96), eps=1e-9), eps=1e-9
    )


def nifty_ls_job(gpu: bool) -> Work:
    """A periodogram of 3554 points at a million frequencies, with its defaults."""
    times = np.sort(random.uniform(0, 1000, 3554))
    values = np.sin(11 * times) + random.standard_normal(len(times))
    keys = {"fmax": 100, "Nf": 10**6, "backend": "cufinufft" if gpu else "finufft"}
    return lambda: import_module("nifty_ls").lombscargle(times, values, **keys).power


def mri_nufft_job(gpu: bool) -> Work:
    """SENSE forward and adjoint at 320^2, with 16 coils and 400 spokes."""
    make = import_module("mrinufft").get_operator("cufinufft" if gpu else "finufft")
    points = (spokes(400, 640) / (2 * np.pi)).astype(np.float32)
    operator = make(points, (320, 320), n_coils=16, smaps=noise(16, 320, 320), eps=1e-4)
    image = arrays(gpu).asarray(noise(320, 320))
    return lambda: operator.adj_op(operator.op(image))


def pytorch_finufft_job(gpu: bool) -> Work:
    """The gradient through type 2 at 256^2, with 8 images and 200 spokes."""
    torch, device = import_module("torch"), "cuda" if gpu else "cpu"
    type2 = import_module("pytorch_finufft").functional.finufft_type2
    points = torch.tensor(spokes(200, 512).T.copy(), dtype=torch.float32, device=device)
    images = torch.tensor(noise(8, 256, 256), device=device, requires_grad=True)
    return lambda: torch.autograd.grad(
        type2(points, images, eps=1e-4).abs().square().sum(), images
    )[0].cpu()


JOBS = {
    "FINUFFT": finufft_job,
    "nifty-ls": nifty_ls_job,
    "mri-nufft": mri_nufft_job,
    "pytorch-finufft": pytorch_finufft_job,
}


def measure(gpu: bool, file: Path) -> None:
    figures: dict[str, Any] = {}
    for name, job in JOBS.items():
        work, seconds = job(gpu), []
        for _ in range(10 if gpu else 3):
            start = time.perf_counter()
            result = work()
            if gpu:
                arrays(gpu).cuda.Device().synchronize()
            seconds.append(time.perf_counter() - start)
        figures[name] = result.get() if hasattr(result, "get") else np.asarray(result)
        figures[f"{name} seconds"] = min(seconds)
    np.savez(file, **figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.gpu, options.measure)
    sides = []
    with tempfile.TemporaryDirectory() as folder:
        for words in ([], ["-m", "kbnufft.as_finufft"]):
            file = Path(folder, "figures.npz")
            command = [sys.executable, *words, __file__, *sys.argv[1:], f"--measure={file}"]
            settings = {**os.environ, "OMP_NUM_THREADS": str(options.threads)}
            subprocess.run(command, check=True, env=settings)
            sides.append(dict(np.load(file)))
    theirs, ours = sides
    print("| Job | On FINUFFT, ms | On kbnufft, ms | Ratio | Difference |")
    for name in JOBS:
        before, after = (1e3 * side[f"{name} seconds"] for side in sides)
        difference = np.linalg.norm(ours[name] - theirs[name]) / np.linalg.norm(theirs[name])
        print(f"| {name} | {before:.1f} | {after:.1f} | {before / after:.1f} | {difference:.0e} |")


if __name__ == "__main__":
    main()
