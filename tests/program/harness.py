"""Runs the program as a user would, and gives exact sums to judge it by."""

import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

TIMEOUT_SECONDS = 120


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)


def lack_gpu(reason):
    """Skips the test, or with NUFFT_TEST_GPU set fails it."""
    (pytest.fail if "NUFFT_TEST_GPU" in os.environ else pytest.skip)(reason)


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml_value(v)}" for key, v in value.items()) + " }"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if isinstance(value, np.generic):
        value = value.item()
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


def write_h5(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, array in datasets.items():
            file[name] = array
    return path


def read_h5(path, dataset="result"):
    with h5py.File(path) as file:
        return file[dataset][()]


def read_attributes(path, dataset="result"):
    with h5py.File(path) as file:
        return dict(file[dataset].attrs)


def relative_error(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    return np.linalg.norm(np.ravel(actual - expected)) / np.linalg.norm(np.ravel(expected))


def random_complex(rng, shape, dtype=np.complex128):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)


def phasors(points, modes, sign):
    """exp(sign i k.x) as [points, modes...], for points [M, d] in radians."""
    k = np.stack(np.meshgrid(*[np.arange(n) - n // 2 for n in modes], indexing="ij"))
    return np.exp(sign * 1j * np.tensordot(np.asarray(points, float), k, 1))


def exact_type1(points, values, modes, sign=+1):
    return np.tensordot(values, phasors(points, modes, sign), 1)


def exact_type2(points, coefficients, modes, sign=-1):
    return np.tensordot(coefficients, np.moveaxis(phasors(points, modes, sign), 0, -1), len(modes))


@dataclass
class Program:
    path: Path
    folder: Path

    def command(self, *words, ranks=0):
        launcher = []
        if ranks:
            if not shutil.which("mpirun"):
                pytest.skip("mpirun is not installed")
            if "MPI" not in self("--version").stdout:
                pytest.skip("this build has no MPI")
            launcher = [
                "mpirun",
                "--allow-run-as-root",
                "--oversubscribe",
                "-n",
                str(ranks),
            ]
            launcher += [
                "--bind-to",
                "none",
                "--mca",
                "pml",
                "ob1",
                "--mca",
                "btl",
                "self,vader",
            ]
        return [*launcher, str(self.path), *map(str, words)]

    def options(self, env=None):
        environment = {**os.environ, "OMP_WAIT_POLICY": "passive", **(env or {})}
        return {
            "cwd": self.folder,
            "env": environment,
            "text": True,
            "errors": "replace",
        }

    def __call__(self, *words, status=0, ranks=0, env=None, **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        done = subprocess.run(
            self.command(*words, ranks=ranks),
            capture_output=True,
            check=False,
            timeout=TIMEOUT_SECONDS,
            **self.options(env),
            **options,
        )
        assert status in (None, done.returncode), (
            f"status {done.returncode}: {done.stderr or done.stdout}"
        )
        return done

    def start(self, *words, ranks=0):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.command(*words, ranks=ranks), **pipes, **self.options())

    def start_and_wait_for_a_piece(self, ranks=0):
        """Starts config.toml, and returns once a finished piece of out.h5 is on the disk."""
        process = self.start("run", "config.toml", ranks=ranks)
        latest, begun = self.folder / "out.h5.nufft-partial/latest", set()

        def has_advanced():
            # The first checkpoint, of no pieces, comes before any numbers are written.
            if latest.exists():
                begun.add(latest.read_bytes())
            return len(begun) > 1

        wait_for(process, has_advanced)
        return process

    def config(self, task, name="config.toml", **tables):
        """Writes a config from one dict per table. The result goes to out.h5 by default."""
        tables["output"] = {"file": "out.h5", **tables.get("output", {})}
        lines = [f'task = "{task}"']
        for table, keys in tables.items():
            lines += [
                f"[{table}]",
                *(f"{key} = {toml_value(v)}" for key, v in keys.items()),
            ]
        (self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return self.folder / name

    def result(self, task, *words, ranks=0, **tables):
        """Writes a config, runs it with any further words, and reads /result from out.h5."""
        self("run", self.config(task, **tables), *words, ranks=ranks)
        return read_h5(self.folder / "out.h5")

    def messages(self, *words, **options):
        """Its warnings and errors, without the progress that a slow machine logs among them."""
        lines = self(*words, **options).stderr.splitlines()
        return [line for line in lines if not re.fullmatch(r"nufft: +\d+% .* left", line)]

    def refusal(self, *words, status=2, **options):
        """The one line with which the program refuses a command."""
        lines = self.messages(*words, status=status, **options)
        assert len(lines) == 1 and lines[0].startswith("nufft: error: "), lines
        return lines[0]
