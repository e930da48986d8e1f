"""A job that is stopped in any way leaves earlier results whole, and goes on to the same bits."""

import os
import re
import resource
import signal
import time

import numpy as np
import pytest
from harness import read_h5, relative_error, wait_for
from scans import make_scan

COMPUTE = {"backend": "cpu", "threads": 1, "deterministic": True}


def finish(process):
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


class SlowJob:
    """Many pieces, each summed directly so that little data takes long."""

    def __init__(self, nufft, ranks=0):
        self.nufft, self.ranks = nufft, ranks
        self.scan = make_scan(nufft.folder / "scan.h5", (60,), 1000, (64, 32))
        nufft.config(
            "type1",
            **self.scan.tables(compute=COMPUTE | {"backend": "direct", "memory_limit": "400KiB"}),
        )
        self.output = nufft.folder / "out.h5"
        self.partial = nufft.folder / "out.h5.nufft-partial"

    def start_and_wait_for_a_piece(self):
        return self.nufft.start_and_wait_for_a_piece(self.ranks)

    def assert_resumes(self, *words):
        summary = self.nufft("run", "config.toml", "--resume", *words).stdout
        done, pieces = map(int, re.search(r"after (\d+) of (\d+) pieces", summary).groups())
        assert 0 < done < pieces
        assert not self.partial.exists()
        resumed = read_h5(self.output)
        self.nufft("run", "config.toml")
        assert np.array_equal(resumed, read_h5(self.output))


@pytest.fixture
def job(nufft):
    return SlowJob(nufft)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal(nufft, job, how):
    nufft("run", "config.toml", "--set", "transform.modes=[2, 2]")
    earlier = job.output.read_bytes()
    process = job.start_and_wait_for_a_piece()
    process.send_signal(how)
    status, errors = finish(process)
    assert status == -how if how == signal.SIGKILL else status == 130 and "--resume" in errors
    assert job.output.read_bytes() == earlier
    job.assert_resumes("--set", "compute.threads=2")


def test_backprojection_goes_on_after_a_kill(nufft, job):
    nufft("example", "sar", "radar")
    names = {"values": "/fp", "frequencies": "/freq", "positions": "/pos", "reference_range": "/r0"}
    axis = {"start": -32, "step": 0.125, "count": 512}
    nufft.config(
        "backproject",
        input={"file": "radar/phase_history.h5", **names},
        image={"x": axis, "y": axis},
        compute=COMPUTE | {"memory_limit": "3MiB"},
    )
    process = job.start_and_wait_for_a_piece()
    process.kill()
    finish(process)
    job.assert_resumes()


def test_disk_that_fills_on_the_way(job):
    process = job.start_and_wait_for_a_piece()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20000, 20000))
    status, errors = finish(process)
    assert status == 3 and "--resume" in errors
    assert not job.output.exists()
    job.assert_resumes()


def test_ranks_are_stopped_and_one_process_goes_on(nufft):
    job = SlowJob(nufft, ranks=2)
    process = job.start_and_wait_for_a_piece()
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        for rank in children.read().split():
            os.kill(int(rank), signal.SIGTERM)
    assert finish(process)[0] == 130
    job.assert_resumes()


def test_changes_are_refused_and_lose_nothing(nufft, job):
    process = job.start_and_wait_for_a_piece()
    process.terminate()
    finish(process)
    message = nufft.refusal("run", "config.toml", "--resume", "--set", "transform.sign=-1")
    assert "config has changed (transform.sign)" in message

    before = job.scan.file.stat()
    os.utime(job.scan.file, ns=(0, before.st_mtime_ns + 10**9))
    assert "scan.h5 has changed" in nufft.refusal("run", "config.toml", "--resume")
    os.utime(job.scan.file, ns=(0, before.st_mtime_ns))

    job.assert_resumes()


