#!/usr/bin/env python3
"""Records a release from its build folder: python tests/release/record.py BUILD VERSION

It writes tests/release/VERSION, which is never changed afterwards:

  inputs/    data, and a config for each kind of job
  finished/  the results of those configs
  stopped/   what the jobs named stopped_* leave behind when they are interrupted
  *.abi      the library's symbols, and the layouts of the types in layouts.cpp
"""

import os
import shutil
import signal
import struct
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "program"))

import numpy as np
from binary_interface import compile_layouts, describe
from harness import Program, random_complex, write_h5
from release import INPUT_TIME_NS, RECORDING_FOLDER, STATE_HEADER, files_below


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)

    def numbers(*shape: int) -> np.ndarray:
        return random_complex(rng, shape, np.complex64)

    def coordinates(*shape: int) -> np.ndarray:
        return rng.uniform(-0.5, 0.5, shape).astype("f4")

    angles = np.linspace(-0.05, 0.05, 24)
    positions = 1000 * np.stack([np.cos(angles), np.sin(angles), np.full(24, 0.5)], axis=1)
    write_h5(
        folder / "scan.h5",
        x=coordinates(300, 2),
        c=numbers(2, 3, 300),
        w=rng.uniform(0.5, 1, 300).astype("f4"),
        x3=coordinates(50, 3),
        f=numbers(2, 4, 5, 6),
        t=8 * coordinates(40, 2),
        maps=1 + 0.2 * numbers(3, 8, 6),
        history=numbers(24, 16),
        frequencies=np.linspace(9.5e9, 9.7e9, 16),
        positions=positions,
        r0=np.linalg.norm(positions, axis=1),
    )
    np.save(folder / "times.npy", 60000 + rng.uniform(0, 30, 100))
    np.save(folder / "flux.npy", rng.normal(size=100))

    # Large enough to go in pieces under a memory limit, in types that keep the file small.
    write_h5(
        folder / "long.h5",
        x=coordinates(2048, 2).astype("f2"),
        c=rng.integers(-99, 99, (4, 3, 2048), "i1"),
        many_x=coordinates(16384, 2).astype("f2"),
        many_c=rng.integers(-99, 99, 16384, "i1"),
    )
    (folder / "files").mkdir()
    for name in "abc":
        write_h5(folder / f"files/{name}.h5", x=coordinates(100, 2), c=numbers(100))


def write_configs(nufft: Program) -> None:
    def config(name: str, task: str, **tables: dict) -> None:
        tables["compute"] = {"backend": "cpu", "threads": 1, **tables.get("compute", {})}
        tables["output"] = {"file": f"{name}.h5", **tables.get("output", {})}
        nufft.config(task, f"{name}.toml", **tables)

    scan = {"file": "scan.h5", "points": "/x", "values": "/c"}
    image = {"modes": [8, 6], "units": "cycles"}
    config(
        "type1",
        "type1",
        input=scan | {"weights": "/w"},
        transform=image | {"width": 7, "oversampling": 2, "mode_order": "fft", "scale": "unitary"},
        compute={"deterministic": True, "devices": [0]},
        output={"combine": "rss", "preview": "type1.png", "dataset": "/images/rss"},
    )
    config(
        "series",
        "type1",
        input={"points": "times.npy", "values": "flux.npy"},
        transform={"modes": [64], "spacing": 0.01, "origin": 60000, "sign": -1, "tolerance": 1e-9},
    )
    config(
        "type2",
        "type2",
        input=scan | {"points": "/x3", "values": "/f", "coordinate_axis": -1},
        transform={"modes": [4, 5, 6], "units": "radians", "strict": True, "precision": "double"},
    )
    config("type3", "type3", input=scan | {"targets": "/t"}, transform={"units": "cycles"})
    solver = {"iterations": 60, "residual": 1e-7, "regularization": 0.5}
    config(
        "inverse",
        "inverse",
        input=scan | {"coil_maps": "/maps"},
        transform=image | {"tolerance": 1e-8},
        solver=solver | {"toeplitz": True},
    )
    config("density", "type1", input=scan, transform=image | {"density": "pipe-menon"})
    radar = {"file": "scan.h5", "values": "/history", "frequencies": "/frequencies"}
    radar |= {"positions": "/positions", "reference_range": "/r0"}
    axis = {"start": -2, "step": 0.25, "count": 16}
    config(
        "backproject",
        "backproject",
        input=radar,
        image={"x": axis, "y": axis, "z": 0.5},
        backprojection={"taper": "hann"},
    )
    files = scan | {"file": "files/*.h5"}
    config("joined", "type1", input=files | {"join": True}, transform=image)
    config("stopped_batch", "type1", input=files, transform=image, output={"file": "b/{stem}.h5"})

    long = scan | {"file": "long.h5"}
    many = long | {"points": "/many_x", "values": "/many_c"}
    for name, task, limit, tables in [
        ("result", "type1", "400KiB", {}),
        ("squares", "type1", "400KiB", {"output": {"combine": "rss"}}),
        ("sums", "type1", "400KiB", {"input": many}),
        ("weights", "type1", "1MiB", {"transform": image | {"density": "pipe-menon"}}),
        ("type3", "type3", "100KiB", {"input": long | {"targets": "scan.h5:/t"}, "transform": {}}),
        ("inverse", "inverse", "600KiB", {"solver": solver}),
    ]:
        tables = {"input": long, "transform": image, "compute": {"memory_limit": limit}} | tables
        config(f"stopped_{name}", task, **tables)
    axis = {"start": -2, "step": 0.0625, "count": 64}
    config(
        "stopped_backproject",
        "backproject",
        input=radar,
        image={"x": axis, "y": axis},
        compute={"memory_limit": "70KiB"},
    )


