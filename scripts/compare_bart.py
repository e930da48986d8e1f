#!/usr/bin/env python3
"""Compares MRI reconstructions with BART's: the error at each one's best weight, and the time.

    scripts/compare_bart.py quality /usr/bin/bart
    scripts/compare_bart.py speed /usr/bin/bart --dimensions 3 --size 64 --threads 16

Both programs read the same .cfl files and run as whole commands. An error is the relative l2
difference from the true magnitudes, after one overall scale. With --gpu, kbnufft's calls are timed
too, from host arrays to a host result, in a process that has already started the driver.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.complex64]
PENALTIES = {"wavelet": "W", "total-variation": "T"}


@dataclass
class Workspace:
    """A folder with a scan's `traj` and `data`, and the two programs."""

    folder: Path
    options: argparse.Namespace

    def run(self, *words: object, limit: float | None = None) -> float:
        """Returns seconds: of the processor on one thread, and else of the wall clock."""
        threads = str(self.options.threads)
        settings = {**os.environ, "OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
        clock = time.perf_counter if self.options.threads > 1 else processor_time
        start = clock()
        command = [str(word) for word in words]
        subprocess.run(
            command,
            cwd=self.folder,
            env=settings,
            check=True,
            stdout=subprocess.DEVNULL,
            timeout=limit,
        )
        return clock() - start

    def bart(self, line: str) -> float:
        return self.run(self.options.bart, *line.split())

    def nufft(self, maps: str, *solver: str) -> float:
        """Reconstructs into `ours`."""
        (self.folder / "job.toml").write_text(
            f'task = "inverse"\n[input]\npoints = "traj.cfl"\nvalues = "data.cfl"\n'
            f'coil_maps = "{maps}"\n[transform]\nmodes = {self.modes}\nunits = "cycles-per-fov"\n'
            'tolerance = 1e-3\n[output]\nfile = "ours.cfl"\n[solver]\n' + "\n".join(solver)
        )
        return self.run(self.options.nufft, "run", "job.toml", "--backend", "cpu", "--quiet")

    @property
    def modes(self) -> list[int]:
        return [int(self.options.size)] * int(self.options.dimensions)

    def read(self, name: str) -> Numbers:
        sizes = (self.folder / f"{name}.hdr").read_text().splitlines()[1].split()
        numbers = np.fromfile(self.folder / f"{name}.cfl", np.complex64)
        return numbers.reshape([int(size) for size in sizes], order="F").squeeze()

    def write(self, name: str, array: Numbers) -> None:
        sizes = " ".join(map(str, array.shape))
        (self.folder / f"{name}.hdr").write_text(f"# Dimensions\n{sizes}\n")
        array.astype(np.complex64).T.tofile(self.folder / f"{name}.cfl")

    def error(self, name: str) -> float:
        image, truth = abs(self.read(name)).ravel(), abs(self.read("truth")).ravel()
        image, truth = image.astype(float), truth.astype(float)
        return float(
            np.linalg.norm(image * (image @ truth) / (image @ image) - truth)
            / np.linalg.norm(truth)
        )

    def add_spokes(self, undersampling: float) -> None:
        size, is_volume = self.options.size, self.options.dimensions == 3
        spokes = round(np.pi / 2 * size ** (1 + is_volume) / undersampling)
        self.bart(f"traj -r {'-3 -G' * is_volume} -x {2 * size} -y {spokes} unscaled")
        self.bart("scale 0.5 unscaled traj")

    def finish_scan(self, spectra: Numbers) -> None:
        """Adds noise to `clean`, and makes the truth from the coils' Cartesian k-space."""
        axes = tuple(range(self.options.dimensions))
        squares = sum(k**2 for k in np.ix_(*[np.arange(n) - n // 2 for n in self.modes]))
        inside = np.asarray(squares <= (self.options.size / 2) ** 2)[..., None]
        images = np.fft.fftshift(
            np.fft.ifftn(np.fft.ifftshift(spectra * inside, axes), axes=axes), axes
        )
        self.write("truth", np.linalg.norm(images, axis=-1))
        clean = self.read("clean")[None]
        noise = np.random.default_rng(0).standard_normal((*clean.shape, 2)) @ [1, 1j]
        self.write("data", clean + self.options.noise * abs(clean).max() * noise)

    def calibrate_bart(self) -> float:
        """Returns the time of ESPIRiT alone, without the inverse NUFFT that it needs."""
        sizes = ":".join(map(str, [*self.modes, 1][:3]))
        self.bart(f"nufft -i -t -d {sizes} traj data images")
        self.bart("fft -u 7 images resampled")
        limit: float | None = self.options.ecalib_limit
        try:
            return self.run(self.options.bart, "ecalib", "-m1", "resampled", "maps", limit=limit)
        except subprocess.TimeoutExpired as expired:
            print(f"ecalib was stopped after {limit} s, so BART gets our maps", flush=True)
            with import_module("h5py").File(self.folder / "first.h5") as file:
                maps = np.moveaxis(file["coil_maps"][...], 0, -1)
            self.write("maps", maps.reshape(*self.modes[:2], -1, maps.shape[-1]))
            return expired.timeout

    def error_of_bart(self, penalty: str, iterations: int, weight: float) -> tuple[float, float]:
        """The error and the time."""
        term = f"{PENALTIES[penalty]}:{2**self.options.dimensions - 1}:0:{weight}"
        step = "-e" * (penalty == "wavelet")
        seconds = self.bart(f"pics -S {step} -i {iterations} -R {term} -t traj data maps theirs")
        return self.error("theirs"), seconds

    def error_of_ours(
        self, maps: str, penalty: str, iterations: int, weight: float
    ) -> tuple[float, float]:
        keys = [f'penalty = "{penalty}"', f"iterations = {iterations}", f"strength = {weight}"]
        seconds = self.nufft(maps, *keys)
        return self.error("ours"), seconds

    def on_gpu(self, function: Callable[..., Any], **keys: Any) -> tuple[Any, float]:
        """The result, and the seconds of the second call."""
        points = self.read("traj").real.reshape(3, -1)[: self.options.dimensions].T.copy()
        values = self.read("data").reshape(len(points), -1).T.copy()
        keys |= {"units": "cycles-per-fov", "tolerance": 1e-3, "backend": "gpu"}
        function(points, values, self.modes, **keys)
        start = time.perf_counter()
        return function(points, values, self.modes, **keys), time.perf_counter() - start


def processor_time() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def at_best_weight(
    trial: Callable[[float], tuple[float, float]], start: float
) -> tuple[float, ...]:
    """The error, the time and the weight, found by steps of a factor of 3 while they gain 0.5%."""
    tried = cache(lambda power: trial(start * 3.0**power))
    power = 0
    for step in (-1, 1):
        while tried(power + step)[0] < 0.995 * tried(power)[0]:
            power += step
    return *tried(power), start * 3.0**power


def compare_quality(space: Workspace) -> None:
    """On BART's analytic phantom with its eight coils. Each program estimates its own maps."""
    volume = "-3" * (space.options.dimensions == 3)
    space.bart(f"phantom -k -s 8 {volume} -x {space.options.size} cartesian")
    print("| Undersampling | Penalty | Our error | BART's | Our strength | BART's weight |")
    for undersampling in space.options.undersampling:
        space.add_spokes(undersampling)
        space.bart(f"phantom -k -s 8 {volume} -t traj clean")
        space.finish_scan(space.read("cartesian"))
        space.calibrate_bart()
        for penalty in PENALTIES:
            theirs = at_best_weight(partial(space.error_of_bart, penalty, 100), 1e-3)
            ours = at_best_weight(partial(space.error_of_ours, "estimate", penalty, 60), 3e-4)
            row = f"{ours[0]:.4f} | {theirs[0]:.4f} | {ours[2]:.2g} | {theirs[2]:.2g}"
            print(f"| {undersampling} | {penalty} | {row} |", flush=True)


def make_32_coil_scan(space: Workspace) -> None:
    """BART's phantom has only eight coils, so these are loops on two rings around it."""
    size, is_volume = space.options.size, space.options.dimensions == 3
    space.bart(f"phantom {'-3' * is_volume} -x {size} object")
    x, y, *z = (k[..., None] for k in np.ix_(*[np.arange(size) / size - 0.5] * len(space.modes)))
    offsets = x + 1j * y - 0.6 * np.exp(2j * np.pi * np.arange(32) / 32)
    heights = sum(z) - 0.2 * (-1) ** np.arange(32)
    images = space.read("object")[..., None] * offsets / (abs(offsets) ** 2 + heights**2) ** 1.5
    space.write("coils", images.reshape(size, size, -1, 32))
    space.add_spokes(space.options.undersampling[0])
    space.bart("nufft traj coils clean")
    axes = tuple(range(len(space.modes)))
    space.finish_scan(np.fft.fftshift(np.fft.fftn(np.fft.ifftshift(images, axes), axes=axes), axes))


def compare_speed(space: Workspace) -> None:
    """Each solver has its own program's maps. Ours takes the iterations that reach BART's error."""
    make_32_coil_scan(space)
    kbnufft: Any = space.options.gpu and import_module("kbnufft")
    print("| Step | BART's seconds | Ours | Ratio | BART's error | Ours | Our iterations |")

    def report(step: str, theirs: float, ours: float, *others: str) -> None:
        cells = [step, f"{theirs:.1f}", f"{ours:.3f}", f"{theirs / ours:.1f}", *others]
        print(f"| {' | '.join(cells)} |", flush=True)

    ours = space.nufft("estimate", "iterations = 1", "residual = 0")
    (space.folder / "ours.cfl.h5").rename(space.folder / "first.h5")
    theirs = space.calibrate_bart()
    report("Calibration", theirs, ours)
    if kbnufft:
        maps, ours = space.on_gpu(kbnufft.mri.coil_maps)
        report("The same on the GPU", theirs, ours)
    for penalty in PENALTIES:
        trial = partial(space.error_of_bart, penalty, space.options.iterations)
        weight = space.options.weight
        target, theirs, weight = (*trial(weight), weight) if weight else at_best_weight(trial, 1e-3)
        for iterations in (3, 5, 7, 10, 14, 20, 30, 45, 60, 100):
            error, ours = space.error_of_ours("first.h5:/coil_maps", penalty, iterations, 3e-4)
            if error <= target:
                break
        report(
            f"{penalty}, BART at {weight:.1g}",
            theirs,
            ours,
            f"{target:.4f}",
            f"{error:.4f}",
            str(iterations),
        )
        if kbnufft:
            keys = {"penalty": penalty, "iterations": iterations, "strength": 3e-4, "residual": 0}
            image, ours = space.on_gpu(kbnufft.inverse, coil_maps=maps, **keys)
            space.write("image", image)
            report("The same on the GPU", theirs, ours, "", f"{space.error('image'):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("bart", type=os.path.abspath, help="an installed BART")
    parser.add_argument("--nufft", type=os.path.abspath, default="build/nufft")
    parser.add_argument("--dimensions", type=int, choices=[2, 3], default=2)
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--undersampling", type=float, nargs="+", default=[4, 8])
    parser.add_argument("--noise", type=float, default=3e-4, help="relative to the largest sample")
    parser.add_argument("--iterations", type=int, default=100, help="BART's, for speed")
    parser.add_argument("--weight", type=float, help="BART's, for speed; by default its best")
    parser.add_argument("--ecalib-limit", type=float, help="in seconds, for speed; needs h5py")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpu", action="store_true", help="time ours there too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare = compare_quality if options.what == "quality" else compare_speed
        compare(Workspace(Path(folder), options))


if __name__ == "__main__":
    main()
