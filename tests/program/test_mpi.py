"""Several ranks make one ordinary result, and fail without hanging."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from harness import random_complex, read_attributes, read_h5, relative_error, write_h5
from scans import make_scan

COMPUTE = {"backend": "cpu", "deterministic": True}


def assert_equal_for_any_ranks(nufft, task, tables, rounding=0):
    config, results = nufft.config(task, **tables), []
    for ranks in (1, 2, 3):
        assert nufft("run", config, ranks=ranks).stdout.count("wrote") == 1
        assert read_attributes(nufft.folder / "out.h5")["ranks"] == ranks
        results.append(read_h5(nufft.folder / "out.h5"))
        assert relative_error(results[-1], results[0]) <= rounding
    assert len(os.listdir(nufft.folder)) == 3
    return results[0]


def test_items_are_shared(nufft):
    scan = make_scan(nufft.folder / "scan.h5", (2, 2), 5000, (24, 20))
    tables = scan.tables(compute=COMPUTE, output={"combine": "rss"})
    result = assert_equal_for_any_ranks(nufft, "type1", tables)
    assert relative_error(result, np.linalg.norm(scan.exact(), axis=1)) <= 1e-5


def test_the_points_of_one_item_are_shared(nufft):
    rng = np.random.default_rng(6)
    file = write_h5(
        nufft.folder / "in.h5",
        x=rng.uniform(-3, 3, (5000, 2)),
        f=random_complex(rng, (24, 20)),
    )
    tables = {
        "input": {"file": file, "points": "/x", "values": "/f"},
        "transform": {"modes": [24, 20]},
        "compute": COMPUTE,
    }
    assert_equal_for_any_ranks(nufft, "type2", tables, rounding=4 * np.finfo(float).eps)


def test_each_rank_takes_a_gpu(nufft, gpu):
    scan = make_scan(nufft.folder / "scan.h5", (5,), 5000, (24, 20))
    result = nufft.result("type1", "--backend", "gpu", ranks=2, **scan.tables())
    assert relative_error(result, scan.exact()) <= 1e-5
    assert read_attributes(nufft.folder / "out.h5")["ranks"] == 2


@pytest.mark.parametrize("files", [5, 2], ids=["a file each", "more ranks than files"])
def test_batch_with_a_bad_file(nufft, files):
    scans = [make_scan(nufft.folder / f"{n}.h5", seed=n) for n in range(files)]
    bad = scans.pop(files // 2 - 1)
    with h5py.File(bad.file, "r+") as file:
        file["c"][2, 7] = np.complex64(np.nan)
    config = nufft.config(
        "type1",
        **bad.tables(input={"file": "?.h5"}, compute=COMPUTE, output={"file": "out/{stem}.h5"}),
    )
    done = nufft("run", config, ranks=3, status=1)
    assert done.stderr.count("item 2, point 7") == 1
    assert done.stdout.count(f"{files - 1} done") == 1
    assert sorted(os.listdir(nufft.folder / "out")) == [scan.file.name for scan in scans]
    for scan in scans:
        assert relative_error(read_h5(nufft.folder / "out" / scan.file.name), scan.exact()) <= 1e-5


@pytest.mark.parametrize(("item", "prefix"), [(0, "error: /"), (2, "error: rank 2: ")])
def test_a_failing_rank_ends_the_job_with_its_message(nufft, item, prefix):
    scan = make_scan(nufft.folder / "scan.h5")
    with h5py.File(scan.file, "r+") as file:
        file["c"][item, 7] = np.complex64(np.inf)
    errors = nufft(
        "run", nufft.config("type1", **scan.tables(compute=COMPUTE)), ranks=3, status=2
    ).stderr
    assert errors.count("nufft: ") == 1 and prefix in errors and f"item {item}, point 7" in errors
    assert sorted(os.listdir(nufft.folder)) == ["config.toml", "scan.h5"]


def test_a_wrong_config_is_reported_once(nufft):
    config = nufft.config("type1", transform={"mode": [4]})
    assert nufft("run", config, ranks=2, status=2).stderr.count("unknown key") == 1


def test_a_build_without_mpi_refuses_several_ranks(nufft):
    if "MPI" in nufft("--version").stdout:
        pytest.skip("this build has MPI")
    assert "no MPI" in nufft.refusal("run", "config.toml", env={"OMPI_COMM_WORLD_SIZE": "2"})


def test_a_script_below_the_launcher_is_told_of_no_mpi(nufft):
    scan = make_scan(nufft.folder / "scan.h5")
    config = nufft.config("type1", **scan.tables(compute=COMPUTE))
    *launcher, program = nufft.command(ranks=2)

    def launch(script):
        words = [*launcher, "sh", "-c", script, program, config]
        return subprocess.run(
            words, capture_output=True, timeout=60, check=False, **nufft.options()
        )

    twice = launch('"$0" run "$1" && "$0" run "$1"')
    if twice.returncode == 0:  # Ubuntu 24.04's launcher lets a rank join again.
        assert relative_error(read_h5(nufft.folder / "out.h5"), scan.exact()) <= 1e-5
    else:
        assert "must pass --no-mpi" in twice.stderr
    own = '"$0" run "$1" --no-mpi --set output.file=$OMPI_COMM_WORLD_RANK.h5'
    assert launch(f"{own} && {own}").returncode == 0
    for rank in (0, 1):
        assert relative_error(read_h5(nufft.folder / f"{rank}.h5"), scan.exact()) <= 1e-5
