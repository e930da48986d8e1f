"""Fixtures for tests of the whole program. Plain helpers are in harness.py."""

import os
from pathlib import Path

import pytest
from harness import Program, lack_gpu


@pytest.fixture(scope="session")
def program_path() -> Path:
    default = Path(__file__).parents[2] / "build" / "nufft"
    return Path(os.environ.get("NUFFT_PROGRAM", default)).resolve(strict=True)


@pytest.fixture
def nufft(program_path: Path, tmp_path: Path) -> Program:
    """The program, working in the test's own folder."""
    return Program(program_path, tmp_path)


@pytest.fixture(scope="session")
def gpu_obstacle(program_path: Path, tmp_path_factory: pytest.TempPathFactory) -> str:
    """Why no GPU is usable; empty when one is."""
    program = Program(program_path, tmp_path_factory.mktemp("probe"))
    program("example", "series", ".")
    probe = program("run", "config.toml", "--backend", "gpu", "--dry-run", status=None)
    assert probe.returncode in (0, 3), probe.stderr
    return probe.stderr.strip() if probe.returncode else ""


@pytest.fixture
def gpu(gpu_obstacle: str) -> None:
    """Skips the test without a GPU."""
    if gpu_obstacle:
        lack_gpu(gpu_obstacle)


@pytest.fixture(params=["cpu", "gpu"])
def backend(request: pytest.FixtureRequest) -> str:
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return str(request.param)


@pytest.fixture(scope="session")
def real_data() -> Path:
    """The folder of measured data and reference results."""
    folder = os.environ.get("NUFFT_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("NUFFT_TEST_DATA names no folder of test data")
    return Path(folder).resolve()


@pytest.fixture
def matlab5(nufft: Program) -> None:
    """Skips the test where the program cannot read MATLAB 5 files."""
    if "without matio" in nufft("info").stdout:
        pytest.skip("this build has no matio")
