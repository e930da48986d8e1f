"""The configs, results and resume states of each release still run, open and resume."""

import os
import re
import tomllib
from pathlib import Path

import h5py
import pytest
from harness import Program, relative_error
from release import RELEASES, files_below, padded, restore

PROGRAM = Path(os.environ.get("NUFFT_PROGRAM", Path(__file__).parents[2] / "build/nufft"))


def jobs(pattern):
    configs = [path for release in RELEASES for path in sorted(release.glob(f"inputs/{pattern}"))]
    assert configs
    return pytest.mark.parametrize(
        "config", configs, ids=lambda path: f"{path.parents[1].name}-{path.stem}"
    )


@pytest.fixture
def nufft(config, tmp_path):
    """The program, in a folder with the release's inputs."""
    folder = padded(tmp_path.resolve() / "job")
    restore(config.parent, folder)
    return Program(PROGRAM.resolve(strict=True), folder)


def stored_results(config):
    """Each result that the release made of this config, by its name in the job's folder."""
    finished = config.parents[1] / "finished"
    pattern = tomllib.loads(config.read_text())["output"]["file"].replace("{stem}", "*")
    results = {path.relative_to(finished): path for path in finished.glob(pattern)}
    assert results
    return results


def assert_same_result(path, stored, config):
    """All that the release wrote is still there. Each of the two keeps the tolerance."""
    keys = tomllib.loads(config.read_text())
    bound = 2 * keys.get("transform", {}).get("tolerance", 1e-5)
    if keys["task"] == "inverse":
        bound = max(10 * bound, 10 * keys["solver"]["residual"])
    with h5py.File(path) as now, h5py.File(stored) as before:
        assert now.attrs["nufft_format"] >= before.attrs["nufft_format"]
        assert set(now.attrs) >= set(before.attrs)
        names = []
        before.visit(names.append)
        for name in names:
            if not isinstance(before[name], h5py.Dataset):
                continue
            assert now[name].dtype == before[name].dtype
            # Only gridding has the other attributes, and the planner may choose otherwise.
            for key in {"backend", "tolerance", "ranks"} & set(before[name].attrs):
                assert now[name].attrs[key] == before[name].attrs[key]
            if name == "residuals":  # Their number depends on rounding.
                assert relative_error(now[name][..., :3], before[name][..., :3]) < 1e-3
            else:
                assert relative_error(now[name][()], before[name][()]) <= bound, name


def assert_same_results(nufft, config):
    for name, stored in stored_results(config).items():
        assert_same_result(nufft.folder / name, stored, config)


@jobs("*.toml")
def test_config_gives_the_same_result(nufft, config):
    """It also replaces the release's result and preview without --force."""
    restore(config.parents[1] / "finished", nufft.folder)
    before = {name: (nufft.folder / name).stat().st_mtime_ns for name in stored_results(config)}
    nufft("run", config.name)
    assert all((nufft.folder / name).stat().st_mtime_ns > time for name, time in before.items())
    assert_same_results(nufft, config)


@jobs("*.toml")
def test_result_opens_and_counts_as_finished(nufft, config):
    restore(config.parents[1] / "finished", nufft.folder)
    before = {path: path.read_bytes() for path in files_below(nufft.folder)}
    for name in stored_results(config):
        assert "nufft result" in nufft("info", name).stdout
    nufft("run", config.name, "--resume")
    assert {path: path.read_bytes() for path in files_below(nufft.folder)} == before


@jobs("*.toml")
def test_config_within_a_result_runs_again(nufft, config):
    restore(config.parents[1] / "finished", nufft.folder)
    name, stored = min(stored_results(config).items())
    with h5py.File(nufft.folder / name) as result:
        (nufft.folder / "again.toml").write_text(result.attrs["config"])
    (nufft.folder / name).unlink()
    nufft("run", "again.toml")
    assert_same_result(nufft.folder / name, stored, config)


@jobs("stopped_*.toml")
def test_stopped_job_goes_on(nufft, config):
    restore(config.parents[1] / "stopped", nufft.folder)
    results = [nufft.folder / name for name in stored_results(config)]
    finished = {path: path.stat().st_mtime_ns for path in results if path.exists()}
    summary = nufft("run", config.name, "--resume").stdout
    assert_same_results(nufft, config)
    assert not any(Path(f"{path}.nufft-partial").exists() for path in results)
    if config.stem == "stopped_batch":
        assert 0 < len(finished) < len(results)
        assert all(path.stat().st_mtime_ns == time for path, time in finished.items())
        assert not list(nufft.folder.rglob(".nufft-batch-*"))
    else:
        done, pieces = map(int, re.search(r"after (\d+) of (\d+) pieces", summary).groups())
        assert 0 < done < pieces


@jobs("stopped_*.toml")
def test_stopped_job_refuses_another_config(nufft, config):
    restore(config.parents[1] / "stopped", nufft.folder)
    words = ["--resume", "--set", "transform.scale=3"]
    assert "config has changed (transform.scale)" in nufft.refusal("run", config.name, *words)