@pytest.mark.parametrize(("name", "offset"), [("result", 0), ("result", 12288), ("state", 100)])
def test_damaged_work_is_done_again(nufft, job, name, offset):
    process = job.start_and_wait_for_a_piece()
    process.terminate()
    finish(process)
    (job.partial / "latest").unlink(missing_ok=True)
    with open(job.partial / name, "r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 64)
    [warning] = nufft.messages("run", "config.toml", "--resume")
    assert "damaged" in warning
    assert relative_error(read_h5(job.output), job.scan.exact()) <= 1e-5


@pytest.mark.parametrize("limit", ["150KiB", "1GiB"])
def test_the_memory_limit_may_change(nufft, job, limit):
    process = job.start_and_wait_for_a_piece()
    process.terminate()
    finish(process)
    done = nufft("run", "config.toml", "--resume", "--set", f"compute.memory_limit={limit}")
    assert "resumed" in done.stdout
    assert relative_error(read_h5(job.output), job.scan.exact()) <= 1e-5


def test_second_run_on_one_output_is_refused(nufft, job):
    process = job.start_and_wait_for_a_piece()
    process.send_signal(signal.SIGSTOP)
    try:
        for words in ([], ["--resume"], ["--force"]):
            assert "another run" in nufft.refusal("run", "config.toml", *words)
    finally:
        process.send_signal(signal.SIGCONT)
    assert finish(process)[0] == 0
    first = read_h5(job.output)
    nufft("run", "config.toml")
    assert np.array_equal(first, read_h5(job.output))


def test_batch_goes_on_from_the_last_finished_file(nufft):
    scans = [make_scan(nufft.folder / f"{n}.h5", (8,), 1000, (64, 32), seed=n) for n in range(8)]
    tables = scans[0].tables(
        input={"file": "?.h5"},
        compute=COMPUTE | {"backend": "direct"},
        output={"file": "out/{stem}.h5"},
    )
    process = nufft.start("run", nufft.config("type1", **tables))
    first = nufft.folder / "out/0.h5"
    wait_for(process, first.exists)
    process.kill()
    finish(process)
    written = first.stat().st_mtime_ns

    assert "transform.sign" in nufft.refusal(
        "run", "config.toml", "--resume", "--set", "transform.sign=-1"
    )
    before = scans[0].file.stat().st_mtime_ns
    os.utime(scans[0].file, ns=(0, before + 10**9))
    assert "0.h5 has changed" in nufft.refusal("run", "config.toml", "--resume")
    os.utime(scans[0].file, ns=(0, before))

    nufft("run", "config.toml", "--resume")
    assert first.stat().st_mtime_ns == written
    assert sorted(os.listdir(first.parent)) == [scan.file.name for scan in scans]


@pytest.mark.parametrize(
    ("batch", "count", "combine"),
    [((20, 10), 4000, "none"), ((3, 4), 60000, "rss")],
    ids=["items in pieces", "points and squares added up"],
)
def test_killed_at_random_moments(nufft, batch, count, combine):
    """25 kills for each of the two kinds of job."""
    scan = make_scan(nufft.folder / "scan.h5", batch, count, (48, 48))
    tables = scan.tables(
        transform={"tolerance": 1e-10},
        compute=COMPUTE | {"memory_limit": "3MiB"},
        output={"combine": combine},
    )
    config, output = nufft.config("type1", **tables), nufft.folder / "out.h5"
    started = time.monotonic()
    nufft("run", config)
    duration = time.monotonic() - started
    unbroken = output.read_bytes()

    midway = 0
    for moment in np.random.default_rng(count).uniform(0, 1, 25):
        output.unlink()
        process = nufft.start("run", config)
        time.sleep(moment * duration)
        process.kill()
        finish(process)
        assert not output.exists() or output.read_bytes() == unbroken
        midway += " after " in nufft("run", config, "--resume").stdout
        assert output.read_bytes() == unbroken
        assert sorted(os.listdir(nufft.folder)) == ["config.toml", "out.h5", "scan.h5"]
    assert midway > 0
