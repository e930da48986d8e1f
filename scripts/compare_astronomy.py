#!/usr/bin/env python3
"""Times kbnufft.radio beside ducc0.wgridder, and kbnufft.series beside nifty-ls.

All three must be installed in the Python that runs this. The problems are of the kind that
`nufft bench --suite radio` and `--suite periodogram` time. Each figure is for one call from
arrays to a result, planning included, in a process of its own.

    scripts/compare_astronomy.py radio --size 4096 --visibilities 1e7 --threads 1
    scripts/compare_astronomy.py periodogram --curves 200 --threads 1
"""

import argparse
import mmap
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np

C = 299792458.0
FORK = multiprocessing.get_context("fork")
# The work to time, and what brings its result into our conventions.
Call = tuple[Callable[[], Any], Callable[[Any], Any]]


def baselines(rows: float) -> Any:
    """Of 64 antennas within 4 km at latitude -30 degrees, over 8 hours at declination -45."""
    number = np.arange(64)
    bearing = 2.4 * number + np.random.default_rng(1).uniform(-0.5, 0.5, 64)
    north, east = 4000 * ((number + 1) / 64) ** 1.5 * np.array([np.cos(bearing), np.sin(bearing)])
    one, other = np.triu_indices(64, 1)
    x, y, z = (axis[other] - axis[one] for axis in (north / 2, east, north * np.sqrt(0.75)))
    hour = np.radians(np.linspace(-60, 60, max(round(rows / len(one)), 1)))[:, None]
    outward = x * np.cos(hour) - y * np.sin(hour)
    parts = [x * np.sin(hour) + y * np.cos(hour), (z + outward) / 2**0.5, (outward - z) / 2**0.5]
    return np.stack(parts, -1).reshape(-1, 3)


def on_backend(array: Any, backend: str) -> Any:
    return import_module("cupy").asarray(array) if backend == "gpu" else array


def radio_call(library: str, direction: str, options: argparse.Namespace) -> Call:
    uvw = baselines(options.visibilities / options.channels)
    hertz = 1e9 + 128e6 / options.channels * np.arange(options.channels)
    pixel = 0.45 / (abs(uvw[:, :2]).max() * hertz[-1] / C)
    size, samples = options.size, len(uvw) * len(hertz)
    real: Any = np.float32 if options.tolerance >= 1e-5 else np.float64
    rng = np.random.default_rng(2)
    if direction == "predict":
        given = rng.standard_normal((size, size), real)
    else:
        given = rng.standard_normal((len(uvw), 2 * len(hertz)), real).view(np.result_type(real, 1j))
    if library != "peer":
        import kbnufft

        given = on_backend(given, library)
        keys = {"tolerance": options.tolerance, "threads": options.threads, "backend": library}
        if direction == "predict":
            return lambda: kbnufft.radio.predict(uvw, hertz, given, pixel, **keys), np.asarray
        return lambda: kbnufft.radio.dirty_image(uvw, hertz, given, size, pixel, **keys), np.asarray

    from ducc0 import wgridder

    # Its first axis goes with its first coordinate, and its exponents have the other sign.
    keys = {"uvw": uvw[:, [1, 0, 2]] * [-1, 1, 1], "freq": hertz, "nthreads": options.threads}
    keys |= {"pixsize_x": pixel, "pixsize_y": pixel, "epsilon": options.tolerance}
    keys |= {"do_wgridding": True, "divide_by_n": False}
    if direction == "predict":
        return lambda: wgridder.dirty2vis(dirty=given, **keys), np.asarray
    return (
        lambda: wgridder.vis2dirty(vis=given, npix_x=size, npix_y=size, **keys),
        lambda image: image / samples,
    )


def periodogram_call(library: str, direction: str, options: argparse.Namespace) -> Call:
    rng = np.random.default_rng(3)
    offsets = np.r_[0, np.cumsum(rng.integers(50, 1001, options.curves))]
    times, errors = rng.uniform(0, 1000, offsets[-1]), rng.uniform(0.5, 1.5, offsets[-1])
    values = np.sin(11 * times) + rng.uniform(-1, 1, offsets[-1])
    start, step, count = 1e-3, 2e-4, 100_000
    if library != "peer":
        import kbnufft

        arrays = times, on_backend(values, library), errors, (start, step, count), offsets
        keys = {"tolerance": options.tolerance, "threads": options.threads, "backend": library}
        return lambda: kbnufft.series.periodogram(*arrays, **keys), np.asarray

    import nifty_ls

    curves = list(
        zip(*(np.split(one, offsets[1:-1]) for one in (times, values, errors)), strict=True)
    )
    grid = {"fmin": start, "fmax": start + step * (count - 1), "Nf": count}
    accuracy = {"eps": options.tolerance}
    method = {"backend": "finufft", "nthreads": 1, "finufft_kwargs": accuracy}
    if options.peer_gpu:
        method = {"backend": "cufinufft", "cufinufft_kwargs": accuracy}
        nifty_ls.lombscargle(*curves[0], **grid, **method)
    power = np.frombuffer(mmap.mmap(-1, 8 * len(curves) * count)).reshape(-1, count)

    def search(first: int) -> None:
        for index in range(first, len(curves), options.threads):
            power[index] = nifty_ls.lombscargle(*curves[index], **grid, **method).power

    def search_all() -> Any:
        """It takes one curve of unequal length at a time, so each core gets a process."""
        others = [FORK.Process(target=search, args=[n]) for n in range(1, options.threads)]
        for other in others:
            other.start()
        search(0)
        for other in others:
            other.join()
        return power

    return search_all, np.asarray


def measure(library: str, direction: str, options: argparse.Namespace) -> tuple[Any, ...]:
    """Seconds by the clock and of all threads, the added MB, and a sample of the result."""
    call = radio_call if options.field == "radio" else periodogram_call
    work, convert = call(library, direction, options)
    if library == "gpu":  # The first call starts the driver.
        work()
        import_module("cupy").cuda.Device().synchronize()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    wall, busy = time.perf_counter(), time.process_time()
    result = work()
    if library == "gpu":
        import_module("cupy").cuda.Device().synchronize()
    wall, busy = time.perf_counter() - wall, time.process_time() - busy
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    sample = result.ravel()[::997].get() if library == "gpu" else convert(result).ravel()[::997]
    return wall, busy, added, sample.copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("field", choices=["radio", "periodogram"])
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--visibilities", type=float, default=1e7)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--curves", type=int, default=200)
    parser.add_argument("--tolerance", type=float, default=1e-4)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpu", action="store_true", help="ours there too, on CuPy's arrays")
    parser.add_argument("--peer-gpu", action="store_true", help="nifty-ls's, on one thread")
    parser.add_argument("--only", default="", help="the direction whose name holds this")
    options = parser.parse_args()
    for direction in ["dirty image", "predict"] if options.field == "radio" else ["power"]:
        if options.only not in direction:
            continue
        samples = []
        for library in ["peer", "cpu", *["gpu"] * options.gpu]:
            with ProcessPoolExecutor(1, FORK) as pool:
                wall, busy, added, sample = pool.submit(
                    measure, library, direction, options
                ).result()
            samples.append(sample)
            print(f"{direction}, {library}: {wall:.3f} s, {busy:.2f} s of CPU, {added:.0f} MB")
        difference = max(np.linalg.norm(ours - samples[0]) for ours in samples[1:])
        print(f"They differ by {difference / np.linalg.norm(samples[0]):.1e}", flush=True)


if __name__ == "__main__":
    main()
