"""Jobs in pieces give the result of jobs done whole, in the memory that they are allowed."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    exact_type1,
    exact_type2,
    random_complex,
    read_h5,
    relative_error,
    write_h5,
)
from scans import make_scan


def run_in_pieces(nufft, task, least=3, **tables):
    summary = nufft("run", nufft.config(task, **tables)).stdout
    assert int(re.search(r"in (\d+) piece", summary)[1]) >= least, summary
    return read_h5(nufft.folder / "out.h5")


@pytest.mark.parametrize("combine", ["none", "rss"])
@pytest.mark.parametrize(
    ("batch", "count"), [((23, 7), 3000), ((2, 3), 90001)], ids=["items", "points"]
)
def test_type1_in_pieces(nufft, backend, combine, batch, count):
    scan = make_scan(nufft.folder / "scan.h5", batch, count, modes=(6, 5))
    compute = {"backend": backend, "memory_limit": "2MiB"}
    tables = scan.tables(
        transform={"oversampling": 2}, compute=compute, output={"combine": combine}
    )
    exact = scan.exact() if combine == "none" else np.linalg.norm(scan.exact(), axis=1)
    assert relative_error(run_in_pieces(nufft, "type1", **tables), exact) <= 1e-5


@pytest.mark.parametrize("combine", ["none", "rss"])
def test_type2_in_pieces(nufft, backend, combine):
    rng = np.random.default_rng(2)
    points, modes = rng.uniform(-3, 3, (90001, 2)), random_complex(rng, (2, 3, 6, 5))
    result = run_in_pieces(
        nufft,
        "type2",
        input={
            "file": write_h5(nufft.folder / "in.h5", x=points, f=modes),
            "points": "/x",
            "values": "/f",
        },
        transform={"modes": [6, 5], "tolerance": 1e-10, "oversampling": 2},
        compute={"backend": backend, "memory_limit": "2MiB"},
        output={"combine": combine},
    )
    exact = exact_type2(points, modes, (6, 5))
    assert (
        relative_error(result, exact if combine == "none" else np.linalg.norm(exact, axis=1))
        <= 1e-10
    )


@pytest.mark.parametrize("coils", [(), (3,)])
@pytest.mark.parametrize("task", ["type1", "type2"])
@pytest.mark.parametrize(("limit", "pieces"), [("1GiB", 1), ("2MiB", 2)])
def test_points_per_item(nufft, backend, coils, task, limit, pieces):
    rng = np.random.default_rng(3)
    items, count, modes = 101, 400, (8, 6)
    points, weights = (
        rng.uniform(-3, 3, (items, count, 2)),
        rng.uniform(1, 2, (items, count)),
    )
    values = random_complex(
        rng, (items, *coils, *([count] if task == "type1" else modes)), np.complex64
    )
    file = write_h5(nufft.folder / "in.h5", x=points, c=values, w=weights)
    keys = {"file": file, "points": "/x", "values": "/c", "points_per_item": True}
    result = run_in_pieces(
        nufft,
        task,
        pieces,
        input=keys | ({"weights": "/w"} if task == "type1" else {}),
        transform={"modes": modes, "oversampling": 2},
        compute={"backend": backend, "memory_limit": limit},
    )
    for item, x, c, w in zip(result, points, values, weights, strict=True):
        exact = exact_type1(x, w * c, modes) if task == "type1" else exact_type2(x, c, modes)
        assert relative_error(item, exact) <= 1e-5


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_tight_memory_does_not_cut_the_points_to_crumbs(nufft, threads):
    scan = make_scan(nufft.folder / "scan.h5", batch=(), count=100000, modes=(256, 256))
    config = nufft.config("type1", **scan.tables(compute={"backend": "cpu", "threads": threads}))
    for limit in range(2000, 5001, 500):
        done = nufft(
            "run",
            config,
            "--dry-run",
            f"--set=compute.memory_limit={limit}KiB",
            status=None,
        )
        assert done.returncode == 3 or int(re.search(r"in (\d+) piece", done.stdout)[1]) <= 25
        assert "summed directly" not in done.stdout
    assert done.returncode == 0


def test_one_card_listed_twice(nufft, gpu):
    scan = make_scan(nufft.folder / "scan.h5", batch=(9,), count=5000)
    results = [
        run_in_pieces(
            nufft,
            "type1",
            len(devices),
            **scan.tables(
                transform={"oversampling": 2},
                compute={"backend": "gpu", "devices": devices, "deterministic": True},
            ),
        )
        for devices in ([0], [0, 0])
    ]
    assert relative_error(results[1], scan.exact()) <= 1e-5
    assert relative_error(results[1], results[0]) <= 1e-6


def bytes_read_by_children():
    counters = Path("/proc/self/io")
    if not counters.exists() or "rchar: 0\n" in counters.read_text():
        pytest.skip("this kernel does not count reads")
    return int(re.search(r"rchar: (\d+)", counters.read_text())[1])


@pytest.mark.parametrize(
    ("task", "shape", "chunks"),
    [
        ("type1", (48, 20000), (48, 500)),
        ("type1", (48, 20000), (5, 20000)),
        ("type2", (240, 64, 64), (240, 4, 64)),
    ],
)
def test_compressed_chunks_are_unpacked_once(nufft, task, shape, chunks):
    rng = np.random.default_rng(4)
    modes = (6, 5) if task == "type1" else shape[1:]
    points = rng.uniform(-3, 3, (shape[1] if task == "type1" else 50, 2))
    values = random_complex(rng, shape, np.complex64)
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file["x"] = points
        file.create_dataset("c", data=values, chunks=chunks, compression=1)
    before = bytes_read_by_children()
    result = run_in_pieces(
        nufft,
        task,
        8,
        input={"file": "in.h5", "points": "/x", "values": "/c"},
        transform={"modes": modes},
        # The threads' buffers count towards the limit, and so bear on the pieces.
        compute={"backend": "cpu", "memory_limit": "3MiB", "threads": 2},
    )
    # Once from the file, and at most once more from the scratch file.
    assert bytes_read_by_children() - before < 2.5 * values.nbytes
    exact = (exact_type1 if task == "type1" else exact_type2)(points, values, modes)
    assert relative_error(result, exact) <= 1e-5


def peak_bytes(process):
    """Its own high-water mark; the one that wait4 reports starts at this interpreter's."""
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(found[1]) * 1024 if found else 0)
        os.sched_yield()
    assert process.returncode == 0, process.communicate()
    process.communicate()
    return peak


@pytest.mark.parametrize("shape", [(800, 50000), (4, 6000000)], ids=["items", "points"])
def test_peak_memory_keeps_to_the_limit(nufft, shape):
    if b"__asan_init" in nufft.path.read_bytes():
        pytest.skip("AddressSanitizer holds on to freed memory")
    limit = 64 << 20
    points = np.random.default_rng(5).random(shape[1], np.float32)
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file["x"] = points
        file.create_dataset("c", shape, np.complex64, fill_time="never")[-1, -1] = 2
    tables = {
        "input": {"file": "in.h5", "points": "/x", "values": "/c"},
        "transform": {"modes": [256], "tolerance": 1e-3},
    }
    config = nufft.config("type1", **tables, compute={"backend": "cpu", "memory_limit": limit})
    peak = peak_bytes(nufft.start("run", config))
    if peak == 0:
        pytest.skip("this kernel does not report peak memory")
    assert peak <= 1.25 * limit
    result = read_h5(nufft.folder / "out.h5")
    assert not result[:-1].any()
    assert relative_error(result[-1], exact_type1(points[-1:, None], [2], [256])) <= 1e-3