def saved_sums(state: Path) -> tuple[int, int, int]:
    """Finished pieces, and the bytes of the sums of terms and of squares."""
    data = state.read_bytes()
    _, _, packed, terms, squares = STATE_HEADER.unpack_from(data)
    (finished,) = struct.unpack_from("<q", data, STATE_HEADER.size + packed - 16)
    return finished, terms, squares


def try_to_stop(nufft: Program, name: str) -> bool:
    """Lets a job run in short steps, and interrupts it once it has something to resume from."""
    partial = nufft.folder / f"{name}.h5.nufft-partial"

    def has_begun() -> bool:
        if name == "stopped_batch":
            return (nufft.folder / "b/a.h5").exists()
        return (partial / "latest").exists() and saved_sums(partial / "latest")[0] > 0

    process = nufft.start("run", f"{name}.toml")
    while process.poll() is None:
        os.kill(process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if has_begun():
            os.kill(process.pid, signal.SIGTERM)
            os.kill(process.pid, signal.SIGCONT)
            break
        os.kill(process.pid, signal.SIGCONT)
        time.sleep(1e-4)
    process.communicate()
    if process.returncode != 130:
        return False
    if name == "stopped_batch":
        return not (nufft.folder / "b/c.h5").exists()
    _, terms, squares = saved_sums(partial / "state")
    return {"stopped_sums": terms > 0, "stopped_squares": squares > 0}.get(name, True)


def move_outputs(folder: Path, inputs: list[Path], target: Path | None) -> None:
    for path in files_below(folder):
        if path in inputs:
            continue
        if target and path.name != "lock":
            (target / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target / path.relative_to(folder))
        path.unlink()


def main(build: Path, stored: Path) -> None:
    folder = RECORDING_FOLDER
    folder.mkdir()
    try:
        nufft = Program(build / "nufft", folder)
        write_inputs(folder)
        write_configs(nufft)
        inputs = files_below(folder)
        for path in inputs:
            os.utime(path, ns=(INPUT_TIME_NS, INPUT_TIME_NS))
        shutil.copytree(folder, stored / "inputs")
        for config in sorted(folder.glob("*.toml")):
            nufft("run", config.name)
        move_outputs(folder, inputs, stored / "finished")
        for config in sorted(folder.glob("stopped_*.toml")):
            for _ in range(200):
                stopped = try_to_stop(nufft, config.stem)
                move_outputs(folder, inputs, stored / "stopped" if stopped else None)
                if stopped:
                    break
            else:
                sys.exit(f"{config.name} could not be stopped half way")
        describe(build / "libnufft.so", stored / "symbols.abi")
        describe(compile_layouts(build.parent / "src/include", folder), stored / "layouts.abi")
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(__file__).parent / sys.argv[2])
